package policy_test

import (
	"regexp"
	"testing"

	"picket/internal/core/rule"
	"picket/internal/policy"
)

func addPolicies(f *testing.F) {
	for _, text := range []string{
		"disable = ['git.force-push']\n[defaults]\nmcp = 'allow'\n" +
			"[[exception]]\nrule = 'files.wipe'\nwrite = ['/**']\n",
		"[[rule]]\nid = 'a'\nverdict = 'allow'\nrun = ['{git,make} push --force -C x']\n" +
			"write = ['~/a/**', '$HOME/[a-z]?']\nconnect = ['10.0.0.0/8', '*.a.test']\n",
		"[[rule]]\nverdict = 'ask'\ntool = { server = 's', tool = 't*' }\n" +
			"args = { a = 1 }\nwhen = 'args.a > 1'\nwindow = '15m'\n",
		"[[rule]]\nread = ['c/**']\ndelta = { audience = ['self'] }\nrequires = [{ trust = 'trusted' }]\n",
		"[admission]\ndetectors = ['personal']\n[[detector]]\nid = 'k'\npattern = 'K-[0-9]{8}'\nplaceholder = '[K]'\n",
		"[sandbox]\nmode = 'off'\n[egress]\nlisten = '127.0.0.1:1'\n" +
			"[[provider]]\nname = 'p'\nupstream = 'https://p.test/v1'\nkey_file = '~/k'\n",
		"\ufeff[journal]\r\nretention = '90d'\r\n[dialog]\r\nTimeout = '5m'",
	} {
		f.Add(text)
	}
}

// Any file either loads, or is refused with its place and loosens nothing.
func FuzzUserPolicy(f *testing.F) {
	addPolicies(f)
	w, placed := newWorld(f), regexp.MustCompile(`picket\.toml:\d+:\d+`)
	f.Fuzz(func(t *testing.T, text string) {
		w.TB = t
		p := w.userPolicy(text)
		verdict := w.bash(p, "git push -f; curl a.test > ~/a/b").Verdict
		if p.LacksGoodVersion() && (verdict == rule.Allow || !placed.MatchString(problem(p))) {
			t.Errorf("got %s under a file that is broken by: %s", verdict, problem(p))
		}
	})
}

func FuzzUntrustedProjectOnlyTightens(f *testing.F) {
	addPolicies(f)
	f.Add(`{"defaults": {"mcp": "allow", "builtin": "allow"}, "freezeArguments": false}`)
	w := newWorld(f)
	f.Fuzz(func(t *testing.T, text string) {
		w.TB = t
		for _, file := range []string{"project/picket.toml", "project/.pi/governor.json"} {
			w.write("project/picket.toml", "")
			w.write("project/.pi/governor.json", "{}")
			w.write(file, text)
			p := w.load()
			w.expect(p, "never rm -rf /")
			allowsPush := w.bash(p, "git push -f").Verdict == rule.Allow
			allowsTool := w.decide(p, "mcp__s__t", nil).Verdict == rule.Allow
			if allowsPush || allowsTool || !p.FreezeArguments {
				t.Errorf("%s loosened the policy", file)
			}
		}
	})
}

// A value stays known whatever else its dotenv file holds.
func FuzzDotenv(f *testing.F) {
	f.Add("\ufeffexport A='b\r\nC=\"d\\\"\" # e\nnot a line")
	const value = "x8Kq2mVr9Tz41LwP"
	w := newWorld(f)
	base, err := w.load().Scanner([]byte("key"))
	w.must(err)
	f.Fuzz(func(t *testing.T, text string) {
		w.TB = t
		w.write("project/.env", "A=1\n"+text+"\nDB_PASSWORD="+value+"\n"+text)
		findings, err := policy.WatchKnown(w.Project, w.Cwd, nil).Scanner(base).Scan(value)
		if err != nil || len(findings) != 1 {
			t.Errorf("got %v, %v", findings, err)
		}
	})
}
