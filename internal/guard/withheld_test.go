package guard_test

import (
	"crypto/rand"
	"strings"
	"testing"

	"picket/internal/confine/place"
	"picket/internal/confine/profile"
	"picket/internal/guard"
	"picket/internal/testkit/guardtest"
)

func TestAWithheldVariableIsNamedOnce(t *testing.T) {
	r := newRig(t, "")
	r.Probe = func(*profile.Profile, string) profile.Support { return profile.Support{Backend: profile.Bubblewrap} }
	// toldAtStart starts a daemon and a session with these variables, and takes two briefs.
	toldAtStart := func(shell place.Shell, names ...string) string {
		env := map[string]string{"HOME": r.Dirs.User}
		for _, name := range names {
			env[name] = rand.Text()
		}
		r.Restart()
		opening := guard.Opening{Agent: "pi", Session: rand.Text(), Cwd: r.Project, Env: env, Shell: shell}
		s, err := r.Open(opening, guardtest.Pi)
		r.Must(err)
		first := s.Brief()
		second := s.Brief()
		r.WantNotIn(strings.Join(append(second.Notices, second.Warnings...), "\n"), "withholds")
		return strings.Join(first.Notices, "\n")
	}
	confines := place.Shell{Confines: true}

	r.WantNotIn(toldAtStart(place.Shell{}, "API_TOKEN"), "withholds")
	r.WantIn(toldAtStart(confines, "API_TOKEN", "OPENAI_API_KEY"), "withholds API_TOKEN from")
	r.WantNotIn(toldAtStart(confines, "API_TOKEN"), "withholds")
	r.WantIn(toldAtStart(confines, "API_TOKEN", "NPM_TOKEN"), "withholds NPM_TOKEN from")
	r.WantNotIn(toldAtStart(confines, "NPM_TOKEN"), "withholds")
	r.WantIn(toldAtStart(confines, "GEMINI_API_KEY", "GEMINI_API_SECRET"), "withholds GEMINI_API_SECRET from")
}
