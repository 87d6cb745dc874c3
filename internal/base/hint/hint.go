// Package hint attaches a repair to an error. Start with [Errorf] and
// [Error.With]; [Text] renders an error for a person, hint included.
package hint

import (
	"errors"
	"fmt"
	"strings"

	"github.com/agnivade/levenshtein"
)

// Error is a cause together with what the person can do about it.
type Error struct {
	Err  error
	Hint string
}

// Errorf formats a cause as [fmt.Errorf] does.
func Errorf(format string, args ...any) *Error {
	return &Error{Err: fmt.Errorf(format, args...)}
}

// With sets the repair.
func (e *Error) With(format string, args ...any) *Error {
	e.Hint = fmt.Sprintf(format, args...)
	return e
}

func (e *Error) Error() string { return e.Err.Error() }
func (e *Error) Unwrap() error { return e.Err }

// Of returns the outermost hint in err, or "".
func Of(err error) string {
	var hinted *Error
	if !errors.As(err, &hinted) {
		return ""
	}
	if hinted.Hint == "" {
		return Of(hinted.Err)
	}
	return hinted.Hint
}

// Text returns the cause and the repair on one line.
func Text(err error) string {
	if repair := Of(err); repair != "" {
		return fmt.Sprintf("%v (%s)", err, repair)
	}
	return err.Error()
}

// Choose names the valid word that got was most likely meant to be, or else
// lists them all.
func Choose(got string, valid []string) string {
	nearest := Nearest(got, valid)
	switch {
	case nearest == "":
		return "use one of: " + strings.Join(valid, ", ")
	case strings.EqualFold(nearest, got):
		return fmt.Sprintf("case matters: write %q", nearest)
	}
	return fmt.Sprintf("did you mean %q?", nearest)
}

// Nearest returns the valid word that was likely meant, or "".
func Nearest(got string, valid []string) string {
	best := ""
	bestDistance := len(got)/3 + 2
	for _, word := range valid {
		if strings.EqualFold(word, got) {
			return word
		}
		distance := levenshtein.ComputeDistance(strings.ToLower(got), strings.ToLower(word))
		if distance < bestDistance {
			best = word
			bestDistance = distance
		}
	}
	if bestDistance < len(best) && bestDistance <= 3 {
		return best
	}
	return ""
}
