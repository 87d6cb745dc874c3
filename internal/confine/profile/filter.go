package profile

import (
	"net"
	"slices"
	"strconv"
	"strings"

	"picket/internal/core/action"
	"picket/internal/core/rule"
	"picket/internal/policy"
)

// Filter is what the runner needs to filter a command's network by host.
// It finds the user's proxy in the command's variables.
type Filter struct {
	// Barred holds the ports of this machine that are out of reach: Picket's own.
	Barred []int `json:"barred,omitempty"`
	// Judged holds those that control something, and so are judged as another machine is.
	Judged []int `json:"judged,omitempty"`
}

// Filtered reports whether the command's connections are judged one by one.
func (p *Profile) Filtered() bool { return p.Filter != nil && !p.Closed }

func newFilter(current *policy.Policy, env action.Env) *Filter {
	const docker, dockerTLS, chromium, node, java, delve = 2375, 2376, 9222, 9229, 5005, 2345
	judged := append([]int{docker, dockerTLS, chromium, node, java, delve}, portOf(env.Vars["DOCKER_HOST"])...)
	allowed := current.Allowed(rule.KeyPort)
	isAllowed := func(port int) bool { return slices.Contains(allowed, strconv.Itoa(port)) }

	barred := slices.Concat(portOf(current.Egress.Server.Listen), portOf(env.Vars["APPA_RUNTIME_URL"]))
	if len(current.Egress.Providers) > 0 { // without any, the port is free for the project's own servers
		barred = append(barred, portOf(current.Egress.Listen())...)
	}
	if address := current.Wire(); address.Exists() {
		barred = append(barred, address.Port)
	}
	return &Filter{Barred: barred, Judged: slices.DeleteFunc(judged, isAllowed)}
}

// portOf returns the port that a URL or an address names, if it names one.
func portOf(address string) []int {
	authority, _, _ := strings.Cut(address[action.SchemeLength(address):], "/")
	_, text, _ := net.SplitHostPort(authority)
	port, err := strconv.Atoi(text)
	if err != nil {
		return nil
	}
	return []int{port}
}
