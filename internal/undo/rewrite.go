package undo

import (
	"bytes"
	"crypto/sha256"
	"io"
	"path/filepath"
	"slices"
	"unicode"

	"picket/internal/undo/vault"
)

// lockFiles are rewritten by package managers, and by nobody else.
var lockFiles = []string{
	"package-lock.json", "pnpm-lock.yaml", "yarn.lock", "bun.lock", "Cargo.lock", "go.sum", "uv.lock", "poetry.lock",
	"Gemfile.lock", "composer.lock",
}

// withoutRewritten drops the versions that live on in their files. To get a file back from git is
// no mere rewriting, since the person's work may be what they had taken out of it.
func (s *Session) withoutRewritten(gone []version, changes []vault.Change) []version {
	p := s.project
	isRewritten := map[string]bool{}
	var rewritten []version
	for _, v := range gone {
		if p.livesOn(v) {
			now, _, _ := p.listed(v.path) // what is not listed counts as not in git
			rewritten = append(rewritten, version{v.path, now})
			isRewritten[v.path] = true
		}
	}
	addsObject := func(change vault.Change) bool {
		return change.Before.Kind == vault.Absent && p.gitRoleOf(change.Path) == gitObject
	}
	mayHaveCommitted := slices.ContainsFunc(changes, addsObject)
	if !mayHaveCommitted {
		for i, held := range s.heldByGit(rewritten, inAnything) {
			isRewritten[rewritten[i].path] = !held
		}
	}
	return slices.DeleteFunc(gone, func(v version) bool { return isRewritten[v.path] })
}

// livesOn reports whether the file that is now at a version's path still holds all its work,
// as it does after a formatter or an addition.
func (p *Project) livesOn(v version) (lives bool) {
	_ = visitPlace(v.path, func(at place) error {
		if at.kind() != vault.File {
			return nil
		}
		file, err := at.dir.Read(at.name)
		if err != nil {
			return err
		}
		defer file.Close()
		lives = slices.Contains(lockFiles, filepath.Base(v.path)) || p.isContainedIn(v.Entry, file, at.info.Size)
		return nil
	})
	return lives
}

func (p *Project) isContainedIn(before vault.Entry, file io.Reader, size int64) bool {
	text, isSmall := p.smallContent(before)
	if !isSmall || size > 2*smallFile {
		return before.Saved && size >= before.Size && p.isStartOf(before, file)
	}
	now, err := io.ReadAll(io.LimitReader(file, size))
	return err == nil && (bytes.HasPrefix(now, text) || hasAllWords(now, text))
}

func (p *Project) isStartOf(before vault.Entry, file io.Reader) bool {
	want := sha256.New()
	got := sha256.New()
	if _, err := io.CopyN(got, file, before.Size); err != nil {
		return false
	}
	return p.vault.WriteTo(want, before) == nil && bytes.Equal(got.Sum(nil), want.Sum(nil))
}

// hasAllWords reports whether each word stands in the new text as often as in the old, in any order.
func hasAllWords(now, before []byte) bool {
	isBetweenWords := func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) }
	words := bytes.FieldsFunc(before, isBetweenWords)
	isText := len(words) > 0 && !bytes.Contains(before, []byte{0})
	if !isText {
		return false
	}
	counts := map[string]int{}
	for word := range bytes.FieldsFuncSeq(now, isBetweenWords) {
		counts[string(word)]++
	}
	for _, word := range words {
		counts[string(word)]--
		if counts[string(word)] < 0 {
			return false
		}
	}
	return true
}
