package hook

import (
	"fmt"
	"slices"
	"strings"

	"picket/internal/base/disk"
	"picket/internal/base/home"
	"picket/internal/base/strictjson"
	"picket/internal/guard/admit"
)

const routeResult = "result"

// isMedia names the bytes of an image or the like, which are not scanned.
func isMedia(object map[string]any, key string) bool {
	kind, _ := object["type"].(string)
	switch key {
	case "file", "source", "data":
		return kind == "image" || kind == "pdf" || kind == "audio" || kind == "base64"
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

// admitted is a result as the model may see it.
type admitted struct {
	response any
	changed  bool
	withheld string // the notice that must replace all of it
}

func (x exchange) admit(use toolUse, content admit.Content) (result admitted, err error) {
	content.Call = x.request(use).Made()
	strictjson.MapStringsExcept(use.Response, isMedia, func(key, text string) string {
		content.Texts = append(content.Texts, admit.Text{Key: key, Text: text})
		return text
	})
	admission, err := x.session.Admission().Admit(content)
	if err != nil {
		return result, err
	}
	if admission.RefuseImages && (holdsImage(use.Response) || use.Tool == "view_image") {
		result.withheld = "[Picket withheld this: the policy refuses images.]"
	}
	texts := admission.Texts
	result.response = strictjson.MapStringsExcept(use.Response, isMedia, func(_, text string) string {
		next := texts[0]
		if texts = texts[1:]; next.Withheld != "" {
			result.withheld = next.Withheld
		}
		if next.Text != nil {
			result.changed, text = true, *next.Text
		}
		return text
	})
	return result, nil
}

func (x exchange) admitResult() (*Reply, error) {
	whole, err := x.admitSavedOutput()
	if err != nil {
		return nil, err
	}
	result, err := x.admit(x.toolUse, admit.Content{Route: routeResult, Whole: whole})
	switch {
	case err != nil:
		return nil, err
	case result.withheld != "":
		return withhold(x.agent, x.toolUse, result.withheld), nil
	case !result.changed:
		return nil, nil
	case x.agent == Codex:
		if text, isText := result.response.(string); isText {
			return block(text), nil
		}
		text, err := strictjson.Marshal(result.response)
		return block(string(text)), err
	}
	reply := &Reply{Specific: &specific{Event: afterCall, Output: result.response}}
	if x.Tool == "Read" {
		// Claude Code looks for old_string before it calls a hook.
		reply.Specific.Context = "Picket put placeholders in place of secrets in this file. Edit cannot match one, so leave them out of old_string. Write puts the values back."
	}
	return reply, nil
}

// admitSavedOutput cleans the file to which Claude Code saves a long output, and
// returns what it held, since the result is only the start of that.
func (x exchange) admitSavedOutput() (string, error) {
	response, _ := x.Response.(map[string]any)
	path, _ := response["persistedOutputPath"].(string)
	if x.Tool != "Bash" || path == "" {
		return "", nil
	}
	whole, err := disk.ReadRegular(path, strictjson.MaxSize)
	if err != nil {
		return "", err
	}
	saved := x.toolUse
	saved.Response = whole
	result, err := x.admit(saved, admit.Content{Route: routeResult})
	switch {
	case err != nil:
		return "", err
	case result.withheld != "":
		return whole, home.WriteFile(path, []byte(result.withheld), 0o600)
	case result.changed:
		return whole, home.WriteFile(path, fmt.Append(nil, result.response), 0o600)
	}
	return whole, nil
}

// withhold replaces a whole result. Claude Code drops a replacement that is not
// in the tool's own shape, and sends the original.
func withhold(agent string, use toolUse, notice string) *Reply {
	if agent == Codex {
		return block(notice)
	}
	output := blank("", use.Response, notice)
	switch tool, _ := piToolOf(use); {
	case use.Tool == "Bash" || use.Tool == "PowerShell":
		output = map[string]any{"stdout": notice, "stderr": "", "interrupted": false, "isImage": false}
	case tool.name == "read":
		args, _ := use.Input.(map[string]any)
		output = map[string]any{"type": "text", "file": map[string]any{"filePath": args["file_path"], "content": notice, "numLines": 1, "startLine": 1, "totalLines": 1}}
	case strings.HasPrefix(use.Tool, "mcp__"):
		output = []any{map[string]any{"type": "text", "text": notice}}
	}
	return &Reply{Specific: &specific{Event: afterCall, Output: output}}
}

// blank keeps a result's shape, and the words that tell its variants apart.
func blank(key string, value any, notice string) any {
	switch value := value.(type) {
	case string:
		if key == "type" || key == "mode" || key == "status" {
			return value
		}
		return notice
	case []any:
		if len(value) > 0 {
			return []any{blank("", value[0], notice)}
		}
	case map[string]any:
		object := make(map[string]any, len(value))
		for name, member := range value {
			object[name] = blank(name, member, notice)
		}
		return object
	}
	return value
}

// admitBatch sees the results as Claude Code is about to send them. It can change
// none, so it stops the turn over what could not be replaced before.
func (x exchange) admitBatch() (*Reply, error) {
	for _, use := range x.Batch {
		result, err := x.admit(use, admit.Content{Route: "result that cannot be replaced", Fixed: true})
		if err != nil {
			return nil, err
		}
		if result.withheld != "" {
			return block("Picket stopped this turn: a result holds what the policy keeps from the model, and Claude Code does not let a hook replace it. " +
				"It is in the conversation now, so use /rewind or /clear before you go on, or the next prompt sends it."), nil
		}
	}
	return nil, nil
}
