package policy

import (
	"fmt"
	"slices"
	"strings"

	"picket/internal/core/action"
	"picket/internal/core/call"
	"picket/internal/core/rule"
	"picket/internal/core/shell"
)

// A doubt looks, once the whole policy is known, at a line that may not do what its writer
// meant. It returns what to tell them, or "".
type doubt func(*Policy, action.Env) string

// Advice names the lines that load but cannot do what they seem to say, each with a line that would.
// They are worked out once, since a session asks at every call.
func (p *Policy) Advice() []string {
	if p.advice == nil {
		return nil
	}
	return p.advice()
}

func (p *Policy) settleDoubts() (advice []string) {
	if len(p.doubts) == 0 {
		return nil
	}
	env := p.Env(p.where.Cwd, p.where.Project, nil)
	for _, look := range p.doubts {
		text := look(p, env)
		if text != "" {
			advice = append(advice, text)
		}
	}
	return advice
}

// doubtRule leaves an untrusted file alone, since advice quotes what is written.
func (l *layer) doubtRule(p *Policy, index int, written writtenRule) {
	if l.untrusted || l.report == nil {
		return
	}
	for _, name := range toolNames(written.Tool) {
		if ownName(name) != name {
			p.doubts = append(p.doubts, doubtToolName(l.At("rule", index, "tool"), name))
		}
	}
	for i, text := range written.Write {
		// A path from the project, in the user's file, is for whichever projects have it.
		if l.project || strings.HasPrefix(text, "/") || strings.HasPrefix(text, "~/") {
			p.doubts = append(p.doubts, doubtFolder(l.At("rule", index, "write", i), text))
		}
	}
	if written.Verdict != rule.Allow.String() {
		return
	}
	for _, targets := range []struct {
		key   string
		texts []string
	}{{"run", written.Run}, {"read", written.Read}, {"write", written.Write}, {"delete", written.Delete}} {
		for i, text := range targets.texts {
			p.doubts = append(p.doubts, doubtAllow(l.At("rule", index, targets.key, i), targets.key, text))
		}
	}
}

func toolNames(written any) (names []string) {
	all, isList := written.([]any)
	if !isList {
		all = []any{written}
	}
	for _, one := range all {
		if name, ok := one.(string); ok {
			names = append(names, name)
		}
	}
	return names
}

// ownName returns the name that policies use for a tool which Claude Code or Codex calls otherwise.
func ownName(tool string) string {
	switch tool {
	case "Bash", "Read", "Write", "Edit", "Grep", "LS", "PowerShell":
		return strings.ToLower(tool)
	case "Shell", "exec_command", "shell_command":
		return "bash"
	case "MultiEdit":
		return "edit"
	case "Glob":
		return "find"
	}
	if strings.HasPrefix(tool, "Bash(") {
		return "bash"
	}
	return tool
}

func doubtToolName(place, name string) doubt {
	line := fmt.Sprintf("tool = %q", ownName(name))
	command, hasCommand := strings.CutPrefix(name, "Bash(")
	if hasCommand {
		line = fmt.Sprintf("run = [%q]", strings.TrimRight(command, " :*)"))
	}
	return func(*Policy, action.Env) string {
		const format = "%s: no built-in tool is called %q in a policy, whatever the agent. Write %s"
		return fmt.Sprintf(format, place, name, line)
	}
}

// doubtAllow tries the plainest call that an allow rule's pattern names against the built-in rules.
func doubtAllow(place, key, text string) doubt {
	return func(p *Policy, env action.Env) string {
		actions := shell.Analyze(call.Shell{Command: sampleCommand(key, text)}, env)
		for _, r := range p.BuiltIn.Rules() {
			if r.Actions == nil || r.Contract != nil {
				continue
			}
			for i := range actions {
				if string(actions[i].Kind) == key && r.Actions.Matches(&actions[i]) {
					const format = "%s: an allow rule does not beat the built-in rule %s. " +
						"Write [[exception]] with rule = %[2]q and %s = [%q]"
					return fmt.Sprintf(format, place, r.ID, key, text)
				}
			}
		}
		return ""
	}
}

func sampleCommand(key, pattern string) string {
	alternatives, _ := action.ExpandBraces(pattern) // it has compiled
	sample := strings.NewReplacer("**", "x", "*", "x", "?", "x").Replace(alternatives[0])
	if key == "run" {
		return sample
	}
	if strings.HasSuffix(sample, "/") {
		sample += "x"
	}
	sample = strings.ReplaceAll(sample, " ", `\ `)
	switch key {
	case "read":
		return "cat " + sample
	case "write":
		return "touch " + sample
	}
	return "rm " + sample
}

// exceptionOnOwnRule explains an exception that names a rule from a file, or returns nil.
func (l *layer) exceptionOnOwnRule(p *Policy, index int, written writtenException) error {
	i := slices.IndexFunc(p.rules, func(r *rule.Rule) bool { return r.ID == written.Rule })
	if i < 0 || slices.Contains(builtInIDs(), written.Rule) {
		return nil
	}
	var quoted []string
	for _, text := range slices.Concat(written.Run, written.Read, written.Write, written.Delete, written.Connect) {
		quoted = append(quoted, fmt.Sprintf("%q", text))
	}
	at := []any{"exception", index, "rule"}
	return l.Errorf(at, "an exception narrows a built-in rule, and %q is not one", written.Rule).
		With("add except = [%s] to the rule at %s", strings.Join(quoted, ", "), p.rules[i].Place)
}
