package git

import (
	"strings"
	"testing"

	"picket/internal/confine/handoff/git/wire"
)

func settingsOf(text string) (all settings) {
	for pair := range strings.FieldsSeq(text) {
		key, value, _ := strings.Cut(pair, "=")
		all = append(all, setting{key, value})
	}
	return all
}

func TestWhichChangesToTheConfigAsk(t *testing.T) {
	const origin = "remote.origin.url=host:a "
	for _, c := range []struct{ before, after, want string }{
		{origin, origin + "branch.x.remote=origin branch.x.merge=refs/heads/x", ""},
		{origin, origin + "remote.up.url=host:a branch.x.remote=. branch.y.remote=host:a", ""},
		{origin, "", "remote.origin.url"},
		{"remote.up.url=host:a", "", ""},
		{"remote.up.url=host:a branch.x.remote=up", "branch.x.remote=up", "remote.up.url"},
		{origin, origin + "branch.x.pushremote=folder", "branch.x.pushremote"},
		{origin, origin + "remote.pushdefault=https://host/b", "remote.pushdefault"},
		{"", "submodule.lib.url=https://host/lib submodule.lib.active=true", ""},
		{"alias.x=!x user.name=A", "user.name=B alias.x=!x", ""},
		{origin, "remote.origin.url=host:b", "remote.origin.url"},
		{origin, origin + "remote.origin.pushurl=host:b", "remote.origin.pushurl"},
		{origin + "remote.origin.pushurl=none", origin, "remote.origin.pushurl"},
		{origin, origin + "url.host:b.insteadof=host:a", "url.host:b.insteadof"},
		{"", "branch.x.remote=ext::sh", "branch.x.remote"},
		{"", "submodule.lib.update=!sh", "submodule.lib.update"},
		{"", "include.path=x user.signingkey=y", "include.path user.signingkey"},
		{"core.hookspath=a", "", "core.hookspath"},
		{"core.pager=a core.pager=b", "core.pager=b core.pager=a", "core.pager core.pager"},
	} {
		var keys []string
		for _, guarded := range guardedChanges(settingsOf(c.before), settingsOf(c.after), "/nowhere") {
			keys = append(keys, guarded.key)
		}
		if got := strings.Join(keys, " "); got != c.want {
			t.Errorf("from %q to %q asks about %q, want %q", c.before, c.after, got, c.want)
		}
	}
}

func TestArgumentsCoverOnlyWhatTheyAnnounce(t *testing.T) {
	forced := wire.Update{Old: "1", New: "2", Ref: "refs/heads/main"}
	deleted := wire.Update{Old: "1", New: "0", Ref: "refs/heads/main"}
	for _, c := range []struct {
		args            string
		forces, deletes bool
	}{
		{"-uf origin main", true, false},
		{"origin +wip:refs/heads/main", true, false},
		{"--force-with-lease", true, false},
		{"origin :main", false, true},
		{"--mirror", true, true},
		{"origin main", false, false},
		{"-f origin wip", false, false},
		{"-f origin main:wip", false, false},
		{"-f backup main", false, false},
		{"-f --tags", false, false},
		{"-fn origin main", false, false},
		{"--push-option --force origin main", false, false},
		{"-f --no-force origin main", false, false},
	} {
		given := readConsent(strings.Fields(c.args))
		covers := func(u wire.Update) bool { return given != nil && given.covers(remote{"origin", "host:a"}, u) }
		if covers(forced) != c.forces || covers(deleted) != c.deletes {
			t.Errorf("git push %s: forces %v, deletes %v", c.args, covers(forced), covers(deleted))
		}
	}
}

func TestSSHAddresses(t *testing.T) {
	for text, want := range map[string]sshAddress{
		"git@host.test:a/b.git":          {"git@host.test", "", "a/b.git"},
		"ssh://git@host.test:22/a%20b":   {"git@host.test", "22", "/a b"},
		"ssh://host.test/~me/a":          {"host.test", "", "~me/a"},
		"me@[::1]:a":                     {"me@::1", "", "a"},
		"-oProxyCommand=x:a":             {},
		"$(x)@host.test:a":               {},
		"host.test:--upload-pack=x":      {},
		"https://host.test/a":            {},
		"./folder:with a colon/repo.git": {},
	} {
		got, ok := parseSSH(text)
		if ok != want.isValid() || ok && got != want {
			t.Errorf("%s gave %+v, %v", text, got, ok)
		}
	}
}
