package e2e

import (
	"crypto/tls"
	"flag"
	"fmt"
	"net/http"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"picket/internal/testkit/pgtest"
	"picket/internal/testkit/scantest"
)

var oldPicket = flag.String("old-picket", "", "the `binary` of a release with store schema 3, for BenchmarkReplicas")

const clients = 64

// serveWith starts a replica without a limit on the rate, whose client keeps its connections.
func serveWith(w world, binary, database string, keyFrom *replica) *replica {
	r := newReplica(w, database)
	r.binary = binary
	r.Configure("rate = 1000000")
	if keyFrom != nil {
		r.Write("key", w.ReadFile(filepath.Join(keyFrom.Dir, "key")))
	}
	r.start()
	r.Client.Transport = &http.Transport{TLSClientConfig: &tls.Config{RootCAs: r.Roots}, MaxIdleConnsPerHost: clients}
	return r
}

// admitFor has all clients send admissions with a finding, and so with an entry each.
func admitFor(b *testing.B, span time.Duration, token string, replicas ...*replica) (count int64, perSecond float64) {
	body := fmt.Sprintf(`{"texts":[{"text":"The build used %s, and passed."}]}`, scantest.Token("github-token"))
	var admitted atomic.Int64
	var group sync.WaitGroup
	start := time.Now()
	for client := range clients {
		group.Go(func() {
			for time.Since(start) < span {
				reply := replicas[client%len(replicas)].Send(token, "/v1/admission", body)
				if !strings.HasPrefix(reply, `200 {"outcome":"redact"`) {
					b.Error(reply)
					return
				}
				admitted.Add(1)
			}
		})
	}
	group.Wait()
	return admitted.Load(), float64(admitted.Load()) / time.Since(start).Seconds()
}

// The new replicas take over the database of the old one, so this also checks the migration.
func BenchmarkReplicas(b *testing.B) {
	w := benchWorld(b)
	database := pgtest.Start(b).NewSchema()
	first := serveWith(w, *oldPicket, database, nil)
	token := first.run("token", "issue", "fleet")
	var entries int64
	measure := func(replicas ...*replica) float64 {
		warm, _ := admitFor(b, time.Second/2, token, replicas...)
		count, perSecond := admitFor(b, 4*time.Second, token, replicas...)
		entries += warm + count
		return perSecond
	}
	var old float64
	if *oldPicket != "" {
		old = measure(first)
		first.stop()
		first = serveWith(w, "", database, first)
	}
	one := measure(first)
	two := measure(first, serveWith(w, "", database, first))

	w.wantIn(first.run("log", "verify"), "the journal verifies")
	if got := strings.Count(first.run("log", "--kind", "admission"), "\n") + 1; int64(got) != entries {
		b.Errorf("got %d entries for %d admissions", got, entries)
	}
	b.ReportMetric(one, "one/s")
	b.ReportMetric(two, "two/s")
	if old > 0 {
		b.ReportMetric(old, "old/s")
		b.ReportMetric(one/old, "x-old")
		b.ReportMetric(two/old, "two-x-old")
	}
}

// Eight tokens send at once, twice each, to a server with the default max_held_mib.
func BenchmarkServerMemory(b *testing.B) {
	const (
		heldMiB   = 256
		admission = "/v1/admission"
		signing   = "/v1/sign?redact=true&url=/p/responses"
		plain     = `func main() { println(\"a line of text\") }\n`
	)
	secret := scantest.Token("github-token") + `\n`
	texts := `{"texts":[{"text":"` + secret
	mostValues := `{"system":"` + secret + `","messages":[{"content":[` + strings.Repeat("0,", 499_000) + `0]}],`
	var mostKeys strings.Builder
	for n := range int64(170_000) {
		fmt.Fprintf(&mostKeys, `"%s":0,`, strconv.FormatInt(n, 36))
	}
	for _, load := range []struct{ name, uri, body string }{
		{"admit-63MiB", admission, padded(texts, plain, `"}]}`, 63*mib)},
		{"admit-10MiB", admission, padded(texts, plain, `"}]}`, 10*mib)},
		{"admit-30MiB-dense", admission, padded(texts, secret, `"}]}`, 30*mib)},
		{"sign-63MiB", signing, padded(`{"input":"`, plain, `"}`, 63*mib)},
		{"sign-63MiB-redacted", signing, padded(`{"input":"`+secret, plain, `"}`, 63*mib)},
		{"sign-30MiB-dense", signing, padded(`{"input":"`, secret, `"}`, 30*mib)},
		{"sign-most-values", signing, padded(mostValues+`"input":"`+secret, plain, `"}`, 30*mib)},
		{"sign-most-keys", signing, padded("{"+mostKeys.String()+`"input":"`, plain, `"}`, 63*mib)},
	} {
		b.Run(load.name, func(b *testing.B) {
			w := benchWorld(b)
			server := newReplica(w, "")
			server.Write("api-key", "unused")
			const provider = "[egress]\nlisten = %q\n" +
				"[[provider]]\nname = 'p'\nupstream = 'http://%s'\nkey_file = 'api-key'"
			server.Configure(fmt.Sprintf(provider, w.FreeAddress(), w.FreeAddress()))
			server.start()
			idle := w.processMB(server.process.Process.Pid, resident)
			var served atomic.Int64
			var group sync.WaitGroup
			for n := range 8 {
				token := server.run("token", "issue", fmt.Sprint("t", n))
				group.Go(func() {
					for range 2 {
						if strings.HasPrefix(server.Send(token, load.uri, load.body), "200 ") {
							served.Add(1)
						}
					}
				})
			}
			group.Wait()
			if served.Load() == 0 {
				b.Error("no request was served")
			}
			highest := w.processMB(server.process.Process.Pid, peak)
			b.ReportMetric(float64(served.Load()), "served-of-16")
			b.ReportMetric(highest, "MB-peak")
			b.ReportMetric((highest-idle)*1e6/(heldMiB*mib), "peak/held")
		})
	}
}
