package git

import (
	"os"
	"path/filepath"
	"slices"

	"picket/internal/confine/gitrepo"
)

// Once a remote is gone, git takes its name for a folder, and a push to that runs the hooks in it.

// isLeftOpen reports whether the user's own push could still go to the name of a remote that is gone.
func (all settings) isLeftOpen(name, project string) bool {
	isUsual := name == "origin"
	return isUsual || all.choosing(name) != nil || findGitDir(filepath.Join(project, name)) != ""
}

// choosing returns the keys that send a bare push or pull to a name.
func (all settings) choosing(name string) (keys []string) {
	for _, s := range all {
		if gitrepo.ChoosesRemote(s.key) && s.value == name {
			keys = append(keys, s.key)
		}
	}
	return keys
}

// followingRenames returns the settings that keep each branch with a remote that has been renamed.
func followingRenames(before, after settings) (following settings) {
	for _, old := range before.remotes(false) {
		i := slices.IndexFunc(after.remotes(false), func(r remote) bool {
			return r.address == old.address && !before.hasRemote(r.name)
		})
		if i < 0 || after.hasRemote(old.name) {
			continue
		}
		for _, key := range after.choosing(old.name) {
			following = append(following, setting{key, after.remotes(false)[i].name})
		}
	}
	return following
}

// followRenames takes git's next steps for it, so that no branch is ever left with the old name.
func (r *request) followRenames(text []byte, following settings) ([]byte, error) {
	folder, err := os.MkdirTemp(r.Command.Profile.IndexDir, "config-")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(folder)
	file := filepath.Join(folder, "config")
	if err := os.WriteFile(file, text, 0o600); err != nil {
		return nil, err
	}
	for _, s := range following {
		command, err := r.outside("git", "config", "--file", file, "--replace-all", "--", s.key, s.value)
		if err != nil {
			return nil, err
		}
		if _, err := output(command); err != nil {
			return nil, err
		}
	}
	return os.ReadFile(file)
}
