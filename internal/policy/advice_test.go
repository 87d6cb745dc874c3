package policy_test

import (
	"strings"
	"testing"
)

func TestAdviceGivesTheLineThatWorks(t *testing.T) {
	const never = "[[rule]]\nverdict = 'never'\n"
	const allow = "[[rule]]\nverdict = 'allow'\n"
	for text, want := range map[string]string{
		never + "tool = 'Bash'":               `picket.toml:3:1: no built-in tool is called "Bash"`,
		never + "tool = ['grep', 'Glob']":     `Write tool = "find"`,
		never + "tool = 'Bash(git push:*)'":   `Write run = ["git push"]`,
		allow + "run = ['npm publish']":       `rule = "remote.publish" and run = ["npm publish"]`,
		allow + "write = ['~/other/**']":      `rule = "files.outside-project" and write = ["~/other/**"]`,
		never + "write = ['~/othr/**']":       `Write write = ["~/other/**"]`,
		never + "write = ['~/other']":         `Write write = ["~/other/**"]`,
		"[sandbox]\nwrite = ['~/warehouse']":  `[[allow]] with write = ["~/warehouse/**"]`,
		"[sandbox]\nwrite = ['~/other']":      "",
		never + "tool = 'bash'":               "",
		never + "write = ['release/**']":      "",
		allow + "run = ['npm test', 'git *']": "",
		allow + "run = ['npm publish']\n[[exception]]\nrule = 'remote.publish'\nrun = ['npm publish']": "",
	} {
		p := newWorld(t).userPolicy(text)
		got := strings.Join(p.Advice(), "\n") + problem(p)
		if !strings.Contains(got, want) || want == "" && got != "" {
			t.Errorf("%s:\n got %s\nwant %s", text, got, want)
		}
	}
}

func TestAnUntrustedFileGetsNoAdvice(t *testing.T) {
	w := newWorld(t)
	if got := w.projectPolicy("[[rule]]\nverdict = 'never'\nwrite = ['scr/**']").Advice(); got != nil {
		t.Errorf("got %q, which quotes the file", got)
	}
	if got := w.trust().Advice(); len(got) != 1 {
		t.Errorf("once trusted: got %q, want one line", got)
	}
}

func TestAnExceptionOnOnesOwnRule(t *testing.T) {
	p := newWorld(t).userPolicy("[[rule]]\nid = 'frozen'\nverdict = 'ask'\nwrite = ['src/**']\n" +
		"[[exception]]\nrule = 'frozen'\nwrite = ['src/a.go']")
	if want := `add except = ["src/a.go"] to the rule at`; !strings.Contains(problem(p), want) {
		t.Errorf("got %q, want %q in it", problem(p), want)
	}
}

func TestASearchMeetsOnlyFilesThatExist(t *testing.T) {
	w := newWorld(t)
	p := w.userPolicy("[[rule]]\nverdict = 'never'\nread = ['*.pem']")
	w.expect(p, "allow rg TODO", "allow grep -r TODO .", "allow grep: .", "never cat new.pem")
	w.write("project/server.pem", "")
	w.expect(p, "never rg TODO", "never grep -r TODO .", "never grep: .", "allow rg TODO src")
}
