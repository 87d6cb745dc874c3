package hook

import (
	"cmp"
	"slices"

	"picket/internal/base/strictjson"
	"picket/internal/guard"
	"picket/internal/guard/admit"
)

// Admitted is a result as the model may see it.
type Admitted struct {
	Response any
	Changed  bool
	Withheld string // the notice that must replace all of it

	refusesImages bool
}

// IsImage withholds a result that is an image, if the policy refuses those.
func (a *Admitted) IsImage() {
	if a.refusesImages {
		a.Withheld = "[Picket withheld this: the policy refuses images.]"
	}
}

// endCall tells the guard of the event's result, if it has one.
func (x Exchange) endCall() (guard.Shown, error) {
	if x.Name != AfterCall && x.Name != AfterFailure {
		return guard.Shown{}, nil
	}
	result := guard.Result{Call: x.ID, Tool: x.Tool, Failed: x.Name == AfterFailure}
	if x.session.IsWatched() {
		text, err := x.resultText()
		if err != nil {
			return guard.Shown{}, err
		}
		result.Text = &text
		result.Tool = x.session.Decode(x.request(x.ToolUse)).Tool.Name
	}
	return x.session.Done(result)
}

func (x Exchange) resultText() (string, error) {
	if x.Name == AfterFailure {
		return x.Error, nil
	}
	if text, ok := x.Response.(string); ok {
		return text, nil
	}
	text, err := strictjson.Marshal(x.Response)
	return string(text), err
}

// showInstead puts a gate's text in place of a result. That text may come from the result, so it is admitted too.
func (x Exchange) showInstead(text string) (*Reply, error) {
	if x.Name == AfterFailure {
		return &Reply{Continue: new(false), StopReason: x.tooLate()}, nil
	}
	replaced := x.ToolUse
	replaced.Response = text
	result, err := x.Admit(replaced, "")
	if err != nil {
		return nil, err
	}
	admitted, _ := result.Response.(string)
	return x.dialect.Withhold(x.ToolUse, cmp.Or(result.Withheld, admitted)), nil
}

func (x Exchange) tooLate() string {
	return "Picket stopped this turn: a result holds what the policy keeps from the model, and " +
		x.dialect.Info().Name + " does not let a hook replace it. It is in the conversation now, " +
		"so use /rewind or /clear before you go on, or the next prompt sends it."
}

// Admit scans a call's result. If that is only the start of an output, whole is all of it.
func (x Exchange) Admit(use ToolUse, whole string) (Admitted, error) {
	return x.admit(use, admit.Content{Route: "result", Whole: whole})
}

// HoldsSecret looks at the output of a command that is still running. It records nothing.
func (x Exchange) HoldsSecret(use ToolUse, text string) (bool, error) {
	return x.session.Admission().WouldFind(x.request(use).Made(), text)
}

func (x Exchange) admit(use ToolUse, content admit.Content) (Admitted, error) {
	content.Call = x.request(use).Made()
	strictjson.MapStringsExcept(use.Response, isMedia, func(key, text string) string {
		content.Texts = append(content.Texts, admit.Text{Key: key, Text: text})
		return text
	})
	admission, err := x.session.Admission().Admit(content)
	if err != nil {
		return Admitted{}, err
	}
	result := Admitted{refusesImages: admission.RefuseImages}
	if holdsImage(use.Response) {
		result.IsImage()
	}
	texts := admission.Texts
	result.Response = strictjson.MapStringsExcept(use.Response, isMedia, func(_, text string) string {
		next := texts[0]
		texts = texts[1:]
		if next.Withheld != "" {
			result.Withheld = next.Withheld
		}
		if next.Text == nil {
			return text
		}
		result.Changed = true
		return *next.Text
	})
	return result, nil
}

// isMedia names the bytes of an image or the like, which are not scanned.
func isMedia(object map[string]any, key string) bool {
	kind, _ := object["type"].(string)
	switch key {
	case "file", "source", "data":
		return slices.Contains([]string{"image", "pdf", "audio", "base64"}, kind)
	case "stdout":
		return object["isImage"] == true
	}
	return false
}

func holdsImage(value any) bool {
	switch value := value.(type) {
	case []any:
		return slices.ContainsFunc(value, holdsImage)
	case map[string]any:
		return value["type"] == "image" || value["isImage"] == true || holdsImage(value["content"])
	}
	return false
}

// admitBatch sees the results as the agent is about to send them. It can change
// none, so it stops the turn over what could not be replaced before.
func (x Exchange) admitBatch() (*Reply, error) {
	for _, use := range x.Batch {
		result, err := x.admit(use, admit.Content{Route: "result that cannot be replaced", Fixed: true})
		if err != nil {
			return nil, err
		}
		if result.Withheld != "" {
			return Block(x.tooLate()), nil
		}
	}
	return nil, nil
}
