package git

import (
	"bytes"
	"errors"
	"fmt"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"picket/internal/base/hint"
	"picket/internal/base/home"
	"picket/internal/confine/gitrepo"
	"picket/internal/confine/handoff"
	"picket/internal/confine/profile"
)

const runOutside = profile.RunOutside

// loadSettings reads the user's configuration and the project's. It is read once, and
// programs get that copy, so a file that appears meanwhile changes nothing.
func (r *request) loadSettings() error {
	if r.settings != nil {
		return nil
	}
	list, err := r.listSettings()
	if err != nil {
		return err
	}
	all := settings{}
	trusts := map[string]bool{}
	for pair := range slices.Chunk(fields(list), 2) {
		origin := pair[0]
		if _, isKnown := trusts[origin]; !isKnown {
			trusts[origin] = r.trusts(origin)
		}
		s := parseSetting(pair[len(pair)-1])
		if trusts[origin] {
			all = append(all, s)
		} else if strings.HasPrefix(s.key, "include") { // what it includes would pass for the user's
			return hint.Errorf("git's settings in %s, which a command may have written, include others", origin).
				With(runOutside)
		}
	}
	if slices.ContainsFunc(all, func(s setting) bool { return s.key == gitrepo.Unconfirmed }) {
		all = slices.DeleteFunc(all, setting.isAddress)
	}
	r.settings = all
	return nil
}

// trusts leaves out the files that the project's config includes from the project: one that
// is missing when a command starts is not read-only to it.
func (r *request) trusts(origin string) bool {
	file, isFile := strings.CutPrefix(origin, "file:")
	if !isFile {
		return true
	}
	if repo := r.memory().repo; repo != nil && home.Within(filepath.Clean(file), repo.Common) {
		return file == filepath.Join(repo.Common, "config")
	}
	// A user's own file may be a link into a project of dotfiles, which the sandbox then protects.
	isUsersOwn := file == r.expandHome("~/.gitconfig") || file == r.expandHome("~/.config/git/config")
	isOutOfReach := !r.Command.Profile.Writes(file) || r.writesHome() // in which case every helper asks
	return isUsersOwn && isOutOfReach || !r.MayBePlanted(file)
}

func (r *request) writesHome() bool { return r.Command.Profile.Writes(r.Command.Profile.Home) }

// outside prepares a program that runs in no sandbox, and in no repository.
func (r *request) outside(name string, args ...string) (*exec.Cmd, error) {
	command, err := r.Outside(name, args...)
	if err != nil {
		return nil, err
	}
	command.Env = slices.DeleteFunc(command.Env, func(pair string) bool {
		name, _, _ := strings.Cut(pair, "=")
		return slices.Contains([]string{"GIT_DIR", "GIT_COMMON_DIR", "GIT_WORK_TREE", "GIT_CONFIG"}, name)
	})
	return command, nil
}

// gitWithSettings prepares a git that knows only the loaded settings about logins and HTTP.
func (r *request) gitWithSettings(args ...string) (*exec.Cmd, error) {
	command, err := r.outside("git", args...)
	if err != nil {
		return nil, err
	}
	passed := slices.DeleteFunc(slices.Clone(r.settings), func(s setting) bool {
		section, _, _ := strings.Cut(s.key, ".")
		return section != "credential" && section != "http" && s.key != "core.askpass"
	})
	command.Env = append(command.Env, "GIT_CONFIG_PARAMETERS="+passed.parameters(), "GIT_CONFIG_COUNT=0",
		"GIT_CONFIG_NOSYSTEM=1", "GIT_CONFIG_GLOBAL=/dev/null", "GIT_TERMINAL_PROMPT=0")
	return command, nil
}

// checkHelpers asks before a helper runs outside whose command line names something that a
// confined command can write. Relative paths lead nowhere, since helpers start in the root folder.
func (r *request) checkHelpers(commandLines ...string) error {
	if r.writesHome() {
		const reason = "Git needs a helper that runs outside the sandbox, with your credentials. It reads its " +
			"settings from your home folder, in which a confined command may have added some."
		return r.judgeInProject(handoff.Question{Argv: []string{"git"}, Concerns: concern(reason)})
	}
	isSeparator := func(c rune) bool { return strings.ContainsRune(" \t\n'\"`=;|&()<>!", c) }
	userHome := r.Command.Profile.Home + "/"
	expand := strings.NewReplacer("~/", userHome, "$HOME/", userHome, "${HOME}/", userHome)
	for _, line := range commandLines {
		for _, word := range strings.FieldsFunc(expand.Replace(line), isSeparator) {
			if !filepath.IsAbs(word) || strings.HasPrefix(word, "/dev/") || !r.MayBePlanted(word) {
				continue
			}
			reason := "Git's settings name " + word + " in a helper that runs outside the sandbox, with your " +
				"credentials. A confined command may have changed that file."
			question := handoff.Question{Argv: []string{"git"}, Concerns: concernEachTime(reason)}
			if err := r.judgeInProject(question); err != nil {
				return err
			}
		}
	}
	return nil
}

func (r *request) expandHome(path string) string {
	if rest, ok := strings.CutPrefix(path, "~/"); ok {
		return filepath.Join(r.Command.Profile.Home, rest)
	}
	return path
}

func output(command *exec.Cmd) (string, error) {
	out, err := command.Output()
	if failed, ok := errors.AsType[*exec.ExitError](err); ok {
		err = fmt.Errorf("%w: %s", err, bytes.TrimSpace(failed.Stderr))
	}
	return string(out), err
}

// statusOf turns the end of a program into a reply.
func statusOf(err error) (handoff.Reply, error) {
	if failed, ok := errors.AsType[*exec.ExitError](err); ok {
		return handoff.Reply{Status: max(failed.ExitCode(), 1)}, nil
	}
	return handoff.Reply{}, err
}
