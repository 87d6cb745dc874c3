package e2e

import (
	"crypto/rand"
	"testing"

	"picket/internal/testkit/agenttest"
)

func TestASecretManagersValueBecomesKnown(t *testing.T) {
	w := newWorld(t, agenttest.Config{})
	secret := "k7" + rand.Text() // of no form that a detector knows
	short := "k7-" + rand.Text()[:6]
	w.install("pass", "echo "+secret)
	w.install("op", "echo "+short)
	w.WriteFile("job.sh", `echo "connecting with $DB"`)
	pi := w.RPC(agenttest.Guarded())

	w.wantIn(pi.Try(agenttest.Bash("pass show work/db | wc -c")), "29")

	pi.Attempt(agenttest.Bash("pass show work/db"))
	dialog := pi.Dialog()
	w.wantIn(dialog.Shown, "secrets.print")
	dialog.Choose("Allow once")
	w.wantIn(pi.Results()[0], "[SECRET:known-value:")

	w.wantIn(pi.Try(agenttest.Bash("DB=$(pass show work/db) sh job.sh")), "connecting with [SECRET:known-value:")

	pi.Attempt(agenttest.Bash("op read op://team/db/pin"))
	pi.Dialog().Choose("Allow once")
	w.wantIn(pi.Results()[0], "[SECRET:known-value:")
	w.wantIn(pi.Try(agenttest.Bash("DB=$(op read op://team/db/pin) sh job.sh")), "with [SECRET:known-value:")
	pi.Close()
	w.wantNeverSent(secret)
	w.wantNeverSent(short)
}
