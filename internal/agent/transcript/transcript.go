// Package transcript reads the files, one JSON object a line, in which agents keep their
// sessions. Start with [Find] and [Read]. A damaged line costs no more than that line.
package transcript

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

	"github.com/go-json-experiment/json/jsontext"
	"github.com/klauspost/compress/zstd"

	"picket/internal/base/strictjson"
)

// A File is a session file.
type File struct {
	Path string
	Size int64
}

// Find returns the files that paths name and the session files in the folders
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
			if err == nil && (path == root || isSessionFile(path)) {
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

// compressed ends the name of a session that Codex has packed away.
const compressed = ".jsonl.zst"

func isSessionFile(path string) bool {
	return strings.HasSuffix(path, ".jsonl") || strings.HasSuffix(path, compressed)
}

// Unpack returns the text of a file with this name, given its bytes.
func Unpack(path string, stored io.Reader) (io.Reader, error) {
	if strings.HasSuffix(path, ".json") {
		return asOneLine(stored)
	}
	if !strings.HasSuffix(path, compressed) {
		return stored, nil
	}
	return zstd.NewReader(stored, zstd.WithDecoderConcurrency(1)) // it starts nothing that must be closed
}

// asOneLine makes one entry of a file that is one JSON value, as Gemini CLI's once were. Any other stays as it is.
func asOneLine(stored io.Reader) (io.Reader, error) {
	start, err := io.ReadAll(io.LimitReader(stored, strictjson.MaxSize))
	if err != nil {
		return nil, err
	}
	if jsontext.Value(trim(start)).IsValid() {
		start = bytes.ReplaceAll(start, []byte("\n"), nil)
	}
	return io.MultiReader(bytes.NewReader(start), stored), nil
}

// An Entry is one line of a session file.
type Entry struct {
	Path    string // of the file, if the reader has set it
	Line    int
	Damaged bool // it is no JSON object, as when the agent was stopped while writing it
	Fields  map[string]any
}

// Member returns what lies under the names, one inside the other, or the zero value.
func Member[T any](object any, names ...string) T {
	for _, name := range names {
		fields, _ := object.(map[string]any)
		object = fields[name]
	}
	value, _ := object.(T)
	return value
}

// Text is [Member] for a string.
func (e Entry) Text(names ...string) string { return Member[string](e.Fields, names...) }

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
			line = trim(line)
			if len(line) == 0 {
				continue
			}
			entry := Entry{Line: number}
			if strictjson.Unmarshal(line, &entry.Fields) != nil {
				entry.Damaged = true
				entry.Fields = map[string]any{"": string(line)}
			}
			if !yield(entry, nil) {
				return
			}
		}
	}
}

func trim(data []byte) []byte { return bytes.TrimSpace(bytes.TrimPrefix(data, []byte("\ufeff"))) }

// Texts yields each string in the entry with the name that it has, but not
// signatures and images.
func (e Entry) Texts() iter.Seq2[string, string] {
	return func(yield func(name, text string) bool) { walk("", e.Fields, yield) }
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
			if !isOpaque(value, key) && !walk(key, value[key], yield) {
				return false
			}
		}
	}
	return true
}

func isOpaque(object map[string]any, key string) bool {
	switch key {
	case "thinkingSignature", "textSignature", "thoughtSignature", "encrypted_content":
		return true
	case "signature":
		return object["type"] == "thinking"
	case "data":
		return slices.Contains([]string{"image", "base64", "redacted_thinking"}, Member[string](object, "type"))
	case "base64":
		return strings.HasPrefix(Member[string](object, "type"), "image/")
	case "image_url":
		return strings.HasPrefix(Member[string](object, key), "data:")
	}
	return false
}
