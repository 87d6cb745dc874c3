package programs

import (
	"slices"
	"strings"

	"picket/internal/base/lazy"
)

// These guess how a program will start ssh, so that one question can cover both. What they miss is asked later.

// remoteOperand matches [user@]host:path, but neither a URL nor rsync's own protocol.
var remoteOperand = lazy.NewRegexp(`^((?:\w[\w.+@-]*@)?\w[\w.-]*):($|[^:/]|/[^/]|/$)`)

// sshOfCopier is for scp and sftp, which have the same options for the connection.
func sshOfCopier(args []string) [][]string {
	const valued = "BbcDFiJloPRSsX"
	var options []string
	for len(args) > 0 && strings.HasPrefix(args[0], "-") {
		word := args[0]
		args = args[1:]
		at := strings.IndexAny(word, valued)
		if at < 0 {
			continue
		}
		value := word[at+1:]
		if value == "" && len(args) > 0 {
			value = args[0]
			args = args[1:]
		}
		switch letter := word[at : at+1]; letter {
		case "P":
			options = append(options, "-p", value)
		case "i", "J", "o":
			options = append(options, "-"+letter, value)
		}
	}
	return toEachHost(options, args)
}

func sshOfSFTP(args []string) [][]string {
	if len(args) > 0 && !strings.Contains(args[len(args)-1], ":") {
		args = slices.Clone(args)
		args[len(args)-1] += ":"
	}
	return sshOfCopier(args)
}

func sshOfRsync(args []string) [][]string {
	shell := "ssh"
	for i, arg := range args {
		namesShell := arg == "--rsh" || !strings.HasPrefix(arg, "--") && isOptionEndingIn(arg, "e")
		if namesShell && i+1 < len(args) {
			shell = args[i+1]
		}
		if value, ok := strings.CutPrefix(arg, "--rsh="); ok {
			shell = value
		}
	}
	words := strings.Fields(shell)
	if len(words) == 0 || words[0] != "ssh" {
		return nil
	}
	return toEachHost(words[1:], args)
}

func isOptionEndingIn(arg, letter string) bool {
	return strings.HasPrefix(arg, "-") && strings.HasSuffix(arg, letter)
}

func toEachHost(options, operands []string) (starts [][]string) {
	for _, operand := range operands {
		if match := remoteOperand.Compiled().FindStringSubmatch(operand); match != nil {
			starts = append(starts, slices.Concat([]string{"ssh"}, options, match[1:2]))
		}
	}
	return starts
}
