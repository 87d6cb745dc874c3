package known

import (
	"cmp"
	"os"
	"path/filepath"
	"strings"
)

// readGo leaves the checksum database to the client, unless the user has named one.
func (s *Settings) readGo() {
	u := s.user
	stored := parseINI(strings.TrimSpace, u.read(u.path("GOENV", u.inConfig("go/env"))))
	proxies := cmp.Or(u.env["GOPROXY"], stored["GOPROXY"])
	if proxies != "" {
		s.addAll(Go, goProxies(proxies))
		s.replaced = append(s.replaced, "go GOPROXY")
	}
	database := cmp.Or(u.env["GOSUMDB"], stored["GOSUMDB"])
	if database != "" {
		s.addAll(Go, goDatabase(database))
		s.replaced = append(s.replaced, "go GOSUMDB")
	}
}

// goProxies leaves out the words direct and off.
func goProxies(list string) (addresses []string) {
	for entry := range strings.FieldsFuncSeq(list, func(r rune) bool { return r == ',' || r == '|' }) {
		entry = strings.TrimSpace(entry)
		switch {
		case strings.Contains(entry, "://"):
			addresses = append(addresses, entry)
		case strings.ContainsAny(entry, ".:/"):
			addresses = append(addresses, "https://"+entry)
		}
	}
	return addresses
}

// goDatabase reads NAME, NAME+KEY or NAME+KEY URL.
func goDatabase(setting string) []string {
	fields := strings.Fields(setting)
	if len(fields) != 1 {
		return fields[min(1, len(fields)):]
	}
	name, _, _ := strings.Cut(fields[0], "+")
	return goProxies(name)
}

// goDefault runs no toolchain from the module cache, which confined commands can write.
func goDefault(c *client, setting string) string {
	// Its counters would go to the home folder, and a second process would see to them.
	_ = os.WriteFile(filepath.Join(c.scratch, "mode"), []byte("off"), 0o600)
	return c.run([]string{"GOENV=off", "GOTOOLCHAIN=local", "TEST_TELEMETRY_DIR=" + c.scratch}, "env", setting).output
}

func askGoProxy(c *client) []string { return goProxies(goDefault(c, "GOPROXY")) }

func askGoDatabase(c *client) []string { return goDatabase(goDefault(c, "GOSUMDB")) }
