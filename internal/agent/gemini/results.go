package gemini

import (
	"crypto/rand"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"picket/internal/agent/hook"
	"picket/internal/agent/transcript"
	"picket/internal/base/home"
	"picket/internal/base/lazy"
)

// A hook can replace a result with an error, or with the result of another call. So Picket
// writes a clean copy where Gemini CLI may read it, and has that read in the result's place.

const copiesFolder = "picket-redacted"

// Gemini CLI shortens the long lines of a text file, but shows an SVG file whole.
const (
	longestLine = 2000
	largestSVG  = 1 << 20
)

// AdmitResult implements [hook.Dialect].
func (a Adapter) AdmitResult(x hook.Exchange) (*hook.Reply, error) {
	original := resultOf(x.Response)
	use := x.ToolUse
	use.Response = original.text
	note := x.GuardSession().Explain(x.ID, printedIn(original.text))
	if note != "" { // which may quote the output
		use.Response = original.text + "\n" + note
	}
	admitted, err := x.Admit(use, "")
	if err != nil {
		return nil, err
	}
	if original.hasImage {
		admitted.IsImage()
	}
	switch {
	case admitted.Withheld != "":
		return a.Withhold(use, admitted.Withheld), nil
	case !admitted.Changed && note != "":
		return &hook.Reply{Specific: &hook.Specific{Context: note}}, nil
	case !admitted.Changed:
		return nil, nil
	}
	clean, _ := admitted.Response.(string)
	if original.hasMedia {
		clean += "\n[Picket put placeholders in this result, and could keep only its text.]"
	}
	if original.failed {
		return a.Withhold(use, clean), nil
	}
	return replaceWithCopy(x, clean), nil
}

// printedIn returns a command's result without the lines that Gemini CLI puts after its output.
func printedIn(result string) string {
	for _, label := range []string{"\nProcess Group PGID: ", "\nExit Code: "} {
		if end := strings.LastIndex(result, label); end >= 0 {
			result = result[:end]
		}
	}
	return result
}

// Withhold implements [hook.Dialect].
func (Adapter) Withhold(_ hook.ToolUse, notice string) *hook.Reply { return hook.Block(notice) }

// result is what the model would get of a call.
type result struct {
	text               string
	failed             bool
	hasMedia, hasImage bool
}

func resultOf(response any) (r result) {
	content := transcript.Member[any](response, "llmContent")
	parts, isList := content.([]any)
	if !isList {
		parts = []any{content}
	}
	var texts []string
	for _, part := range parts {
		if plain, ok := part.(string); ok {
			texts = append(texts, plain)
		} else if inner := text(part, "text"); inner != "" {
			texts = append(texts, inner)
		}
		kind := transcript.Member[string](part, "inlineData", "mimeType")
		r.hasMedia = r.hasMedia || kind != ""
		r.hasImage = r.hasImage || strings.HasPrefix(kind, "image/")
	}
	r.text = strings.Join(texts, "\n")

	failure := transcript.Member[string](response, "error", "message")
	if !strings.Contains(r.text, failure) {
		r.text += "\n" + failure
	}
	// Gemini CLI makes no further call after one that was cancelled, and would send the original.
	r.failed = failure != "" || strings.Contains(r.text, "Command was cancelled by user")
	return r
}

// replaceWithCopy falls back on an error that holds the text.
func replaceWithCopy(x hook.Exchange, clean string) *hook.Reply {
	asError := hook.Block("[The call succeeded. Picket put placeholders in its result.]\n" + clean)
	lines := strings.Split(clean, "\n")
	hasLongLine := slices.ContainsFunc(lines, func(line string) bool { return len(line) > longestLine })
	looksBinary := strings.ContainsRune(clean, 0)
	folder := projectFolderOf(x.Transcript)
	if folder == "" || len(clean) > largestSVG {
		return asError
	}
	path := filepath.Join(folder, copiesFolder, rand.Text()+".txt")
	if hasLongLine || looksBinary {
		path += ".svg"
	}
	if home.WriteFile(path, []byte(clean), 0o600) != nil {
		return asError
	}
	read := map[string]any{"name": readTool, "args": map[string]any{"file_path": path, "end_line": len(lines)}}
	return &hook.Reply{Specific: &hook.Specific{Output: read}}
}

// projectFolderOf is where Gemini CLI keeps a project's sessions, plans and memory.
func projectFolderOf(transcript string) string {
	for folder := filepath.Dir(transcript); len(folder) > 1; folder = filepath.Dir(folder) {
		if filepath.Base(folder) == "chats" {
			return filepath.Dir(folder)
		}
	}
	return ""
}

var copyName = lazy.NewRegexp(`^[A-Z2-7]{26}\.txt(\.svg)?$`)

// readsCleanCopy knows the read that Picket asked for. The model cannot make one that stands in for another call.
func readsCleanCopy(event hook.Event) bool {
	folder := projectFolderOf(event.Transcript)
	if event.Tool != readTool || folder == "" {
		return false
	}
	name, isInside := strings.CutPrefix(text(event.Input, "file_path"), filepath.Join(folder, copiesFolder)+"/")
	return isInside && copyName.MatchString(name) && event.Original != ""
}

func finishWithCopy(event hook.Event) error {
	if event.Name != afterTool {
		return nil
	}
	if err := os.Remove(text(event.Input, "file_path")); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}
