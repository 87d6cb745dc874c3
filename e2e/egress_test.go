package e2e

import (
	"context"
	"crypto/rand"
	"fmt"
	"net/http"
	"os"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"

	"picket/internal/core/receipt"
	"picket/internal/testkit/agenttest"
	"picket/internal/testkit/scantest"
)

func TestGuardedSessionWorksThroughTheEgress(t *testing.T) {
	t.Parallel()
	for _, version := range agenttest.Versions() {
		for _, format := range agenttest.Formats() {
			t.Run(version+"/"+string(format), func(t *testing.T) {
				k := withEgress(newWorld(t, agenttest.Config{Version: version, Format: format}))
				k.SetSetting("compaction", object{"keepRecentTokens": 1})
				k.SetSetting("retry", object{"enabled": true, "baseDelayMs": 1})
				secret := scantest.Token("github-token")
				k.WriteFile("notes.txt", "déjà "+secret+"\n"+strings.Repeat("and more\n", 1500))
				pi := k.RPC(agenttest.Guarded("-e", k.fixture("egress.js")))

				// A signature may look like anything.
				first := agenttest.Use(agenttest.Read("notes.txt"), agenttest.Write("made", "password = "+secret[:30]))
				first.Reasoning = []string{"Think."}
				first.Signature = "QUJ/" + scantest.Token("aws-access-key") + "/UJD"
				overloaded := agenttest.Reply{Status: http.StatusServiceUnavailable, Error: "overloaded"}
				k.Model.Play(first, overloaded, agenttest.Use(agenttest.Bash("env; cat /proc/$PPID/environ")))
				k.wantIn(lastReply(pi, "Go."), agenttest.Done)
				k.wantIn(k.lastRequest(), "[SECRET:", "PICKET_HOME")
				k.wantMade("made")
				k.wantIn(pi.Try(agenttest.Bash("cat ~/keys/model")), "Picket blocked")

				before := len(k.Model.Requests())
				k.Model.Follow(func(agenttest.Request) agenttest.Reply { return agenttest.Say("An answer.") })
				k.wantIn(pi.Slash("/aside"), "An answer.")
				k.wantIn(pi.Do(object{"type": "compact"}).Line, "An answer.")
				if got := len(k.Model.Requests()); got < before+2 {
					t.Errorf("got %d requests for a call and a compaction", got-before)
				}
				k.answers(pi, "And now?")
				k.wantIn(pi.Slash("/picket"), "go through http://"+k.listen)

				sent := int(k.arrived.Load())
				got := k.outcomes("receipt") + k.outcomes("egress")
				want := strings.Repeat("signed ", sent) + strings.Repeat("forwarded ", sent)
				if got != want || sent != len(k.Model.Requests()) {
					t.Errorf("got %q for %d requests, of which %d had the key", got, sent, len(k.Model.Requests()))
				}
				k.must(os.Remove(k.keyFile))
				k.wantCanaries(canaries{"key": k.key, "secret": secret[4:]}, k.traces(pi), true)
			})
		}
	}
}

func TestNoRefusalLeavesTheSessionStuck(t *testing.T) {
	t.Parallel()
	for _, version := range agenttest.Versions() {
		t.Run(version, func(t *testing.T) {
			k := withEgress(newWorld(t, agenttest.Config{Version: version, Format: agenttest.Anthropic}))
			pi := k.RPC(agenttest.Guarded())

			// A value becomes known after it has entered the history.
			value := "Zx81" + rand.Text()
			noted := []string{"Noted."}
			k.Model.Play(agenttest.Reply{Reasoning: noted, Signature: "c2lnbmVk", Text: noted})
			pi.Prompt("Remember " + value)
			k.answers(pi, "Still there?")
			k.wantIn(k.lastRequest(), value, "c2lnbmVk")
			k.WriteFile(".env", "SERVICE_TOKEN="+value+"\n")
			k.answers(pi, "And now?")
			k.wantIn(pi.Notices(), "scanned again")
			k.wantNotIn(k.lastRequest(), value, "c2lnbmVk")

			// Only the signer decodes JSON inside a string.
			hidden := scantest.Token("aws-access-key")
			k.WriteFile("data.json", fmt.Sprintf(`{"a":"\u%04x%s"}`, hidden[0], hidden[1:]))
			seen := pi.Try(agenttest.Read("data.json"))
			k.placeholderIn(seen)
			k.wantIn(pi.Try(agenttest.Write("data.json", seen)), "admission.placeholder")
			k.wantIn(k.ReadFile("data.json"), hidden[1:])
			k.answers(pi, "Go on.")
			k.wantNotIn(k.lastRequest(), hidden[1:])

			k.must(syscall.Kill(k.daemonPID(), syscall.SIGKILL))
			k.WaitFor("the daemon's end", k.egressIsDown)
			k.answers(pi, "After a kill.")

			k.must(os.Rename(k.keyFile, k.keyFile+".moved"))
			k.wantIn(lastReply(pi, "Without a key."), "key_unreadable")
			k.configure("broken", "")
			k.wantIn(lastReply(pi, "Under the last good policy."), "key_unreadable")

			// Whoever has the port must not be sent the conversation.
			stranger := serve(k.world, func(http.ResponseWriter, *http.Request) { t.Error("a stranger got a request") })
			k.listen = strings.TrimPrefix(stranger, "http://")
			k.configure("", "key_file = '~/keys/model.moved'")
			k.wantIn(lastReply(pi, "With the port taken."), "signer_unreachable")
			k.wantIn(pi.Notices(), "cannot listen")
			k.wantIn(pi.Slash("/picket"), "Egress: not working")
			k.listen = k.FreeAddress()
			k.configure("", "key_file = '~/keys/model.moved'")
			k.answers(pi, "On another port.")

			switchOff(pi, true)
			typed := scantest.Token("github-token")
			k.answers(pi, "While off: "+typed)
			k.wantIn(pi.Notices(), "on the network only")
			k.wantNotIn(k.lastRequest(), typed)
		})
	}
}

// Pi decides by the words of an error whether to retry it, or to compact.
func TestPiTakesEveryRefusalAsFinal(t *testing.T) {
	w := newWorld(t, agenttest.Config{Format: agenttest.Anthropic, NoPicket: true})
	w.SetSetting("retry", object{"enabled": true, "baseDelayMs": 1})
	w.SetSetting("compaction", object{"keepRecentTokens": 1})
	pi := w.RPC(agenttest.Plain())
	for i, reason := range []receipt.Reason{
		receipt.Missing, receipt.Malformed, receipt.SignatureInvalid,
		receipt.Expired, receipt.NotYetValid, receipt.Replayed,
		receipt.ContentMismatch, receipt.ContextMismatch, receipt.NotClean, receipt.Uninspectable, receipt.Oversized,
		receipt.RouteUnknown, receipt.ProviderUnknown, receipt.PolicyBroken,
		receipt.StoreFailed, receipt.KeyUnreadable, receipt.UpstreamRedirect,
	} {
		w.Model.Play(agenttest.Reply{Status: http.StatusForbidden, Error: string(reason.Body())})
		w.wantIn(lastReply(pi, "Hello."), string(reason))
		if len(w.Model.Requests()) != i+1 {
			t.Fatalf("Pi sent another request after %s", reason)
		}
	}
}

func TestStreamsThroughTheEgressEndCleanly(t *testing.T) {
	k := withEgress(newWorld(t, agenttest.Config{}))
	k.SetSetting("retry", object{"enabled": true, "baseDelayMs": 1})
	pi := k.RPC(agenttest.Guarded())
	var open atomic.Int32
	interrupt := func(how func()) {
		hang := func(ctx context.Context, chunk string) {
			if chunk == "never\n" {
				open.Add(1)
				<-ctx.Done()
				open.Add(-1)
			}
		}
		unfinished := agenttest.Reply{Text: []string{"first\n", "never\n"}, Pause: hang}
		k.Model.Play(unfinished, agenttest.Say("The second attempt."))
		pi.Begin("Go.")
		k.WaitFor("the reply to start", func() bool { return open.Load() == 1 })
		how()
		k.WaitFor("the provider to be hung up on", func() bool { return open.Load() == 0 })
		pi.Settle()
	}
	interrupt(func() { pi.Do(object{"type": "abort"}) })
	interrupt(func() { k.must(syscall.Kill(k.daemonPID(), syscall.SIGKILL)) })
	k.wantIn(pi.Do(object{"type": "get_last_assistant_text"}).Line, "The second attempt.")
}
