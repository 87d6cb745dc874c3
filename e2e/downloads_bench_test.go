package e2e

import (
	"fmt"
	"math/rand/v2"
	"net/http"
	"os"
	"path"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"picket/internal/testkit/agenttest"
	"picket/internal/testkit/mirrortest"
)

const (
	benchPackages = 100
	packageFiles  = 20
	downloadPairs = 5
)

// BenchmarkDownloads compares an install with empty caches under picket run with the same one
// unconfined. The mirror is on loopback, and has TLS and a login. The target is 1.3 times at most.
func BenchmarkDownloads(b *testing.B) {
	b.Run("npm-ci", func(b *testing.B) {
		w, mirror := mirrorWorld(b, "npm")
		needs := object{}
		for n := range benchPackages {
			needs[fmt.Sprint("p", n)] = "1.0.0"
		}
		w.WriteFile("package.json", agenttest.JSON(object{"name": "app", "dependencies": needs}))
		w.WriteFile(w.Home+"/.npmrc", "registry="+mirror+"/\n"+strings.TrimPrefix(mirror, "https:")+
			"/:_authToken=for-the-mirror\naudit=false\nupdate-notifier=false\n")
		w.compareDownloads(b, "npm install", "npm ci", w.Home+"/.npm", w.Path("node_modules"))
	})
	b.Run("go-mod-download", func(b *testing.B) {
		w, mirror := mirrorWorld(b, "go")
		goMod := "module app\n\ngo 1.21\n"
		for n := range benchPackages {
			goMod += fmt.Sprintf("require example.test/p%d v1.0.0\n", n)
		}
		w.WriteFile("go.mod", goMod)
		w.Env["GOPROXY"] = strings.Replace(mirror, "//", "//dev:for-the-mirror@", 1)
		w.Env["GOSUMDB"] = "off"
		w.Env["GOFLAGS"] = "-modcacherw"
		w.compareDownloads(b, "go mod download all", "go mod download", w.Home+"/go/pkg/mod")
	})
}

func mirrorWorld(b *testing.B, client string) (w world, address string) {
	w = benchWorld(b)
	w.needBubblewrap()
	w.Env["PATH"] += ":" + filepath.Dir(w.Need(client, installsIt))
	var made sync.Map
	network := mirrortest.Serve(b, http.HandlerFunc(func(out http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") == "" {
			out.WriteHeader(http.StatusUnauthorized)
			return
		}
		if path.Ext(r.URL.Path) == "" {
			r.SetPathValue("name", path.Base(r.URL.Path))
			listTarballs(out, r)
			return
		}
		content, ok := made.Load(r.URL.Path)
		if !ok {
			content = w.benchFile(r.URL.Path)
			made.Store(r.URL.Path, content)
		}
		_, _ = out.Write(content.([]byte))
	}))
	w.Env["SSL_CERT_FILE"] = w.WriteFile(w.Home+"/company.pem", network.Root)
	w.Env["NODE_EXTRA_CA_CERTS"] = w.Env["SSL_CERT_FILE"]
	w.MustRun("picket", "serve", "--detach")
	return w, network.Direct
}

func (w world) benchFile(address string) []byte {
	name, _, _ := strings.Cut(strings.ReplaceAll(address[1:], "/@v/", "/-/"), "/-/")
	switch path.Ext(address) {
	case ".tgz":
		files := sourceFiles("package/")
		files["package/package.json"] = agenttest.JSON(nodeManifest(name))
		return w.tarred(textFiles(files))
	case ".zip":
		return w.zipped(sourceFiles(name + "@v1.0.0/"))
	case ".mod":
		return []byte("module " + name + "\n")
	}
	return []byte(`{"Version": "v1.0.0"}`)
}

// sourceFiles have 10 kB each, and pack about as well as code does.
func sourceFiles(folder string) map[string]string {
	random := rand.New(rand.NewPCG(1, 2))
	files := map[string]string{}
	for n := range packageFiles {
		var text strings.Builder
		for text.Len() < 10_000 {
			fmt.Fprintf(&text, "const name%d = %d\n", random.IntN(1000), random.Uint32())
		}
		files[fmt.Sprint(folder, "file", n)] = text.String()
	}
	return files
}

// compareDownloads takes turns, and empties the caches before each run.
func (w world) compareDownloads(b *testing.B, prepare, command string, caches ...string) {
	w.MustRun(strings.Fields(prepare)...)
	timeOf := func(command string) float64 {
		for _, cache := range caches {
			w.must(os.RemoveAll(cache))
		}
		run := w.Command(b.Context(), strings.Fields(command)...)
		start := time.Now()
		w.must(run.Run())
		return time.Since(start).Seconds()
	}
	var plain, ratios []float64
	for range downloadPairs {
		plainWall := timeOf(command)
		wall := timeOf("picket run -- " + command)
		plain = append(plain, plainWall)
		ratios = append(ratios, wall/plainWall)
	}
	b.ReportMetric(median(plain)*1000, "plain-ms")
	b.ReportMetric(median(ratios), "x-plain")
}
