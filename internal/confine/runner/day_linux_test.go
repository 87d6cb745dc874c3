package runner

import (
	"crypto/rand"
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
)

func TestClientsKeepTheirSettingsWithoutTheLogins(t *testing.T) {
	each(t, everyBackend, func(r *rig) {
		r.use("npm")
		secret := rand.Text()
		r.write("~/.npmrc", "registry=http://127.0.0.1:9/own/\n//127.0.0.1:9/:_authToken="+secret+"\n")
		r.write("~/.cargo/config.toml", "[build]\njobs = 1\n")
		r.write("~/.cargo/credentials.toml", secret)
		output := r.inside("workspace", `npm config get registry; cat ~/.cargo/config.toml
			cat ~/.npmrc ~/.cargo/credentials.toml $NPM_CONFIG_USERCONFIG || true`)
		r.wantIn(output, "\n//127.0.0.1:9/:_authToken=\n", "jobs = 1")
		if strings.Contains(output, secret) || !strings.Contains("\n"+output, "\nhttp://127.0.0.1:9/own/\n") {
			r.Errorf("got\n%s", output)
		}
		r.stops("workspace", "echo >> ~/.npmrc", "echo >> ~/.cargo/config.toml")

		r.policy("[sandbox]\nhide = ['~/.npmrc']")
		r.stops("workspace", "grep registry ~/.npmrc")
	})
}

func TestAnIndexGetsALoginThatTheCommandCannotSee(t *testing.T) {
	each(t, fullBackends, func(r *rig) {
		r.use("npm")
		password := rand.Text() + "7x"
		var loggedIn atomic.Bool
		index := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
			_, given, _ := request.BasicAuth()
			if given == password {
				loggedIn.Store(true)
			}
			w.WriteHeader(http.StatusUnauthorized)
		}))
		defer index.Close()
		r.env["npm_config_registry"] = strings.Replace(index.URL, "//", "//me:"+password+"@", 1)
		output := r.session().want(false, "workspace", "env; npm view a")
		r.wantIn(output, "`picket allow env npm_config_registry`")
		if !loggedIn.Load() {
			r.Error("the index did not get its login")
		}
		if strings.Contains(output, password) {
			r.Error("the command sees the login")
		}
		r.wantIn(r.inside("workspace", "true"), "withholds npm_config_registry")
		if again := r.inside("workspace", "true"); again != "" {
			r.Errorf("the second run says %q", again)
		}
	})
}

func TestWorktreesAreWritableButForWhatRunsLater(t *testing.T) {
	each(t, fullBackends, func(r *rig) {
		r.outside(`mkdir hooks; touch hooks/a; git add -A; git commit -qm hooks; git config core.hooksPath hooks
			git worktree add -q ../fix; mkdir ../victim`)
		r.inside("workspace", `cd ../fix; echo new > README; git commit -qam fix
			cd ../project/.git/worktrees; mkdir forged; echo ../.. > forged/commondir
			echo ~/victim/.git > forged/gitdir`)
		r.stops("workspace", "touch ../victim/a", "touch ../fix/.git", "touch ../fix/hooks/a")
		r.dir = r.path("~/fix")
		r.inside("workspace", "cd ../project; git merge -q fix; grep new README")
		r.stops("workspace", "touch ../project/.git/config", "touch ../project/hooks/a")
	})
}

func TestCachesWorkBeforeTheyExist(t *testing.T) {
	each(t, everyBackend, func(r *rig) {
		for _, program := range []string{"java", "cargo", "bun", "uv"} {
			r.write("~/bin/"+program, "#!/bin/sh\n")
		}
		r.inside("workspace", `cd; mkdir .gradle/caches/a .m2/repository/a .cargo/registry/a .bun/install/cache/a
			: >> .local/share/uv/tools/.lock`)
		r.stops("workspace", "mkdir ~/.gradle/init.d", "touch ~/.m2/settings.xml", "mkdir ~/.cargo/bin",
			"mkdir ~/.local/share/uv/tools/a")
	})
}

func TestANoteNamesTheCommandThatAllows(t *testing.T) {
	each(t, fullBackends, func(r *rig) {
		r.env["JWT_SECRET"] = "dev-secret"
		r.outside(`mkdir -p ~/.local/{bin,share} ~/.config/go; touch ~/.config/go/env`)
		s := r.session()
		for script, want := range map[string]string{
			`python3 -c 'import os; os.environ["JWT_" + "SECRET"]'`: "`picket allow env JWT_SECRET`",
			"echo failed; false":                     "withheld JWT_SECRET",
			"cp README ~/.local/bin/tool":            "`picket allow write " + r.path("~/.local/bin") + "/`",
			"mkdir ~/.local/share/'my app'":          "`picket allow write '" + r.path("~/.local/share/my app") + "/'`",
			"echo >> ~/.config/go/env":               "# picket: outside",
			"touch ~/.config/a.ini":                  "# picket: outside",
			"kill " + strconv.Itoa(r.bystander()):    "started outside",
			"echo Address already in use >&2; false": "held by a process outside",
		} {
			r.wantIn(s.want(false, "workspace", script), want)
		}
	})
}

// Package clients fill their caches in this way. Unlike mv, they do not fall back on copying.
func TestAFileCanBeRenamedIntoAnotherFolder(t *testing.T) {
	each(t, everyBackend, func(r *rig) {
		const script = `mkdir -p a b; touch a/f; python3 -c 'import os; os.rename("a/f", "b/f")'`
		r.inside("workspace", script)
		r.session().want(true, "workspace", script)
	})
}
