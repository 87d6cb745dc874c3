package tomlfile

import (
	"bytes"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2/unstable"
)

// The edits in this file keep every other byte, comments included. They know only tables
// that are written [[name]], and return any other text as it is.

const byteOrderMark = "\xef\xbb\xbf"

// AppendTables leaves a blank line after the old text, and keeps its line endings.
func AppendTables(text []byte, tables string) []byte {
	switch {
	case bytes.HasSuffix(text, []byte("\n")):
		tables = "\n" + tables
	case len(text) > 0:
		tables = "\n\n" + tables
	}
	if bytes.Contains(text, []byte("\r\n")) {
		tables = strings.ReplaceAll(tables, "\n", "\r\n")
	}
	return slices.Concat(text, []byte(tables))
}

// RemoveTable takes out one of the tables of a name, with the blank line before it.
func RemoveTable(text []byte, name string, index int) []byte {
	parts := findTable(text, name, index)
	if parts == nil {
		return text
	}
	for _, part := range slices.Backward(parts) {
		text = cut(text, part.span, part.comments)
	}
	start := lineStart(text, min(parts[0].start, len(text)))
	if start == lineStart(text, 0) {
		return text
	}
	previous := lineStart(text, start-1)
	endsParagraph := isBlank(text[start:lineEnd(text, start)])
	if isBlank(text[previous:start]) && endsParagraph {
		return slices.Concat(text[:previous], text[start:])
	}
	return text
}

// RemoveValue takes one string out of a list in such a table.
func RemoveValue(text []byte, name string, index int, key string, position int) []byte {
	for _, part := range findTable(text, name, index) {
		if part.key != key || position >= len(part.values) {
			continue
		}
		value := part.values[position]
		if comma := commaAfter(text, value.end); comma >= 0 {
			rest := bytes.TrimLeft(text[comma+1:], " \t")
			text = slices.Concat(text[:comma], rest)
		}
		return cut(text, value, nil)
	}
	return text
}

type span struct{ start, end int }

// tablePart is a table's header, or one of its keys with the value.
type tablePart struct {
	span
	key      string
	values   []span   // of a list
	comments [][]byte // inside a list
}

func findTable(text []byte, name string, index int) (parts []tablePart) {
	body := bytes.TrimPrefix(text, []byte(byteOrderMark))
	spanOf := func(node *unstable.Node) span {
		start := len(text) - len(body) + int(node.Raw.Offset)
		return span{start, start + int(node.Raw.Length)}
	}
	var parser unstable.Parser
	parser.Reset(body)
	for parser.NextExpression() {
		node := parser.Expression()
		keys := node.Key()
		keys.Next()
		key := keys.Node()
		switch {
		case node.Kind != unstable.KeyValue && parts != nil:
			return parts
		case node.Kind == unstable.ArrayTable && string(key.Data) == name:
			if index == 0 {
				parts = append(parts, tablePart{span: headerAround(text, spanOf(key))})
			}
			index--
		case parts != nil:
			part := tablePart{span: spanOf(node), key: string(key.Data)}
			for values := node.Value().Children(); values.Next(); {
				part.values = append(part.values, spanOf(values.Node()))
			}
			part.comments = commentsIn(text, part)
			parts = append(parts, part)
		}
	}
	return parts
}

func headerAround(text []byte, name span) span {
	return span{
		start: bytes.LastIndex(text[:name.start], []byte("[[")),
		end:   name.end + bytes.Index(text[name.end:], []byte("]]")) + len("]]"),
	}
}

// commentsIn returns the comments between the strings of a list, each with its line ending.
func commentsIn(text []byte, list tablePart) (comments [][]byte) {
	if list.values == nil {
		return nil
	}
	from := list.start
	for _, value := range append(slices.Clip(list.values), span{list.end, list.end}) {
		for line := range bytes.Lines(text[from:value.start]) {
			if start := bytes.IndexByte(line, '#'); start >= 0 {
				comments = append(comments, line[start:])
			}
		}
		from = value.end
	}
	return comments
}

// commaAfter finds the comma that follows a value of a list. It is -1 for none.
func commaAfter(text []byte, offset int) int {
	for ; offset < len(text) && text[offset] != ']'; offset++ {
		switch text[offset] {
		case ',':
			return offset
		case '#':
			offset = lineEnd(text, offset) - 1
		}
	}
	return -1
}

// cut puts the comments in the place of a span. Its line goes too, if nothing else is on it.
func cut(text []byte, s span, comments [][]byte) []byte {
	start := lineStart(text, s.start)
	end := lineEnd(text, s.end)
	if isBlank(text[start:s.start]) && isBlank(text[s.end:end]) {
		s = span{start, end}
	}
	return slices.Concat(text[:s.start], bytes.Join(comments, nil), bytes.TrimLeft(text[s.end:end], " \t"), text[end:])
}

func isBlank(text []byte) bool { return len(bytes.TrimSpace(text)) == 0 }

// lineStart is past a byte order mark.
func lineStart(text []byte, offset int) int {
	start := bytes.LastIndexByte(text[:offset], '\n') + 1
	if start == 0 && bytes.HasPrefix(text, []byte(byteOrderMark)) {
		return len(byteOrderMark)
	}
	return start
}

// lineEnd is just past the line ending.
func lineEnd(text []byte, offset int) int {
	if length := bytes.IndexByte(text[offset:], '\n'); length >= 0 {
		return offset + length + 1
	}
	return len(text)
}
