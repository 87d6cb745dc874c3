package server_test

import (
	"crypto/tls"
	"fmt"
	"io"
	"net"
	"net/http"
	"strconv"
	"strings"
	"testing"
	"time"

	"picket/internal/core/receipt"
	"picket/internal/serve/tokens"
	"picket/internal/testkit/scantest"
)

const (
	mib       = 1 << 20
	oversized = `{"reason":"request_oversized","message":`
	busy      = `429 {"reason":"server_busy"`
)

// A stalled request has sent some spaces, and then nothing.
type stalled struct {
	sender *io.PipeWriter
	reply  chan string
}

func (r *rig) stall(request *http.Request, declared int64, sent int) stalled {
	r.Skip(0) // so that a slow machine cuts nothing
	rest, sender := io.Pipe()
	r.t.Cleanup(func() { sender.Close() })
	request.Body = struct {
		io.Reader
		io.Closer
	}{io.MultiReader(strings.NewReader(strings.Repeat(" ", sent)), rest), rest}
	request.GetBody = nil
	request.ContentLength = declared
	s := stalled{sender, make(chan string, 1)}
	go func() { s.reply <- r.Do(request) }()
	return s
}

func (r *rig) stallAdmission(token string, declared int64, sent int) stalled {
	return r.stall(r.Request(token, "/v1/admission", hello), declared, sent)
}

func (s stalled) finish() string {
	_, _ = io.WriteString(s.sender, hello) // the reply tells
	s.sender.Close()
	return <-s.reply
}

func (r *rig) awaitHeld(bytes int) {
	r.eventually("/metrics", fmt.Sprintln("picket_held_bytes", bytes))
}

func TestDeclaredSizeHoldsNothing(t *testing.T) {
	r := newRig(t, "")
	for n := range 4 {
		r.stallAdmission(r.Token(fmt.Sprint("stalled", n)), 64*mib, 64<<10)
	}
	r.awaitHeld(4 * 64 << 10)
	r.want(r.Send(r.token, "/v1/admission", hello+strings.Repeat(" ", mib)), "200 ")
}

func TestBodiesInMemoryAreCapped(t *testing.T) {
	r := newRig(t, "max_request_mib = 1\nmax_held_mib = 4")
	other, third := r.Token("other"), r.Token("third")
	signed := r.Sign(third, "/p/responses", body)
	large := hello + strings.Repeat(" ", 300<<10)

	first := r.stallAdmission(r.token, -1, mib-len(hello))
	r.awaitHeld(mib - len(hello))
	r.want(r.Send(r.token, "/v1/admission", hello+" "), busy)

	// Large bodies now have all that they may, which leaves an eighth of a MiB.
	second := r.stallAdmission(other, -1, mib-mib/8)
	r.awaitHeld(2*mib - mib/8 - len(hello))
	r.want(r.Send(third, "/v1/admission", large), busy)
	r.want(r.Send(third, "/egress/p/responses", large, receipt.Header, signed), "403 ", "server_busy")
	r.want(r.Send(third, "/v1/admission", hello), "200 ")
	r.awaitHeld(2*mib - mib/8 - len(hello))

	last := r.stallAdmission(third, -1, mib/8-len(hello))
	r.eventually("/readyz", "503 server_busy")
	r.want(last.finish(), "200 ")
	r.awaitHeld(2*mib - mib/8 - len(hello))
	r.want(first.finish(), "200 ")
	r.awaitHeld(mib - mib/8)
	r.want(second.finish(), "200 ")
	r.eventually("/readyz", "200 ok")

	// A reply that streams holds nothing, and the refusal has not spent the receipt.
	reply, err := r.Client.Do(r.Request(third, "/egress/p/responses", body, receipt.Header, signed))
	if err != nil {
		t.Fatal(err)
	}
	defer reply.Body.Close()
	r.want(reply.Status, "200 ")
	r.awaitHeld(0)
}

func TestStalledAndRevokedUploadsAreCut(t *testing.T) {
	for _, http2 := range []bool{false, true} {
		t.Run(fmt.Sprint("http2=", http2), func(t *testing.T) {
			r := newRig(t, "")
			transport := r.Client.Transport.(*http.Transport)
			transport.ForceAttemptHTTP2 = http2
			// Requests would race for each other's single-use connections, and a stalled body cannot be sent twice.
			transport.DisableKeepAlives = !http2
			// Less than minProgress, so that no check can count it as fresh progress.
			const sent = 12 << 10
			gone := r.Token("gone")
			signed := r.Sign(gone, "/p/responses", body)
			admission := r.stallAdmission(gone, -1, sent)
			forwarding := r.stall(r.Request(gone, "/egress/p/responses", body, receipt.Header, signed), -1, sent)
			slow := r.stallAdmission(r.token, -1, sent)
			r.awaitHeld(3 * sent)

			if err := tokens.Revoke(r.Guard, "gone"); err != nil {
				t.Fatal(err)
			}
			r.want(<-admission.reply, `401 {"reason":"token_refused"`)
			r.want(<-forwarding.reply, "403 ", "token_refused")
			r.Skip(10 * time.Second)
			r.want(<-slow.reply, "400 ", "too slowly")
			r.awaitHeld(0)
		})
	}
}

func TestConnectionsAreCapped(t *testing.T) {
	r := newRig(t, "max_connections = 4")
	var idle []net.Conn
	for range 4 {
		dialer := tls.Dialer{Config: &tls.Config{RootCAs: r.Roots}}
		conn, err := dialer.DialContext(t.Context(), "tcp", r.Address)
		if err != nil {
			t.Fatal(err)
		}
		defer conn.Close()
		idle = append(idle, conn)
	}
	// The fifth takes the place of the first.
	r.want(r.Send("", "/metrics", ""), "picket_connections_open 4\n")
	if _, err := idle[0].Read(make([]byte, 1)); err == nil {
		t.Error("the longest idle connection was kept")
	}

	// One token gets a quarter of them for its uploads, and those are not taken from it.
	upload := r.stallAdmission(r.token, -1, 8<<10)
	r.awaitHeld(8 << 10)
	r.want(r.Send(r.token, "/v1/admission", hello), busy)
	r.want(r.Send(r.Token("other"), "/v1/admission", hello), "200 ")
	r.want(upload.finish(), "200 ")
}

func TestHugeTextIsAdmitted(t *testing.T) {
	r := newRig(t, "")
	secret := scantest.Token("github-token")
	lines := strings.Repeat(`a plain line of text\n`, 30_000) + secret + `\n`
	got := r.Send(r.token, "/v1/admission", `{"texts":[{"text":"`+strings.Repeat(lines, 21)+`"}]}`)
	hidden := strings.Count(got, `\n[SECRET:github-token:`)
	if hidden != 21 || strings.Count(got, "a plain line") != 21*30_000 || strings.Contains(got, secret) {
		t.Errorf("got %d of 21 values hidden in %.200s", hidden, got)
	}
	r.want(r.Records(), "redacted 21 findings")
}

func TestCostlyShapesAreRefused(t *testing.T) {
	r := newRig(t, "")
	const sign = "/v1/sign?url=/p/responses"
	nulls := func(count int) string { return `{"input":[[` + strings.Repeat("null,", count-4) + `null]]}` }
	r.want(r.Send(r.token, sign, nulls(500_000)), `200 {"receipt":`)
	r.want(r.Send(r.token, sign, nulls(500_001)), "413 "+oversized, "more than 500000 JSON values")

	// Only the keys of objects that are open at once add up.
	key := `{"` + strings.Repeat("k ", 300<<10) + `":`
	r.want(r.Send(r.token, sign, `{"input":[`+key+`0},`+key+`0}]}`), `200 {"receipt":`)
	for _, route := range []string{sign, "/v1/admission"} {
		r.want(r.Send(r.token, route, "\ufeff"+key+key+"0}}"), "413 "+oversized, "1 MiB of keys")
	}
	r.want(r.Send(r.token, sign, key+strings.Repeat(" ", mib)+"]}}"), "request_uninspectable")

	layered := strings.Repeat(" ", 3*mib) + "\n"
	for range 7 {
		layered = strconv.Quote(layered)
	}
	r.want(r.Send(r.token, sign, `{"input":`+layered+`}`), "200 "+oversized, "16 MiB of JSON")
	r.want(r.Records(), "16 MiB of JSON")
}

func TestFindingsAreCapped(t *testing.T) {
	r := newRig(t, "[[detector]]\nid = 'ticket'\npattern = 'T-1'")
	const sign = "/v1/sign?url=/p/responses"
	half := strings.Repeat(`T-1\n`, 50_000)
	r.want(r.Send(r.token, sign, `{"input":["`+half+`","`+half+`"]}`)[:100], "request_not_clean")
	for _, input := range []string{`"` + half + half + `T-1"`, `"` + half + `","` + half + `","T-1"`} {
		r.want(r.Send(r.token, sign, `{"input":[`+input+`]}`), oversized, "more than 100000 findings")
	}
	r.want(r.Send(r.token, "/v1/admission", `{"texts":[{"text":"`+half+half+`T-1"}]}`), `"deny"`, "too many findings")
}
