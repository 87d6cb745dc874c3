package egress_test

import (
	"bytes"
	"context"
	"crypto/sha256"
	"fmt"
	"go/build"
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"picket/internal/agent/codex"
	"picket/internal/base/strictjson"
	"picket/internal/core/receipt"
	"picket/internal/egress"
	"picket/internal/guard"
	"picket/internal/serve/daemon"
	"picket/internal/testkit/scantest"
)

// conversation is 400 KB of Go's own source, in messages of 2 KB. It ends before
// the last message, which the caller adds.
func conversation(r *rig) (opening string, pieces []string) {
	var source []byte
	for _, name := range []string{
		"server.go", "transport.go", "request.go", "client.go", "transfer.go", "fs.go", "cookie.go", "response.go",
		"header.go",
	} {
		data, err := os.ReadFile(filepath.Join(build.Default.GOROOT, "src", "net", "http", name))
		r.must(err)
		source = append(source, data...)
	}
	scanner, err := r.guard.UserPolicy().Scanner([]byte("k"))
	r.must(err)
	for piece := range slices.Chunk(source, 2000) {
		admitted, _, err := scanner.Redact(string(piece))
		r.must(err)
		pieces = append(pieces, admitted)
	}
	opening = `{"model":"m","messages":[`
	for i := 0; len(opening) < 400_000; i++ {
		opening += message(pieces, i) + ","
	}
	return opening, pieces
}

// message differs for every i.
func message(pieces []string, i int) string {
	text, _ := strictjson.Marshal(map[string]string{
		"role":    "user",
		"content": fmt.Sprint(i, "\n", pieces[i%len(pieces)]),
	})
	return string(text)
}

func plainProxy(r *rig) string {
	target, err := url.Parse(r.upstream.URL)
	r.must(err)
	plain := httptest.NewServer(httputil.NewSingleHostReverseProxy(target))
	r.Cleanup(plain.Close)
	return plain.URL
}

// BenchmarkReceipt reports what signing over the daemon's socket and verifying
// add to a plain reverse proxy, in units of hashing and strictly parsing the body
// twice. The target is 3 at most. It compares that with what the wire adds, to a clean
// conversation and to one with a token in its first message. The target is 1 at most.
func BenchmarkReceipt(b *testing.B) {
	r := newRig(b, func(_ http.ResponseWriter, request *http.Request) { _, _ = io.Copy(io.Discard, request.Body) })
	opening, pieces := conversation(r)
	r.stop()
	link := r.wireLink()
	ctx, stop := context.WithCancel(b.Context())
	ready, ended := make(chan struct{}), make(chan error)
	go func() { ended <- daemon.Serve(ctx, daemon.Config{Dirs: r.guard.Dirs, Ready: func() { close(ready) }}) }()
	select {
	case <-ready:
	case err := <-ended:
		b.Fatal(err)
	}
	defer func() { stop(); r.must(<-ended) }()
	client, err := daemon.Connect(r.guard.Dirs)
	r.must(err)
	defer client.Close()
	r.must(client.Do("open", guard.Opening{Agent: codex.ID, Session: "s", Cwd: b.TempDir()}, nil))

	post := func(url string, body []byte, token string) {
		request, err := http.NewRequestWithContext(ctx, http.MethodPost, url+"/responses", bytes.NewReader(body))
		r.must(err)
		request.Header = http.Header{"Content-Type": {"application/json"}, receipt.Header: {token}, "Session-Id": {"s"}}
		reply, err := http.DefaultClient.Do(request)
		r.must(err)
		if reply.Body.Close(); reply.StatusCode != http.StatusOK {
			b.Fatalf("got %s from %s", reply.Status, url)
		}
	}
	plain, own, keep := plainProxy(r), "http://"+r.address, 0
	var withToken []byte
	firstMessage := []byte(`[{"content":"` + scantest.Token("github-token") + `"},`)
	steps := []func(body []byte){
		func(body []byte) {
			for range 2 {
				if sha256.Sum256(body) == [32]byte{} || !jsontext.Value(body).IsValid() {
					b.Fatal("the body is not valid")
				}
			}
		},
		func(body []byte) { post(plain, body, "") },
		func(body []byte) {
			var signed daemon.SignResult
			request := egress.ModelRequest{Method: http.MethodPost, URL: own + "/p/responses"}
			r.must(client.Do("sign", daemon.SignParams{ModelRequest: request, Keep: keep, Add: body[keep:]}, &signed))
			keep = len(opening) - 4096 // as the extension does, in whole blocks
			post(own+"/p", body, signed.Receipt)
		},
		func(body []byte) { post(link, body, "") },
		func([]byte) { post(link, withToken, "") },
	}
	times := make([][]time.Duration, len(steps))
	for i := 1000; b.Loop(); i++ {
		body := []byte(opening + message(pieces, i) + "]}")
		withToken = bytes.Replace(body, []byte("["), firstMessage, 1)
		// Its last message is new to the wire too.
		withToken = bytes.Replace(withToken, fmt.Appendf(nil, `"%d\n`, i), fmt.Appendf(nil, `"-%d\n`, i), 1)
		for n, step := range steps {
			start := time.Now()
			step(body)
			times[n] = append(times[n], time.Since(start))
		}
	}
	median := func(n int) float64 {
		slices.Sort(times[n])
		return times[n][len(times[n])/2].Seconds() * 1000
	}
	b.ReportMetric(median(0), "floor-ms")
	b.ReportMetric(median(1), "plain-ms")
	b.ReportMetric(median(2), "picket-ms")
	b.ReportMetric((median(2)-median(1))/median(0), "added/floor")
	b.ReportMetric((median(3)-median(1))/(median(2)-median(1)), "wire/receipt")
	b.ReportMetric((median(4)-median(1))/(median(2)-median(1)), "redacting/receipt")
}

// BenchmarkStreams holds 200 streams open, each for a request of 400 KB, and
// reports the memory of client, proxy and upstream together: after 4 KB of each
// reply, and how that has grown after 1 MB.
func BenchmarkStreams(b *testing.B) {
	const streams, eventSize, events = 200, 4 << 10, 256
	event := []byte(strings.Repeat("x", eventSize-2) + "\n\n")
	gates := make(chan chan struct{}, streams)
	r := newRig(b, func(w http.ResponseWriter, request *http.Request) {
		_, _ = io.Copy(io.Discard, request.Body)
		gate := make(chan struct{})
		gates <- gate
		for i := range events {
			_, _ = w.Write(event)
			if w.(http.Flusher).Flush(); i == 0 {
				<-gate
			}
		}
		<-request.Context().Done()
	})
	opening, pieces := conversation(r)
	body := opening + message(pieces, 0) + "]}"
	inUse := func() float64 {
		var stats runtime.MemStats
		runtime.GC()
		runtime.GC() // the second empties the pools
		runtime.ReadMemStats(&stats)
		return float64(stats.HeapAlloc + stats.StackInuse)
	}
	measure := func(host string) (early, late float64) {
		before := inUse()
		var replies []io.Reader
		for range streams {
			request := r.signed("/p/responses", body)
			request.URL.Host = host
			reply := r.open(request)
			defer reply.Body.Close()
			replies = append(replies, reply.Body)
		}
		read := func(size int64) float64 {
			for _, reply := range replies {
				_, err := io.CopyN(io.Discard, reply, size)
				r.must(err)
			}
			return (inUse() - before) / streams / 1024
		}
		early = read(eventSize)
		for range streams {
			close(<-gates)
		}
		return early, read(eventSize * (events - 1))
	}
	plain := strings.TrimPrefix(plainProxy(r), "http://")
	for b.Loop() {
		early, late := measure(r.address)
		time.Sleep(time.Second) // for the streams to end
		_, plainLate := measure(plain)
		time.Sleep(time.Second)
		b.ReportMetric(late, "KB/stream")
		b.ReportMetric(late/early, "late/early")
		b.ReportMetric(late/plainLate, "picket/plain")
	}
}
