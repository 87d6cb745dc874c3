package receipt

import (
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// wantsReasoning matches the models that want their reasoning back with every
// call, in any format, and do not bind it to its text.
func wantsReasoning(name string) bool {
	name = strings.ToLower(name)
	return strings.Contains(name, "kimi") || strings.Contains(name, "moonshot") || strings.Contains(name, "deepseek")
}

// blockLists names the lists of a message in which reasoning stands, each with
// what it holds if nothing else is left: the APIs refuse an empty message.
var blockLists = map[string]string{
	"content":           `{"type":"text","text":"` + withheld + `"}`,
	"parts":             `{"text":"` + withheld + `"}`,
	"reasoning_details": "",
}

// withoutReasoning leaves out the blocks that an edit at the offset from
// has spoilt. A signature covers its text, and Claude's all that came before, so
// it goes from the edited message and every later one. The APIs take a request
// without it. What they require stays: OpenAI's items, and Gemini's signed calls.
func withoutReasoning(body []byte, from int, isSpoilt func(jsontext.Value) bool) ([]byte, error) {
	var request struct {
		Model string `json:"model"`
	}
	if readInto(body, &request) && wantsReasoning(request.Model) {
		return body, nil
	}

	decoder := reread(body)
	var out []byte
	done := 0
	err := eachMember(decoder, func(member string) error {
		if !isConversation(member) || decoder.PeekKind() != '[' {
			return decoder.SkipValue()
		}
		return each(decoder, func() error {
			message, err := decoder.ReadValue()
			end := int(decoder.InputOffset())
			if err != nil || end <= from || message.Kind() != '{' {
				return err
			}
			out = append(out, body[done:end-len(message)]...)
			done = end
			out, err = appendUnsigned(out, message, isSpoilt)
			return err
		})
	})
	return append(out, body[done:]...), err
}

// appendUnsigned appends a message without its signed reasoning.
func appendUnsigned(out, message []byte, isSpoilt func(jsontext.Value) bool) ([]byte, error) {
	decoder := reread(message)
	done := 0
	err := eachMember(decoder, func(member string) error {
		list, err := decoder.ReadValue()
		filler, holdsBlocks := blockLists[member]
		var blocks []jsontext.Value
		if err != nil || !holdsBlocks || !readInto(list, &blocks) {
			return err
		}
		var kept []string
		for _, block := range slices.DeleteFunc(slices.Clone(blocks), isSpoilt) {
			kept = append(kept, string(block))
		}
		if len(kept) == len(blocks) {
			return nil
		}
		if len(kept) == 0 {
			kept = append(kept, filler)
		}
		end := int(decoder.InputOffset())
		out = append(out, message[done:end-len(list)]...)
		out = append(out, "["+strings.Join(kept, ",")+"]"...)
		done = end
		return nil
	})
	return append(out, message[done:]...), err
}

func isSignedReasoning(raw jsontext.Value) bool {
	var block struct {
		Type             string `json:"type"`
		Format           string `json:"format"`
		Signature        string `json:"signature"`
		Thought          bool   `json:"thought"`
		ThoughtSignature string `json:"thoughtSignature"`
	}
	if !readInto(raw, &block) {
		return false
	}
	switch block.Type {
	case "redacted_thinking":
		return true
	case "thinking", "reasoning.text":
		return block.Signature != ""
	case "reasoning.encrypted":
		return strings.HasPrefix(block.Format, "anthropic-")
	}
	return block.Thought && block.ThoughtSignature != ""
}

// eachMember calls read with the name of each member of the object that comes next.
func eachMember(decoder *jsontext.Decoder, read func(name string) error) error {
	return each(decoder, func() error {
		name, err := decoder.ReadToken()
		if err != nil {
			return err
		}
		return read(name.String())
	})
}

// readInto reports whether the JSON has the shape of target.
func readInto(data []byte, target any) bool {
	return json.Unmarshal(data, target, jsontext.AllowInvalidUTF8(true)) == nil
}
