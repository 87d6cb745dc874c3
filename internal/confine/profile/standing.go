package profile

import (
	"path/filepath"
	"slices"

	"picket/internal/base/home"
	"picket/internal/core/action"
	"picket/internal/core/rule"
	"picket/internal/policy"
)

// The limits in this file hold in every profile.

// standing is what a [Builder] keeps, with what that was made from. Profiles share it, so it never changes.
type standing struct {
	policy *policy.Policy
	home   string
	trees  []string

	ruleLimits []Limit
	sessions   []*action.PathPattern
}

func (b *Builder) standingFor(current *policy.Policy, env action.Env) (*standing, error) {
	last := b.last.Load()
	samePolicy := last != nil && last.policy == current
	if samePolicy && last.home == env.Home && slices.Equal(last.trees, env.Trees) {
		return last, nil
	}
	sessions, err := policy.AgentSessions()
	if err != nil {
		return nil, err
	}
	fresh := &standing{policy: current, home: env.Home, trees: env.Trees, sessions: sessions}
	fresh.ruleLimits = ruleLimits(current, env)
	b.last.Store(fresh)
	return fresh, nil
}

// ruleLimits come from the rules, so that the sandbox and the rules cannot disagree.
func ruleLimits(current *policy.Policy, env action.Env) []Limit {
	var limits []Limit
	for _, r := range slices.Concat(current.BuiltIn.Rules(), current.Rules.Rules()) {
		held := r.Verdict == rule.Never || r.Sandbox != ""
		if held && policy.SandboxCanHold(r) {
			limits = append(limits, limitsOf(r, env)...)
		}
	}
	return limits
}

func limitsOf(r *rule.Rule, env action.Env) []Limit {
	named := r.Actions
	mayRead := named.Except.Read
	mayWrite := named.Except.Write
	for _, exception := range named.Exceptions {
		mayRead = slices.Concat(mayRead, exception.Read)
		mayWrite = slices.Concat(mayWrite, exception.Write)
	}
	var limits []Limit
	if named.Read != nil {
		paths := inOtherTrees(globsOf(named.Read, env), env)
		limits = append(limits, Limit{
			Access:        Hidden,
			Paths:         paths,
			Except:        globsOf(mayRead, env),
			SparesTracked: r.Sandbox == rule.HoldUntracked,
			HoldsSettings: r.Holds(rule.Settings),
			ruleDigest:    r.Digest,
			dotenv:        r.Holds(rule.Dotenv),
		})
	}
	if changes := slices.Concat(named.Write, named.Delete); changes != nil {
		paths := inOtherTrees(globsOf(changes, env), env)
		limits = append(limits, Limit{
			Access:          ReadOnly,
			Paths:           paths,
			Except:          globsOf(mayWrite, env),
			YieldsToRemoval: r.Verdict != rule.Never,
			ruleDigest:      r.Digest,
		})
	}
	return limits
}

// privateLimit hides what no rule forbids reading, but a script has no business with.
func privateLimit(dirs home.Dirs, sessions []*action.PathPattern, env action.Env) Limit {
	limit := Limit{Access: Hidden}
	for _, path := range home.OwnPaths(dirs.State, env.Project, env.Home, dirs.User) {
		limit.Paths = append(limit.Paths, tree(path))
	}
	for _, glob := range globsOf(sessions, env) {
		holdsProject := len(glob.Rest) == 0 && home.Within(env.Project, glob.Base)
		if !holdsProject {
			glob.Rest = append(slices.Clip(glob.Rest), "**")
			limit.Paths = append(limit.Paths, glob)
		}
	}
	return limit
}

// searchPathLimit keeps programs from being planted in a temp folder that is on PATH.
func searchPathLimit(env action.Env) Limit {
	limit := Limit{Access: ReadOnly}
	for _, dir := range filepath.SplitList(env.Vars["PATH"]) {
		dir = filepath.Clean(dir)
		meetsProject := home.Within(dir, env.Project) || home.Within(env.Project, dir)
		if isBelowTemp(dir, env) && !meetsProject && !home.Within(dir, env.Home) {
			limit.Paths = append(limit.Paths, tree(dir))
		}
	}
	return limit
}

func isBelowTemp(dir string, env action.Env) bool {
	temps := []string{"/tmp", "/var/tmp", filepath.Clean(env.Vars["TMPDIR"])}
	return slices.ContainsFunc(temps, func(temp string) bool {
		return filepath.IsAbs(temp) && dir != temp && home.Within(dir, temp)
	})
}

// tree names a path and all below it.
func tree(path string) action.Glob { return action.Glob{Base: path, Rest: []string{"**"}} }
