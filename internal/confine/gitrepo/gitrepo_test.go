package gitrepo_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"picket/internal/confine/gitrepo"
)

type rig struct {
	gitrepo.Git
	repo *gitrepo.Repo
}

func newRig(t testing.TB) rig {
	t.Helper()
	program, err := exec.LookPath("git")
	if err != nil {
		t.Fatal(err)
	}
	tree, err := filepath.EvalSymlinks(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	env := map[string]string{"HOME": tree, "GIT_CONFIG_NOSYSTEM": "1"}
	r := rig{gitrepo.Git{Program: program, Env: env}, &gitrepo.Repo{Tree: tree}}
	if out, ok := r.git("init"); !ok {
		t.Fatal(out)
	}
	r.repo = gitrepo.Find(tree)
	return r
}

// git is the oracle.
func (r rig) git(args ...string) (output string, ok bool) {
	command := exec.Command(r.Program, args...)
	command.Dir, command.Env = r.repo.Tree, []string{"HOME=" + r.repo.Tree, "GIT_CONFIG_NOSYSTEM=1"}
	out, err := command.Output()
	return strings.TrimSuffix(string(out), "\n"), err == nil
}

func write(t *testing.T, file, text string) {
	t.Helper()
	if err := os.WriteFile(file, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
}

func FuzzSettingsAgreeWithGit(f *testing.F) {
	for _, config := range []string{
		"", "[core]\nhooksPath = .husky/_", "[core]\nhooksPath = ~/hooks", "[core]\nhooksPath = a\nhooksPath =",
		"[core]\r\nHOOKSPATH = \"a\\nb\"\r\n", "[core]\nhooksPath = ~", "[core]\nhooksPath = ~root/hooks",
		"[core]\nhooksPath = %(prefix)/hooks", "[core \"x\"]\nhooksPath = a", "[core",
		"[user]\nname = a\n[include]\npath = b", "bare\n[core]\nbare",
		`[branch "a\"b.c"]` + "\n" + `description = " x\"\n[core]\npager = y # \\"`,
	} {
		f.Add(config)
	}
	r := newRig(f)
	f.Fuzz(func(t *testing.T, config string) {
		write(t, filepath.Join(r.repo.Common, "config"), config)
		settings, err := r.Settings(r.repo)
		if _, loads := r.git("rev-parse", "--git-dir"); !loads {
			return
		}
		hooks, _ := r.git("config", "--type=path", "core.hooksPath")
		if hooks != "" && !filepath.IsAbs(hooks) {
			hooks = r.repo.Tree + "/" + hooks
		}
		if err != nil || filepath.Clean(settings.Hooks) != filepath.Clean(hooks) {
			t.Errorf("got %+v, %v; git has the hooks in %q", settings, err, hooks)
		}
		kept, dropped, _ := r.Sift([]byte(config), gitrepo.Sieve{Repo: r.repo})
		if hooks != "" && dropped == nil {
			t.Error("it is said to run nothing")
		}
		again, dropped, err := r.Sift(kept, gitrepo.Sieve{Repo: r.repo})
		if string(again) != string(kept) || err != nil {
			t.Errorf("what was kept, %q, reads as %q without %q: %v", kept, again, dropped, err)
		}
	})
}

func FuzzNetworkAddressIsNoFolderToGit(f *testing.F) {
	for _, address := range []string{
		"https://example.com/a", "git@example.com:a/b", "ssh://example.com/a", "./a:b", "a/b:c", "file:///a",
		"ext::a", ":a", "-a:b", "a",
	} {
		f.Add(address)
	}
	r := newRig(f)
	f.Fuzz(func(t *testing.T, address string) {
		if !gitrepo.IsNetworkAddress(address) {
			return
		}
		// This only says how git reads the address, and connects to nothing.
		out, _ := r.git("fetch-pack", "--diag-url", address)
		if strings.Contains(out, "\nDiag: protocol=file\n") && !strings.Contains(address, "Diag") {
			t.Errorf("git takes %q for a folder", address)
		}
	})
}

// A confined command can write a nested .git file, and the files that it leads to.
func FuzzPointerLeadsOnlyToARepository(f *testing.F) {
	for _, seed := range [][2]string{
		{"gitdir: ../.git\n", ""}, {"gitdir: ../own\r\n", "../.git\n"}, {"gitdir:", "/"}, {"", ""}, {"gitdir: \x00",
			"."},
	} {
		f.Add(seed[0], seed[1])
	}
	r := newRig(f)
	tree, own := filepath.Join(r.repo.Tree, "linked"), filepath.Join(r.repo.Tree, "own")
	for _, dir := range []string{tree, own} {
		if err := os.Mkdir(dir, 0o700); err != nil {
			f.Fatal(err)
		}
	}
	f.Fuzz(func(t *testing.T, dotGit, commonDir string) {
		write(t, filepath.Join(tree, ".git"), dotGit)
		write(t, filepath.Join(own, "gitdir"), filepath.Join(tree, ".git"))
		write(t, filepath.Join(own, "commondir"), commonDir)
		repo := gitrepo.Find(tree)
		if repo == nil {
			return
		}
		resolved, _ := filepath.EvalSymlinks(repo.Common)
		_, err := os.Stat(filepath.Join(repo.Common, "objects"))
		isFalselyLinked := repo.Common != repo.Dir && repo.Dir != own
		if err != nil || resolved != repo.Common || isFalselyLinked {
			t.Errorf("got %+v", repo)
		}
	})
}

func TestOnlyTheHookOfGitLFSPassesForIt(t *testing.T) {
	for message, want := range map[string]bool{
		`echo >&2 "\nInstall 'git-lfs', or delete '.git/hooks/pre-push'.\n"`: true,
		`printf >&2 "\n%s\n\n" "Install it (see 'core.hookspath')."`:         true,
		`echo >&2 "$(./run)"`:     false,
		`echo >&2 "a"; ./run "b"`: false,
	} {
		hook := "#!/bin/sh\ncommand -v git-lfs >/dev/null 2>&1 || { " + message + "; exit 2; }\n" +
			"git lfs pre-push \"$@\"\n"
		if gitrepo.IsLFSHook(hook) != want || gitrepo.IsLFSHook(hook+"./run\n") {
			t.Errorf("%s: want %v", message, want)
		}
	}
}
