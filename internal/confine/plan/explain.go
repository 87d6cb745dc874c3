package plan

import (
	"slices"
	"strings"

	"picket/internal/base/display"
	"picket/internal/confine/profile"
	"picket/internal/core/program"
)

// cause is how the sandbox stopped a command.
type cause struct {
	what     string
	allow    []string // the arguments of the picket allow that lifts it, if one does
	newFile  string   // one that must be made, and then allowed alone, since its folder is shared
	isMended bool     // what names a way that needs nobody's consent
	hidden   string   // the path, if that is the cause
}

// Explain writes the note that follows a command's output: what was set aside, whether
// the sandbox is the likely cause of a failure, and the one command that allows it.
func (p *Plan) Explain(exitCode int, tail []byte, setAside []string) string {
	const outside = "If the task needs it, send the command again with the first line `" + profile.OutsideRequest +
		"` to request one run outside the sandbox; the user will be asked."
	output := strings.TrimSpace(string(tail))
	failed := exitCode != 0
	found := p.findCause(output, failed)

	sentences := slices.Clone(setAside)
	if found.what != "" {
		sentences = append(sentences, "This command ran in the sandbox (profile "+p.Name+
			"), which is the likely cause of the error: "+found.what+".")
	}
	switch {
	case found.allow != nil:
		command := "picket allow " + program.Quote(found.allow)
		sentences = append(sentences, "Only the user can allow it, with `"+command+"`; ask them if the task needs it.")
	case found.isMended && setAside == nil:
	case sentences != nil:
		sentences = append(sentences, outside)
	case failed && output != "" && p.Withheld != nil:
		sentences = append(sentences, "In case it matters, the sandbox withheld "+listSome(p.Withheld)+
			". The user can pass one on with `picket allow env NAME`.")
	default:
		return ""
	}
	return display.Line("[Picket: " + strings.Join(sentences, " ") + "]")
}

// findCause prefers a cause that one command lifts.
func (p *Plan) findCause(output string, failed bool) cause {
	lines := strings.Split(output, "\n")
	if !failed {
		lines = lines[max(0, len(lines)-5):] // a failure piped into tail
	}
	var first cause
	for _, line := range lines {
		found := p.causeIn(line)
		if found.allow != nil || found.isMended {
			return found
		}
		if first.what == "" {
			first = found
		}
	}
	if first.what != "" {
		return first
	}
	return p.causeInSecrets(strings.Join(lines, "\n"), failed)
}

func listSome(names []string) string {
	const most = 12
	if len(names) > most {
		return strings.Join(names[:most], ", ") + " and more"
	}
	return strings.Join(names, ", ")
}

func says(text string, phrases ...string) bool {
	lower := strings.ToLower(text)
	return slices.ContainsFunc(phrases, func(phrase string) bool { return strings.Contains(lower, phrase) })
}

// What programs say, in lower case, when they meet each part of the sandbox.
var (
	saysReadOnly   = []string{"read-only file system", "erofs"}
	saysMountPoint = []string{"device or resource busy", "ebusy"}
	saysNoNetwork  = []string{
		"network is unreachable", "enetunreach", "could not resolve", "name resolution", "eai_again", "enotfound",
		"no such host", "name or service not known", "connection refused", "econnrefused", "couldn't connect",
		"could not connect", "failed to connect", "dial tcp",
	}
	saysNoCredentials = []string{
		"authentication agent", "failed to connect to bus", "no new privileges", "no usable sandbox",
	}
	saysNoProcess = []string{"no such process", "no process found", "esrch"}
	saysPortTaken = []string{"address already in use", "eaddrinuse"}
	saysDenied    = []string{"permission denied", "operation not permitted", "eacces"}
	saysMissing   = []string{"no such file", "enoent", "connection refused"}
)

// programsSay maps what a program says without its credentials or its socket to its name.
var programsSay = []struct{ phrase, program string }{
	{"could not read username", "git"},
	{"gpg failed to sign", "git"},
	{"permission denied (publickey", "ssh"},
	{"gh auth login", "gh"},
	{"unable to locate credentials", "aws"},
	{"cannot connect to the docker daemon", "docker"},
}

// causeIn reads one line of output.
func (p *Plan) causeIn(line string) cause {
	for _, known := range programsSay {
		if says(line, known.phrase) {
			what := "the credentials and sockets of " + known.program + " are kept from it"
			return cause{what: what, allow: []string{"program", known.program}}
		}
	}
	if found := p.causeOfRemoval(line); found.what != "" {
		return found
	}
	switch {
	case says(line, saysReadOnly...):
		return p.causeOfReadOnly(line)
	case says(line, saysMountPoint...):
		return cause{what: "protected files, such as git's config, and the folders that hold them " +
			"cannot be replaced, renamed or removed" + p.wayForNested()}
	case p.Closed && says(line, saysNoNetwork...):
		return cause{what: "the network is closed, and with it servers that were started outside or before"}
	case p.hasOnlyProxy() && says(line, saysNoNetwork...):
		return cause{what: "on this machine other hosts can be reached only by clients that heed HTTPS_PROXY, " +
			"and servers that were started outside the sandbox not at all"}
	case says(line, saysNoCredentials...):
		return cause{what: "credentials, other programs' sockets and further privileges are kept from it"}
	case says(line, saysNoProcess...):
		return cause{what: "a process that was started outside it can be neither seen nor signalled"}
	case says(line, saysPortTaken...):
		return cause{what: "the port may be held by a process outside it, which ps does not show and kill cannot reach"}
	case says(line, "unable to create temporary object directory"):
		return p.causeOfLocalPush()
	case says(line, saysDenied...), says(line, saysMissing...):
		return p.causeInPaths(line)
	}
	return cause{}
}
