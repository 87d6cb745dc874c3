package handoff

import (
	"crypto/rand"
	"strings"

	"picket/internal/base/hint"
	"picket/internal/confine/plan"
	"picket/internal/confine/profile"
)

// personsToken begins the tokens of a command that a person has started, so that its shims know who reads them.
const personsToken = "run-"

func newToken(command *plan.Command) string {
	if command.ByPerson {
		return personsToken + rand.Text()
	}
	return rand.Text()
}

// forReader gives a person their own way out of the sandbox, in place of a model's.
func forReader(token, text string) string {
	if !strings.HasPrefix(token, personsToken) {
		return text
	}
	return strings.ReplaceAll(text, profile.RunOutside, "to run it outside the sandbox, leave `picket run` out")
}

// Describe returns an error's cause and repair, for whoever has started the command.
func (t *Ticket) Describe(err error) string { return forReader(t.token, hint.Text(err)) }
