// Package pisession reads the session files that Pi keeps. Start with [Find] and
// [Read]. It only reads, and a damaged line costs no more than that line.
package pisession

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"iter"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"picket/internal/base/strictjson"
)

// Folders returns those of Pi's session folders that exist: the usual one in its
// agent folder, and any that its settings or its variable name.
func Folders(userHome, agent string, getenv func(string) string) []string {
	var settings struct {
		SessionDir string `json:"sessionDir"`
	}
	// Settings that Pi cannot read name no folder either.
	if data, err := os.ReadFile(filepath.Join(agent, "settings.json")); err == nil {
		_ = strictjson.Unmarshal(trim(data), &settings)
	}
	var folders []string
	for _, folder := range []string{filepath.Join(agent, "sessions"), settings.SessionDir, getenv("PI_CODING_AGENT_SESSION_DIR")} {
		if rest, ok := strings.CutPrefix(folder, "~/"); ok {
			folder = filepath.Join(userHome, rest)
		}
		if _, err := os.Stat(folder); !errors.Is(err, fs.ErrNotExist) {
			folders = append(folders, folder)
		}
	}
	return folders
}

// A File is a session file.
type File struct {
	Path string
	Size int64
}

// Find returns the files that paths name and the .jsonl files in the folders
// that they name, each once, and an error for each place that it could not read.
func Find(paths []string) (files []File, failures []error) {
	seen := map[string]bool{}
	add := func(path string) error {
		info, err := os.Stat(path)
		if err != nil {
			return err
		}
		absolute, err := filepath.Abs(path)
		if err == nil && !seen[absolute] && !info.IsDir() {
			seen[absolute] = true
			files = append(files, File{path, info.Size()})
		}
		return err
	}
	for _, root := range paths {
		// The separator makes the walk enter a folder that is a symbolic link.
		if info, err := os.Stat(root); err == nil && info.IsDir() {
			root += string(filepath.Separator)
		}
		_ = filepath.WalkDir(root, func(path string, _ fs.DirEntry, err error) error {
			if err == nil && (path == root || filepath.Ext(path) == ".jsonl") {
				err = add(path)
			}
			if err != nil {
				failures = append(failures, err)
			}
			return nil
		})
	}
	return files, failures
}

// An Entry is one line of a session file.
type Entry struct {
	Line    int
	Damaged bool // it is no JSON object, as when Pi was stopped while writing it

	fields map[string]any
}

// Read yields a file's entries. An error is the last thing that it yields.
func Read(r io.Reader) iter.Seq2[Entry, error] {
	return func(yield func(Entry, error) bool) {
		lines := strictjson.NewLines(r)
		for number := 1; ; number++ {
			line, err := lines.Next()
			if err != nil {
				if !errors.Is(err, io.EOF) {
					yield(Entry{}, fmt.Errorf("line %d: %w", number, err))
				}
				return
			}
			if line = trim(line); len(line) == 0 {
				continue
			}
			entry := Entry{Line: number}
			if strictjson.Unmarshal(line, &entry.fields) != nil {
				entry.Damaged, entry.fields = true, map[string]any{"": string(line)}
			}
			if !yield(entry, nil) {
				return
			}
		}
	}
}

func trim(data []byte) []byte { return bytes.TrimSpace(bytes.TrimPrefix(data, []byte("\ufeff"))) }

// member returns what an object holds under a name, or the zero value.
func member[T any](object any, name string) T {
	fields, _ := object.(map[string]any)
	value, _ := fields[name].(T)
	return value
}

// Cwd returns the session's working folder if the entry is a file's header.
func (e Entry) Cwd() string {
	if e.fields["type"] != "session" {
		return ""
	}
	return member[string](e.fields, "cwd")
}

// Stamp is the same for an entry and for its copy in a forked session, and is
// empty if the entry has no id.
func (e Entry) Stamp() string {
	if id := member[string](e.fields, "id"); id != "" {
		return id + " " + member[string](e.fields, "timestamp")
	}
	return ""
}

// Texts yields each string in the entry with the name that it has, but not
// signatures and images.
func (e Entry) Texts() iter.Seq2[string, string] {
	return func(yield func(name, text string) bool) { walk("", e.fields, yield) }
}

func walk(name string, value any, yield func(name, text string) bool) bool {
	switch value := value.(type) {
	case string:
		return yield(name, value)
	case []any:
		for _, element := range value {
			if !walk(name, element, yield) {
				return false
			}
		}
	case map[string]any:
		for _, key := range slices.Sorted(maps.Keys(value)) {
			opaque := key == "thinkingSignature" || key == "textSignature" || key == "thoughtSignature" || key == "data" && value["type"] == "image"
			if !opaque && !walk(key, value[key], yield) {
				return false
			}
		}
	}
	return true
}

// A Call is a tool call that the model, or a tool that it called, made.
type Call struct {
	Tool  string
	Input map[string]any
}

// Calls returns the entry's calls. Pi keeps nested calls with their parent's
// result, and those whose arguments it dropped are left out.
func (e Entry) Calls() []Call {
	message := e.fields["message"]
	var calls []Call
	add := func(call any) {
		if input := member[map[string]any](call, "arguments"); input != nil {
			calls = append(calls, Call{member[string](call, "name"), input})
		}
	}
	for _, block := range member[[]any](message, "content") {
		if member[string](block, "type") == "toolCall" {
			add(block)
		}
	}
	for _, nested := range member[[]any](member[any](message, "nestedCalls"), "calls") {
		add(nested)
	}
	return calls
}
