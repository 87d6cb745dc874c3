package scan

import (
	"regexp"
	"regexp/syntax"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"picket/internal/base/hint"
)

// A Detector is a user's own.
type Detector struct {
	ID string
	// Pattern is a regular expression in which ^ and $ match at each line. The
	// finding is its group named "value", or else the whole match.
	Pattern     string
	Outcome     Outcome // empty means [Redact]
	Placeholder string  // fixed text in brackets; empty means a keyed hash
}

// A FieldError says what is wrong with one field of a [Detector].
type FieldError struct {
	Key string // id, pattern, outcome or placeholder
	Err error  // with a hint
}

func (e *FieldError) Error() string { return e.Err.Error() }

// Check returns a [*FieldError] if [New] would refuse the detector.
func (d Detector) Check() error {
	_, err := d.compile()
	return err
}

type custom struct {
	identity
	re      *regexp.Regexp
	group   int
	literal string       // every match holds it; may be empty
	program *syntax.Prog // only if a match can span lines
}

func (d Detector) compile() (*custom, error) {
	switch {
	case d.ID == "" || len(d.ID) > maxIDLength || skip(d.ID, 0, isIDByte) < len(d.ID):
		return nil, &FieldError{"id", hint.Errorf("the detector's id %q is not a short name", d.ID).
			With(`use up to %d letters, digits, ".", "-" and "_"`, maxIDLength)}
	case d.Outcome != "" && d.Outcome != Redact && d.Outcome != Deny:
		return nil, &FieldError{"outcome", hint.Errorf("the outcome cannot be %q", d.Outcome).
			With("write %q or %q", Redact, Deny)}
	case d.Placeholder != "" && !isBracketed(d.Placeholder):
		problem := hint.Errorf("the placeholder %q could be taken for ordinary text", d.Placeholder).
			With(`write one line in square or angle brackets, such as "[TICKET]"`)
		return nil, &FieldError{"placeholder", problem}
	}
	tree, err := syntax.Parse(d.Pattern, syntax.Perl&^syntax.OneLine)
	if err != nil {
		return nil, patternError(err)
	}
	re, err := regexp.Compile("(?m)" + d.Pattern)
	if err != nil {
		return nil, patternError(err)
	}
	if re.MatchString("") {
		return nil, &FieldError{"pattern", hint.Errorf("the pattern matches empty text").
			With("write one that demands a character, such as 'TKT-[0-9]+'")}
	}
	c := &custom{
		identity: identity{id: d.ID, deny: d.Outcome == Deny, fixed: d.Placeholder, rank: rankCustom},
		re:       re,
		group:    max(0, re.SubexpIndex("value")),
		literal:  requiredLiteral(tree),
	}
	program, err := syntax.Compile(tree.Simplify())
	if err != nil {
		return nil, patternError(err)
	}
	if slices.ContainsFunc(program.Inst, func(inst syntax.Inst) bool { return consumes(&inst, '\n') }) {
		c.program = program
	}
	return c, nil
}

func patternError(err error) error {
	return &FieldError{"pattern", hint.Errorf("the pattern does not compile: %w", err).
		With("write RE2 syntax, which has no look-around, in single quotes")}
}

func isBracketed(text string) bool {
	if len(text) < 3 {
		return false
	}
	ends := text[:1] + text[len(text)-1:]
	inside := text[1 : len(text)-1]
	isOneLabel := !strings.ContainsAny(inside, "[]<>") && !strings.ContainsFunc(inside, unicode.IsControl)
	return isOneLabel && (ends == "[]" || ends == "<>")
}

// requiredLiteral returns the longest text that every match of re holds.
func requiredLiteral(re *syntax.Regexp) string {
	longest := ""
	switch re.Op {
	case syntax.OpLiteral:
		// The replacement character also matches invalid bytes.
		if re.Flags&syntax.FoldCase == 0 && !slices.Contains(re.Rune, utf8.RuneError) {
			longest = string(re.Rune)
		}
	case syntax.OpConcat, syntax.OpCapture, syntax.OpPlus:
		for _, sub := range re.Sub {
			if literal := requiredLiteral(sub); len(literal) > len(longest) {
				longest = literal
			}
		}
	}
	return longest
}

func (r *search) matchCustom(c *custom, changed []span) {
	text := r.view.text
	if c.program != nil {
		if r.streaming {
			r.holdFrom(unfinishedMatch(c.program, text))
		}
		if strings.Contains(text, c.literal) {
			r.matchCustomIn(c, span{0, len(text)})
		}
		return
	}
	for _, lines := range changed {
		for from := lines.start; from < lines.end; {
			n := strings.Index(text[from:lines.end], c.literal)
			if n < 0 {
				break
			}
			line := span{lineStart(text, from+n), lineEnd(text, from+n)}
			from = line.end + 1
			line.end = line.start + len(strings.TrimSuffix(line.of(text), "\r"))
			r.matchCustomIn(c, line)
		}
	}
}

func (r *search) matchCustomIn(c *custom, part span) {
	text := strings.TrimPrefix(part.of(r.view.text), byteOrderMark)
	offset := part.end - len(text)
	for _, m := range c.re.FindAllStringSubmatchIndex(text, -1) {
		r.keepWhole(span{offset + m[0], offset + m[1]})
		if value := m[2*c.group:]; value[0] >= 0 {
			r.add(span{offset + value[0], offset + value[1]}, &c.identity)
		}
	}
}

func consumes(inst *syntax.Inst, r rune) bool {
	switch inst.Op {
	case syntax.InstRune, syntax.InstRune1:
		return inst.MatchRune(r)
	case syntax.InstRuneAny:
		return true
	case syntax.InstRuneAnyNotNL:
		return r != '\n'
	}
	return false
}

// unfinishedMatch returns the earliest position from which a match of program
// could run past the end of text, or else that end. Package regexp cannot tell.
// Assertions such as \b count as true, which errs towards holding text back.
func unfinishedMatch(program *syntax.Prog, text string) int {
	type thread struct {
		pc    uint32
		start int
	}
	var running, next []thread // by start
	visited := make([]int, len(program.Inst))
	step := 1
	var follow func(pc uint32, start int)
	follow = func(pc uint32, start int) {
		if visited[pc] == step {
			return
		}
		visited[pc] = step
		switch inst := &program.Inst[pc]; inst.Op {
		case syntax.InstAlt, syntax.InstAltMatch:
			follow(inst.Out, start)
			follow(inst.Arg, start)
		case syntax.InstCapture, syntax.InstEmptyWidth, syntax.InstNop:
			follow(inst.Out, start)
		default:
			next = append(next, thread{pc, start})
		}
	}
	for at, r := range text {
		follow(uint32(program.Start), at)
		running, next = next, running
		next = next[:0]
		step++
		for _, t := range running {
			if inst := &program.Inst[t.pc]; consumes(inst, r) {
				follow(inst.Out, t.start)
			}
		}
	}
	if len(next) == 0 {
		return len(text)
	}
	return next[0].start
}
