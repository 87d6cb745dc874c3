package claude

import (
	"fmt"
	"strings"

	"picket/internal/agent/hook"
	"picket/internal/base/disk"
	"picket/internal/base/home"
	"picket/internal/base/strictjson"
	"picket/internal/core/call"
)

// placeholderAdvice is needed because Claude Code looks for old_string before it calls a hook.
const placeholderAdvice = "Picket put placeholders in place of secrets in this file. " +
	"Edit cannot match one, so leave them out of old_string. Write puts the values back."

// AdmitResult implements [hook.Dialect].
func (a Adapter) AdmitResult(x hook.Exchange) (*hook.Reply, error) {
	whole, err := admitSavedOutput(x)
	if err != nil {
		return nil, err
	}
	result, err := x.Admit(x.ToolUse, whole)
	switch {
	case err != nil:
		return nil, err
	case result.Withheld != "":
		return a.Withhold(x.ToolUse, result.Withheld), nil
	case !result.Changed:
		return nil, nil
	}
	reply := replaceResult(result.Response)
	if x.Tool == "Read" {
		reply.Specific.Context = placeholderAdvice
	}
	return reply, nil
}

func replaceResult(output any) *hook.Reply {
	return &hook.Reply{Specific: &hook.Specific{Event: hook.AfterCall, Output: output}}
}

// admitSavedOutput cleans the file to which Claude Code saves a long output, and
// returns what it held, since the result is only the start of that.
func admitSavedOutput(x hook.Exchange) (string, error) {
	response, _ := x.Response.(map[string]any)
	path, _ := response["persistedOutputPath"].(string)
	if x.Tool != "Bash" || path == "" {
		return "", nil
	}
	whole, err := disk.ReadRegular(path, strictjson.MaxSize)
	if err != nil {
		return "", err
	}
	saved := x.ToolUse
	saved.Response = whole
	result, err := x.Admit(saved, "")
	switch {
	case err != nil:
		return "", err
	case result.Withheld != "":
		return whole, home.WriteFile(path, []byte(result.Withheld), 0o600)
	case result.Changed:
		return whole, home.WriteFile(path, fmt.Append(nil, result.Response), 0o600)
	}
	return whole, nil
}

// Withhold implements [hook.Dialect]. Claude Code drops a replacement that is not
// in the tool's own shape, and sends the original.
func (Adapter) Withhold(use hook.ToolUse, notice string) *hook.Reply {
	switch {
	case use.Tool == "Bash" || use.Tool == "PowerShell":
		return replaceResult(map[string]any{"stdout": notice, "stderr": "", "interrupted": false, "isImage": false})
	case use.Tool == "Read":
		args, _ := use.Input.(map[string]any)
		file := map[string]any{
			"filePath": args["file_path"], "content": notice, "numLines": 1, "startLine": 1, "totalLines": 1,
		}
		return replaceResult(map[string]any{"type": "text", "file": file})
	case strings.HasPrefix(use.Tool, call.MCPPrefix):
		return replaceResult([]any{map[string]any{"type": "text", "text": notice}})
	}
	return replaceResult(blank("", use.Response, notice))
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
