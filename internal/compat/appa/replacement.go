package appa

import (
	"maps"
	"slices"
	"strings"
	"unicode"

	"picket/internal/base/strictjson"
	"picket/internal/compat/appa/flow"
)

// replacement puts text in the place of the tool's response. An agent that
// does not recognise the shape shows the original instead, so the shape is
// that of the response, with nothing else of it left.
func (in hookInput) replacement(text string) object {
	if !in.hasResponse() {
		return block(text)
	}
	var response any
	if strictjson.Unmarshal(in.Response, &response) != nil {
		response = nil // it is replaced all the same
	}
	fields, isObject := response.(object)
	_, hasOutput := fields["output"].(string)
	_, hasFlag := fields["isError"].(bool)
	fromPi := hasOutput && hasFlag // pi-openappa takes only an object, for every tool
	blocks := []object{{"type": "text", "text": text}}

	output := object{}
	_, isString := response.(string)
	switch {
	case strings.HasPrefix(in.Tool, "mcp__") && !fromPi:
		output["updatedToolOutput"] = blocks
	case isString:
		_ = strictjson.Unmarshal([]byte(text), &text) // a sanitizer got the string as JSON, and may return it so
		output["updatedToolOutput"] = text
	case spawnOf(in.Tool) == flow.SpawnOne && fields["content"] != nil:
		blanked := new(blanker).blank("", fields).(object)
		blanked["content"] = blocks
		blanked["agentId"] = fields["agentId"]
		output["updatedToolOutput"] = blanked
	default:
		b := blanker{main: mainField(in.Tool), longest: -1}
		output["updatedToolOutput"] = b.blank("", response)
		if b.put != nil {
			b.put(text)
		} else {
			output["additionalContext"] = text
		}
	}
	answer := in.specific(output)
	_, stillObject := output["updatedToolOutput"].(object)
	shapeChanged := isObject && !stillObject
	if shapeChanged || response == nil {
		maps.Copy(answer, block(text))
	}
	return answer
}

func mainField(tool string) string {
	switch tool {
	case "Bash", "PowerShell":
		return ".stdout"
	case "Read":
		return ".file.content"
	case "Grep", "Write":
		return ".content"
	case "WebFetch":
		return ".result"
	}
	return ""
}

// blanker copies a value's shape, and finds the string that should hold the replacement.
type blanker struct {
	main    string
	longest int
	put     func(text string)
}

const blanked = "[appa] redacted"

func (b *blanker) blank(path string, value any) any {
	switch value := value.(type) {
	case object:
		shape := object{}
		for _, key := range slices.Sorted(maps.Keys(value)) {
			if isFixedValue(key, value[key]) {
				shape[key] = value[key]
			} else if isFieldName(key) {
				shape[key] = b.blank(path+"."+key, value[key])
				b.consider(path+"."+key, value[key], func(text string) { shape[key] = text })
			}
		}
		return shape
	case []any:
		if len(value) == 0 {
			return value
		}
		shape := []any{b.blank(path+"[]", value[0])}
		b.consider(path+"[]", value[0], func(text string) { shape[0] = text })
		return shape
	case string:
		return blanked
	case float64:
		return 0
	case bool:
		return false
	}
	return nil
}

func (b *blanker) consider(path string, value any, put func(string)) {
	text, isString := value.(string)
	length := len(text)
	if path == b.main {
		length = strictjson.MaxSize
	}
	if isString && length > b.longest {
		b.longest = length
		b.put = put
	}
}

func isFixedValue(key string, value any) bool {
	isEnum := key == "type" || key == "mode" || key == "status"
	return isEnum && slices.Contains([]any{
		"text", "image", "pdf", "notebook", "parts", "file_unchanged", "create", "update",
		"content", "files_with_matches", "count", "completed", "async_launched",
	}, value)
}

// isFieldName tells a field of the tool's from a key that is itself data.
func isFieldName(key string) bool {
	letters := strings.Map(func(r rune) rune {
		if r < unicode.MaxASCII && (unicode.IsLetter(r) || r == '_') {
			return -1
		}
		return r
	}, key)
	return len(key) <= 32 && len(letters) <= 2 && strings.Trim(letters, "0123456789") == ""
}
