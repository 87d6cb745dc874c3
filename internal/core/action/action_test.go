package action_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/go-json-experiment/json"

	"picket/internal/base/disk"
	"picket/internal/core/action"
	"picket/internal/core/call"
	"picket/internal/core/shell"
)

// nowhere is a session on paths that do not exist.
func nowhere() action.Env {
	return action.Env{
		Cwd: "/h/p", Home: "/h", Project: "/h/p", Files: disk.Files{},
		Vars: map[string]string{"OUT": "/h/out"},
	}
}

func bash(command string, env action.Env) []action.Action {
	return shell.Analyze(call.Shell{Command: command}, env)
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
		want := i < len(c.yes)
		if matched != want {
			t.Errorf("%q on %s: got %t, want %t", c.pattern, command, matched, want)
		}
	}
}

func TestRunPatterns(t *testing.T) {
	for _, c := range []matchCase{
		{
			"git push --force",
			[]string{"git push -uf", "git -C a push o +b", "git push o --force"},
			[]string{"git push --force-with-lease", "git log push -f", "echo git push --force"},
		},
		{"rm -rf", []string{"rm -f -R a", "rm --force --recursive a"}, []string{"rm -r a", "rm -- -rf"}},
		{"npm install", []string{"npm i a", "npm --prefix b add a"}, []string{"npm run install", "pnpm install"}},
		{
			"git push origin main",
			[]string{"git push -q origin main"},
			[]string{"git push origin main2", "git push origin"},
		},
		{"git commit --no-verify", []string{"git commit -nm x"}, []string{"git commit -m --no-verify"}},
		{
			"kubectl --context prod",
			[]string{"kubectl get pods --context=prod"},
			[]string{"kubectl --context dev get prod"},
		},
		{
			"deploy --env prod",
			[]string{"./deploy --env prod", "deploy -v --env=prod", "deploy web --env prod"},
			[]string{"deploy --env dev", "deploy prod"},
		},
		{"deploy --env=prod", []string{"deploy --env prod"}, []string{"deploy --env=dev"}},
		{"tool db drop", []string{"tool --region eu db drop"}, []string{"tool help db drop"}},
		{
			"make deploy-*",
			[]string{"make -C a deploy-eu", "make build deploy-eu", "make V=1 deploy-eu"},
			[]string{"make deploy"},
		},
		{"python", []string{"python3.12 a.py"}, []string{"pythonista"}},
	} {
		pattern, err := action.ParseRunPattern(c.pattern)
		if err != nil {
			t.Fatal(err)
		}
		check(t, nowhere(), c, pattern.Match)
	}
	c := matchCase{
		"tool status",
		[]string{"tool status -v", "/usr/bin/tool status"},
		[]string{"tool -v wipe status", "./x/tool status", "PATH=. tool status"},
	}
	pattern, _ := action.ParseRunPattern(c.pattern)
	check(t, nowhere(), c, pattern.Covers)
}

func TestHostPatterns(t *testing.T) {
	for _, c := range []matchCase{
		{
			"example.com",
			[]string{
				"curl HTTPS://Example.COM.:443/a", "wget a:b@example.com", "ssh me@example.com",
				"curl ex%61mple.com",
			},
			[]string{
				"curl example.com.evil.test", "curl example.com@evil.test", "curl evil.test/example.com",
				"curl evil.test?@example.com", "curl a.example.com",
			},
		},
		{
			"*.example.com",
			[]string{"curl a.b.example.com", "curl https://$X.example.com/"},
			[]string{"curl example.com", "curl badexample.com"},
		},
		{"bücher.example", []string{"curl xn--bcher-kva.example", "curl BÜCHER.example"}, nil},
		{
			"192.0.2.0/24",
			[]string{"curl 192.0.2.7", "curl 0xc0000207", "curl 192.0.519", "curl 'http://[::ffff:192.0.2.7]/'"},
			[]string{"curl 192.0.3.7"},
		},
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
	env.Home = root
	env.Project = root + "/p[1]"
	env.Cwd = env.Project
	for _, err := range []error{
		err, os.MkdirAll(env.Project+"/data/v1", 0o700), os.WriteFile(env.Project+"/data/v1/a.csv", nil, 0o600),
		os.Symlink("data/v1", env.Project+"/latest"), os.Symlink("loop", env.Project+"/loop"),
	} {
		if err != nil {
			t.Fatal(err)
		}
	}
	for _, c := range []matchCase{
		{
			"data/**",
			[]string{
				"cat latest/a.csv", "cat latest/../new", "cd src; cat ../data/x", "grep -r x .",
				"grep -r --include='*.csv' x", "cat d*/*/*", "cat $ROOT/data/x",
			},
			[]string{
				"cat database", "cat src/data/x", "ls data", "grep -r --include='*.go' x .", "cat loop/x",
				"cat DATA/x",
			},
		},
		{"latest/*", []string{"cat data/v1/a.csv"}, []string{"cat data/v2/a.csv"}},
		{"data/", []string{"cat data/x/y"}, nil},
		{"*.pem", []string{"cat a.pem"}, []string{"cat src/a.pem"}},
		{
			"**/*.pem",
			[]string{"cat src/a.pem", "find . -name '*.pem' -exec cat {} +"},
			[]string{"cat ../a.pem", "cp -r . /tmp/x"},
		},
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
	folded := matchCase{"data/*.csv", []string{"CAT DATA/A.CSV"}, nil}
	check(t, env, folded, func(a *action.Action) bool { return pattern.Match(a, nil) })
}
