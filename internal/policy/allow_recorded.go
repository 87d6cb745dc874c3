package policy

import (
	"slices"
	"strings"

	"picket/internal/core/action"
	"picket/internal/core/call"
	"picket/internal/core/program"
	"picket/internal/core/rule"
	"picket/internal/core/shell"
)

// The journal keeps the lines that would have spared an ask. This file holds them against today's policy.

// WrittenRule is a rule of a picket.toml, with what a person needs in order to edit it.
type WrittenRule struct {
	*rule.Rule
	Except    []string
	HasExcept bool // the key is there, though perhaps empty
	InProject bool
}

// WrittenRules lists them in the order of their files.
func (p *Policy) WrittenRules() []WrittenRule { return p.written }

// ProposeExcept returns the patterns with which the except key of a file's rule would spare an objection, or nil.
func (p *Policy) ProposeExcept(objection rule.Objection) (patterns []string) {
	if objection.Rule == nil || objection.Rule.BuiltIn || len(objection.Actions) > maxProposed {
		return nil
	}
	for _, a := range objection.Actions {
		pattern, ok := p.patternFor(a)
		if !ok {
			return nil
		}
		if a.Kind == action.Run {
			parsed, err := action.ParseRunPattern(pattern)
			if err != nil || !isLiteral(pattern) || !parsed.Covers(a) {
				return nil
			}
		}
		if !slices.Contains(patterns, pattern) {
			patterns = append(patterns, pattern)
		}
	}
	return patterns
}

// AllowancesIn reads the lines that a journal entry holds.
func (p *Policy) AllowancesIn(lines string) (allowances []rule.Allowance, err error) {
	entries, err := (&Edit{Where: p.where}).entriesIn([]byte(lines))
	for _, entry := range entries {
		allowances = append(allowances, entry.Allowance)
	}
	return allowances, err
}

// EditFor is the edit that adds allowances for this project.
func (p *Policy) EditFor(allowances []rule.Allowance) *Edit {
	return &Edit{Where: p.where, Project: p.where.ProjectName(), Add: allowances}
}

// Grants reports whether an allowance is in force in this project, by itself or as part of a wider one.
func (p *Policy) Grants(a rule.Allowance) bool {
	if p.EditFor([]rule.Allowance{a}).missingFrom(p.entries) == nil {
		return true
	}
	if a.Rule != "" {
		return p.excepts(a)
	}
	switch a.Key {
	case rule.KeyDownload:
		asHost := rule.Allowance{Rule: newHostRule, Key: string(action.Connect), Value: a.Value}
		return p.AllowsDownloads(a.Value) || p.excepts(asHost)
	case rule.KeyWrite:
		writes := rule.Targets{Write: p.Sandbox.allowed.write}
		return slices.ContainsFunc(p.samplesOf(action.Write, a.Value), writes.Covers)
	case rule.KeyProgram:
		return slices.ContainsFunc(p.samplesOf(action.Run, a.Value), p.Sandbox.Lists)
	case rule.KeyTool:
		return slices.ContainsFunc(p.rules, func(r *rule.Rule) bool { return allowsEveryCall(r, a.Value) })
	}
	return false
}

func allowsEveryCall(r *rule.Rule, tool string) bool {
	hasConditions := r.Actions != nil || r.When != nil || len(r.Args) > 0
	return r.Verdict == rule.Allow && !hasConditions && r.Tool.Matches(call.Tool{Name: tool}, rule.Allow)
}

// excepts reports whether a built-in rule is disabled, or has an exception that covers an allowance.
func (p *Policy) excepts(a rule.Allowance) bool {
	i := slices.IndexFunc(p.builtIn, func(r *rule.Rule) bool { return r.ID == a.Rule })
	if i < 0 {
		return true
	}
	samples := p.samplesOf(action.Kind(a.Key), a.Value)
	covers := func(exception rule.Targets) bool { return slices.ContainsFunc(samples, exception.Covers) }
	pattern := p.builtIn[i].Actions
	return pattern != nil && slices.ContainsFunc(pattern.Exceptions, covers)
}

// samplesOf returns the action that the value of a proposed line names.
func (p *Policy) samplesOf(kind action.Kind, value string) (samples []*action.Action) {
	if kind == action.Connect {
		return []*action.Action{{Kind: kind, Host: value}}
	}
	path, isFolder := strings.CutSuffix(p.where.expandHome(value), "/**")
	quoted := program.Quote([]string{path})
	command := value
	switch kind {
	case action.Read:
		command = "cat -- " + quoted
	case action.Write:
		command = "echo > " + quoted
	case action.Delete:
		command = "rm -- " + quoted
	}
	actions := shell.Analyze(call.Shell{Command: command}, p.Env(p.where.Project, p.where.Project, nil))
	for i := range actions {
		a := &actions[i]
		if a.Kind != kind {
			continue
		}
		if isFolder {
			a.Traits |= action.Recursive
		}
		samples = append(samples, a)
	}
	return samples
}
