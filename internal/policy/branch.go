package policy

import (
	"cmp"
	"path/filepath"
	"strings"

	"picket/internal/base/disk"
	"picket/internal/base/home"
	"picket/internal/core/action"
)

const maxGitFile = 1 << 20

// readBranch is [action.Env.Branch]. It runs no git, whose settings could run anything.
func (p *Policy) readBranch(dir, name string) action.Branch {
	own, common := home.GitFolders(home.Project(dir))
	if name == "" {
		head, _ := disk.ReadRegular(filepath.Join(own, "HEAD"), maxGitFile)
		name, _ = strings.CutPrefix(strings.TrimSpace(head), "ref: refs/heads/")
	}
	user := p.where.Dirs.User
	settings := map[string]string{}
	for _, file := range []string{user + "/.config/git/config", user + "/.gitconfig", common + "/config"} {
		readGitSettings(file, settings)
	}
	section := `branch "` + name + `".`
	branch := action.Branch{
		Name:   name,
		Remote: cmp.Or(settings[section+"pushremote"], settings["remote.pushdefault"], settings[section+"remote"]),
	}
	if settings["push.default"] == "upstream" || settings["push.default"] == "tracking" {
		branch.PushesTo = strings.TrimPrefix(settings[section+"merge"], "refs/heads/")
	}
	return branch
}

// readGitSettings adds the settings of a file as git writes it.
func readGitSettings(file string, settings map[string]string) {
	text, _ := disk.ReadRegular(file, maxGitFile) // a missing file sets nothing
	section := ""
	for line := range strings.Lines(text) {
		line = strings.TrimSpace(line)
		if strings.HasPrefix(line, "[") {
			section = strings.Trim(line, "[]")
			continue
		}
		key, value, _ := strings.Cut(line, "=")
		settings[section+"."+strings.ToLower(strings.TrimSpace(key))] = strings.Trim(value, " \t\"")
	}
}
