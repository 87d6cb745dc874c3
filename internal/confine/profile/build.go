package profile

import (
	"path/filepath"
	"slices"
	"sync/atomic"

	"picket/internal/core/action"
	"picket/internal/policy"
)

// Build fills in the named profiles for a session. Of several, it allows only
// what each of them does.
func Build(current *policy.Policy, env action.Env, names ...string) (*Profile, error) {
	return new(Builder).Build(current, env, names...)
}

// Builder builds the profiles of one session, whose project and variables do not change.
// It keeps the limits that come from the rules, and the caches, which are most of the work.
type Builder struct {
	last   atomic.Pointer[standing]
	caches atomic.Pointer[caches]
}

// Build is as the function [Build].
func (b *Builder) Build(current *policy.Policy, env action.Env, names ...string) (*Profile, error) {
	if resolved, err := filepath.EvalSymlinks(env.Home); err == nil {
		env.Home = resolved
	}
	kept, err := b.standingFor(current, env)
	if err != nil {
		return nil, err
	}
	var whole *Profile
	isFiltered := false
	for i, name := range names {
		settings, err := current.Sandbox.Settings(name)
		if err != nil {
			return nil, err
		}
		isFiltered = isFiltered || !settings.Unfiltered
		if i == 0 {
			whole = b.fill(settings, env)
		} else if !slices.Contains(names[:i], name) {
			whole.tighten(b.fill(settings, env))
		}
	}
	if isFiltered {
		whole.Filter = newFilter(current, env)
	}
	whole.Name = policy.ProfileName(names)
	whole.Outside = current.Sandbox.Outside()
	whole.IndexDir = current.Dirs().SandboxIndexes()
	whole.Limits = append(whole.Limits, kept.ruleLimits...)
	whole.Limits = append(whole.Limits, privateLimit(current.Dirs(), kept.sessions, env), searchPathLimit(env))
	return whole, nil
}

// Widest builds the profile in which a confined command can write the most.
func Widest(current *policy.Policy, env action.Env) *Profile {
	filled, _ := Build(current, env, policy.WidestProfile) // the name is valid
	return filled
}

func (b *Builder) fill(settings policy.ProfileSettings, env action.Env) *Profile {
	p := &Profile{
		Project: env.Project,
		Home:    env.Home,
		Trees:   slices.Concat(env.Trees, env.TempTrees),
		Closed:  settings.Closed,
		KeepEnv: settings.KeepEnv,
		HideEnv: settings.HideEnv,
	}
	if settings.Workspace {
		p.addWorkspace(env, b.cachesFor(env))
	}
	for _, glob := range globsOf(settings.Write, env) {
		p.Writable = append(p.Writable, glob.Base)
	}
	p.addAllowed(globsOf(settings.Allowed, env))
	p.addLimit(Hidden, globsOf(settings.Hide, env))
	p.addLimit(ReadOnly, globsOf(settings.ReadOnly, env))
	return p
}

// addLimit makes each folder stand for what it holds.
func (p *Profile) addLimit(access Access, globs []action.Glob) {
	if globs == nil {
		return
	}
	for i, glob := range globs {
		if !glob.Deep() {
			globs[i].Rest = append(slices.Clip(glob.Rest), "**")
		}
	}
	p.Limits = append(p.Limits, Limit{Access: access, Paths: globs})
}

// tighten takes away whatever the other profile does not allow.
func (p *Profile) tighten(other *Profile) {
	var writable []string
	for _, folder := range slices.Concat(p.Writable, other.Writable) {
		if p.Writes(folder) && other.Writes(folder) {
			writable = append(writable, folder)
		}
	}
	slices.Sort(writable)
	p.Writable = slices.Compact(writable)
	p.Closed = p.Closed || other.Closed
	p.Limits = append(p.Limits, other.Limits...)
	p.HideEnv = append(p.HideEnv, other.HideEnv...)
	p.KeepEnv = slices.DeleteFunc(p.KeepEnv, func(name string) bool { return !slices.Contains(other.KeepEnv, name) })
}

func globsOf(patterns []*action.PathPattern, env action.Env) []action.Glob {
	var globs []action.Glob
	for _, pattern := range patterns {
		globs = append(globs, pattern.Globs(env)...)
	}
	return globs
}
