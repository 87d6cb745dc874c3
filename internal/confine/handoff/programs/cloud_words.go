package programs

import (
	"slices"
	"strings"

	"picket/internal/base/lazy"
	"picket/internal/core/action"
)

// verbsIn matches one of some groups of commands, up to three subgroups, and one of some verbs.
func verbsIn(groups, verbs string) *lazy.Regexp {
	return lazy.NewRegexp(`^(` + groups + `) ([a-z-]+ ){0,3}(` + verbs + `) `)
}

// riskyWords looks at every argument, since it is not known which options take a value.
func (client *cloudClient) riskyWords(args []string) []string {
	var risky []string
	for _, arg := range args {
		word := strings.ReplaceAll(arg, "_", "-") // gcloud takes either
		name, _, _ := strings.Cut(word, "=")
		abbreviates := func(option string) bool { return len(name) > 2 && strings.HasPrefix(option, name) }
		if client.commands.MatchString(word) || slices.ContainsFunc(client.options, abbreviates) {
			risky = append(risky, arg)
		}
	}
	return risky
}

// switches are the options without a value that people put before a subcommand.
var switches = []string{"--quiet", "--no-cli-pager", "--no-paginate", "--no-sign-request", "--only-show-errors"}

// unknownCommand returns the words of a command that is not known as everyday work, or "".
func (client *cloudClient) unknownCommand(args []string) string {
	var words []string
	for i, arg := range args {
		mayBeValue := i > 0 && strings.HasPrefix(args[i-1], "--") && !strings.Contains(args[i-1], "=")
		if !strings.HasPrefix(arg, "-") && (!mayBeValue || slices.Contains(switches, args[i-1])) {
			words = append(words, arg)
		}
	}
	if client.everyday.MatchString(strings.Join(words, " ") + " ") {
		return ""
	}
	const enough = 3
	return strings.Join(words[:min(len(words), enough)], " ")
}

var wholeAddress = lazy.NewRegexp(`(?i)^(?:--[\w-]+=)?(https?://\S+)$`)

// hostsIn lists the hosts of the arguments that are addresses, such as a queue's, to which a client may connect.
func hostsIn(args []string) (hosts []string) {
	for _, arg := range args {
		if address := wholeAddress.Compiled().FindStringSubmatch(arg); address != nil {
			hosts = append(hosts, action.HostOf(address[1]))
		}
	}
	return hosts
}
