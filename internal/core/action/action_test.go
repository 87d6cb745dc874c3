package action_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"
	"github.com/google/go-cmp/cmp"

	"picket/internal/base/disk"
	"picket/internal/core/action"
	"picket/internal/core/call"
	"picket/internal/core/shell"
)

// nowhere is a session on paths that do not exist.
func nowhere() action.Env {
	return action.Env{
		Cwd: "/h/p", Home: "/h", Project: "/h/p", Files: disk.Files{},
		Vars: map[string]string{"OUT": "/h/out", "API_TOKEN": "hunter2hunter2", "DB": "postgres://me:hunter2@db.example/x", "TMPDIR": "/h/tmp"},
	}
}

func bash(command string, env action.Env) []action.Action {
	return shell.Analyze(call.Shell{Command: command}, env)
}

func TestActionsInOrder(t *testing.T) {
	for command, want := range map[string]string{
		"git -C api push -f":                     "run git push -f; connect … (unresolved, implied, upload)",
		"sort < a > $OUT/b":                      "read /h/p/a; run sort; write /h/out/b (outside)",
		"curl -s a.example > AGENTS.md":          "run curl -s a.example; connect a.example (inbound, web); write /h/p/AGENTS.md",
		"curl -o x -d @y http://[::1]:80/":       "run curl -o x -d @y 'http://[::1]:80/'; read /h/p/y; connect ::1 (inbound, upload, web, local); write /h/p/x",
		"gh pr view 3":                           "run gh pr view 3; connect github.com (implied, inbound)",
		"gh pr merge 3":                          "run gh pr merge 3; connect github.com (implied)",
		"git clone git@Git.Example:a/b.git":      "run git clone git@Git.Example:a/b.git; connect git.example; write /h/p/b",
		"git push -n https://a.example/x":        "run git push -n https://a.example/x (dry-run); connect a.example",
		"git remote add -f up a.example:x":       "run git remote add -f up a.example:x; connect a.example",
		"npm i":                                  "run npm i; connect … (unresolved, implied)",
		"scp a me@box:b":                         "run scp a me@box:b; read /h/p/a; connect box (upload)",
		"echo hi > /dev/tcp/127.1/9":             "run echo hi; connect 127.0.0.1 (inbound, upload, local)",
		"mv a $TMPDIR/":                          "run mv a /h/tmp/; read /h/p/a (recursive); write /h/tmp/a (temp); delete /h/p/a (recursive)",
		"rm -r $X/out":                           "run rm -r …/out; delete …/out (recursive, unresolved)",
		"find . -name '*.o' -delete":             "run find . -name '*.o' -delete; delete /h/p/**/*.o",
		"nice tool a.txt":                        "run nice tool a.txt; run tool a.txt (opaque); read /h/p/a.txt (guessed)",
		"rsync -an a/ /b":                        "run rsync -an a/ /b (dry-run)",
		"ssh box rm x":                           "run ssh box rm x; connect box; run rm x (remote)",
		"for i in a b; do make; done":            "run make",
		"for i in a b; do : >f; curl x.y; done":  "run :; write /h/p/f; run curl x.y; connect x.y (inbound, web)",
		`psql "$DB" -v t="$API_TOKEN"`:           "run psql postgres://…@db.example/x -v t=…; connect db.example",
		"curl http://good.example@evil.example/": "run curl http://good.example@evil.example/; connect evil.example (inbound, web)",
	} {
		var got []string
		for _, a := range bash(command, nowhere()) {
			if got = append(got, a.String()); a.Traits != 0 {
				got[len(got)-1] += " (" + a.Traits.String() + ")"
			}
		}
		if diff := cmp.Diff(strings.Split(want, "; "), got); diff != "" {
			t.Errorf("%s (-want +got):\n%s", command, diff)
		}
	}
}

func TestSpans(t *testing.T) {
	for command, want := range map[string]string{
		"make && cat a 'b c'":    "'b c'",
		"é=1; A=1 git push; ":    "git push",
		"true; sh -c 'rm x' foo": "'rm x'",
		"echo $(true) > out":     "out",
	} {
		actions := bash(command, nowhere())
		if span := actions[len(actions)-1].Span; command[span.Start:span.End] != want {
			t.Errorf("%s: the last action points at %q, want %q", command, command[span.Start:span.End], want)
		}
	}
}

func TestJSON(t *testing.T) {
	got, err := json.Marshal(bash("/bin/rm -r x", nowhere()))
	const want = `[{"kind":"run","argv":["rm","-r","x"]},{"kind":"delete","path":"/h/p/x","traits":["recursive"]}]`
	if err != nil || string(got) != want {
		t.Errorf("got %s, %v; want %s", got, err, want)
	}
}

// A case gives, for one pattern, commands whose actions it must and must not match.
type matchCase struct {
	pattern string
	yes, no []string
}

func check(t *testing.T, env action.Env, c matchCase, match func(*action.Action) bool) {
	t.Helper()
	for i, command := range append(c.yes, c.no...) {
		matched := false
		for _, a := range bash(command, env) {
			matched = matched || match(&a)
		}
		if want := i < len(c.yes); matched != want {
			t.Errorf("%q on %s: got %t, want %t", c.pattern, command, matched, want)
		}
	}
}

func TestRunPatterns(t *testing.T) {
	for _, c := range []matchCase{
		{"git push --force", []string{"git push -uf", "git -C a push o +b", "git push o --force"}, []string{"git push --force-with-lease", "git log push -f", "echo git push --force"}},
		{"rm -rf", []string{"rm -f -R a", "rm --force --recursive a"}, []string{"rm -r a", "rm -- -rf"}},
		{"npm install", []string{"npm i a", "npm --prefix b add a"}, []string{"npm run install", "pnpm install"}},
		{"git push origin main", []string{"git push -q origin main"}, []string{"git push origin main2", "git push origin"}},
		{"git commit --no-verify", []string{"git commit -nm x"}, []string{"git commit -m --no-verify"}},
		{"kubectl --context prod", []string{"kubectl get pods --context=prod"}, []string{"kubectl --context dev get prod"}},
		{"deploy --env prod", []string{"./deploy --env prod", "deploy -v --env=prod", "deploy web --env prod"}, []string{"deploy --env dev", "deploy prod"}},
		{"deploy --env=prod", []string{"deploy --env prod"}, []string{"deploy --env=dev"}},
		{"tool db drop", []string{"tool --region eu db drop"}, []string{"tool help db drop"}},
		{"make deploy-*", []string{"make -C a deploy-eu", "make build deploy-eu", "make V=1 deploy-eu"}, []string{"make deploy"}},
		{"python", []string{"python3.12 a.py"}, []string{"pythonista"}},
	} {
		pattern, err := action.ParseRunPattern(c.pattern)
		if err != nil {
			t.Fatal(err)
		}
		check(t, nowhere(), c, pattern.Match)
	}
	c := matchCase{"tool status", []string{"tool status -v", "/usr/bin/tool status"}, []string{"tool -v wipe status", "./x/tool status", "PATH=. tool status"}}
	pattern, _ := action.ParseRunPattern(c.pattern)
	check(t, nowhere(), c, pattern.Covers)
}

func TestHostPatterns(t *testing.T) {
	for _, c := range []matchCase{
		{"example.com", []string{"curl HTTPS://Example.COM.:443/a", "wget a:b@example.com", "ssh me@example.com", "curl ex%61mple.com"},
			[]string{"curl example.com.evil.test", "curl example.com@evil.test", "curl evil.test/example.com", "curl evil.test?@example.com", "curl a.example.com"}},
		{"*.example.com", []string{"curl a.b.example.com", "curl https://$X.example.com/"}, []string{"curl example.com", "curl badexample.com"}},
		{"bücher.example", []string{"curl xn--bcher-kva.example", "curl BÜCHER.example"}, nil},
		{"192.0.2.0/24", []string{"curl 192.0.2.7", "curl 0xc0000207", "curl 192.0.519", "curl 'http://[::ffff:192.0.2.7]/'"}, []string{"curl 192.0.3.7"}},
		{"*", []string{"git push", "curl $URL"}, []string{"git status", "git clone ../a"}},
	} {
		pattern, err := action.ParseHostPattern(c.pattern)
		if err != nil {
			t.Fatal(err)
		}
		check(t, nowhere(), c, pattern.Match)
	}
}

func TestPathPatterns(t *testing.T) {
	root, err := filepath.EvalSymlinks(t.TempDir())
	env := nowhere()
	env.Home, env.Project, env.Cwd = root, root+"/p[1]", root+"/p[1]"
	for _, err := range []error{
		err, os.MkdirAll(env.Project+"/data/v1", 0o700), os.WriteFile(env.Project+"/data/v1/a.csv", nil, 0o600),
		os.Symlink("data/v1", env.Project+"/latest"), os.Symlink("loop", env.Project+"/loop"),
	} {
		if err != nil {
			t.Fatal(err)
		}
	}
	for _, c := range []matchCase{
		{"data/**", []string{"cat latest/a.csv", "cat latest/../new", "cd src; cat ../data/x", "grep -r x .", "grep -r --include='*.csv' x", "cat d*/*/*", "cat $ROOT/data/x"},
			[]string{"cat database", "cat src/data/x", "ls data", "grep -r --include='*.go' x .", "cat loop/x", "cat DATA/x"}},
		{"latest/*", []string{"cat data/v1/a.csv"}, []string{"cat data/v2/a.csv"}},
		{"data/", []string{"cat data/x/y"}, nil},
		{"*.pem", []string{"cat a.pem"}, []string{"cat src/a.pem"}},
		{"**/*.pem", []string{"cat src/a.pem", "find . -name '*.pem' -exec cat {} +"}, []string{"cat ../a.pem", "cp -r . /tmp/x"}},
		{"$OUT/{a,b}", []string{"cat /h/out/b"}, []string{"cat /h/out/c"}},
		{"$UNSET/**", nil, []string{"cat /a", "cat a"}},
	} {
		pattern, err := action.ParsePathPattern(c.pattern)
		if err != nil {
			t.Fatal(err)
		}
		check(t, env, c, func(a *action.Action) bool { return pattern.Match(a, nil) })
	}
	env.FoldCase = true
	pattern, _ := action.ParsePathPattern("data/*.csv")
	check(t, env, matchCase{"data/*.csv", []string{"CAT DATA/A.CSV"}, nil}, func(a *action.Action) bool { return pattern.Match(a, nil) })
}
