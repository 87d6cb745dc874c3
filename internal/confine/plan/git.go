package plan

import (
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"picket/internal/base/hint"
	"picket/internal/confine/gitrepo"
	"picket/internal/confine/profile"
	"picket/internal/core/action"
)

// limitGit makes read-only whatever tells git which code to run, wherever this
// repository keeps it.
func (p *Plan) limitGit() error {
	if !p.Writes(p.Project) {
		return nil
	}
	dotGit := filepath.Join(p.Project, ".git")
	if p.Repo == nil {
		if !p.paths.resolve(dotGit).exists {
			p.Watches = append(p.Watches, Watch{Path: dotGit, Git: p.git.Program})
		}
		return nil
	}
	settings, err := p.gitSettings()
	if err != nil {
		return err
	}
	limit := profile.Limit{Access: profile.ReadOnly}
	add := func(base string, rest ...string) {
		limit.Paths = append(limit.Paths, action.Glob{Base: base, Rest: rest})
	}
	inCommon := func(name string) string { return filepath.Join(p.Repo.Common, name) }
	for _, hooks := range []string{inCommon("hooks"), settings.Hooks} {
		if hooks != "" {
			p.createHooksFolder(hooks)
			add(hooks, "**")
		}
	}
	for _, file := range settings.Files {
		add(file)
	}
	add(dotGit)
	add(inCommon("config"))
	add(inCommon("worktrees"), "*", "commondir")
	add(inCommon("worktrees"), "*", "config.worktree")
	add(inCommon("modules"), "**", "config")
	add(inCommon("modules"), "**", "hooks", "**")
	limit.Paths = append(limit.Paths, p.worktreeGlobs(settings.Hooks)...)
	p.Limits = append(slices.Clip(p.Limits), limit)
	// This file would send git to another folder for its config.
	p.Watches = append(p.Watches, Watch{Path: inCommon("commondir")})
	return nil
}

// createHooksFolder is needed since only what exists can be made read-only. Git never shows an empty folder.
func (p *Plan) createHooksFolder(path string) {
	t := resolver{}.resolve(path) // the plan's own would remember it as missing
	if !t.exists && p.Writes(t.path) {
		_ = os.MkdirAll(t.path, 0o755) // failing that, it is watched
	}
}

// gitSettings asks git only if something has changed that its answer rests on.
func (p *Plan) gitSettings() (gitrepo.Settings, error) {
	if p.git.Program == "" {
		return gitrepo.Settings{}, nil
	}
	x := p.index
	if x.SettingsKey != "" && x.SettingsKey == p.settingsKey(time.Now()) {
		return x.Settings, nil
	}
	asked := time.Now()
	settings, err := p.git.Settings(p.Repo)
	if err != nil {
		return settings, hint.Errorf("cannot tell where git's hooks are: %w", err).With("mend git's configuration")
	}
	x.Settings = settings
	x.SettingsKey = p.settingsKey(asked)
	x.changed = true
	return settings, nil
}

// settingsKey is empty if a file has changed since git was asked, which may have read it before.
func (p *Plan) settingsKey(asked time.Time) string {
	stamps := stampsKeyAt(asked, slices.Concat(p.index.Settings.Files, p.index.Settings.Conditions))
	if stamps == "" {
		return ""
	}
	env := maps.Clone(p.Env)
	maps.DeleteFunc(env, func(name, _ string) bool {
		return !strings.HasPrefix(name, "GIT_CONFIG_") && !strings.HasSuffix(name, "HOME")
	})
	return digest(stamps, *p.Repo, env)
}
