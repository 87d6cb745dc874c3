package scan

import "strings"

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

// cross reads a gap, and reports whether the statement goes on after it.
func (s *stretch) cross(gap string) bool {
	for i := range len(gap) {
		switch c := gap[i]; c {
		case '(', '[', '{':
			s.depth++
		case ')', ']', '}':
			s.depth--
			if s.operator != 0 && s.depth < s.level {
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
				s.operator = c
				s.level = s.depth
			}
		}
	}
	return true
}

// pass steps over a word.
func (s *stretch) pass(w *reader) {
	word := w.value()
	s.words++
	s.last = word
	if word == "s" && w.before() == "'" { // "the token's ..."
		s.last = "is"
	}
	s.afterValue = false
	s.forWhat = s.forWhat || word == "for" || word == "are"
	s.closed = s.closed || word[0] == '/' && byteAt(w.text, w.word.start-1) == '<'
	switch w.operator() {
	case '=': // with blanks around it, it follows a type
		s.foreign = s.foreign || w.text[w.word.end] == '=' && !isLink(word)
	case ':': // the first word may be the user in user:password
		isField := s.operator != 0 && s.words > 1 && !isLink(word)
		s.foreign = s.foreign || isField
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
	word := w.value()
	gap := w.before()
	quoted := w.isQuoted()
	if s.closed || !c.fits(w.text, w.word, s.leadsOn() || quoted) {
		return false
	}
	isVariable := !quoted && !isHexNumber(word) && strings.ContainsAny(gap, "{(")
	isFirstArgument := s.words > 0 && s.depth > 0 && s.commas == 0
	isContent := strings.HasSuffix(gap, ">") && strings.HasPrefix(w.text[w.word.end:], "</")
	isNextItem := c.plural && s.afterValue && gap == ","
	switch {
	case isVariable && s.operator == 0, isFirstArgument && c.isObject(w.text):
		return false
	case isContent, isNextItem:
		return true
	case c.rating <= faintName:
		isGiven := s.operator != 0 || strings.HasPrefix(gap, "(")
		isClose := s.words == 0 || quoted && !namesSomethingElse(s.last)
		return isGiven && isClose && !s.foreign
	case s.leadsOn():
		return true
	case s.announcesOther(gap, quoted):
		return false
	case c.unnamed:
		return quoted || !isDigest(word)
	case s.foreign:
		return false
	}
	return quoted || s.admitsBare(c, gap, word)
}

// announcesOther reports whether the latest word says that something else comes, as "id" and
// "commit" do. An argument before the value may be anything, and a user may be called user.
func (s *stretch) announcesOther(gap string, quoted bool) bool {
	if s.forWhat && gap == " " && isOwner(s.last) {
		return true
	}
	if strings.ContainsAny(gap, ",(") || !quoted && strings.HasSuffix(s.last, "user") {
		return false
	}
	return namesSomethingElse(s.last)
}

// isOwner is true of a word that an id follows in a log, as in "password reset for user ...".
func isOwner(word string) bool {
	switch word {
	case "user", "session", "account", "customer", "client", "device", "job", "order":
		return true
	}
	return false
}

// admitsBare judges a word without quotes that other words part from its cue, in a row or in a sentence.
func (s *stretch) admitsBare(c cue, gap, word string) bool {
	if isDigest(word) {
		return false
	}
	if strings.HasPrefix(gap, ":") || containsAny(gap, "):", "  ", "\t", "|", "│") {
		return !strings.Contains(gap, "(")
	}
	inSentence := s.operator == 0 && strings.Trim(gap, " >/") == ""
	isClear := c.rating >= secretName || s.forWhat
	return inSentence && isClear && !isUUID(word)
}
