package forge

import (
	"bufio"
	"errors"
	"io"
	"strconv"
	"strings"
)

// Text is a part of what git or gh sends.
type Text struct {
	Name string `json:"name"` // such as a file's path
	Text string `json:"text"`
}

// MaxText is the size in bytes from which a text is cut into parts.
const MaxText = 1 << 20

const commitMark = "\x01"

// LogArguments have git print what [ReadLog] takes: the commits that the revisions
// have and no remote is known to. No setting or attribute can change the form, or run a program.
func LogArguments(revisions ...string) []string {
	arguments := []string{
		"--no-replace-objects", "-c", "core.quotePath=false", "log", "--ignore-missing",
		"--format=%x01%h%n%w(0,1,1)%B", "--encoding=UTF-8", "--no-show-signature", "--no-notes", "--no-color",
		"--patch", "--cc", "--root", "--unified=0", "--text", "--find-renames", "--submodule=short",
		"--no-prefix", "--no-relative", "--no-ext-diff", "--no-textconv",
	}
	return append(append(arguments, revisions...), "--not", "--remotes", "--")
}

// ReadLog passes on the commits' messages, and the lines that each adds to a file.
func ReadLog(log io.Reader, take func(Text) error) error {
	reader := logReader{take: take}
	lines := bufio.NewReaderSize(log, MaxText)
	for isLineStart := true; ; {
		part, readErr := lines.ReadSlice('\n')
		if err := reader.add(string(part), isLineStart); err != nil {
			return err
		}
		isLineStart = readErr == nil
		switch {
		case errors.Is(readErr, io.EOF):
			return reader.flush()
		case readErr != nil && !errors.Is(readErr, bufio.ErrBufferFull):
			return readErr
		}
	}
}

type logReader struct {
	take func(Text) error

	name     string
	prefix   string // of the lines that count; empty among a file's headers
	counts   bool   // the current line does
	isBinary bool   // and its first part has been passed on, which is all that is
	text     strings.Builder
}

func (r *logReader) add(part string, isLineStart bool) error {
	if isLineStart {
		if err := r.readHeader(part); err != nil {
			return err
		}
		part, r.counts = strings.CutPrefix(part, r.prefix)
		r.counts = r.counts && r.prefix != ""
	}
	if !r.counts || r.isBinary {
		return nil
	}
	r.text.WriteString(part)
	if r.text.Len() < MaxText {
		return nil
	}
	r.isBinary = strings.Contains(r.text.String(), "\x00")
	return r.flush()
}

func (r *logReader) readHeader(line string) error {
	line = strings.TrimRight(line, "\t\n")
	switch {
	case strings.HasPrefix(line, commitMark):
		return r.begin("the message of commit "+line[len(commitMark):], " ")
	case strings.HasPrefix(line, "diff --"):
		return r.begin("", "")
	case strings.HasPrefix(line, "+++ ") && r.prefix == "":
		r.name = line[len("+++ "):]
		if unquoted, err := strconv.Unquote(r.name); err == nil {
			r.name = unquoted
		}
	case strings.HasPrefix(line, "@@"):
		// A merge has a column for each parent, and what only one of them lacks is not new.
		marks := len(line) - len(strings.TrimLeft(line, "@"))
		r.prefix = strings.Repeat("+", marks-1)
	}
	return nil
}

func (r *logReader) begin(name, prefix string) error {
	err := r.flush()
	r.name = name
	r.prefix = prefix
	r.isBinary = false
	return err
}

func (r *logReader) flush() error {
	text := r.text.String()
	r.text.Reset()
	if text == "" {
		return nil
	}
	return r.take(NewText(r.name, text))
}

// NewText makes a text that JSON can carry.
func NewText(name, text string) Text {
	return Text{Name: strings.ToValidUTF8(name, "\uFFFD"), Text: strings.ToValidUTF8(text, "\uFFFD")}
}

// Split cuts a text into parts of whole lines.
func Split(name, text string) (parts []Text) {
	for text != "" {
		end := len(text)
		if i := strings.IndexByte(text[min(MaxText, end):], '\n'); i >= 0 {
			end = MaxText + i + 1
		}
		parts = append(parts, NewText(name, text[:end]))
		text = text[end:]
	}
	return parts
}
