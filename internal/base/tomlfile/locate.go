package tomlfile

import (
	"slices"
	"sort"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/pelletier/go-toml/v2/unstable"
)

type place struct{ line, column int }

func pathKey(path []any) string {
	var key strings.Builder
	for _, step := range path {
		switch step := step.(type) {
		case string:
			key.WriteString(keyStep(step))
		case int:
			key.WriteString(indexStep(step))
		}
	}
	return key.String()
}

func keyStep(name string) string { return "\x00" + name }
func indexStep(index int) string { return "\x01" + strconv.Itoa(index) }

func extend(path []any, step any) []any { return append(slices.Clip(path), step) }

type locator struct {
	data       []byte
	lineStarts []int
	places     map[string]place
	lastIndex  map[string]int // of each array of tables so far

	// The previous position, from which columns on a long line are counted on.
	offset int
	at     place
}

// locate finds every key and array element of a document that parses.
func locate(data []byte) map[string]place {
	l := locator{data: data, lineStarts: []int{0}, places: map[string]place{}, lastIndex: map[string]int{}}
	for i, b := range data {
		if b == '\n' {
			l.lineStarts = append(l.lineStarts, i+1)
		}
	}
	var parser unstable.Parser
	parser.Reset(data)
	table := ""
	for parser.NextExpression() {
		switch node := parser.Expression(); node.Kind {
		case unstable.Table, unstable.ArrayTable:
			table = l.header(node)
		case unstable.KeyValue:
			l.keyValue(table, node)
		}
	}
	return l.places
}

func (l *locator) header(node *unstable.Node) string {
	path := ""
	for keys := node.Key(); keys.Next(); {
		path += keyStep(string(keys.Node().Data))
		l.mark(path, keys.Node())
		index, isArray := l.lastIndex[path]
		if keys.IsLast() && node.Kind == unstable.ArrayTable {
			if isArray {
				index++
			}
			l.lastIndex[path] = index
			isArray = true
		}
		if isArray {
			path += indexStep(index)
			l.mark(path, keys.Node())
		}
	}
	return path
}

func (l *locator) keyValue(path string, node *unstable.Node) {
	for keys := node.Key(); keys.Next(); {
		path += keyStep(string(keys.Node().Data))
		l.mark(path, keys.Node())
	}
	l.value(path, node.Value())
}

func (l *locator) value(path string, node *unstable.Node) {
	index := 0
	for children := node.Children(); children.Next(); index++ {
		switch child := children.Node(); node.Kind {
		case unstable.InlineTable:
			l.keyValue(path, child)
		case unstable.Array:
			l.mark(path+indexStep(index), child)
			l.value(path+indexStep(index), child)
		}
	}
}

func (l *locator) mark(path string, node *unstable.Node) {
	if _, seen := l.places[path]; seen || node.Raw.Length == 0 {
		return
	}
	offset := int(node.Raw.Offset)
	line := sort.SearchInts(l.lineStarts, offset+1)
	if line != l.at.line || offset < l.offset {
		l.offset = l.lineStarts[line-1]
		l.at = place{line: line, column: 1}
	}
	l.at.column += utf8.RuneCount(l.data[l.offset:offset])
	l.offset = offset
	l.places[path] = l.at
}
