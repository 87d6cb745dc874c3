package scan

import "strings"

// A record keeps a secret's name and its value in different fields. The name
// either heads the record, as in Terraform, or is the content of a field called
// name or key, as in Kubernetes and most XML.

// isNameField reports whether the name at i is the content of a field called name or key.
func isNameField(text string, i int) bool {
	isPadding := func(c byte) bool { return isBlank(c) || isQuote(c) || c == '\\' }
	floor := max(0, i-maxName)
	text = text[floor:i]
	start := skipBack(text, len(text), func(c byte) bool { return isNameByte(c) || c == '/' || c == '.' })
	operator := skipBack(text, start, isPadding) - 1
	if !isOneOf(byteAt(text, operator), ":=>|") {
		return false
	}
	return namesRecord(text[:skipBack(text, operator, isPadding)])
}

func namesRecord(field string) bool {
	return hasSuffixFold(field, "name") || hasSuffixFold(field, "key")
}

// A record is the fields after a cue.
type record struct {
	cue
	reader
	headed    bool // the cue is its heading
	indent    int  // of the heading, where indentation ends the record
	depth     int  // of braces
	markup    bool
	isSection bool // of an INI or TOML file
	pending   span // a value that has come before the record's name
}

// recordAt returns the record that a cue heads or names.
func recordAt(text string, c cue) (record, bool) {
	rec := record{cue: c, reader: readerAt(text, c.end), indent: -1}
	if c.inField {
		return rec, true
	}
	rec.headed = true
	opening := skip(text, c.end, func(c byte) bool { return isBlank(c) || isQuote(c) || isOneOf(c, ":=") })
	switch {
	case byteAt(text, opening) == '{':
		rec.word = span{opening + 1, opening + 1}
	case strings.HasPrefix(text[opening:], `\": {`), strings.HasPrefix(text[opening:], `\":{`):
		opening += strings.IndexByte(text[opening:], '{')
		rec.word = span{opening + 1, opening + 1}
	case strings.Contains(text[c.end:opening], ":") && endsLine(text, opening):
		rec.indent = indentAt(text, c.start)
	case byteAt(text, c.start-1) == '<' && byteAt(text, c.end) == '>' && endsLine(text, c.end+1):
		rec.indent = indentAt(text, c.start-1)
	case byteAt(text, c.start-1) == '[' && byteAt(text, c.end) == ']' && endsLine(text, c.end+1):
		rec.isSection = true
	default:
		return rec, false
	}
	return rec, true
}

func endsLine(text string, i int) bool {
	return breakAt(text, i) > 0 || i < len(text) && text[i] == '\r'
}

func (r *search) matchRecord(c cue) {
	if rec, ok := recordAt(r.view.text, c); ok {
		r.readRecord(&rec)
	}
}

// matchValueBeforeName is given a field called value, and reads on for the name of its record.
func (r *search) matchValueBeforeName(field span) {
	value := readerAt(r.view.text, field.end)
	if !value.next() || !value.isGenerated() {
		return
	}
	rec := record{cue: cue{span: field}, reader: value, indent: -1, pending: value.word}
	r.readRecord(&rec)
}

func (r *search) readRecord(rec *record) {
	const mostLines, mostWords = 12, 64
	lines := 0
	startsLine := false
	hasField := true
	for range mostWords {
		onLine := rec.next()
		r.budget -= rec.gap.len() + rec.word.len()
		if rec.endsInGap(startsLine, onLine) {
			return
		}
		// A comment or the end of an inner object does not end the record.
		if startsLine && (byteAt(rec.text, rec.word.start) == '#' || strings.ContainsAny(rec.before(), "#}]")) {
			hasField = true
		}
		if !onLine {
			lines++
			if lines > mostLines || !hasField || !rec.nextLine() {
				return
			}
			if rec.atEnd() {
				r.await(rec.cue)
				return
			}
			startsLine = true
			hasField = false
			continue
		}
		startsLine = false
		if operator := rec.operator(); operator != 0 {
			hasField = true
			if !r.matchRecordField(rec, operator) {
				return
			}
		}
	}
}

// endsInGap reports whether the record is over before the reader's word.
func (rec *record) endsInGap(startsLine, onLine bool) bool {
	gap := rec.before()
	for i := range len(gap) {
		switch gap[i] {
		case '{':
			rec.depth++
		case '}':
			rec.depth--
		case '<', '>':
			rec.markup = true
		}
	}
	if rec.depth < 0 || strings.Contains(gap, "/>") {
		return true
	}
	if !startsLine || !onLine {
		return false
	}
	startsItem := strings.HasSuffix(gap, "- ") || rec.isSection && strings.HasSuffix(gap, "[")
	return startsItem || indentAt(rec.text, rec.gap.start+len(strings.TrimSuffix(gap, "<"))) <= rec.indent
}

// matchRecordField judges the field at the reader, and reports whether the record goes on.
func (r *search) matchRecordField(rec *record, operator byte) bool {
	field := rec.value()
	if rec.pending.len() > 0 {
		return r.matchLateName(rec)
	}
	if rec.unnamed && namesRecord(field) {
		rec.unnamed = false
		return true
	}
	isListString := operator == '>' && field == "string" // in a property list
	isValue := hasSuffixFold(field, "value") || strings.EqualFold(field, "default") || isListString
	isItem := rec.plural && !namesSomethingElse(field)
	isMember := rec.headed && (isItem || isQualifier(field))
	if !isValue && !isMember {
		return rec.headed || rec.depth > 0 || !namesRecord(field)
	}
	value := rec.reader
	if operator == '>' { // past the attributes
		tag := rec.text[rec.word.end:min(len(rec.text), rec.word.end+maxName)]
		value.word.end += max(0, strings.IndexByte(tag[:lineEnd(tag, 0)], '>'))
	}
	if value.next() && value.isGenerated() && rec.fits(rec.text, value.word, isValue) {
		if isValue || !isDigest(value.value()) {
			r.found(rec.cue, value.word)
		}
	}
	isNamedSetting := !rec.headed && !rec.markup && !rec.plural
	if isNamedSetting && hasSuffixFold(field, "value") {
		r.matchChosenValue(rec)
	}
	return isMember
}

// matchLateName judges a field after the record's value, and reports whether the name is still to come.
func (r *search) matchLateName(rec *record) bool {
	if rec.depth > 0 || !namesRecord(rec.value()) {
		return !hasSuffixFold(rec.value(), "value")
	}
	name := rec.reader
	if !name.next() {
		return false
	}
	c := cueAt(rec.text, name.word)
	if c.rating > faintName && c.fits(rec.text, rec.pending, true) {
		r.keepWhole(span{rec.start, name.word.end})
		r.add(rec.pending, &nearbySecret)
	}
	return false
}

// matchChosenValue judges a field called value as if the record's name were its own.
func (r *search) matchChosenValue(rec *record) {
	operator, start := operatorAfter(rec.text, rec.word.end)
	rating := rateNameAt(rec.text, rec.span, false)
	if operator != ':' && operator != '=' || rating == notSecret {
		return
	}
	value, ok := assignment{rating: rating, operator: operator}.judgeValue(rec.text, start)
	r.budget -= value.len()
	if ok {
		r.found(rec.cue, value)
	}
}
