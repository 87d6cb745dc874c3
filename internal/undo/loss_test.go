package undo

import (
	"strings"
	"testing"
)

// wantNotice checks that the person is told of these words, or with none that there is nothing to tell.
func (r *rig) wantNotice(words string) {
	r.Helper()
	notice := r.notices()
	if (notice == "") != (words == "") || !strings.Contains(notice, words) {
		r.Errorf("got the notice %q, want %q", notice, words)
	}
}

func TestOrdinaryWorkIsNoLoss(t *testing.T) {
	t.Parallel()
	const (
		committed = `git init -q -b main; printf 'dist/\n*.o\n/app\n*.db\n' > .gitignore; echo 'if a < b' > code
			git add .; git commit -qm one;`
		built = `mkdir dist; echo 1 | tee dist/a.js ':a.o' > dev.db; printf '\177ELF1' > app; chmod +x app;`
		// As git-lfs would stage it.
		pointer = `printf 'version https://git-lfs.github.com/spec/v1\noid sha256:%s\nsize 2\n' ` +
			"4355a46b19d348dc2f57c046f8ef63d4538ebb936000f3c9ee954a27460dd865 > photo; git add photo;"
	)
	for _, c := range []struct{ name, person, agent, notice string }{
		{"a build", committed + built, `rm -r dist; echo 2 | tee ./:a.o > app`, ""},
		{"a build without git", built, "rm -r dist app", ""},
		{"a database beside a build", committed + built, "git clean -qxfd", "hold: dev.db. "},
		{"what is not ignored", committed + "mkdir build; echo 1 > build/run.sh", "rm -r build", "build/run.sh"},

		{"a formatter", "echo \"b  =  'x';a=1\" > code", `printf 'a = 1\nb = "x"\n' > code`, ""},
		{"a formatter in a commit", committed + "echo 'x=1' > code", "echo 'x = 1' > code; git commit -qam two", ""},
		{"an install", "echo 1.0 > yarn.lock; echo '{a}' > list", "echo 2.0 > yarn.lock; echo '{a, b}' > list", ""},
		{"an addition to a large file", "seq 200000 > rows", "echo 1 >> rows", ""},
		{"a large file in place of another", "seq 200000 > rows", "seq 2 200009 > rows", "rows"},
		{"a word that goes", "echo 'a a b' > code", "echo 'a b b' > code", "code"},
		{"a checkout of the same words", committed + "echo 'if a > b' > code", "git checkout code", "code"},
		{"a checkout of what was cut off", committed + "printf if > code", "git checkout code", "code"},

		{"a large file's pointer", committed + pointer + "echo 1 > photo", "rm photo", ""},
	} {
		t.Run(c.name, func(t *testing.T) {
			r := newRig(t)
			r.sh(c.person)
			files := r.tree()
			r.agent(c.agent)
			r.wantNotice(c.notice)
			r.undo(Selection{})
			r.wantTree(files)
		})
	}
}

func TestWhatWasCommittedLongAgoIsNoLoss(t *testing.T) {
	r := newRig(t)
	r.sh("git init -q; echo first > code; git add .; git commit -qm one")
	r.call(Call{Edits: true}, func() { r.sh("echo second > code") })
	r.agent("for n in $(seq 10); do git commit -qam $n --allow-empty; done")
	r.call(Call{Edits: true}, func() { r.sh("echo third > code") })
	r.agent("rm code")
	r.wantNotice("")
}

func TestAnAdditionOutsideTheProjectIsNoLoss(t *testing.T) {
	r := newRig(t)
	r.sh("echo 1 > ../notes")
	r.agent("echo 2 >> ../notes", Target{Path: r.home + "/notes"})
	r.wantNotice("")
}
