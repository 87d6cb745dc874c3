package scan

import "strings"

// A secret need not be assigned to its name. It is enough that a generated value
// stands near one: later on its line, alone below it, in its record or in its
// column. What lies between the two decides whether the value is the name's.

var nearbySecret = identity{id: assignedID, rank: rankAssignment}

// matchNearName is given the end of a name, from its keyword on.
func (r *search) matchNearName(tail span) {
	text := r.view.text
	c := cueAt(text, tail)
	if c.rating == notSecret {
		return
	}
	r.matchAlong(c)
	if c.rating <= faintName {
		return
	}
	c.inField = isNameField(text, c.start)
	r.matchBefore(c)
	r.matchRecord(c)
	r.matchColumn(c)
}

// matchNearPAT is given "PAT" with its operator, since the word alone starts every "path".
func (r *search) matchNearPAT(assigned span) {
	r.matchNearName(span{assigned.start, assigned.start + len("PAT")})
}

// matchNearPhrase is given a call or a command that takes a secret without naming it.
func (r *search) matchNearPhrase(phrase span) {
	// The punctuation at its end belongs to what follows.
	phrase.end = phrase.start + len(strings.TrimRight(phrase.of(r.view.text), "( \t>:,"))
	c := cue{span: phrase, rating: secretName, unnamed: true}
	r.matchAlong(c)
	r.matchBefore(c)
}

// matchMarkedRecord is given a field that marks its record as secret.
func (r *search) matchMarkedRecord(mark span) {
	r.matchRecord(cue{span: mark, rating: secretName, inField: true})
}

// matchStoredRecord is given part of an address in a secret store, which the record's name may follow.
func (r *search) matchStoredRecord(address span) {
	r.matchRecord(cue{span: address, rating: secretName, inField: true, unnamed: true})
}

// found records a value, which a stream must keep with its cue.
func (r *search) found(c cue, value span) {
	r.keepWhole(span{c.start, value.end})
	r.add(value, &nearbySecret)
}

// await tells a stream that the lines to come may hold the cue's value.
func (r *search) await(c cue) {
	if r.streaming {
		r.holdFrom(c.start)
	}
}

// matchAlong looks for values after a cue, to the end of its statement.
func (r *search) matchAlong(c cue) {
	const mostWords, mostFaintWords, mostLines = 10, 4, 3
	var s stretch
	w := readerAt(r.view.text, c.end)
	for lines := 0; s.words < mostWords; {
		onLine := w.next()
		inList := c.plural && w.before() == ","
		if !inList && !s.cross(w.before()) {
			return
		}
		if c.rating <= faintName && (s.words > mostFaintWords || !onLine) {
			return
		}
		if onLine {
			if !r.matchWord(c, &s, &w) {
				return
			}
			continue
		}
		ending := strings.TrimSpace(w.before())
		if ending == "=" && w.before()[0] == '=' { // an empty variable
			return
		}
		if lines == 0 && s.leadsOn() {
			r.matchBelow(c, w)
		}
		lines++
		if lines > mostLines || !s.continues(ending) || !w.nextLine() {
			return
		}
		if w.atEnd() {
			r.await(c)
			return
		}
	}
}

// matchWord judges one word after a cue, and reports whether to read on.
func (r *search) matchWord(c cue, s *stretch, w *reader) bool {
	isValue := w.isGenerated() && s.admits(c, w)
	if isValue {
		r.found(c, w.word)
	}
	// Only the arguments of a call and the items of a list come several to a name.
	isOnlyValue := s.leadsOn() && s.depth <= 0 && !c.plural
	if isValue || w.isMask() {
		if isOnlyValue {
			return false
		}
		s.words++
		s.afterValue = true
		return true
	}
	isNearerName := c.rating > faintName && w.word.len() <= maxName && rateName(w.value()) >= c.rating
	if isNearerName {
		return false
	}
	s.pass(w)
	return true
}

// matchBelow looks for values that have their lines to themselves, as under a
// heading or in a list. The reader is at the end of the cue's line.
func (r *search) matchBelow(c cue, w reader) {
	const mostEmptyLines = 2
	if r.walked.list.holds(c.start) {
		return
	}
	r.walked.list = span{c.end, c.end}
	announced := strings.Contains(w.before(), ":")
	for empty := 0; empty <= mostEmptyLines && w.nextLine(); {
		if w.atEnd() {
			r.await(c)
			return
		}
		if !w.next() {
			empty++
			continue
		}
		if isLineNumber(w.value()) && !w.next() {
			return
		}
		value := w.word
		isValue := w.isMask() || byteAt(w.text, value.end) != '(' && isGenerated(w.value())
		if !isValue || w.operator() == ':' || w.next() {
			return
		}
		if !c.fits(w.text, value, true) || !announced && isDigest(value.of(w.text)) {
			return
		}
		r.found(c, value)
		r.budget -= value.len()
		if r.budget < 0 {
			return
		}
		r.walked.list.end = value.end
		empty = mostEmptyLines
	}
}

func isLineNumber(word string) bool { return len(word) <= 6 && count(word, isDigit) == len(word) }

// matchBefore looks for a value that comes before its name: in a sentence, in a pipe or in a record.
func (r *search) matchBefore(c cue) {
	const reach, phrase = 160, len(" as the production database ")
	text := r.view.text
	mayBePiped := strings.IndexByte(text[max(0, c.start-reach):c.start], '|') >= 0
	mayBeSaid := byteAt(text, c.start-1) == ' ' && containsAny(text[max(0, c.start-phrase):c.start], " as ", " is ")
	if !mayBePiped && !mayBeSaid && !c.inField {
		return
	}
	line := lineBefore(text, c.start, reach)
	isPiped := mayBePiped && containsAny(line, "echo ", "printf ")
	hasValueField := c.inField && containsAny(line, "value", "Value", "VALUE")
	if !isPiped && !mayBeSaid && !hasValueField {
		return
	}
	last := ""
	for w := readerAt(text[:c.start], c.start-len(line)); w.next(); last = w.value() {
		if !isGenerated(w.value()) || !c.fits(text, w.word, false) {
			continue
		}
		between := text[w.word.end:c.start]
		linked := strings.TrimLeft(between, "\"'` ")
		isSaid := hasAnyPrefix(linked, "as ", "is ") && strings.Count(linked, " ") <= 3 && !isDigest(w.value())
		isField := hasSuffixFold(last, "value") && !strings.ContainsAny(between, "{}<>")
		isInput := isPiped && strings.HasPrefix(linked, "|")
		if isSaid || isField || isInput {
			r.add(w.word, &nearbySecret)
		}
	}
}
