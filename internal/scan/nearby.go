package scan

import "strings"

// A secret need not be assigned to its name. It is enough that a generated value
// stands near one: later on its line, alone below it, in its record or in its
// column. What lies between the two decides whether the value is the name's.

// A cue is a place in the text that announces a secret.
type cue struct {
	span
	rating  nameRating
	plural  bool
	unnamed bool // it is a call or a command, and any argument may be the secret
	inField bool // it is the content of a field called name or key
}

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
	// A bracket or a space at its end belongs to what follows.
	phrase.end = phrase.start + len(strings.TrimRight(phrase.of(r.view.text), "( >"))
	c := cue{span: phrase, rating: secretName, unnamed: true}
	r.matchAlong(c)
	r.matchBefore(c)
}

// matchMarkedRecord is given a field that marks its record as secret.
func (r *search) matchMarkedRecord(mark span) {
	r.matchRecord(cue{span: mark, rating: secretName, inField: true})
}

func cueAt(text string, tail span) cue {
	if tail.len() > maxName || strings.HasSuffix(tail.of(text), "--") {
		return cue{}
	}
	c := cue{span: nameEndingAt(text, tail.end)}
	if c.rating = rateNameAt(text, c.span, true); c.rating == notSecret && hasSuffixFold(c.of(text), "s") {
		c.plural = true
		c.rating = rateNameAt(text, span{c.start, c.end - 1}, true)
	}
	if c.rating == notSecret {
		return cue{}
	}
	before := text[:c.start]
	isClosingTag := strings.HasSuffix(before, "</")
	isPlaceholder := strings.HasSuffix(before, "[") && c.of(text) == "SECRET"
	// In token.Lookup("..."), what follows is the method's.
	isReceiver := c.rating <= tokenName && !c.isObject(text) && byteAt(text, c.end) == '.' && isLetter(byteAt(text, c.end+1))
	if isClosingTag || isPlaceholder || isReceiver || inARN(text, c.start) {
		return cue{}
	}
	return c
}

// isObject reports whether a cue names something that holds secrets and has an id of its own.
func (c cue) isObject(text string) bool {
	name := c.of(text)
	return hasSuffixFold(name, "credential") || hasSuffixFold(name, "credentials") || hasSuffixFold(name, "secrets")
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

// A stretch is what has been read between a cue and a word.
type stretch struct {
	commas     int
	words      int
	last       string // the latest word
	depth      int    // of brackets, counted from the cue
	operator   byte   // the first, which gives the cue its value
	level      int    // the depth of that operator
	foreign    bool   // another field or a version has come between
	closed     bool   // so has the end of an element
	forWhat    bool   // a sentence says what the secret is for
	afterValue bool   // the latest word was a value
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
		if lines++; lines > mostLines || !s.continues(ending) || !w.nextLine() {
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
	if c.rating > faintName && rateName(w.value()) >= c.rating { // the nearer name takes over
		return false
	}
	s.pass(w)
	return true
}

// cross reads a gap, and reports whether the statement goes on after it.
func (s *stretch) cross(gap string) bool {
	for i := range len(gap) {
		switch c := gap[i]; c {
		case '(', '[', '{':
			s.depth++
		case ')', ']', '}':
			if s.depth--; s.operator != 0 && s.depth < s.level {
				return false
			}
		case ',':
			s.commas++
			if s.operator != 0 && s.depth <= s.level {
				return false
			}
		case ';':
			if s.depth <= 0 {
				return false
			}
		case '=', ':':
			if s.operator == 0 && !s.foreign && s.depth <= 0 {
				s.operator, s.level = c, s.depth
			}
		}
	}
	return true
}

// pass steps over a word.
func (s *stretch) pass(w *reader) {
	word := w.value()
	s.words++
	s.last, s.afterValue = word, false
	s.forWhat = s.forWhat || word == "for" || word == "are"
	s.closed = s.closed || word[0] == '/' && byteAt(w.text, w.word.start-1) == '<'
	switch w.operator() {
	case '=': // with blanks around it, it follows a type
		s.foreign = s.foreign || w.text[w.word.end] == '=' && !isLink(word)
	case ':': // the first word may be the user in user:password
		s.foreign = s.foreign || s.operator != 0 && s.words > 1 && !isLink(word)
	default:
		s.foreign = s.foreign || isVersion(word)
	}
}

// leadsOn reports whether the cue's value is what must come next.
func (s *stretch) leadsOn() bool { return s.words == 0 || !s.afterValue && isLink(s.last) }

// continues reports whether a line with this ending leaves the statement unfinished.
func (s *stretch) continues(ending string) bool {
	if ending == "" || s.foreign {
		return false
	}
	switch ending[len(ending)-1] {
	case '(', '\\', '=':
		return true
	case ',':
		return s.depth > 0 || s.words == 0 && isQuote(ending[0])
	}
	return strings.HasSuffix(ending, "||") || strings.HasSuffix(ending, "??") || strings.HasSuffix(ending, "=>")
}

// admits reports whether the generated word at the reader is the cue's value.
func (s *stretch) admits(c cue, w *reader) bool {
	word, gap := w.value(), w.before()
	isContent := strings.HasSuffix(gap, ">") && strings.HasPrefix(w.text[w.word.end:], "</")
	switch {
	case !c.fits(w.text, w.word, s.leadsOn() || w.isQuoted()), s.closed:
		return false
	case s.operator == 0 && strings.ContainsAny(gap, "{(") && !w.isQuoted() && !isHexNumber(word): // a variable
		return false
	case s.words > 0 && s.depth > 0 && s.commas == 0 && c.isObject(w.text): // credentials.get("...")
		return false
	case isContent, c.plural && s.afterValue && gap == ",":
		return true
	case c.rating <= faintName:
		isGiven := s.operator != 0 || strings.HasPrefix(gap, "(")
		return isGiven && !s.foreign && (s.words == 0 || w.isQuoted() && !namesSomethingElse(s.last))
	case s.leadsOn():
		return true
	case c.unnamed && (w.isQuoted() || !isDigest(word)) && !namesSomethingElse(s.last):
		return true
	case s.foreign:
		return false
	case namesSomethingElse(s.last) && (w.isQuoted() || !strings.HasSuffix(s.last, "user")):
		// An argument before the value may be anything, but a field or a noun says what it is.
		if !strings.ContainsAny(gap, ",(") {
			return false
		}
	}
	if w.isQuoted() {
		return true
	}
	if strings.HasPrefix(gap, ":") || containsAny(gap, "):", "  ", "\t", "|", "│") {
		return !isDigest(word) && !strings.Contains(gap, "(")
	}
	inSentence := s.operator == 0 && strings.Trim(gap, " >/") == ""
	return inSentence && (c.rating >= secretName || s.forWhat) && !isDigest(word) && !isUUID(word)
}

// fits reports whether a cue is strong enough for a value that is often an id or a checksum.
func (c cue) fits(text string, value span, direct bool) bool {
	word := value.of(text)
	switch {
	case isChecksumEntry(text, c.span, c.rating, word):
		return false
	case c.rating >= secretName:
		return true
	case c.rating <= faintName && strings.ContainsAny(word, ".:"), c.rating == bareKey && isHexNumber(word):
		return false
	case isDigest(word):
		return direct && hasSuffixFold(c.of(text), "token")
	}
	return len(word) >= c.rating.shortestValue() && !isUUID(word)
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
		if r.budget -= value.len(); r.budget < 0 {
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
	if !isPiped && !mayBeSaid && !(c.inField && containsAny(line, "alue", "ALUE")) {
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
