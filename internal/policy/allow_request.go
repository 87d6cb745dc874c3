package policy

import (
	"fmt"
	"net/netip"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
	"golang.org/x/net/publicsuffix"

	"picket/internal/base/hint"
	"picket/internal/base/home"
	"picket/internal/core/action"
	"picket/internal/core/call"
	"picket/internal/core/program"
	"picket/internal/core/rule"
	"picket/internal/core/shell"
)

// KindHost is the one kind of `picket allow` that is no key of [[allow]].
const KindHost = "host"

// The built-in rules that an allowed host passes.
const (
	newHostRule = "network.new-host"
	uploadRule  = "flow.upload"
)

// Kinds lists what `picket allow` takes.
func Kinds() []string {
	return []string{
		KindHost, rule.KeyDownload, rule.KeyWrite, rule.KeyEnv, rule.KeyProgram, rule.KeyTool, rule.KeyDotenv,
		rule.KeyRepository, rule.KeyPort,
	}
}

// Kind is the word by which a person names the entry.
func (e Entry) Kind() string {
	if e.Key == string(action.Connect) {
		return KindHost
	}
	return e.Key
}

// Request turns what a person typed into allowances. It refuses what they could not bring about.
func (p *Policy) Request(kind, value string, vars map[string]string) ([]rule.Allowance, error) {
	switch {
	case !slices.Contains(Kinds(), kind):
		return nil, hint.Errorf("%q cannot be allowed", kind).With("%s", hint.Choose(kind, Kinds()))
	case strings.TrimSpace(value) == "" || !isVisible(value):
		return nil, hint.Errorf("the value is empty, too long, or holds an invisible character").With("type it again")
	case kind == KindHost || kind == rule.KeyDownload:
		return requestHost(kind, value)
	case kind == rule.KeyProgram && namesManyPrograms(value):
		return nil, hint.Errorf("%q would let programs that you have not named run outside the sandbox", value).
			With("name one program")
	case kind == rule.KeyWrite:
		return p.requestWrite(value, vars)
	case kind == rule.KeyEnv && p.hidesVariable(value):
		return nil, hint.Errorf("hide_env keeps %s out of the sandbox", value).With("remove it there first")
	}
	allowance := rule.Allowance{Key: kind, Value: value}
	if err := checkAllowed(allowance); err != nil {
		return nil, hint.Errorf("%w", err).With("`picket allow --help` has examples")
	}
	return []rule.Allowance{allowance}, nil
}

func requestHost(kind, host string) ([]rule.Allowance, error) {
	host = strings.ToLower(host)
	if _, err := action.ParseHostPattern(host); err != nil {
		return nil, hint.Errorf("%w", err).With("give only the host's name")
	}
	if namesAnyonesHosts(host) {
		return nil, hint.Errorf("%q would let anything be sent to a host of anyone's choice", host).
			With(`name one host or domain; disable = [%q] in your picket.toml stops the questions`, newHostRule)
	}
	if kind == rule.KeyDownload {
		return []rule.Allowance{{Key: kind, Value: host}}, nil
	}
	return []rule.Allowance{
		{Rule: newHostRule, Key: string(action.Connect), Value: host},
		{Rule: uploadRule, Key: string(action.Connect), Value: host},
	}, nil
}

// namesAnyonesHosts is true of every host, every address, and all names below a public suffix such as co.uk.
func namesAnyonesHosts(pattern string) bool {
	if prefix, err := netip.ParsePrefix(pattern); err == nil {
		const widest = 7 // that of IPv6's private range
		return prefix.Bits() < widest
	}
	domain, below := strings.CutPrefix(strings.TrimSuffix(pattern, "."), "*.")
	isPrivate := slices.Contains([]string{"internal", "local", "lan", "home", "corp", "test"}, domain)
	// The suffix of a name below it, since the list also has entries such as *.compute.amazonaws.com.
	suffix, _ := publicsuffix.PublicSuffix("name." + strings.ToLower(domain))
	isOpenToAll := below && len(suffix) >= len(domain)
	return pattern == "*" || isOpenToAll && !isPrivate
}

func namesManyPrograms(pattern string) bool {
	return strings.ContainsAny(strings.Fields(pattern)[0], "*?[")
}

func (p *Policy) hidesVariable(name string) bool {
	matches := func(glob string) bool { return doublestar.MatchUnvalidated(glob, name) }
	return slices.ContainsFunc(p.Sandbox.Profiles(false), func(profile string) bool {
		settings, _ := p.Sandbox.Settings(profile) // a policy names only profiles that it has
		return slices.ContainsFunc(settings.HideEnv, matches)
	})
}

// requestWrite also narrows any built-in rule that asks about the very path, but not
// one that asks about a part of it: allowing ~/.config leaves ~/.config/autostart guarded.
func (p *Policy) requestWrite(typed string, vars map[string]string) ([]rule.Allowance, error) {
	path, isFolder := p.where.resolveTyped(typed)
	if !isLiteral(path) {
		return nil, hint.Errorf("%q holds a glob", typed).With("name one file or one folder")
	}
	if home.Within(realPath(p.where.Dirs.User), path) {
		return nil, hint.Errorf("%s holds your whole home folder", path).With("name a folder in it")
	}
	if strings.Contains(path+"/", "/.git/") {
		return nil, hint.Errorf("%s is git's own, and no line opens its hooks or settings in the sandbox", path).
			With("approve such a command when you are asked")
	}
	if isFolder && !fileExists(path) && p.namesAsFile(path, vars) {
		isFolder = false
	}
	allowance := rule.AllowFile(p.where.shortenHome(path))
	sample := path
	if isFolder {
		allowance = rule.AllowFolder(allowance.Value)
		sample = sampleIn(path)
	}
	quoted := program.Quote([]string{sample})
	for _, objection := range p.objectionsTo("cat "+quoted, vars) {
		if objection.Verdict == rule.Never {
			return nil, stoppedBy(objection, "keeps "+path+" hidden")
		}
	}
	allowances := []rule.Allowance{allowance}
	for _, objection := range p.objectionsTo("echo > "+quoted, vars) {
		if objection.Verdict == rule.Never || !objection.Rule.BuiltIn {
			return nil, stoppedBy(objection, "guards "+path)
		}
		if objection.ID != outsideProject {
			allowance.Rule = objection.ID
			allowances = append(allowances, allowance)
		}
	}
	return allowances, nil
}

func sampleIn(folder string) string { return filepath.Join(folder, "any-file") }

// namesAsFile reports whether a rule guards a path and nothing below it, as with ~/.profile.
// A folder must not be made in the place of such a file.
func (p *Policy) namesAsFile(path string, vars map[string]string) bool {
	isGuarded := func(name string) bool {
		quoted := program.Quote([]string{name})
		return len(p.objectionsTo("cat "+quoted+"; echo > "+quoted, vars)) > 0
	}
	return isGuarded(path) && !isGuarded(sampleIn(path))
}

func stoppedBy(objection rule.Objection, what string) error {
	name := objection.Name()
	if !objection.Rule.BuiltIn && !objection.Untrusted() {
		name = fmt.Sprintf("%s (%s)", name, objection.Place)
	}
	return hint.Errorf("the rule %s %s", name, what).With("only an edit of the policy by hand can loosen that rule")
}

// objectionsTo returns the rules on paths that stand against a command.
func (p *Policy) objectionsTo(command string, vars map[string]string) []rule.Objection {
	isOnPaths := func(r *rule.Rule) bool { return r.Verdict != rule.Allow && SandboxCanHold(r) }
	var rules []*rule.Rule
	for _, r := range slices.Concat(p.builtIn, p.rules) {
		if isOnPaths(r) {
			rules = append(rules, r)
		}
	}
	facts := rule.Facts{
		Tool:    call.Tool{Name: "bash", BuiltIn: true},
		Actions: shell.Analyze(call.Shell{Command: command}, p.Env(p.where.Cwd, p.where.Project, vars)),
	}
	defaults := rule.Defaults{call.Builtin: rule.DefaultAllow}
	ruling := rule.Decide(rule.Policy{Sets: []*rule.Set{rule.NewSet(rules)}, Defaults: defaults}, facts)
	return slices.DeleteFunc(ruling.Objections, func(o rule.Objection) bool { return o.Rule == nil })
}

// resolveTyped returns the real path. One that does not exist yet is a folder, unless it is named like a file.
func (w Where) resolveTyped(typed string) (path string, isFolder bool) {
	path = strings.TrimSuffix(w.expandHome(typed), "**")
	endsInSlash := strings.HasSuffix(path, "/")
	if !endsInSlash {
		path = w.expandHome(typed)
	}
	if !filepath.IsAbs(path) {
		path = filepath.Join(w.Cwd, path)
	}
	path = realPath(path)
	if info, err := os.Stat(path); err == nil {
		return path, info.IsDir()
	}
	name := filepath.Base(path)
	hasExtension := strings.Contains(name[1:], ".")
	isRunCommands := name[0] == '.' && strings.HasSuffix(name, "rc")
	return path, endsInSlash || !hasExtension && !isRunCommands
}

// Find returns the entries that a person means by a kind and a value, in whichever project.
func (p *Policy) Find(kind, value string) (found []Entry) {
	spellings := []string{value}
	switch kind {
	case KindHost, rule.KeyDownload:
		spellings = append(spellings, strings.ToLower(value))
	case string(action.Read), string(action.Write), string(action.Delete):
		path, _ := p.where.resolveTyped(value)
		for _, spelt := range []string{path, p.where.shortenHome(path), p.spellPath(path)} {
			spellings = append(spellings, spelt, spelt+"/", spelt+"/**")
		}
	}
	for _, entry := range p.entries {
		if entry.Kind() == kind && slices.Contains(spellings, entry.Value) {
			found = append(found, entry)
		}
	}
	return found
}
