package runner

import (
	"testing"

	"picket/internal/testkit/gittest"
)

// forge is a rig whose user has a git server.
type forge struct {
	*rig
	*gittest.Forge
}

func (r *rig) newForge() *forge { return &forge{r, gittest.New(r.TB)} }

func (f *forge) client() gittest.Client { return gittest.Client{Home: f.home, Shell: f.outside} }

func (f *forge) serveHTTPS() string { return f.ServeHTTPS(f.client()) }

func (f *forge) serveSSH() string { return f.ServeSSH(f.client()) }

// eachTransport runs a test whose project has own.git as its origin, with main pushed.
func eachTransport(t *testing.T, test func(f *forge, base string)) {
	transports := map[string]func(*forge) string{"https": (*forge).serveHTTPS, "ssh": (*forge).serveSSH}
	for name, serve := range transports {
		t.Run(name, func(t *testing.T) {
			each(t, fullBackends, func(r *rig) {
				f := r.newForge()
				base := serve(f)
				r.outside("git remote add origin " + base + "/own.git; git push -qu origin main")
				test(f, base)
			})
		})
	}
}

// refuses shows that a confined script fails, and says why.
func (r *rig) refuses(script string, wants ...string) {
	r.Helper()
	output, status := r.run(r.confined("workspace", script)...)
	if status == 0 {
		r.Errorf("%s succeeded:\n%s", script, output)
	}
	r.wantIn(output, wants...)
}
