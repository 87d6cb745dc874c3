package e2e

import (
	"crypto/rand"
	"path/filepath"
	"strings"
	"testing"

	"picket/internal/testkit/agenttest"
)

func TestKnownValuesOfEveryForm(t *testing.T) {
	w := newWorld(t, agenttest.Config{})
	c := canaries{}
	var all []string
	// No detector knows these, and no telling name stands beside them when they are printed.
	secret := func(form string) string {
		c[form] = "k7" + rand.Text()
		all = append(all, c[form])
		return c[form]
	}
	w.WriteFile(".env", strings.Join([]string{
		"DB=Server=db;Password=" + secret("connection string") + ";",
		"JDBC=jdbc:mysql://db/shop?user=app&password=" + secret("query") + "&ssl=true",
		`CONFIG={"db": {"password": "` + secret("JSON") + `"}}`,
		"API_KEYS=a," + secret("list"),
		"export A=b DB_PASSWORD=" + secret("second on its line"),
		"SMTP_PASSWORD=${SMTP_PASSWORD:-" + secret("default") + "}",
		"DEV_PASSWORD=acme-shop-2024",
	}, "\n"))
	w.WriteFile(".dev.vars", "API_KEY="+secret(".dev.vars"))
	w.WriteFile("acme-shop-2024/api/.env", "API_KEY="+secret("subfolder"))
	pi := w.RPC(agenttest.Guarded())
	printAll := func() {
		w.WriteFile("output.txt", strings.Join(all, "\n")+"\n")
		if shown := pi.Try(agenttest.Bash("cat output.txt")); strings.Count(shown, "[SECRET:known-value:") != len(all) {
			t.Errorf("want %d placeholders in:\n%s", len(all), shown)
		}
	}
	printAll()
	w.WriteFile("acme-shop-2024/api/.env", "API_KEY="+secret("changed"))
	w.WriteFile("apps/web/config/.env.local", "API_KEY="+secret("made"))
	printAll()
	w.wantIn(pi.Try(agenttest.Bash("cd acme* && pwd")), filepath.Join(w.Project, "acme-shop-2024"))

	pi.Close()
	w.wantCanaries(c, w.traces(pi), true)
}
