package policy

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"strings"

	"picket/internal/base/hint"
	"picket/internal/base/strictjson"
	"picket/internal/core/rule"
)

type ruleKeys struct {
	Rules []writtenRule `toml:"rule"`
}

type writtenRule struct {
	ID             string         `toml:"id" json:",omitempty"`
	Verdict        string         `toml:"verdict" json:",omitempty"`
	Tool           any            `toml:"tool" json:",omitempty"`
	Args           map[string]any `toml:"args" json:",omitempty"`
	When           *string        `toml:"when" json:",omitempty"`
	Reason         string         `toml:"reason" json:",omitempty"`
	Title          string         `toml:"title" json:",omitempty"`
	Window         *string        `toml:"window" json:",omitempty"`
	TrustedParents []string       `toml:"trusted_parents" json:",omitempty"`
	Sandbox        *string        `toml:"sandbox" json:"-"` // not in the digest: it changes nothing that is approved
	Contents       *string        `toml:"contents" json:"-"`
	actionKeys
	contractKeys
}

func (l *layer) applyRules(p *Policy) error {
	places := map[string]string{}
	for i, written := range l.Rules {
		r, err := l.compileRule(i, written)
		if err != nil {
			return err
		}
		if first, taken := places[r.ID]; taken {
			return l.Errorf([]any{"rule", i, "id"}, "the id %q is already used at %s", r.ID, first).
				With("give each rule its own id")
		}
		places[r.ID] = r.Place
		p.written = append(p.written, WrittenRule{r, written.Except, l.Has("rule", i, "except"), l.project})
		l.doubtRule(p, i, written)
		if !l.untrusted || l.keepTightening(i, r) {
			p.rules = append(p.rules, r)
		}
		if r.Verdict == rule.Never {
			p.nevers = append(p.nevers, neverRule{written, r})
		}
	}
	return nil
}

func (l *layer) compileRule(index int, written writtenRule) (*rule.Rule, error) {
	at := func(key string) []any { return []any{"rule", index, key} }
	r := &rule.Rule{
		ID: written.ID, Place: l.At("rule", index), Digest: digest(written),
		Reason: written.Reason, Title: written.Title, TrustedParents: written.TrustedParents,
		Args: map[string]any{},
	}
	if r.ID == "" {
		r.ID = "rule-" + r.Digest[:8]
	}
	if !validID(r.ID) {
		return nil, l.Errorf(at("id"), "the id %q is not a short name", r.ID).
			With(`use up to 64 letters, digits, ".", "-" and "_"`)
	}
	var err error
	if r.Contract, err = l.compileContract(index, written); err != nil {
		return nil, err
	}
	if r.Contract != nil {
		written.Verdict = rule.Ask.String()
		r.TightensOnly = true
	}
	if written.Verdict == "" {
		return nil, l.Errorf(at("verdict"), "the rule has no verdict").
			With(`add verdict = "allow", "ask" or "never"; or else delta or requires`)
	}
	if err := r.Verdict.UnmarshalText([]byte(written.Verdict)); err != nil {
		return nil, l.Errorf(at("verdict"), "%w", err)
	}
	if r.Actions, err = l.compileActions(written.actionKeys, "rule", index); err != nil {
		return nil, err
	}
	if written.Tool == nil && r.Actions == nil {
		return nil, l.Errorf(at("tool"), "the rule names nothing to match").
			With(`add run, read, write, delete or connect, or tool = "NAME"`)
	}
	if table, ok := written.Tool.(map[string]any); ok {
		if err := l.Check(table, serverTool{}, at("tool")...); err != nil {
			return nil, err
		}
	}
	if written.Tool != nil {
		if r.Tool, err = toolPattern(written.Tool); err != nil {
			return nil, l.Errorf(at("tool"), "%w", err)
		}
	}
	for name, value := range written.Args {
		if whole, ok := value.(int64); ok {
			value = float64(whole)
		}
		r.Args[name] = value
	}
	if written.When != nil {
		if r.When, err = rule.CompileWhen(*written.When); err != nil {
			return nil, l.Errorf(at("when"), "when does not compile: %w", err).
				With(`write a CEL test of args, such as args.path.endsWith(".md")`)
		}
	}
	if err := l.duration(&r.Window, written.Window, at("window")...); err != nil {
		return nil, err
	}
	if err := l.compileContents(r, written.Contents, at("contents")...); err != nil {
		return nil, err
	}
	if err := l.compileHold(r, written.Sandbox, at("sandbox")...); err != nil {
		return nil, err
	}
	if key, err := r.Validate(); err != nil {
		return nil, l.Errorf(at(key), "%w", err)
	}
	return r, nil
}

// keepTightening strips an untrusted rule of all that loosens or speaks, and
// reports whether anything is left.
func (l *layer) keepTightening(index int, r *rule.Rule) bool {
	if r.Verdict == rule.Allow {
		l.ignore("an allow rule", "rule", index)
		return false
	}
	for _, key := range []string{"reason", "title", "window", "trusted_parents"} {
		l.ignore("a rule's "+key, "rule", index, key)
	}
	r.Reason = ""
	r.Title = ""
	r.Window = 0
	r.TrustedParents = nil
	r.TightensOnly = true
	r.Untrusted = true
	return true
}

type serverTool struct {
	Server string `toml:"server"`
	Tool   string `toml:"tool"`
}

// toolPattern reads the tool field of a file's or a pack's rule.
func toolPattern(written any) (rule.ToolPattern, error) {
	switch written := written.(type) {
	case string:
		if written != "" {
			return rule.NamePattern(written), nil
		}
	case []any:
		var patterns []rule.ToolPattern
		for _, one := range written {
			name, _ := one.(string)
			if name != "" {
				patterns = append(patterns, rule.NamePattern(name))
			}
		}
		if len(written) > 0 && len(patterns) == len(written) {
			return rule.AnyPattern(patterns), nil
		}
	case map[string]any:
		server, _ := written["server"].(string)
		tool, _ := written["tool"].(string)
		if strings.Contains(server+tool, "*") {
			return rule.ToolPattern{}, hint.Errorf("server and tool take no wildcard").
				With(`write tool = "mcp__SERVER__*"`)
		}
		if server != "" && tool != "" {
			return rule.ServerPattern(server, tool), nil
		}
	}
	return rule.ToolPattern{}, hint.Errorf("tool names no tool").
		With(`write tool = "NAME" or tool = { server = "SERVER", tool = "NAME" }`)
}

func validID(id string) bool {
	const allowed = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._-"
	return len(id) <= 64 && strings.Trim(id, allowed) == ""
}

// digest identifies a rule by what is written, wherever it stands.
func digest(written any) string {
	text, err := strictjson.Marshal(written)
	if err != nil { // TOML's nan and inf have no JSON
		text = fmt.Append(nil, written)
	}
	sum := sha256.Sum256(text)
	return hex.EncodeToString(sum[:16])
}
