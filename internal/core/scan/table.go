package scan

import (
	"iter"
	"strings"
)

const (
	longestHeader = 600
	longestRow    = 8 << 10
	// aligned stands for the separator of columns that are set apart by two or more spaces.
	aligned = "  "
)

// A column is the place of a secret's name in the header of a table.
type column struct {
	separator    string
	index, cells int
	offset       int // in the line, which places an aligned cell in a row that leaves some empty
}

// matchColumn looks for values in the rows below a cue that heads a column.
func (r *search) matchColumn(c cue) {
	// A column with this many rows of something else holds no secrets.
	const mostMisses = 8
	text := r.view.text
	col, end, ok := r.columnAt(c)
	if !ok || r.walked.inColumn(col, c.start) {
		return
	}
	headerEnd := end
	for misses := 0; misses < mostMisses && r.budget >= 0; {
		start := end + 1
		if start == len(text) {
			r.await(c)
		}
		if start >= len(text) {
			return
		}
		end = lineEnd(text[:min(len(text), start+longestRow)], start)
		r.budget -= end - start
		misses++
		if row := text[start:end]; isRule(row) {
			continue
		}
		cell, ok := col.cellOf(text, span{start, end})
		if !ok {
			return
		}
		switch value := cell.of(text); {
		case value == string(mask), value == "", strings.EqualFold(value, "null"):
			misses = 0
		case rateName(value) != notSecret && !looksRandom(value): // the header of another table
			return
		case isCellSecret(c, text, cell):
			r.found(c, cell)
			misses = 0
		}
		if misses == 0 {
			r.walked.noteColumn(col, span{headerEnd, end})
		}
	}
}

func isCellSecret(c cue, text string, cell span) bool {
	value := cell.of(text)
	return !strings.ContainsAny(value, " \t\x00'\\") && isGenerated(value) && c.fits(text, cell, true)
}

// columnAt returns the column that a cue heads, and the end of the header.
func (r *search) columnAt(c cue) (col column, end int, ok bool) {
	text := r.view.text
	after := text[skip(text, c.end, func(c byte) bool { return isQuote(c) || c == '*' }):]
	col.separator = separatorAt(after)
	isLast := isBreak(byteAt(after, skip(after, 0, isBlank)))
	if col.separator == "" && isBareHeader(text, c.span) {
		col.separator = " "
	}
	if col.separator == "" && !isLast {
		return col, 0, false
	}
	end = lineEnd(text[:min(len(text), c.end+longestHeader)], c.end)
	if byteAt(text, end) != '\n' || !isLabels(text[c.end:end]) {
		return col, 0, false
	}
	before := lineBefore(text, c.start, longestHeader)
	r.budget -= len(before) + end - c.end
	if len(before) == longestHeader || !isLabels(before) {
		return col, 0, false
	}
	if isLast && col.separator != " " {
		col.separator = lastSeparator(before)
	}
	if col.separator == "" {
		return col, 0, false
	}
	start := c.start - len(before)
	for cell := range cells(text, span{start, end}, col.separator) {
		if cell.start <= c.start && c.start < cell.end {
			col.index = col.cells
			col.offset = cell.start - start
		}
		col.cells++
	}
	return col, end, col.cells > 1
}

// isBareHeader reports whether a name stands in a header with one space between its columns.
// Unlike a sentence, that is short, in one case, and has a column such as id or user.
func isBareHeader(text string, name span) bool {
	const longestSide = 48
	isHeaderByte := func(c byte) bool { return isLetter(c) || c == '_' || c == ' ' }
	end := skip(text[:min(len(text), name.end+longestSide)], name.end, isHeaderByte)
	if !isBreak(byteAt(text, end)) {
		return false
	}
	floor := max(0, name.start-longestSide)
	start := floor + skipBack(text[floor:], name.start-floor, isHeaderByte)
	header := text[start:end]
	if !isBreak(byteAt(text, start-1)) || strings.Contains(header, aligned) {
		return false
	}
	if count(header, isUpper) > 0 && count(header, isLower) > 0 {
		return false
	}
	for label := range strings.FieldsSeq(header) {
		if namesSomethingElse(label) {
			return true
		}
	}
	return false
}

var separators = [...]string{"|", "│", "┃", "║", "\t", ",", ";", aligned}

func separatorAt(text string) string {
	trimmed := strings.TrimLeft(text, " ")
	for _, separator := range separators {
		if byteAt(trimmed, 0) == separator[0] && strings.HasPrefix(trimmed, separator) {
			return separator
		}
	}
	if strings.HasPrefix(text, aligned) {
		return aligned
	}
	return ""
}

func lastSeparator(line string) string {
	line = strings.TrimLeft(line, " \t")
	for _, separator := range separators {
		if strings.Contains(line, separator) {
			return separator
		}
	}
	return ""
}

// isLabels is false of a line of code.
func isLabels(line string) bool {
	for i := range len(line) {
		switch line[i] {
		case '=', '{', '}', '[', ']', '<', '>', mask:
			return false
		}
	}
	return true
}

// isRule is true of a line that is drawn between rows.
func isRule(row string) bool {
	isDrawn := func(c byte) bool { return !isAlnum(c) && c != mask }
	return skip(row, 0, isDrawn) == len(row) && strings.TrimSpace(row) != ""
}

// cellOf returns the column's cell without padding, or false if the line is no row of its table.
func (col column) cellOf(text string, row span) (span, bool) {
	var byIndex, byOffset span
	n := 0
	for cell := range cells(text, row, col.separator) {
		if n == col.index {
			byIndex = cell
		}
		if cell.start-row.start == col.offset {
			byOffset = cell
		}
		n++
	}
	cell := byIndex
	if n != col.cells {
		if col.separator != aligned || byOffset.len() == 0 {
			return span{}, false
		}
		cell = byOffset
	}
	const padding = " \r\"'`"
	cell.end = cell.start + len(strings.TrimRight(cell.of(text), padding))
	cell.start = cell.end - len(strings.TrimLeft(cell.of(text), padding))
	return cell, true
}

// cells splits a line at each separator that is not between double quotes.
func cells(text string, line span, separator string) iter.Seq[span] {
	return func(yield func(span) bool) {
		text := text[:line.end]
		start := line.start
		quoted := false
		if separator == aligned {
			text = strings.TrimRight(text, " \r")
			start = skip(text, start, isBlank)
		}
		for i := start; i < len(text); i++ {
			quoted = quoted != (text[i] == '"')
			if quoted || text[i] != separator[0] || !strings.HasPrefix(text[i:], separator) {
				continue
			}
			if !yield(span{start, i}) {
				return
			}
			start = i + len(separator)
			if separator == aligned {
				start = skip(text, start, isBlank)
			}
			i = start - 1
		}
		yield(span{start, max(start, len(text))})
	}
}
