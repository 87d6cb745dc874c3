package runner

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"picket/internal/base/display"
	"picket/internal/confine/profile"
)

// explain writes the note that follows a command's output: what was set aside,
// and whether the sandbox is the likely cause of a failure.
func (p *plan) explain(code int, tail []byte, setAside []string) string {
	lines := strings.Split(strings.TrimSpace(string(tail)), "\n")
	if code == 0 {
		lines = lines[max(0, len(lines)-5):] // a failure piped into tail
	}
	notes := setAside
	for _, line := range lines {
		if cause := p.cause(line); cause != "" {
			notes = append(notes, fmt.Sprintf("This command ran in the sandbox (profile %s), which is the likely cause of the error: %s.", p.Name, cause))
			break
		}
	}
	if notes == nil {
		return ""
	}
	return display.Line(fmt.Sprintf("[Picket: %s If the task needs it, send the command again with the first line `%s` to request one run outside the sandbox; the user will be asked.]",
		strings.Join(notes, " "), profile.OutsideRequest))
}

// cause reads one line of output.
func (p *plan) cause(line string) string {
	lower := strings.ToLower(line)
	says := func(phrases ...string) bool {
		return slices.ContainsFunc(phrases, func(phrase string) bool { return strings.Contains(lower, phrase) })
	}
	denied := says("permission denied", "operation not permitted", "eacces")
	switch {
	case says("read-only file system", "erofs"):
		return "it may write only to " + map[bool]string{true: "the project, temp folders and caches, and not to protected files", false: "$TMPDIR"}[p.Writes(p.Project)]
	case says("device or resource busy", "ebusy"):
		return "protected files, such as git's config, and the folders that hold them cannot be replaced, renamed or removed"
	case says("cannot create special file", "can only add regular files", "unsupported file type"):
		return "a hidden file, such as .env, cannot be copied or stored"
	case p.Closed && says("network is unreachable", "enetunreach", "could not resolve", "name resolution", "eai_again", "enotfound", "no such host",
		"name or service not known", "connection refused", "econnrefused", "couldn't connect", "could not connect", "failed to connect", "dial tcp"):
		return "the network is closed, and with it servers that were started outside or before"
	case says("permission denied (publickey", "could not read username", "authentication agent", "unable to locate credentials", "gh auth login", "gpg failed to sign",
		"cannot connect to the docker daemon", "failed to connect to bus", "no new privileges", "no usable sandbox"):
		return "credentials, secret variables, other programs' sockets and further privileges are kept from it"
	case !denied && !says("no such file", "enoent", "connection refused"):
		return ""
	}
	for _, word := range strings.FieldsFunc(line, func(r rune) bool { return strings.ContainsRune(" \t'\"`‘’:,()", r) }) {
		if !strings.ContainsAny(word, "/.") {
			continue
		}
		if !filepath.IsAbs(word) {
			word = filepath.Join(p.Project, word)
		}
		t := p.paths.resolve(word)
		switch access := p.access(t.path); {
		case access == profile.Hidden:
			return "a path that it names is hidden"
		case access == profile.ReadOnly && denied && !t.exists: // Landlock's way to say so
			return "a path that it names is read-only"
		}
	}
	return ""
}
