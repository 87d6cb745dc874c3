package policy

import (
	"strings"

	"picket/internal/base/hint"
	"picket/internal/base/strictjson"
	"picket/internal/core/label"
	"picket/internal/core/rule"
)

type contractKeys struct {
	Delta *label.Written `toml:"delta" json:",omitzero"`
	// Requires is one table, or a list of alternatives.
	Requires any `toml:"requires" json:",omitzero"`
}

// writtenRequires takes the keys of an appa.toml too, so that the error can say where they belong.
type writtenRequires struct {
	Trust    *string               `toml:"trust" json:"trust"`
	Audience *label.WantedAudience `toml:"audience" json:"audience"`
	Effects  struct {
		Contains []string `toml:"contains" json:"contains"`
		Excludes []string `toml:"excludes" json:"excludes"`
	} `toml:"effects" json:"effects"`
	Attention []string `toml:"attention" json:"attention"`
}

// compileContract returns nil for a rule that has neither delta nor requires.
func (l *layer) compileContract(index int, written writtenRule) (*rule.Contract, error) {
	at := func(more ...any) []any { return append([]any{"rule", index}, more...) }
	switch {
	case written.Delta == nil && written.Requires == nil:
		return nil, nil
	case written.Verdict != "":
		return nil, l.Errorf(at("verdict"), "a rule has a verdict, or else delta and requires").
			With("remove verdict: an unmet requires asks")
	}
	reader := label.Reader{Chain: label.DefaultChain(), Audience: plainAudience}
	contract := &rule.Contract{}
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
		if err := l.Check(table, writtenRequires{}, path...); err != nil {
			return nil, err
		}
		requires, err := readRequires(reader, table)
		if err != nil {
			return nil, l.Errorf(path, "%w", err)
		}
		contract.Requires = append(contract.Requires, requires)
	}
	if contract.Requires == nil && contract.Delta.Equal(label.Label{}) {
		return nil, l.Errorf(at(), "the rule restricts nothing").
			With(`write delta = { trust = "suspicious" } or { audience = ["self"] }; a label is never loosened`)
	}
	return contract, nil
}

func readRequires(reader label.Reader, table any) (label.Requires, error) {
	var wanted writtenRequires
	text, err := strictjson.Marshal(table)
	if err == nil {
		err = strictjson.Unmarshal(text, &wanted)
	}
	if err != nil {
		return label.Requires{}, err
	}
	requires, err := reader.Requires(wanted.Trust, wanted.Audience)
	usesHistory := len(wanted.Effects.Contains)+len(wanted.Effects.Excludes)+len(wanted.Attention) > 0
	isEmpty := wanted.Trust == nil && wanted.Audience == nil
	if err == nil && (usesHistory || isEmpty) {
		return requires, hint.Errorf("here requires takes trust and audience, and needs one of them").
			With("effects and attention belong in an appa.toml")
	}
	return requires, err
}

// plainAudience keeps entries to single words, since a label is shown to the
// user and an untrusted project may lower it.
func plainAudience(_ string, entries []string) (label.Audience, error) {
	for _, entry := range entries {
		isGroup := strings.HasPrefix(entry, "@")
		if isGroup || !validID(strings.NewReplacer("@", "", "+", "").Replace(entry)) {
			return nil, hint.Errorf("%q is not public, internal, self or a reader's name", entry).
				With("groups and placeholders belong in an appa.toml")
		}
	}
	return label.ParseAudience(entries)
}
