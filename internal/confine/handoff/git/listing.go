package git

import (
	"cmp"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"picket/internal/base/hint"
	"picket/internal/confine/plan"
)

// listing is what git printed of its configuration, with all that this rests on. A session keeps the latest.
type listing struct {
	text    string
	command []string // git's path and variables
	files   []string // that it read, or would have if they were there
	stamps  string   // of the files, from before it ran; empty if it must run again
}

type listingKey struct{}

// listSettings returns the origin and the text of each setting. It asks git unless nothing has changed.
func (r *request) listSettings() (string, error) {
	command, err := r.outside("git", "config", "--list", "--show-origin", "-z")
	if err != nil {
		return "", err
	}
	usual := r.usualFiles(command)
	ownConfig := ""
	if repo := r.memory().repo; repo != nil && !r.memory().isNew {
		command.Env = append(command.Env, "GIT_DIR="+repo.Dir, "GIT_COMMON_DIR="+repo.Common)
		ownConfig = filepath.Join(repo.Common, "config")
		usual = append(usual, ownConfig, filepath.Join(repo.Dir, "config.worktree"))
	}
	next := listing{command: append([]string{command.Path}, command.Env...), files: usual}
	stored, _ := r.SessionMemory().Load(listingKey{})
	last, _ := stored.(listing)
	isSameCommand := slices.Equal(last.command, next.command)
	if isSameCommand {
		next.files = last.files
	}
	next.stamps = plan.StampsKey(next.files...)
	if isSameCommand && next.stamps != "" && next.stamps == last.stamps {
		return last.text, nil
	}

	if next.text, err = output(command); err != nil {
		return "", hint.Errorf("cannot read git's configuration: %w", err).With("mend it")
	}
	files := filesBehind(next.text, usual, r.Env["HOME"])
	areStamped := slices.Equal(files, next.files) && !slices.Contains(files, unknownFile)
	sawRepository := strings.Contains(next.text, "file:"+ownConfig) // git passes over a damaged one
	if !areStamped || !sawRepository {
		next.stamps = ""
	}
	next.files = files
	r.SessionMemory().Store(listingKey{}, next)
	return next.text, nil
}

// unknownFile stands among a listing's files for something that no stamp covers.
const unknownFile = ""

// usualFiles returns git itself, and the files that it reads in any folder.
func (r *request) usualFiles(git *exec.Cmd) []string {
	home := r.Env["HOME"]
	files := []string{
		git.Path,
		r.systemFile(git.Path),
		cmp.Or(r.Env["GIT_CONFIG_GLOBAL"], home+"/.gitconfig"),
		cmp.Or(r.Env["XDG_CONFIG_HOME"], home+"/.config") + "/git/config",
	}
	for i, file := range files {
		files[i] = fromRoot(file)
	}
	return files
}

// systemFileKey is the path of a git, in the session's memory.
type systemFileKey string

// systemFile asks once where a git was built to look. Before version 2.42 it tells only an editor.
func (r *request) systemFile(git string) string {
	if named := r.Env["GIT_CONFIG_SYSTEM"]; named != "" {
		return named
	}
	if known, ok := r.SessionMemory().Load(systemFileKey(git)); ok {
		return known.(string)
	}
	command, err := r.outside("git", "config", "--system", "--edit")
	if err != nil {
		return unknownFile
	}
	command.Env = append(command.Env, "GIT_EDITOR=printf %s")
	path, _ := output(command) // without one, no listing is used twice
	r.SessionMemory().Store(systemFileKey(git), path)
	return path
}

// filesBehind adds the files that a listing names to the usual ones.
func filesBehind(text string, usual []string, home string) []string {
	files := slices.Clone(usual)
	add := func(file string) {
		if !slices.Contains(files, file) {
			files = append(files, file)
		}
	}
	for pair := range slices.Chunk(fields(text), 2) {
		origin, isFile := strings.CutPrefix(pair[0], "file:")
		if isFile {
			add(fromRoot(origin))
		}
		s := parseSetting(pair[len(pair)-1])
		if strings.HasPrefix(s.key, "include") {
			add(includedFile(s, origin, home))
		}
	}
	return files
}

// includedFile leaves each .. to the kernel, as git does.
func includedFile(s setting, includer, home string) string {
	inHome, isInHome := strings.CutPrefix(s.value, "~/")
	needsGit := strings.HasPrefix(s.value, "~") || strings.HasPrefix(s.value, "%(")
	switch {
	case strings.HasPrefix(s.key, "includeif.onbranch:"):
		return unknownFile
	case isInHome:
		return fromRoot(home + "/" + inHome)
	case needsGit:
		return unknownFile
	case filepath.IsAbs(s.value):
		return s.value
	}
	folder, _ := filepath.Split(includer)
	return fromRoot(folder + s.value)
}

// fromRoot takes a path as a git does that runs outside.
func fromRoot(path string) string {
	if path == unknownFile || filepath.IsAbs(path) {
		return path
	}
	return "/" + path
}
