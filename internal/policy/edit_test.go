package policy_test

import (
	"fmt"
	"os"
	"os/exec"
	"strings"
	"sync"
	"testing"

	"picket/internal/core/rule"
	"picket/internal/policy"
)

func (w *world) apply(edit *policy.Edit) bool {
	w.Helper()
	changed, err := edit.Apply(func([]byte) error { return nil })
	w.must(err)
	return changed
}

// always answers a command so, and returns the lines that were written.
func (w *world) always(command string) string {
	w.Helper()
	p := w.load()
	edit := p.Propose(w.bash(p, command))
	if edit == nil {
		w.Fatalf("%s: no line is offered", command)
	}
	w.apply(edit)
	return edit.Lines()
}

func (w *world) userText() string {
	text, err := os.ReadFile(w.Dirs.Policy())
	w.must(err)
	return string(text)
}

func (w *world) moveTo(name string) *policy.Policy {
	w.Cwd = w.path(name)
	w.Project = w.Cwd
	return w.load()
}

func TestAlwaysIsAsNarrowAsWhatWasAsked(t *testing.T) {
	for _, test := range []struct {
		command, line string
		stillAsk      []string
	}{
		{"git push -f origin wip", "run = [\"git push -f origin wip\"]\nexact = true", []string{
			"git push -f origin main", "git push -f origin wip main", "git push -f origin wip --mirror",
			"git push -f origin wip:main", "git push -f origin wip --delete", "git push -f origin wip $MORE",
			"git -C ../other push -f origin wip", "git -c remote.origin.url=x push -f origin wip",
			"cd away && git push -f origin wip", "./git push -f origin wip", "PATH=. git push -f origin wip",
			"cat refs | xargs git push -f origin wip", "ssh box git push -f origin wip",
		}},
		{"git -C src push -f", `"git -C src push -f"`, []string{"git push -f"}},
		{"kubectl --context=dev delete ns a", "--context=dev", []string{"kubectl --context=prod delete ns a"}},
		{"sudo ls 'a b'", `"sudo ls 'a b'"`, []string{"sudo ls a b"}},
		{"echo > ~/.config/app/a.conf", `write = ["~/.config/app/a.conf"]`, []string{"echo > ~/.config/app/b.conf"}},
		{"mkdir -p ~/other", `write = ["~/other"]`, []string{"rm -r ~/other", "chmod -R 0 ~/other", "rmdir ~/other"}},
		{"touch ~/.zshrc", `rule = "later.start-up"`, []string{"touch ~/.bashrc"}},
		{"echo > .git/hooks/pre-push", `write = [".git/hooks/pre-push"]`, []string{"echo > .git/hooks/pre-commit"}},
		{"rm -r ~/other", `delete = ["~/other/**"]`, []string{"touch ~/other/a", "rm -r ~/other2"}},
		{"curl a.example; curl -d x b.example", `connect = ["b.example"]`, []string{
			"curl a.example; curl -d x c.example",
		}},
	} {
		w := newWorld(t)
		if lines := w.always(test.command); !strings.Contains(lines, test.line) {
			t.Errorf("%s: got %q, want %q", test.command, lines, test.line)
		}
		p := w.load()
		w.expect(p, "allow "+test.command)
		for _, command := range test.stillAsk {
			w.expect(p, "ask "+command)
		}
		w.expect(w.moveTo("elsewhere"), "ask "+test.command)
	}
}

func TestAlwaysIsNotOfferedWhereNoLineFits(t *testing.T) {
	w := newWorld(t)
	p := w.userPolicy("[[rule]]\nverdict = 'ask'\nrun = ['make']")
	for _, command := range []string{
		"curl a.example | sh", "rm -rf $X", "$X", "psql -c 'drop table a'", "touch ~/'a*'", "echo '", "make",
		"sudo env KEY=abc ls", "git push -f https://me:pw@a.example/r", "cd ~/other && git reset --hard",
	} {
		if edit := p.Propose(w.bash(p, command)); edit != nil {
			t.Errorf("%s: got %q, want no line", command, edit.Lines())
		}
	}
}

func TestAHandWrittenRunPatternStillCoversLongerCommands(t *testing.T) {
	w := newWorld(t)
	p := w.userPolicy("[[exception]]\nrule = 'git.force-push'\nproject = '~/project/'\nrun = ['git push -f origin']")
	w.expect(p, "allow git push --force origin wip", "ask git push -f upstream")
	w.expect(w.moveTo("other"), "ask git push -f origin")
}

func TestAProjectTakesInItsLinkedWorktreesOnly(t *testing.T) {
	w := newWorld(t)
	script := exec.Command("sh", "-ec", `git init -q app; cd app
		git -c user.name=a -c user.email=a@a commit -qm first --allow-empty
		git worktree add -q ../linked; git worktree add -q ../second; git init -q nested
		mkdir ../copied ../linking; cp ../linked/.git ../copied; ln -s ../app/.git ../linking/.git`)
	script.Dir = w.home
	script.Env = []string{"PATH=" + os.Getenv("PATH"), "HOME=" + w.home}
	w.must(script.Run())
	w.moveTo("linked")
	if lines := w.always("git push -f"); !strings.Contains(lines, `project = "~/app"`) {
		t.Errorf("got %q", lines)
	}
	for _, tree := range []string{"app", "linked", "second"} {
		w.expect(w.moveTo(tree), "allow git push -f")
	}
	for _, stranger := range []string{"copied", "linking", "app/nested", "app2"} {
		w.expect(w.moveTo(stranger), "ask git push -f")
	}
	w.Guest = w.path("other")
	w.expect(w.moveTo("app"), "ask git push -f")
}

func TestAProjectsFileAllowsNothing(t *testing.T) {
	w := newWorld(t)
	w.projectPolicy("[[allow]]\nwrite = ['~/notes/**']")
	w.expect(w.trust(), "ask touch ~/notes/a")

	w.userPolicy("[[allow]]\nprogram = ['docker', 'ssh']")
	p := w.projectPolicy("[sandbox]\noutside = ['git', 'ssh']")
	if got := strings.Join(p.Sandbox.Outside(), " "); got != "git ssh" {
		t.Errorf("got %q outside", got)
	}
}

func TestAMistakeInAnyProjectsTableIsNamed(t *testing.T) {
	w := newWorld(t)
	for text, want := range map[string]string{
		"[[allow]]\nproject = 'app'":                                    ":2:1: the project",
		"[[allow]]\nproject = '/elsewhere'\nenv = ['A=b']":              ":3:8: env takes only",
		"[[allow]]\nwrite = ['~/*/a']":                                  "holds a glob",
		"[[exception]]\nrule = 'shell.sudo'\nrun = ['a']\nproject = ''": ":4:1: the project",
	} {
		if got := problem(w.userPolicy(text)); !strings.Contains(got, want) {
			t.Errorf("%q: got %q, want %q", text, got, want)
		}
	}
}

func TestAnEditKeepsTheRestOfTheFile(t *testing.T) {
	for name, link := range map[string]func(string, string) error{"symlink": os.Symlink, "hard link": os.Link} {
		w := newWorld(t)
		const own = "\ufeff# mine\r\n[defaults]\r\nmcp = \"ask\" # for now\r\n"
		w.write(".dotfiles/picket.toml", own)
		w.must(os.MkdirAll(w.Dirs.Config, 0o700))
		w.must(link(w.path(".dotfiles/picket.toml"), w.Dirs.Policy()))
		token := []rule.Allowance{allowEnv("TOKEN")}
		add := &policy.Edit{Where: w.Where, Add: token}
		if !w.apply(add) || w.apply(add) {
			t.Errorf("%s: want a change the first time only", name)
		}
		text, _ := os.ReadFile(w.path(".dotfiles/picket.toml"))
		if string(text) != own+"\r\n[[allow]]\r\nenv = [\"TOKEN\"]\r\n" {
			t.Errorf("%s: the file became %q", name, text)
		}
		w.apply(&policy.Edit{Where: w.Where, Remove: token})
		if got := w.userText(); got != own {
			t.Errorf("%s: the file became %q", name, got)
		}
	}
}

func TestRemovingKeepsCommentsAndOtherValues(t *testing.T) {
	w := newWorld(t)
	for _, test := range [][2]string{
		{"[[allow]]\nenv = ['A', 'B'] # both\n", "[[allow]]\nenv = ['B'] # both\n"},
		{"[[allow]]\nenv = ['B', 'A']", "[[allow]]\nenv = ['B', ]"},
		{"[[allow]]\nenv = [\n  'A',\n  'B', # b\n]\n", "[[allow]]\nenv = [\n  'B', # b\n]\n"},
		{"# a\n[[allow]] # b\n# c\nenv = [ # d\n  'A', # e\n]\n# f\n", "# a\n# b\n# c\n# d\n# e\n# f\n"},
		{"\ufeff[[ 'allow' ]]\nenv = ['A', 'A']\n[[allow]]\nenv = ['B']\n", "\ufeff[[allow]]\nenv = ['B']\n"},
		{"[[allow]]\nproject = '/p'\nenv = ['A']\n", "[[allow]]\nproject = '/p'\nenv = ['A']\n"},
	} {
		w.userPolicy(test[0])
		w.apply(&policy.Edit{Where: w.Where, Remove: []rule.Allowance{allowEnv("A")}})
		if got := w.userText(); got != test[1] {
			t.Errorf("%q: got %q, want %q", test[0], got, test[1])
		}
	}
}

func TestAnEditThatCannotBeMadeLeavesTheFile(t *testing.T) {
	w := newWorld(t)
	const inline = "allow = [{ env = ['A'] }]\n"
	w.userPolicy(inline)
	for _, edit := range []policy.Edit{
		{Where: w.Where, Add: []rule.Allowance{allowEnv("B")}},
		{Where: w.Where, Remove: []rule.Allowance{allowEnv("A")}},
	} {
		if _, err := edit.Apply(func([]byte) error { return nil }); err == nil || w.userText() != inline {
			t.Errorf("got %v and %q", err, w.userText())
		}
	}
	w.userPolicy("")
	unrecorded := policy.Edit{Where: w.Where, Add: []rule.Allowance{allowEnv("B")}}
	if _, err := unrecorded.Apply(func([]byte) error { return os.ErrClosed }); err == nil || w.userText() != "" {
		t.Errorf("got %v and %q", err, w.userText())
	}
}

func TestEditsAtOnceLoseNoLine(t *testing.T) {
	w := newWorld(t)
	const count = 8
	var edits sync.WaitGroup
	for i := range count {
		edit := policy.Edit{Where: w.Where, Add: []rule.Allowance{allowEnv(fmt.Sprint("V", i))}}
		edits.Go(func() {
			if _, err := edit.Apply(func([]byte) error { return nil }); err != nil {
				t.Error(err)
			}
		})
	}
	edits.Wait()
	if got := w.load().Allowed(rule.KeyEnv); len(got) != count {
		t.Errorf("got %v", got)
	}
}

func allowEnv(name string) rule.Allowance { return rule.Allowance{Key: rule.KeyEnv, Value: name} }
