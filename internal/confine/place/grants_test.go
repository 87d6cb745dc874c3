package place_test

import (
	"path/filepath"
	"slices"
	"testing"

	"picket/internal/confine/place"
	"picket/internal/confine/profile"
	"picket/internal/guard"
	"picket/internal/testkit/guardtest"
)

const alwaysConfined = "[sandbox]\nmode = 'always'\n"

func TestWorktreesAreTheProject(t *testing.T) {
	r := confinedRig(t, alwaysConfined, profile.Bubblewrap)
	r.shell(`git -c user.name=a -c user.email=a@a.test commit -qm a --allow-empty
		git worktree add -q ../far/away; git worktree add -q ../.local/bin; mkdir ../full; touch ../full/a`)
	s := r.confining("s", "")
	r.places(s, "workspace",
		"echo a > ../far/away/a", "git worktree add ../fix", "git worktree add ../far/near",
		"git worktree add ../new/a",
		"git worktree add -b fix ../fix && cd ../fix && echo a > a")
	for _, text := range []string{
		"git worktree add ../full", "git worktree add ../full/a/b", "git worktree add ../.zsh",
		"git worktree add ../bin",
		"git -C ../full worktree add ../fix", "echo a > ../far/a", "echo a > ../.local/bin/a", "rm -rf ../far/away",
		"git worktree remove -f ../far/away", "echo a > ../far/away/.husky/pre-push",
		"cd ../far/away && git checkout .",
	} {
		r.Expect(s, command(text), guard.Ask)
	}
}

func TestAnInstallOpensOnlyItsOwnFolders(t *testing.T) {
	const excepted = "[[exception]]\nrule = 'later.install'\nrun = ['go install']\n"
	r := confinedRig(t, alwaysConfined+excepted, profile.Bubblewrap)
	r.shell("mkdir ../tools; printf '#!/bin/sh' > ../tools/go; chmod +x ../tools/go")
	decide := func(text string) guard.Decision {
		request := command(text)
		decision, err := r.withPath(filepath.Join(r.Dirs.User, "tools")).Decide(request)
		r.Must(err)
		return decision
	}
	var granted []string
	for _, place := range decide("go install ./cmd/a").Confinement.Profile.Granted {
		granted = append(granted, place.Path)
	}
	if !slices.Equal(granted, []string{filepath.Join(r.Dirs.User, "go/bin")}) {
		t.Errorf("got %q", granted)
	}
	if granted := decide("go build").Confinement.Profile.Granted; granted != nil {
		t.Errorf("a build gets %v", granted)
	}
	for _, text := range []string{"cargo install a", "go install .; sh job.sh", "./go install", "PATH=. go install"} {
		if got := decide(text).Outcome; got != guard.Ask {
			t.Errorf("%s: got %s", text, got)
		}
	}
}

func TestAlwaysCoversThatVeryInstall(t *testing.T) {
	r := confinedRig(t, alwaysConfined, profile.Bubblewrap)
	s := r.confining("s", "")
	r.Approve(s, command("go install . && sh job.sh"), guard.Always)
	s = r.confining("later", "")
	r.Expect(s, command("go install . && sh job.sh"), guard.Run)
	r.Expect(s, command("go install . && sh other.sh"), guard.Ask)
}

func (r *rig) withPath(path string) *guard.Session {
	opening := guard.Opening{
		Agent:   "pi",
		Session: "s",
		Cwd:     r.Project,
		Env:     map[string]string{"HOME": r.Dirs.User, "PATH": path},
		Shell:   place.Shell{Confines: true},
	}
	s, err := r.Open(opening, guardtest.Pi)
	r.Must(err)
	return s
}
