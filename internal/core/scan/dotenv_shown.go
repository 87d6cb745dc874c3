package scan

import "strings"

// A dotenvIndex finds the lines of dotenv files in a result, whatever stands before them.
type dotenvIndex struct {
	byName  map[string][]dotenvLine // by the last maxNameKey bytes
	byStart map[string][]dotenvLine // the lines that have no name, by the first startKey bytes
	// isDotenv, if set, says which of the files that a search or a diff names are dotenv files.
	isDotenv func(path string) bool

	passwords []password // which are found without their names too
}

const (
	maxNameKey = 32
	startKey   = 4
	// A line that agrees with a value for this long is that value, cut short.
	sureLength = 16
)

// NewDotenvSource returns a source whose findings are the values of dotenv files, but
// for the harmless ones. They are hidden only on their own lines, so a short one is too.
//
// With isDotenv, the values on any line that a search or a diff gives as such a
// file's are hidden as well, as those of an older version are.
func NewDotenvSource(texts []string, isDotenv func(path string) bool) *Source {
	index := &dotenvIndex{byName: map[string][]dotenvLine{}, byStart: map[string][]dotenvLine{}, isDotenv: isDotenv}
	seen := map[dotenvLine]bool{}
	for _, text := range texts {
		for _, line := range parseDotenv(text) {
			if !seen[line] {
				seen[line] = true
				index.add(line)
			}
		}
	}
	return &Source{dotenv: index}
}

func (x *dotenvIndex) add(line dotenvLine) {
	if line.name != "" {
		key := line.name[max(0, len(line.name)-maxNameKey):]
		x.byName[key] = append(x.byName[key], line)
		return
	}
	key := line.text[:min(len(line.text), startKey)]
	x.byStart[key] = append(x.byStart[key], line)
	// A list of the names leaves this much of it.
	before, _, _ := strings.Cut(key, "=")
	if before != key {
		x.byStart[before] = append(x.byStart[before], line)
	}
}

// matchDotenv adds the values that the text shows of dotenv files.
func (r *search) matchDotenv(index *dotenvIndex) {
	if !r.dotenvValues {
		return
	}
	r.matchPasswords(index.passwords, &dotenvValue)
	var diff dotenvDiff
	start := 0
	header := 0 // of the diff
	for whole := range strings.Lines(r.view.text) {
		if r.budget < 0 {
			return
		}
		line := span{start, start + len(strings.TrimRight(whole, " \t\r\n"))}
		start += len(whole)
		r.matchNamedValues(index, line)
		r.matchBareValues(index, line)
		if index.isDotenv == nil {
			continue
		}
		text := line.of(r.view.text)
		if !diff.inFile {
			header = line.start
		}
		content, attributed := diff.content(text, index.isDotenv)
		if !attributed {
			content = searchedContent(text, index.isDotenv)
		}
		r.matchLoneLine(strings.TrimSpace(content), line)
	}
	if r.streaming && diff.inFile {
		r.holdFrom(header)
	}
}

func (r *search) matchNamedValues(index *dotenvIndex, line span) {
	text := r.view.text
	for at := line.start; at < line.end && len(index.byName) > 0; at++ {
		if text[at] != '=' && text[at] != ':' {
			continue
		}
		nameEnd := skipBack(text, at, isBlank)
		// What stands before a name may run into it, so each ending is tried.
		for from := nameEnd - 1; from >= max(0, nameEnd-maxNameKey) && isIDByte(text[from]); from-- {
			r.matchCandidates(index.byName[text[from:nameEnd]], span{at, line.end})
		}
	}
}

func (r *search) matchBareValues(index *dotenvIndex, line span) {
	text := r.view.text
	mayStart := true
	for at := line.start; at < line.end && len(index.byStart) > 0; at++ {
		if isBlank(text[at]) {
			mayStart = mayStart || at > line.start && isDigit(text[at-1])
			continue
		}
		for length := 1; mayStart && length <= min(startKey, line.end-at); length++ {
			r.matchCandidates(index.byStart[text[at:at+length]], span{at, line.end})
		}
		// These end a line number, a file's name, a diff's sign or a byte-order mark.
		mayStart = strings.IndexByte(":-+<>!@", text[at]) >= 0 || text[at] >= 0x80
	}
}

// matchCandidates adds the value of each line that the rest of a line of the text starts with.
func (r *search) matchCandidates(candidates []dotenvLine, rest span) {
	text := rest.of(r.view.text)
	for _, line := range candidates {
		agreed := 0
		for agreed < min(len(text), len(line.text)) && text[agreed] == line.text[agreed] {
			agreed++
		}
		r.budget -= 1 + agreed
		shown := span{line.value.start, min(agreed, line.value.end)}
		runsOn := line.name == "" && agreed < startKey && isAlnum(byteAt(text, agreed))
		isWhole := shown.end == line.value.end && !runsOn
		isCut := agreed == len(text) || shown.len() >= sureLength
		if shown.len() > 0 && (isWhole || isCut) {
			r.add(span{rest.start + shown.start, rest.start + shown.end}, &dotenvValue)
		}
	}
}

// matchLoneLine adds the values of content, a line of some dotenv file that ends a line of the text.
func (r *search) matchLoneLine(content string, line span) {
	masked, _ := parseDotenvLine(strings.TrimPrefix(content, byteOrderMark))
	for _, m := range masked {
		start := line.start + strings.LastIndex(line.of(r.view.text), m.text)
		r.add(span{start + m.value.start, start + m.value.end}, &dotenvValue)
	}
}

// searchedContent returns what follows the name of a dotenv file, and any line number, in a search's output.
func searchedContent(line string, isDotenv func(string) bool) string {
	const longestPath = 1024
	for at := range min(len(line), longestPath) {
		mark := line[at]
		if mark != ':' && mark != '-' {
			continue
		}
		numberEnd := skip(line, at+1, isDigit)
		numbered := numberEnd > at+1 && byteAt(line, numberEnd) == mark
		isCount := numberEnd == len(line)
		switch {
		case numbered && isDotenv(line[:at]):
			return line[numberEnd+1:]
		case mark == '-':
		case !isCount && isDotenv(line[:at]):
			return line[at+1:]
		default:
			return ""
		}
	}
	return ""
}

// A dotenvDiff follows a unified diff line by line.
type dotenvDiff struct {
	inFile bool // the latest header names a dotenv file
	inHunk bool
}

// content returns the line of a dotenv file that a line of the diff holds.
func (d *dotenvDiff) content(line string, isDotenv func(string) bool) (content string, ok bool) {
	switch {
	case strings.HasPrefix(line, "@@"):
		d.inHunk = d.inFile
		_, heading, _ := strings.Cut(line, " @@") // git repeats an earlier line here
		return strings.TrimLeft(heading, "@"), d.inHunk
	case d.inHunk && line == "":
	case d.inHunk && hasAnyPrefix(line, "+", "-", " "):
		return line[1:], !hasAnyPrefix(line, "--- ", "+++ ")
	case hasAnyPrefix(line, "--- ", "+++ "):
		path, _, _ := strings.Cut(line[len("--- "):], "\t")
		d.inFile = isDotenv(strings.Trim(path, `"`)) || d.inFile && line[0] == '+'
	case !strings.HasPrefix(line, `\`):
		*d = dotenvDiff{}
	}
	return "", false
}
