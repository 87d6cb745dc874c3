package gitrepo

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
)

// Sieve says which settings a repository may keep, beyond those that are [Inert].
type Sieve struct {
	Repo *Repo
	// KeepsFolders keeps the remotes that are folders, as in a clone of a local repository.
	KeepsFolders bool
	// KeepsWorktreeConfig lets git read config.worktree, which must then be sifted too.
	KeepsWorktreeConfig bool
}

// Sift returns the text of a config file without the settings that may run code, and the keys of those.
func (g Git) Sift(text []byte, sieve Sieve) (kept []byte, dropped []string, err error) {
	ctx, cancel := context.WithTimeout(context.Background(), timeLimit)
	defer cancel()
	command := exec.CommandContext(ctx, g.Program, "config", "--file", "-", "--no-includes", "--list", "-z")
	command.Dir = "/"
	command.Env = []string{"GIT_DIR=" + os.DevNull}
	command.Stdin = bytes.NewReader(text)
	list, err := command.Output()
	if err != nil {
		return nil, nil, err
	}
	entries := strings.FieldsFunc(string(list), func(r rune) bool { return r == 0 })
	for _, entry := range entries {
		key, value, _ := strings.Cut(entry, "\n")
		if sieve.keeps(key, value, entries) {
			kept = append(kept, format(entry)...)
		} else if !slices.Contains(dropped, key) {
			dropped = append(dropped, key)
		}
	}
	return kept, dropped, nil
}

func (s Sieve) keeps(key, value string, entries []string) bool {
	if !strings.Contains(key, ".") {
		return false
	}
	if ChoosesRemote(key) {
		return value == "." || IsNetworkAddress(value) || s.keepsRemote(value, entries)
	}
	switch Kind(key) {
	case "core.worktree": // as in every submodule
		return absolute(s.Repo.Common, value) == s.Repo.Tree
	case "extensions.worktreeconfig":
		return s.KeepsWorktreeConfig
	case "remote.url", "remote.pushurl", "submodule.url":
		return s.keepsAddress(value)
	}
	return Inert(key, value) || isLFSFilter(key, value)
}

// keepsRemote matters since git takes the name of a missing remote for a folder.
func (s Sieve) keepsRemote(name string, entries []string) bool {
	return slices.ContainsFunc(entries, func(entry string) bool {
		address, isIts := strings.CutPrefix(entry, "remote."+name+".url\n")
		return isIts && s.keepsAddress(address)
	})
}

func (s Sieve) keepsAddress(address string) bool {
	isFolder := strings.HasPrefix(strings.TrimPrefix(address, "file://"), "/") || strings.HasPrefix(address, ".")
	return IsNetworkAddress(address) || s.KeepsFolders && isFolder
}

// format writes one entry of git's list as a section of its own.
func format(entry string) string {
	escape := strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", `\n`).Replace
	key, value, hasValue := strings.Cut(entry, "\n")
	lastDot := strings.LastIndexByte(key, '.')
	header, subsection, hasSubsection := strings.Cut(key[:lastDot], ".")
	if hasSubsection {
		header += ` "` + escape(subsection) + `"`
	}
	line := key[lastDot+1:]
	if hasValue {
		line += ` = "` + escape(value) + `"`
	}
	return fmt.Sprintf("[%s]\n\t%s\n", header, line)
}
