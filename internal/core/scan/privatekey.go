package scan

import (
	"iter"
	"strings"
)

// A private key is read as runs of base64 with short gaps between them. The gaps
// take in whatever surrounds its lines: headers, quotes, comment signs, and the
// prefixes of diffs and grep.
const (
	maxGapBytes  = 400
	maxGapBreaks = 3
	// After the opening marker come up to three headers and an empty line.
	maxHeaderBreaks = 5
	// This bounds what a stream of other base64 has to hold back.
	maxHeadlessKey = 16 << 10
)

var privateKey = identity{id: privateKeyID, rank: rankFormat}

func (r *search) matchPrivateKeys() {
	text := r.view.text
	done := 0
	found := func(key span) {
		r.keepWhole(key)
		r.add(key, &privateKey)
		done = key.end
	}
	opened := func(marker span) {
		end, unfinished := keyAfter(text, marker.end)
		if end > marker.end {
			found(span{marker.start, end})
		}
		if unfinished && r.streaming {
			r.holdFrom(marker.start)
		}
	}
	for at := range occurrencesByByte(text, armourLabel, 'Y') {
		marker, opens := armourAround(text, at)
		switch {
		case marker.len() == 0 || at < done:
		case opens:
			opened(marker)
		default:
			if start := keyBefore(text, marker.start); start < marker.start {
				found(span{start, marker.end})
			}
		}
	}
	done = 0
	for at := range occurrencesByByte(text, puttyLabel, '-') {
		if at >= done {
			opened(span{at, at + len(puttyLabel)})
		}
	}
	if r.streaming {
		r.holdFrom(keyBefore(text, len(text)))
	}
}

const (
	armourLabel  = "PRIVATE KEY"
	armourDashes = "----" // PEM has five, SSH2 four and a space
	puttyLabel   = "Private-Lines: "
)

// occurrencesByByte yields the positions of word in text. It looks for a rare byte of
// the word, which is quicker in source code than to look for the first.
func occurrencesByByte(text, word string, rare byte) iter.Seq[int] {
	offset := strings.IndexByte(word, rare)
	return func(yield func(int) bool) {
		for i := offset; i < len(text); i++ {
			n := strings.IndexByte(text[i:], rare)
			if n < 0 {
				return
			}
			i += n
			if strings.HasPrefix(text[i-offset:], word) && !yield(i-offset) {
				return
			}
		}
	}
}

// armourAround returns the BEGIN or END marker whose label is at i, or an empty span.
func armourAround(text string, i int) (marker span, opens bool) {
	const longestTitle = 32
	floor := max(0, i-longestTitle)
	start := floor + skipBack(text[floor:], i-floor, func(c byte) bool { return isUpper(c) || isDigit(c) || c == ' ' })
	title := strings.TrimPrefix(text[start:i], " ")
	opens = strings.HasPrefix(title, "BEGIN ")
	rest := strings.TrimPrefix(strings.TrimPrefix(text[i+len(armourLabel):], " BLOCK"), " ")
	hasDashes := strings.HasSuffix(text[:start], armourDashes) && strings.HasPrefix(rest, armourDashes)
	if !hasDashes || !opens && !strings.HasPrefix(title, "END ") {
		return span{}, false
	}
	marker = span{start - len(armourDashes), len(text) - len(rest) + len(armourDashes)}
	if byteAt(text, marker.start-1) == '-' {
		marker.start--
	}
	if byteAt(text, marker.end) == '-' {
		marker.end++
	}
	return marker, opens
}

// keyAfter returns the end of the key whose opening marker ends at from: after
// its END marker, or else after the last of its body, or else from itself. A key
// is unfinished if more text could add to it.
func keyAfter(text string, from int) (end int, unfinished bool) {
	var last span
	end = from
	breaks := maxHeaderBreaks
	lettered := false
	i := from
	for i < len(text) && text[i] != mask {
		if breaks < 0 || i-end > maxGapBytes {
			break
		}
		if strings.HasPrefix(text[i:], armourDashes) {
			if closing, ok := closingMarker(text, i); ok && end > from {
				return closing, false
			}
			break
		}
		if !isKeyByte(text[i]) {
			if text[i] == '\n' {
				breaks--
			}
			i++
			continue
		}
		run := span{i, skip(text, i, isKeyByte)}
		i = run.end
		// Right after a marker or a line of the key, a line of base64 need not look random.
		next := byteAt(text, i)
		endsLine := isBreak(next) || isQuote(next) || next == '-'
		isNextLine := !lettered && run.len() >= 16 && endsLine
		if isNextLine || isKeyRun(text, run) {
			last = run
			end = run.start + len(trimEscapes(run.of(text)))
			breaks = maxGapBreaks
			lettered = false
		} else if count(trimEscapes(run.of(text)), isLetter) > 0 {
			lettered = true
		}
	}
	if end > from {
		end = max(end, shortLastLine(text, last))
	}
	return end, i == len(text) && breaks >= 0
}

// closingMarker returns the end of the END marker whose dashes start at i.
func closingMarker(text string, i int) (int, bool) {
	const longestMarker = 48
	n := strings.Index(text[i:min(len(text), i+longestMarker)], armourLabel)
	if n < 0 {
		return 0, false
	}
	marker, opens := armourAround(text, i+n)
	// A diff may have put one more dash before it.
	return marker.end, marker.len() > 0 && !opens && marker.start <= i+1
}

// shortLastLine returns the end of the base64 on the line after last, if that
// line has the same prefix but for its numbers: a cut can leave little of a line.
func shortLastLine(text string, last span) int {
	near := max(0, last.start-maxGapBytes)
	prefix := text[near+lineStart(text[near:], last.start-near) : last.start]
	rest, ok := strings.CutPrefix(strings.TrimPrefix(text[last.end:], "\r"), "\n")
	if !ok {
		return 0
	}
	line := rest[:lineEnd(rest, 0)]
	line = strings.TrimRight(line, " \t\r")
	start := skipBack(line, len(line), isKeyByte)
	run := line[start:]
	isWord := count(run, isLower) >= len(run)-1 && count(run, isLetter) == len(run)
	if isWord || count(line[:start], isLetter) != count(prefix, isLetter) || strings.IndexByte(line, mask) >= 0 {
		return 0
	}
	return len(text) - len(rest) + len(line)
}

// keyBefore returns the start of the body that leads up to a closing marker at
// from, or from itself if there is none.
func keyBefore(text string, from int) int {
	start := from
	breaks := maxGapBreaks
	floor := max(0, from-maxHeadlessKey)
	for i := from; i > floor && breaks >= 0 && start-i <= maxGapBytes; {
		switch c := text[i-1]; {
		case c == mask || strings.HasSuffix(text[:i], armourDashes):
			return start
		case isKeyByte(c):
			run := span{skipBack(text, i, isKeyByte), i}
			i = run.start
			if isKeyRun(text, run) && !continuesWord(text, i) {
				start = run.start
				breaks = maxGapBreaks
			}
		default:
			if c == '\n' {
				breaks--
			}
			i--
		}
	}
	return start
}

// continuesWord is true inside a token or a URL. A stream must not hold back a
// login link as the possible middle of a key, while its command waits for the login.
func continuesWord(text string, i int) bool {
	before := byteAt(text, i-2)
	return isOneOf(byteAt(text, i-1), "_.?&%#") && (isAlnum(before) || before == '/')
}

// isKeyByte takes in the backslash, so that a key in a JSON string is one run.
func isKeyByte(c byte) bool { return isAlnum(c) || isOneOf(c, `+/=\`) }

// isKeyRun reports whether a run of base64 could be part of a key. A short one
// must fill its line.
func isKeyRun(text string, run span) bool {
	start := run.start
	if strings.HasSuffix(text[:start], byteOrderMark) {
		start -= len(byteOrderMark)
	}
	fillsLine := isBreak(byteAt(text, start-1)) && isBreak(byteAt(text, run.end))
	if run.len() < 8 || run.len() < 32 && !fillsLine {
		return false
	}
	// Two in five characters of random base64 are capitals; paths, names and hex have fewer.
	body := run.of(text)
	hasBothCases := count(body, isUpper)*7 >= len(body) && count(body, isLower) > 0
	return hasBothCases && (len(body) >= 60 || !isWordy(body))
}

// trimEscapes drops the spelt-out line breaks and backslashes that end a run.
func trimEscapes(run string) string {
	for {
		run = strings.TrimRight(run, `\`)
		if len(run) < 2 || !isEscapedSpace(run, len(run)-2) {
			return run
		}
		run = run[:len(run)-2]
	}
}
