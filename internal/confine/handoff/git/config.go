package git

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"

	"picket/internal/base/hint"
	"picket/internal/base/home"
	"picket/internal/confine/handoff"
	"picket/internal/confine/plan"
	"picket/internal/confine/profile"
	"picket/internal/core/forge"
)

const (
	maxConfigSize = 4 << 20
	// maxQuestion keeps a change from hiding at the end of a list that nobody reads.
	maxQuestion = 1500
)

// configWrites keeps two requests from mixing their texts.
var configWrites sync.Mutex

func isConfigName(path string) bool {
	return filepath.Base(path) == "config" || filepath.Base(path) == "config.worktree"
}

// writeConfig gives a protected config file the text that git wanted to rename over it.
func (r *request) writeConfig(path string) error {
	input, err := r.plainFile(stdin)
	if err != nil {
		return err
	}
	view, err := r.View()
	if err != nil {
		return err
	}
	if !isRepositoryConfig(view, path) {
		return hint.Errorf("%s is not the config of one of the project's repositories", path).With(runOutside)
	}
	file, err := plan.OpenPlainFile(path, os.O_RDWR)
	if err != nil {
		return fmt.Errorf("cannot open %s: %w", path, err)
	}
	defer file.Close()
	before, beforeErr := readConfig(io.NewSectionReader(file, 0, maxConfigSize+1))
	after, afterErr := readConfig(input)
	if err := errors.Join(beforeErr, afterErr); err != nil || bytes.Equal(before, after) {
		return err
	}
	name := view.Shorten(path)
	was, wasErr := r.parseConfig(before)
	is, isErr := r.parseConfig(after)
	if err := errors.Join(wasErr, isErr); err != nil {
		return fmt.Errorf("%s does not load: %w", name, err)
	}
	if following := followingRenames(was, is); following != nil {
		if after, err = r.followRenames(after, following); err != nil {
			return err
		}
		if is, err = r.parseConfig(after); err != nil {
			return err
		}
	}
	if r.memory().hasEmptyConfigs && path == filepath.Join(r.memory().repo.Common, "config") {
		is = without(is, settings{worktreeConfigs})
		was = without(was, settings{worktreeConfigs})
	}
	if err := r.judgeConfig(name, guardedChanges(was, is, view.Project)); err != nil {
		return err
	}
	return overwrite(file, before, after)
}

func isRepositoryConfig(view *plan.Plan, path string) bool {
	inGitFolder := strings.Contains(path, "/.git/") || view.Repo != nil && home.Within(path, view.Repo.Common)
	isConfig := isConfigName(path) && inGitFolder && exists(filepath.Dir(path), "HEAD")
	mayLock := view.Access(filepath.Dir(path)) == profile.Writable
	isShown := path == filepath.Clean(path) && view.Access(path) != profile.Hidden
	return isConfig && mayLock && isShown
}

func readConfig(r io.Reader) ([]byte, error) {
	text, err := io.ReadAll(io.LimitReader(r, maxConfigSize+1))
	if len(text) > maxConfigSize {
		return nil, fmt.Errorf("git's config is larger than %d MiB", maxConfigSize>>20)
	}
	return text, err
}

func (r *request) judgeConfig(name string, changes []change) error {
	if changes == nil {
		return nil
	}
	reason := describeChanges(name, changes)
	if len(reason) > maxQuestion {
		return hint.Errorf("the change to %s is too long to ask about", name).With("make it in smaller steps")
	}
	question := handoff.Question{Argv: changes[0].command(), Concerns: concern(reason)}
	for _, c := range changes {
		if c.isAddress() && !c.removes {
			question.NewRemotes = append(question.NewRemotes, forge.ParseAddresses([]string{c.value})...)
		}
	}
	if err := r.judgeInProject(question); err != nil {
		return err
	}
	for _, c := range changes {
		if c.key == "core.hookspath" && !c.removes && filepath.IsLocal(c.value) {
			r.memory().hooksPath.Store(new(filepath.Join(r.Command.Profile.Project, c.value)))
		}
	}
	return nil
}

func describeChanges(name string, changes []change) string {
	var steps []string
	for _, c := range changes {
		if c.removes {
			steps = append(steps, "remove "+strconv.Quote(c.key))
		} else {
			steps = append(steps, fmt.Sprintf("set %q to %q", c.key, c.value))
		}
	}
	effect := "Git may then use the project's remotes, as they stand after that, with your login, unasked."
	if slices.ContainsFunc(changes, func(c change) bool { return c.diverts }) {
		effect = "A push of your own could then go to another server, or to a folder whose hooks it would run."
	}
	if slices.ContainsFunc(changes, change.runsCode) {
		effect = "Such a setting can choose code that your own git runs later, outside the sandbox."
	}
	return fmt.Sprintf("Git would %s in %s. %s", strings.Join(steps, " and "), name, effect)
}

// parseConfig leaves the reading to git, which follows no include in such a text.
func (r *request) parseConfig(text []byte) (settings, error) {
	command, err := r.outside("git", "config", "--file", "-", "--no-includes", "--list", "-z")
	if err != nil {
		return nil, err
	}
	command.Stdin = bytes.NewReader(text)
	list, err := output(command)
	return parseSettings(list), err
}

// overwrite writes in place, since a rename would take the read-only mount off in every running sandbox.
func overwrite(file *os.File, before, after []byte) error {
	configWrites.Lock()
	defer configWrites.Unlock()
	current, err := readConfig(file)
	if err != nil || !bytes.Equal(current, before) {
		return hint.Errorf("%s changed meanwhile", file.Name()).With("run the command again")
	}
	// Blank lines cover the old text's end, so that the file is whole at each step.
	padded := append(slices.Clip(after), bytes.Repeat([]byte("\n"), max(0, len(before)-len(after)))...)
	if _, err := file.WriteAt(padded, 0); err != nil {
		_, _ = file.WriteAt(before, 0)
		return errors.Join(err, file.Truncate(int64(len(before))))
	}
	return file.Truncate(int64(len(after)))
}
