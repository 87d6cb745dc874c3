package policy

import (
	"path/filepath"
	"slices"
	"strings"

	"picket/internal/action"
	"picket/internal/hint"
	"picket/internal/profile"
	"picket/internal/rule"
)

// DotenvRule is the built-in rule whose files the sandbox hides, though it only asks.
const DotenvRule = "secrets.dotenv"

// Profile fills in the named profiles for a session. Of several, it allows only
// what each of them does.
func (p *Policy) Profile(env action.Env, names ...string) (*profile.Profile, error) {
	if home, err := filepath.EvalSymlinks(env.Home); err == nil {
		env.Home = home
	}
	var whole *profile.Profile
	for i, name := range names {
		if valid := p.Sandbox.names(); !slices.Contains(valid, name) {
			return nil, hint.Errorf("there is no profile %q", name).With("%s", hint.Choose(name, valid))
		}
		if one := p.Sandbox.fill(name, env); i == 0 {
			whole = one
		} else if !slices.Contains(names[:i], name) {
			tighten(whole, one)
		}
	}
	whole.Name = ProfileName(names)
	whole.Limits = append(whole.Limits, p.limits(env)...)
	whole.IndexDir = filepath.Join(p.where.Dirs.State, "sandbox")
	return whole, nil
}

// Workspace is the profile in which a confined command can write the most.
func (p *Policy) Workspace(env action.Env) *profile.Profile {
	filled, _ := p.Profile(env, workspace) // the name is valid
	return filled
}

// resolve returns the built-in profile that a profile rests on, and its adjustments to that.
func (s *Sandbox) resolve(name string) (base string, own []adjustment) {
	base = name
	for _, defined := range slices.Backward(s.profiles) { // each extends an earlier one
		if defined.name == base {
			own, base = slices.Insert(own, 0, defined.adjustment), defined.extends
		}
	}
	return base, own
}

func (s *Sandbox) fill(name string, env action.Env) *profile.Profile {
	base, own := s.resolve(name)
	filled := &profile.Profile{Name: name, Project: env.Project, Home: env.Home, Closed: base != workspace}
	if base != readonly {
		filled.Writable, filled.Caches = workspaceFolders(env)
	}
	for _, a := range own {
		a.apply(filled, env)
	}
	for _, a := range s.everyProfile {
		if base == readonly {
			a.write = nil
		}
		a.apply(filled, env)
	}
	return filled
}

func (a adjustment) apply(p *profile.Profile, env action.Env) {
	for _, glob := range globsOf(a.write, env) {
		p.Writable = append(p.Writable, glob.Base)
	}
	for access, patterns := range [][]*action.PathPattern{profile.Hidden: a.hide, profile.ReadOnly: a.readOnly} {
		if patterns != nil {
			p.Limits = append(p.Limits, profile.Limit{Access: profile.Access(access), Paths: deep(globsOf(patterns, env))})
		}
	}
	if a.network != "" {
		p.Closed = a.network == "closed"
	}
	p.KeepEnv, p.HideEnv = append(p.KeepEnv, a.keepEnv...), append(p.HideEnv, a.hideEnv...)
}

func tighten(p, other *profile.Profile) {
	both := slices.DeleteFunc(slices.Concat(p.Writable, other.Writable), func(folder string) bool { return !p.Writes(folder) || !other.Writes(folder) })
	slices.Sort(both)
	p.Writable, p.Closed = slices.Compact(both), p.Closed || other.Closed
	p.Limits, p.HideEnv = append(p.Limits, other.Limits...), append(p.HideEnv, other.HideEnv...)
	p.KeepEnv = slices.DeleteFunc(p.KeepEnv, func(name string) bool { return !slices.Contains(other.KeepEnv, name) })
}

// workspaceFolders lists the project, the temp folders and the toolchains'
// caches. The folders that toolchains install programs in are not among them.
func workspaceFolders(env action.Env) (writable []string, caches map[string]string) {
	folder := func(variable, otherwise string) string {
		if path, _, _ := strings.Cut(env.Vars[variable], ":"); filepath.IsAbs(path) && !profile.Within(env.Home, filepath.Clean(path)) {
			return filepath.Clean(path)
		}
		if otherwise == "" {
			return ""
		}
		return filepath.Join(env.Home, otherwise)
	}
	cargo, gradle, data := folder("CARGO_HOME", ".cargo"), folder("GRADLE_USER_HOME", ".gradle"), folder("XDG_DATA_HOME", ".local/share")
	caches = map[string]string{
		"sh": folder("XDG_CACHE_HOME", ".cache"), "go": folder("GOPATH", "go") + "/pkg", "npm": folder("npm_config_cache", ".npm"), "cargo": cargo + "/registry",
	}
	writable = []string{
		env.Project, "/tmp", "/var/tmp", caches["sh"], caches["go"], caches["npm"], caches["cargo"],
		cargo + "/git", gradle + "/caches", gradle + "/daemon", gradle + "/native", gradle + "/wrapper", gradle + "/.tmp", data + "/pnpm/store",
	}
	for _, path := range []string{".m2/repository", ".bun/install/cache", ".yarn/berry", ".nuget/packages", ".ccache"} {
		writable = append(writable, filepath.Join(env.Home, path))
	}
	for _, variable := range []string{"TMPDIR", "GOCACHE", "GOMODCACHE", "GOTMPDIR", "NPM_CONFIG_CACHE", "PIP_CACHE_DIR", "UV_CACHE_DIR", "YARN_CACHE_FOLDER", "CARGO_TARGET_DIR", "CCACHE_DIR"} {
		if path := folder(variable, ""); path != "" {
			writable = append(writable, path)
		}
	}
	return writable, caches
}

// limits holds in every profile. It comes from the rules, so that the sandbox
// and the rules cannot disagree.
func (p *Policy) limits(env action.Env) (limits []profile.Limit) {
	for _, r := range slices.Concat(p.BuiltIn.Rules(), p.Rules.Rules()) {
		named := r.Actions
		dotenv := r.BuiltIn && r.ID == DotenvRule
		runsLater := r.BuiltIn && strings.HasPrefix(r.ID, "later.")
		// The kernel knows nothing of a call, so a rule with conditions stays a rule.
		if named == nil || r.Verdict != rule.Never && !dotenv && !runsLater ||
			named.With != 0 || r.When != nil || len(r.Args) > 0 || !r.Tool.Matches(rule.Tool{Name: "bash"}, r.Verdict) {
			continue
		}
		unread, unwritten := named.Except.Read, named.Except.Write
		for _, exception := range named.Exceptions {
			unread, unwritten = slices.Concat(unread, exception.Read), slices.Concat(unwritten, exception.Write)
		}
		if named.Read != nil {
			limits = append(limits, profile.Limit{Access: profile.Hidden, Paths: globsOf(named.Read, env), Except: globsOf(unread, env), SparesTracked: dotenv})
		}
		if kept := slices.Concat(named.Write, named.Delete); kept != nil {
			limits = append(limits, profile.Limit{Access: profile.ReadOnly, Paths: globsOf(kept, env), Except: globsOf(unwritten, env)})
		}
	}
	return append(limits, p.privateLimit(env), searchPathLimit(env))
}

// searchPathLimit keeps programs from being planted in a temp folder that is on PATH.
func searchPathLimit(env action.Env) profile.Limit {
	limit := profile.Limit{Access: profile.ReadOnly}
	for _, dir := range filepath.SplitList(env.Vars["PATH"]) {
		dir = filepath.Clean(dir)
		inTemp := func(temp string) bool { return filepath.IsAbs(temp) && dir != temp && profile.Within(dir, temp) }
		if slices.ContainsFunc([]string{"/tmp", "/var/tmp", filepath.Clean(env.Vars["TMPDIR"])}, inTemp) &&
			!profile.Within(dir, env.Project) && !profile.Within(env.Project, dir) && !profile.Within(dir, env.Home) {
			limit.Paths = append(limit.Paths, action.Glob{Base: dir, Rest: []string{"**"}})
		}
	}
	return limit
}

// privateLimit hides what no rule forbids reading, but a script has no business with.
func (p *Policy) privateLimit(env action.Env) profile.Limit {
	dirs := p.where.Dirs
	paths := []string{dirs.State}
	if profile.Within(env.Project, dirs.State) || profile.Within(env.Home, dirs.State) {
		paths = []string{dirs.Socket()}
		for _, name := range append(privateNames(), "sandbox") {
			paths = append(paths, filepath.Join(dirs.State, name))
		}
	}
	for _, sessions := range []struct{ variable, otherwise, name string }{
		{"PI_CODING_AGENT_DIR", ".pi/agent", "sessions"}, {"PI_CODING_AGENT_SESSION_DIR", "", ""},
		{"CLAUDE_CONFIG_DIR", ".claude", "projects"}, {"CODEX_HOME", ".codex", "sessions"},
	} {
		if dir := env.Vars[sessions.variable]; filepath.IsAbs(dir) && !profile.Within(env.Project, filepath.Join(dir, sessions.name)) {
			paths = append(paths, filepath.Join(dir, sessions.name))
		}
		if sessions.otherwise != "" {
			paths = append(paths, filepath.Join(env.Home, sessions.otherwise, sessions.name))
		}
	}
	limit := profile.Limit{Access: profile.Hidden}
	for _, path := range paths {
		limit.Paths = append(limit.Paths, action.Glob{Base: path, Rest: []string{"**"}})
	}
	return limit
}

func globsOf(patterns []*action.PathPattern, env action.Env) (globs []action.Glob) {
	for _, pattern := range patterns {
		globs = append(globs, pattern.Globs(env)...)
	}
	return globs
}

// deep makes a folder stand for what it holds.
func deep(globs []action.Glob) []action.Glob {
	for i, glob := range globs {
		if !glob.Deep() {
			globs[i].Rest = append(slices.Clip(glob.Rest), "**")
		}
	}
	return globs
}
