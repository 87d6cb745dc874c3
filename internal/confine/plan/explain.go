package plan

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"picket/internal/base/display"
	"picket/internal/confine/profile"
)

// What programs say, in lower case, when they meet each part of the sandbox.
var (
	saysReadOnly    = []string{"read-only file system", "erofs"}
	saysMountPoint  = []string{"device or resource busy", "ebusy"}
	saysSpecialFile = []string{"cannot create special file", "can only add regular files", "unsupported file type"}
	saysNoNetwork   = []string{
		"network is unreachable", "enetunreach", "could not resolve", "name resolution", "eai_again", "enotfound",
		"no such host", "name or service not known", "connection refused", "econnrefused", "couldn't connect",
		"could not connect", "failed to connect", "dial tcp",
	}
	saysNoCredentials = []string{
		"permission denied (publickey", "could not read username", "authentication agent",
		"unable to locate credentials", "gh auth login", "gpg failed to sign", "cannot connect to the docker daemon",
		"failed to connect to bus", "no new privileges", "no usable sandbox",
	}
	saysDenied  = []string{"permission denied", "operation not permitted", "eacces"}
	saysMissing = []string{"no such file", "enoent", "connection refused"}
)

// Explain writes the note that follows a command's output: what was set aside,
// and whether the sandbox is the likely cause of a failure.
func (p *Plan) Explain(exitCode int, tail []byte, setAside []string) string {
	const (
		likely = "This command ran in the sandbox (profile %s), which is the likely cause of the error: %s."
		note   = "[Picket: %s If the task needs it, send the command again with the first line `%s` " +
			"to request one run outside the sandbox; the user will be asked.]"
	)
	lines := strings.Split(strings.TrimSpace(string(tail)), "\n")
	if exitCode == 0 {
		lines = lines[max(0, len(lines)-5):] // a failure piped into tail
	}
	sentences := slices.Clip(setAside)
	for _, line := range lines {
		if cause := p.cause(line); cause != "" {
			sentences = append(sentences, fmt.Sprintf(likely, p.Name, cause))
			break
		}
	}
	if sentences == nil {
		return ""
	}
	return display.Line(fmt.Sprintf(note, strings.Join(sentences, " "), profile.OutsideRequest))
}

// cause reads one line of output.
func (p *Plan) cause(line string) string {
	lower := strings.ToLower(line)
	has := func(phrases []string) bool {
		return slices.ContainsFunc(phrases, func(phrase string) bool { return strings.Contains(lower, phrase) })
	}
	switch {
	case has(saysReadOnly) && p.Writes(p.Project):
		return "it may write only to the project, temp folders and caches, and not to protected files"
	case has(saysReadOnly):
		return "it may write only to $TMPDIR"
	case has(saysMountPoint):
		return "protected files, such as git's config, and the folders that hold them " +
			"cannot be replaced, renamed or removed"
	case has(saysSpecialFile):
		return "a hidden file, such as .env, cannot be copied or stored"
	case p.Closed && has(saysNoNetwork):
		return "the network is closed, and with it servers that were started outside or before"
	case has(saysNoCredentials):
		return "credentials, secret variables, other programs' sockets and further privileges are kept from it"
	case has(saysDenied), has(saysMissing):
		return p.causeInPaths(line, has(saysDenied))
	}
	return ""
}

func (p *Plan) causeInPaths(line string, denied bool) string {
	isSeparator := func(r rune) bool { return strings.ContainsRune(" \t'\"`‘’:,()", r) }
	for _, word := range strings.FieldsFunc(line, isSeparator) {
		if !strings.ContainsAny(word, "/.") {
			continue
		}
		if !filepath.IsAbs(word) {
			word = filepath.Join(p.Project, word)
		}
		t := p.paths.resolve(word)
		access := p.Access(t.path)
		if access == profile.Hidden {
			return "a path that it names is hidden"
		}
		// A back end without mounts denies a write that another calls read-only.
		if access == profile.ReadOnly && denied && !t.exists {
			return "a path that it names is read-only"
		}
	}
	return ""
}
