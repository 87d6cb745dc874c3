package linux

import (
	"net/netip"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"picket/internal/confine/plan"
	"picket/internal/confine/profile"
)

// resolverSettings have no search list, or the first name on it would be taken for the one that was meant.
const resolverSettings = "nameserver 127.0.0.1\nsearch .\n"

// nameFiles returns what a command whose connections are caught sees in place of the machine's settings for names.
// With them, it asks the supervisor for every name of another machine, which can then be judged by name.
func nameFiles(p *plan.Plan) []plan.Copy {
	how, _ := filteringOf(p) // the start reports an error
	if how != profile.FilterConnections {
		return nil
	}
	var files []plan.Copy
	show := func(name, text string) {
		path, err := filepath.EvalSymlinks(name)
		if err == nil && p.Access(path) != profile.Hidden {
			files = append(files, plan.Copy{Path: path, Name: name, Text: text})
		}
	}
	show("/etc/resolv.conf", resolverSettings)
	table, _ := os.ReadFile("/etc/hosts") // a machine may have none
	ownName, _ := os.Hostname()
	local := localHosts(string(table), ownName)
	if local != string(table) {
		show("/etc/hosts", local)
	}
	return files
}

// localHosts drops the lines of a hosts file that name other machines.
func localHosts(table, ownName string) string {
	var kept strings.Builder
	for line := range strings.Lines(table) {
		if !namesAnotherMachine(strings.Fields(line), ownName) {
			kept.WriteString(line)
		}
	}
	return kept.String()
}

func namesAnotherMachine(fields []string, ownName string) bool {
	if len(fields) == 0 || slices.Contains(fields, ownName) {
		return false
	}
	address, err := netip.ParseAddr(fields[0])
	return err == nil && address.IsGlobalUnicast()
}
