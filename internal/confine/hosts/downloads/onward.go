package downloads

import (
	"fmt"
	"net/url"
	"slices"
	"strings"

	"picket/internal/base/lazy"
	"picket/internal/confine/hosts/known"
)

// commonForges keep to themselves who asked for what. The later ones only point to repositories on the first.
var commonForges = []string{
	"github.com", "gitlab.com", "bitbucket.org", "codeberg.org", "git.sr.ht",
	"golang.org", "google.golang.org", "cloud.google.com", "gopkg.in", "go.uber.org", "go.yaml.in",
	"go.opentelemetry.io", "k8s.io", "sigs.k8s.io",
}

var (
	// moduleRequest is a path of Go's module proxy or checksum database, with the module and its version.
	moduleRequest = lazy.NewRegexp(`^(?:(.*)/@latest|(.*)/@v/(.*?)(?:\.(?:info|mod|zip))?|.*?/lookup/([^@]*)@(.*))$`)
	spelledOut    = lazy.NewRegexp(`(?i)\bhttps?:/+[^/?#&\s]+`)
)

// judgeOnwardHosts has the guard judge each host that the request would make its own host contact.
func (v visit) judgeOnwardHosts(address *url.URL) error {
	var onward []string
	if host := v.moduleHost(address); host != "" {
		onward = append(onward, "https://"+host)
	}
	if plain := unescaped(unescaped(address.RequestURI())); strings.Contains(plain, ":/") {
		onward = append(onward, spelledOut.Compiled().FindAllString(plain, -1)...)
	}
	for _, text := range onward {
		scheme, rest, _ := strings.Cut(text, ":")
		other, err := url.Parse(scheme + "://" + strings.TrimLeft(rest, "/"))
		if err != nil || !isHost(known.HostName(other.Hostname())) {
			return fmt.Errorf("the request to %s names another host in a way that cannot be judged", v.to.Host)
		}
		if err := v.judgeOnce(v.ctx, v.connectionTo(other), v.judge); err != nil {
			return err
		}
	}
	return nil
}

// moduleHost returns the host of the Go module that a request is for, or "" if that need not be judged.
func (v visit) moduleHost(address *url.URL) string {
	if !strings.Contains(address.Path, "@") {
		return ""
	}
	parts := moduleRequest.Compiled().FindStringSubmatch(v.belowGoIndex(address))
	if parts == nil {
		return ""
	}
	// What comes before the first name with a dot is the folder of a proxy that only the command names.
	elements := strings.Split(parts[1]+parts[2]+parts[4], "/")
	first := slices.IndexFunc(elements, func(element string) bool { return strings.Contains(element, ".") })
	if first < 0 {
		return ""
	}
	// A capital is spelt as an exclamation mark and the letter.
	module := strings.ReplaceAll(strings.Join(elements[first:], "/"), "!", "")
	version := strings.ReplaceAll(parts[3]+parts[5], "!", "")
	if slices.Contains(commonForges, elements[first]) || v.dependencies.has(module, version) {
		return ""
	}
	return elements[first]
}

// belowGoIndex returns the path without the folder of its index.
func (v visit) belowGoIndex(address *url.URL) string {
	shortest := address.Path
	for _, index := range v.indexesAt(address) {
		rest, isInside := strings.CutPrefix(restored(address.Path, index), index.URL.Path)
		if index.Kind == known.Go && isInside && len(rest) < len(shortest) {
			shortest = "/" + rest
		}
	}
	return shortest
}
