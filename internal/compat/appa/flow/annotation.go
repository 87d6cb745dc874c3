package flow

import (
	"bytes"
	"errors"
	"slices"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"picket/internal/base/sorted"
	"picket/internal/core/label"
)

// annotatedList is an audience in an annotation, where public is a bare string.
type annotatedList []string

func (l *annotatedList) UnmarshalJSON(raw []byte) error {
	if string(raw) == `"public"` {
		*l = annotatedList{"public"}
		return nil
	}
	if err := json.Unmarshal(raw, (*[]string)(l)); err != nil || slices.Contains(*l, "public") {
		return errors.New("not an audience")
	}
	return nil
}

type annotatedLabel struct {
	Trust    *string        `json:"trust"`
	Audience *annotatedList `json:"audience"`
}

func (l annotatedLabel) written() label.Written {
	return label.Written{Trust: l.Trust, Audience: (*[]string)(l.Audience)}
}

type annotation struct {
	Delta    *annotatedLabel `json:"delta"`
	Forwards annotatedLabel  `json:"forwards"`
	Requires *struct {
		Trust    *string `json:"trust"`
		Audience *struct {
			Contains *annotatedList `json:"contains"`
			Within   *annotatedList `json:"within"`
		} `json:"audience"`
		History   []map[string]string `json:"history"`
		Attention []string            `json:"attention"`
	} `json:"requires"`
	Emits    []string `json:"emits"`
	Evidence string   `json:"evidence"`
}

func (p *Policy) readAnnotation(raw jsontext.Value, allowed Vocabulary) (Contract, error) {
	var answer annotation
	switch {
	case json.Unmarshal(raw, &answer, json.RejectUnknownMembers(true)) != nil || holdsNull(raw):
		return Contract{}, errors.New("it has an unknown key, a null or a value of the wrong type")
	case !answer.complete():
		return Contract{}, errors.New(
			"delta, requires, requires.history, requires.attention and emits must all be present")
	case len(answer.Evidence) > 1024:
		return Contract{}, errors.New("its evidence is longer than 1024 bytes")
	}
	wanted, err := answer.wanted()
	if err != nil {
		return Contract{}, err
	}
	for _, names := range [][]string{answer.Emits, wanted.Attention, wanted.Effects.Contains, wanted.Effects.Excludes} {
		if len(unique(names)) != len(names) {
			return Contract{}, errors.New("it repeats an effect or a mark")
		}
	}
	declared := allowed.covers(wanted, answer.Delta.written(), answer.Forwards.written()) &&
		sorted.Subset(answer.Emits, sorted.Set(allowed.Effects))
	if !declared {
		return Contract{}, errors.New("it uses a rank, audience, mark or effect outside its declaration")
	}
	reader := p.staticReader()
	contract := Contract{Effects: answer.Emits}
	var deltaErr, forwardsErr error
	contract.Delta, deltaErr = reader.Label(answer.Delta.written())
	contract.Forwards, forwardsErr = reader.Label(answer.Forwards.written())
	contract.Requires, err = ReadRequires(reader, wanted)
	return contract, errors.Join(deltaErr, forwardsErr, err)
}

func (a annotation) complete() bool {
	hasRequires := a.Requires != nil && a.Requires.History != nil && a.Requires.Attention != nil
	return hasRequires && a.Delta != nil && a.Emits != nil
}

func (a annotation) wanted() (Wanted, error) {
	wanted := Wanted{Trust: a.Requires.Trust, Attention: a.Requires.Attention}
	if audience := a.Requires.Audience; audience != nil {
		if audience.Contains == nil && audience.Within == nil {
			return wanted, errors.New("requires.audience is empty")
		}
		wanted.Audience = &label.WantedAudience{
			Contains: (*[]string)(audience.Contains),
			Within:   (*[]string)(audience.Within),
		}
	}
	for _, entry := range a.Requires.History {
		switch {
		case len(entry) == 1 && entry["contains"] != "":
			wanted.Effects.Contains = append(wanted.Effects.Contains, entry["contains"])
		case len(entry) == 1 && entry["excludes"] != "":
			wanted.Effects.Excludes = append(wanted.Effects.Excludes, entry["excludes"])
		default:
			return wanted, errors.New("a history entry must be one of contains and excludes")
		}
	}
	return wanted, nil
}

func holdsNull(raw jsontext.Value) bool {
	decoder := jsontext.NewDecoder(bytes.NewBuffer(raw))
	for {
		token, err := decoder.ReadToken()
		if err != nil {
			return false
		}
		if token.Kind() == 'n' {
			return true
		}
	}
}

// covers reports whether the requirements and labels use only names of v.
func (v Vocabulary) covers(wanted Wanted, labels ...label.Written) bool {
	labels = append(labels, label.Written{Trust: wanted.Trust})
	if wanted.Audience != nil {
		labels = append(labels, label.Written{Audience: wanted.Audience.Contains})
		labels = append(labels, label.Written{Audience: wanted.Audience.Within})
	}
	unknown := func(entry string) bool {
		return entry != "public" && !slices.Contains(v.Audiences, label.NormalReader(entry))
	}
	for _, written := range labels {
		unknownRank := written.Trust != nil && !slices.Contains(v.Ranks, *written.Trust)
		unknownAudience := written.Audience != nil && slices.ContainsFunc(*written.Audience, unknown)
		if unknownRank || unknownAudience {
			return false
		}
	}
	return sorted.Subset(wanted.Attention, sorted.Set(v.Marks)) &&
		sorted.Subset(slices.Concat(wanted.Effects.Contains, wanted.Effects.Excludes), sorted.Set(v.Effects))
}
