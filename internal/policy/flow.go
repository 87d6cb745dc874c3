package policy

import (
	"slices"
	"strings"

	"picket/internal/base/hint"
	"picket/internal/base/strictjson"
	"picket/internal/compat/appa/flow"
	"picket/internal/core/rule"
)

type contractKeys struct {
	Delta *flow.Written `toml:"delta" json:",omitzero"`
	// Requires is one table, or a list of alternatives.
	Requires any `toml:"requires" json:",omitzero"`
}

// compileContract returns nil for a rule that has neither delta nor requires.
func (l *layer) compileContract(index int, written writtenRule) (*rule.Contract, error) {
	at := func(more ...any) []any { return append([]any{"rule", index}, more...) }
	switch {
	case written.Delta == nil && written.Requires == nil:
		return nil, nil
	case written.Verdict != "":
		return nil, l.Errorf(at("verdict"), "a rule has a verdict, or else delta and requires").With("remove verdict: an unmet requires asks")
	}
	reader, contract := flow.Reader{Chain: flow.DefaultChain(), Audience: plainAudience}, &rule.Contract{}
	if written.Delta != nil {
		var err error
		if contract.Delta, err = reader.Label(*written.Delta); err != nil {
			return nil, l.Errorf(at("delta"), "%w", err)
		}
	}
	alternatives, isList := written.Requires.([]any)
	if !isList && written.Requires != nil {
		alternatives = []any{written.Requires}
	}
	for i, table := range alternatives {
		path := at("requires")
		if isList {
			path = at("requires", i)
		}
		if err := l.Check(table, flow.Wanted{}, path...); err != nil {
			return nil, err
		}
		requires, err := readRequires(reader, table)
		if err != nil {
			return nil, l.Errorf(path, "%w", err)
		}
		contract.Requires = append(contract.Requires, requires)
	}
	if contract.Requires == nil && contract.Delta.Equal(flow.Label{}) {
		return nil, l.Errorf(at(), "the rule restricts nothing").With(`write delta = { trust = "suspicious" } or { audience = ["self"] }; a label is never loosened`)
	}
	return contract, nil
}

func readRequires(reader flow.Reader, table any) (flow.Requires, error) {
	var wanted flow.Wanted
	text, err := strictjson.Marshal(table)
	if err == nil {
		err = strictjson.Unmarshal(text, &wanted)
	}
	if err != nil {
		return flow.Requires{}, err
	}
	requires, err := reader.Requires(wanted)
	if err == nil && (len(requires.Prior)+len(requires.Excludes)+len(requires.Attention) > 0 || requires.Trust == nil && wanted.Audience == nil) {
		return requires, hint.Errorf("here requires takes trust and audience, and needs one of them").With("effects and attention belong in an appa.toml")
	}
	return requires, err
}

// plainAudience keeps entries to single words, since a label is shown to the
// user and an untrusted project may lower it.
func plainAudience(_ string, entries []string) (flow.Audience, error) {
	if i := slices.IndexFunc(entries, func(entry string) bool {
		return strings.HasPrefix(entry, "@") || !validID(strings.NewReplacer("@", "", "+", "").Replace(entry))
	}); i >= 0 {
		return nil, hint.Errorf("%q is not public, internal, self or a reader's name", entries[i]).With("groups and placeholders belong in an appa.toml")
	}
	return flow.ParseAudience(entries)
}
