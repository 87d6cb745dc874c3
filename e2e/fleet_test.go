package e2e

import (
	"bytes"
	"cmp"
	"crypto/rand"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"

	"picket/internal/core/receipt"
	"picket/internal/store"
	"picket/internal/testkit/agenttest"
	"picket/internal/testkit/pgtest"
	"picket/internal/testkit/scantest"
	"picket/internal/testkit/servertest"
)

// A replica is `picket serve` on another machine: its folder is outside the world.
type replica struct {
	*servertest.Site
	w        world
	database string
	binary   string // empty for this build
	process  *exec.Cmd
	log      bytes.Buffer
}

func newReplica(w world, database string) *replica {
	return &replica{Site: servertest.NewSite(w.tb, w.tb.TempDir()), w: w, database: database}
}

// holdKey writes a policy under which the replica has the key of every scripted provider.
func (r *replica) holdKey(k keyed, more string) {
	r.Write("api-key", k.key)
	providers := agenttest.ProviderTables(k.upstream, "key_file = 'api-key'")
	r.Configure(fmt.Sprintf("[egress]\nlisten = %q\n%s\n%s", k.FreeAddress(), more, providers))
}

func (r *replica) argv(args ...string) []string {
	binary := cmp.Or(r.binary, "picket")
	return append([]string{"env", "PICKET_HOME=" + r.Dir, store.URLVariable + "=" + r.database, binary}, args...)
}

func (r *replica) run(args ...string) string {
	r.w.tb.Helper()
	return strings.TrimSpace(r.w.MustRun(r.argv(args...)...))
}

func (r *replica) start() {
	process := r.w.Command(r.w.tb.Context(), r.argv("serve")...)
	process.Stdout = &r.log
	process.Stderr = &r.log
	r.w.must(process.Start())
	r.process = process
	r.w.tb.Cleanup(func() { _ = process.Wait() }) // the end of the test kills it
	r.await("200 ok")
}

func (r *replica) await(readiness string) {
	reached := func() bool { return strings.HasPrefix(r.Send("", "/readyz", ""), readiness) }
	r.w.WaitFor("/readyz to say "+readiness, reached)
}

// stop returns the log and the journal.
func (r *replica) stop() string {
	r.w.must(r.process.Process.Signal(syscall.SIGTERM))
	r.w.must(r.process.Wait())
	return r.log.String() + r.run("log", "--json")
}

// nameSigner leaves the world with a token for the server, and no key.
func (k keyed) nameSigner(server *replica, address, token, more, providerKeys string) {
	k.must(os.RemoveAll(k.keyFile))
	k.WriteFile(filepath.Join(k.Home, "token"), "\ufeff"+token+"\r\n")
	egress := fmt.Sprintf("[egress]\nlisten = %q\n", k.listen)
	signer := fmt.Sprintf("[signer]\nurl = %q\ntoken_file = '~/token'\nca_file = %q\n", address, server.CertFile)
	provider := fmt.Sprintf("\n[[provider]]\nname = 'scripted-%s'\n%s", agenttest.Anthropic, providerKeys)
	k.SetPolicy(egress + signer + more + provider)
}

func TestServerSignsForPi(t *testing.T) {
	t.Parallel()
	for _, version := range agenttest.Versions() {
		t.Run(version, func(t *testing.T) {
			k := withEgress(newWorld(t, agenttest.Config{Version: version, Format: agenttest.Anthropic}))
			k.SetSetting("compaction", object{"keepRecentTokens": 1})
			k.SetSetting("retry", object{"enabled": true, "baseDelayMs": 1})
			server := newReplica(k.world, "")
			server.holdKey(k, "[[detector]]\nid = 'ticket'\npattern = 'TKT-[A-Z0-9]{20}'")
			server.start()
			token := server.run("token", "issue", "ana")
			k.nameSigner(server, server.URL(), token, "", "")
			k.wantIn(k.MustRun("picket", "doctor", "--all"), server.URL()+" has the key of scripted-")

			secret := scantest.Token("github-token")
			k.WriteFile("notes.txt", secret+"\n")
			pi := k.RPC(agenttest.Guarded())
			k.wantIn(pi.Try(agenttest.Read("notes.txt")), "[SECRET:")
			k.wantIn(pi.Try(agenttest.Bash("env; cat /proc/$PPID/environ")), "PICKET_HOME")
			k.wantIn(pi.Try(agenttest.Bash("cat ~/token")), "Picket blocked")
			k.Model.Play(agenttest.Say("A summary."), agenttest.Say("A summary."))
			k.wantIn(pi.Do(object{"type": "compact"}).Line, "A summary.")

			// Only the server has this detector, and only this machine knows that value.
			ticket := "TKT-" + rand.Text()[:20]
			value := "Zx81" + rand.Text()
			k.answers(pi, "See "+ticket+" and "+value)
			k.wantIn(pi.Notices(), "(ticket), redacted on the network only")
			k.wantIn(k.lastRequest(), "[SECRET:ticket:", value)
			k.WriteFile(".env", "SERVICE_TOKEN="+value+"\n")
			k.answers(pi, "And now?")
			k.wantNotIn(k.lastRequest(), ticket, value)

			sent := k.arrived.Load()
			records := server.stop()
			k.wantIn(lastReply(pi, "With the server down."), "signer_unreachable")
			k.wantIn(k.Run("picket", "doctor").Stdout, "cannot reach the signer")
			server.start()
			server.run("token", "revoke", "ana")
			k.wantIn(lastReply(pi, "With the token revoked."), "token_refused")
			k.wantIn(k.Run("picket", "doctor").Stdout, "token_refused")
			next := server.run("token", "issue", "ana")
			k.nameSigner(server, server.URL(), next, "", "")
			models := filepath.Join(k.AgentDir, "models.json")
			egress := "http://" + k.listen + "/scripted-" + string(agenttest.Anthropic)
			k.WriteFile(models, strings.ReplaceAll(k.ReadFile(models), k.Model.URL, egress))
			k.wantIn(k.Print(agenttest.Plain(), "Without the extension.").Stderr, "receipt_missing")
			if k.arrived.Load() != sent || int(sent) != len(k.Model.Requests()) {
				t.Errorf("got %d requests upstream, want %d; %d had the key",
					k.arrived.Load(), sent, len(k.Model.Requests()))
			}
			k.answers(pi, "With a new token.")

			if keys := k.MustRun("picket", "receipt", "keys"); keys != "" {
				t.Errorf("this machine has signing keys: %s", keys)
			}
			k.must(os.Remove(filepath.Join(k.Home, "token")))
			places := k.traces(pi)
			places["the server's records"] = records + server.stop()
			secrets := canaries{"key": k.key, "secret": secret[4:], "token": token, "next token": next}
			k.wantCanaries(secrets, places, true)
			k.wantNotIn(places["the server's records"], value, ticket)
		})
	}
}

func TestReplicasShareOneDatabase(t *testing.T) {
	k := withEgress(newWorld(t, agenttest.Config{}))
	postgres := pgtest.Start(t)
	database := postgres.NewSchema()
	a := newReplica(k.world, database)
	b := newReplica(k.world, database)
	a.holdKey(k, "")
	b.holdKey(k, "")
	a.start()
	k.wantIn(k.Run(b.argv("serve")...).Stderr, "copy the file `key`")
	b.Write("key", k.ReadFile(filepath.Join(a.Dir, "key")))
	b.start()
	token := a.run("token", "issue", "one")
	other := b.run("token", "issue", "two")

	const body = `{"model":"scripted","messages":[{"role":"user","content":"Hello."}]}`
	uri := "/scripted-" + string(agenttest.OpenAIChat) + "/chat/completions"
	send := func(to *replica, token, signed string) string {
		return to.Send(token, "/egress"+uri, body, receipt.Header, signed)
	}
	const rounds = 20
	for round := range rounds {
		signed := []*replica{a, b}[round%2].Sign(token, uri, body)
		replies := make([]string, 4)
		var group sync.WaitGroup
		for i, to := range []*replica{a, b, a, b} {
			group.Go(func() { replies[i] = "\n=" + send(to, token, signed) })
		}
		group.Wait()
		all := strings.Join(replies, "")
		if strings.Count(all, "\n=200 ") != 1 || strings.Count(all, "receipt_replayed") != 3 {
			t.Fatalf("want one through, and three refused: %s", all)
		}
	}
	signed := a.Sign(token, uri, body)
	k.wantIn(send(b, other, signed), "403 ", "receipt_context_mismatch")

	postgres.Stop()
	var told string
	for _, r := range []*replica{a, b} {
		replies := send(r, token, signed)
		replies += r.Send(token, "/v1/sign?url="+uri, body)
		replies += r.Send(token, "/v1/admission", `{"texts":[{"text":"a"}]}`)
		told += replies
		if strings.Count(replies, "store_failed") != 3 {
			t.Errorf("with the database down: %s", replies)
		}
		r.await("503 store_failed")
		k.wantIn(r.Send("", "/healthz", ""), "200 ok")
	}
	told += k.Run(a.argv("token", "list")...).Stderr
	if k.arrived.Load() != rounds {
		t.Errorf("got %d requests upstream, want %d", k.arrived.Load(), rounds)
	}
	postgres.Resume()
	a.await("200 ok")
	b.await("200 ok")
	k.wantIn(send(b, token, a.Sign(token, uri, body)), "200 ")

	signed = a.Sign(token, uri, body)
	a.run("receipt", "rotate", "--revoke")
	k.wantIn(send(b, token, signed), "receipt_signature_invalid")
	a.run("token", "revoke", "one")
	k.wantIn(send(b, token, signed), "token_refused")
	k.wantIn(b.run("log", "verify"), "verifies")
	records := a.stop() + b.stop()
	k.wantIn(records, "check that the database runs")
	secrets := canaries{"key": k.key, "token": token, "password": postgres.Password}
	k.wantCanaries(secrets, map[string]string{"records": records, "errors": told}, true)
}

func TestServerOutlastsAnUpgradeAndDoctorSeesIt(t *testing.T) {
	w := newWorld(t, agenttest.Config{})
	server := newReplica(w, "")
	server.Configure("")
	w.wantIn(w.Run(server.argv("doctor")...).Stdout, "no other machine is served")
	server.run("stop")
	server.start()

	w.wantNotIn(w.Run(server.argv("doctor")...).Stdout, "another binary", "restart `picket serve`")
	w.upgrade()
	w.wantIn(w.Run(server.argv("doctor", "--all")...).Stdout,
		"another binary", "restart `picket serve` from", filepath.Join(w.Bin, "picket"),
		server.URL()+" is ready", fmt.Sprintf("process %d ", server.process.Process.Pid))
}

func TestSessionsInPostgreSQLNeverFallToTheLocalStore(t *testing.T) {
	w := newWorld(t, agenttest.Config{})
	database := store.URLVariable + "=" + pgtest.Start(t).NewSchema()
	start := func() *exec.Cmd {
		serving := w.Command(t.Context(), "env", database, "picket", "serve")
		w.must(serving.Start())
		t.Cleanup(func() { _ = serving.Wait() }) // the end of the test kills it
		answers := func() bool { return w.Run("env", database, "picket", "serve", "--detach").Status == 0 }
		w.WaitFor("the daemon", answers)
		return serving
	}
	serving := start()
	pi := w.RPC(agenttest.Guarded())
	pi.Try(w.fakeCurl())
	wantLowered := func() {
		t.Helper()
		w.runs(pi, touch(rand.Text()))
		w.wantIn(pi.Footer("picket"), "has read outside text")
	}

	w.upgrade()
	w.runs(w.RPC(agenttest.Guarded()), touch("upgraded"))
	wantLowered()

	w.must(serving.Process.Kill())
	_ = serving.Wait()
	pi.Begin("Go on.")
	w.wantIn(pi.Notices(), "blocking everything", "keeps its state in PostgreSQL", store.URLVariable)
	w.wantIn(w.Run("picket", "log").Stderr, "keeps its state in PostgreSQL")
	start()
	wantLowered()

	// A session that a move leaves behind does not come back clean, in either direction.
	wantMoved := func(pi *agenttest.Session) {
		t.Helper()
		w.runs(pi, touch(rand.Text()))
		w.wantIn(pi.Footer("picket"), "has read outside text")
		w.wantIn(pi.Notices(), "before Picket changed its store", "counts as having read outside text")
	}
	w.MustRun("picket", "stop")
	w.must(os.Remove(filepath.Join(w.PicketHome, "uses-postgresql")))
	wantMoved(pi)
	pi.Close()
	local := w.RPC(agenttest.Guarded())
	w.runs(local, touch("local"))
	w.wantNotIn(local.Footer("picket"), "has read")
	w.MustRun("picket", "stop")
	start()
	wantMoved(local)
}
