package scan

import "strings"

// All the data of a Kubernetes Secret is secret, whatever its names. People write
// the kind before the data, and kubectl prints it right after.

// A manifestLine is a line of YAML or of indented JSON.
type manifestLine struct {
	field  string
	value  span
	indent int
	next   int // where the line after it starts
}

func manifestLineAt(text string, start int) manifestLine {
	end := lineEnd(text, start)
	line := manifestLine{next: min(len(text), end+1), value: span{end, end}}
	first := skip(text, start, func(c byte) bool { return isBlank(c) || c == '-' || c == '+' })
	line.indent = first - start
	field, rest, ok := strings.Cut(text[first:end], ":")
	if ok {
		line.field = strings.Trim(field, `"`)
		rest = strings.TrimLeft(rest, ` "'`)
		line.value = span{end - len(rest), end - len(rest) + len(strings.TrimRight(rest, " \"',\r"))}
	}
	return line
}

// manifestFieldAt returns the line that a field starts, or false if anything stands before the field.
func manifestFieldAt(text string, field span) (manifestLine, bool) {
	start := field.start - indentAt(text, field.start)
	if byteAt(text, start-1) != '\n' && text[:start] != byteOrderMark {
		return manifestLine{}, false
	}
	return manifestLineAt(text, start), true
}

func (l manifestLine) isSecretKind(text string) bool {
	return l.field == "kind" && l.value.of(text) == "Secret"
}

// matchAfterKind reads on from `kind: Secret` to the end of its object.
func (r *search) matchAfterKind(kind span) {
	text := r.view.text
	c := cue{span: kind}
	head, ok := manifestFieldAt(text, kind)
	if !ok {
		r.matchCompactSecret(c)
		return
	}
	if !head.isSecretKind(text) {
		return
	}
	inData := false
	for line := head; line.next < len(text) && r.budget >= 0; {
		start := line.next
		line = manifestLineAt(text, start)
		r.budget -= line.next - start
		isSibling := line.indent == head.indent
		switch {
		case line.indent < head.indent, strings.HasPrefix(text[start:], "---"), line.field == "kind" && !inData:
			return
		case isSibling && line.field == "" && !isAside(text[start:line.next]):
			return
		case isSibling && line.field != "":
			if line.field == "kind" {
				return
			}
			inData = line.field == "data" || line.field == "stringData"
		case inData && line.field == "": // a line of a longer value
			content := strings.TrimSpace(text[start+line.indent : line.next])
			r.matchDatum(c, span{start + line.indent, start + line.indent + len(content)})
		case inData:
			r.matchDatum(c, line.value)
		}
	}
	r.await(c)
}

// matchCompactSecret reads a Secret that is one line of JSON, as in the annotation that `kubectl apply` leaves.
func (r *search) matchCompactSecret(kind cue) {
	text := r.view.text
	if byteAt(text, kind.end) != '"' && byteAt(text, kind.end) != '\\' {
		return
	}
	start := kind.start - len(lineBefore(text, kind.start, maxValue))
	end := lineEnd(text[:min(len(text), kind.end+maxValue)], kind.end)
	// Other objects on the line have their own kind.
	if other := strings.LastIndex(text[start:kind.start], `"kind`); other >= 0 {
		start += other
	}
	if other := strings.Index(text[kind.end:end], `"kind`); other >= 0 {
		end = kind.end + other
	}
	r.budget -= end - start
	inData := false
	for w := readerAt(text[:end], start); w.next(); {
		inData = inData && !strings.Contains(w.before(), "}")
		switch {
		case w.operator() == ':':
			inData = inData || w.value() == "data" || w.value() == "stringData"
		case inData && isLiteralSecret(secretName, w.value()):
			r.add(w.word, &nearbySecret)
		}
	}
}

// isAside is true of a comment, an empty line and the end of a JSON object.
func isAside(line string) bool {
	line = strings.TrimSpace(line)
	return line == "" || line[0] == '#' || line[0] == '}'
}

// matchBeforeKind reads a block of data, in case `kind: Secret` follows it.
func (r *search) matchBeforeKind(data span) {
	text := r.view.text
	c := cue{span: data}
	head, ok := manifestFieldAt(text, data)
	if !ok || head.value.len() > len("{") {
		return
	}
	var values []span
	for line := head; line.next < len(text) && r.budget >= 0; {
		start := line.next
		line = manifestLineAt(text, start)
		r.budget -= line.next - start
		switch {
		case line.indent > head.indent && line.value.len() > len("{"):
			values = append(values, line.value)
		case line.field == "immutable", line.indent == head.indent && byteAt(text, start+line.indent) == '}':
		case line.indent == head.indent && line.isSecretKind(text):
			r.keepWhole(span{data.start, line.next})
			for _, value := range values {
				r.matchDatum(c, value)
			}
			return
		default:
			return
		}
	}
	r.await(c)
}

func (r *search) matchDatum(c cue, value span) {
	if datum := value.of(r.view.text); isLiteralSecret(secretName, datum) {
		r.found(c, value)
	}
}
