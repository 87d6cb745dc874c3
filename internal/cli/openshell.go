package cli

import (
	"fmt"
	"net"
	"net/url"
	"strings"

	"github.com/spf13/cobra"

	"picket/internal/base/hint"
	"picket/internal/policy"
	"picket/internal/serve/openshell"
)

func openshellCommand() *cobra.Command {
	command := group("openshell", "Print what OpenShell needs to use this server as a middleware",
		"  picket openshell registration --url https://host.openshell.internal:8443")
	var server, caFile string
	var upstreams []string
	command.PersistentFlags().StringVar(&server, "url", "",
		"the `URL` at which the gateway and the sandboxes reach this server")
	printing := func(text func(*policy.OpenShell, *url.URL) (string, error)) func(*cobra.Command, []string) error {
		return func(*cobra.Command, []string) error {
			gateway, err := configuredGateway()
			if err != nil {
				return err
			}
			address, err := httpsURL("--url", server, "https://host.openshell.internal:8443")
			if err != nil {
				return err
			}
			printed, err := text(gateway, address)
			fmt.Print(printed)
			return err
		}
	}
	registration := &cobra.Command{
		Use:     "registration",
		Short:   "Print the table for the gateway's configuration",
		Example: "  picket openshell registration --url https://host.openshell.internal:8443 >> gateway.toml",
		Args:    cobra.NoArgs,
		RunE: printing(func(gateway *policy.OpenShell, server *url.URL) (string, error) {
			return openshell.Registration(gateway, server, caFile), nil
		}),
	}
	registration.Flags().StringVar(&caFile, "ca-file", "",
		"the `PATH`, on the gateway's machine, of the certificate to trust in place of the system's")
	sandbox := &cobra.Command{
		Use:   "policy",
		Short: "Print the policy of a sandbox",
		Example: "  picket openshell policy --url https://host.openshell.internal:8443 " +
			"--upstream https://api.openai.com/v1",
		Args: cobra.NoArgs,
		RunE: printing(func(gateway *policy.OpenShell, server *url.URL) (string, error) {
			const example = "https://api.openai.com/v1"
			if len(upstreams) == 0 {
				return "", hint.Errorf("no provider is named").With("add --upstream %s, once for each", example)
			}
			var addresses []*url.URL
			for _, upstream := range upstreams {
				address, err := httpsURL("--upstream", upstream, example)
				if err != nil {
					return "", err
				}
				if address.Hostname() == server.Hostname() {
					return "", hint.Errorf("a provider and the server have the same host").
						With("give the server another name: OpenShell chooses a middleware by host alone")
				}
				addresses = append(addresses, address)
			}
			if err := checkReachable(append(addresses, server)...); err != nil {
				return "", err
			}
			return openshell.SandboxPolicy(gateway, server, addresses), nil
		}),
	}
	sandbox.Flags().StringArrayVar(&upstreams, "upstream", nil, "a provider's base `URL`; may be repeated")
	command.AddCommand(registration, sandbox)
	return command
}

func configuredGateway() (*policy.OpenShell, error) {
	dirs, err := findDirs()
	if err != nil {
		return nil, err
	}
	current := policy.Load(policy.Where{Dirs: dirs})
	if current.LacksGoodVersion() {
		return nil, hint.Errorf("%s", current.Files[0].Problem)
	}
	if current.Egress.Server.OpenShell == nil {
		return nil, hint.Errorf("%s has no [openshell]", dirs.Policy()).
			With("add [server] and [openshell], as docs/operators/openshell.md shows")
	}
	return current.Egress.Server.OpenShell, nil
}

func httpsURL(flag, text, example string) (*url.URL, error) {
	address, err := policy.Direct(strings.TrimSpace(text))
	if err != nil || address.Scheme != "https" || strings.ContainsAny(text, "?#*") {
		return nil, hint.Errorf("%s is missing, or is not an HTTPS base URL", flag).
			With("write it like %s %s", flag, example)
	}
	address.Host = strings.ToLower(address.Host)
	return address, nil
}

// checkReachable refuses the addresses that no policy of OpenShell's can let a sandbox reach.
func checkReachable(addresses ...*url.URL) error {
	for _, address := range addresses {
		host := strings.TrimSuffix(address.Hostname(), ".")
		ip := net.ParseIP(host)
		blocked := ip.IsLoopback() || ip.IsLinkLocalUnicast() || ip.IsUnspecified()
		if blocked || host == "localhost" {
			return hint.Errorf("OpenShell never lets a sandbox reach %s, which is loopback or link-local", host).
				With("listen on another address, and name that or host.openshell.internal")
		}
	}
	return nil
}
