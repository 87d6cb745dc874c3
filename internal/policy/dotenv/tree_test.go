package dotenv

import (
	"crypto/rand"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"testing"
	"time"

	"picket/internal/base/disk"
)

// A site is a project with a tree over it.
type site struct {
	testing.TB
	*Tree
}

func (s site) must(err error) {
	s.Helper()
	if err != nil {
		s.Fatal(err)
	}
}

func (s site) path(name string) string { return filepath.Join(s.root, name) }

// write returns the new secret that it puts in a file.
func (s site) write(name string) string {
	s.Helper()
	secret := "k7" + rand.Text()
	s.must(os.MkdirAll(filepath.Dir(s.path(name)), 0o700))
	s.must(os.WriteFile(s.path(name), []byte("API_KEY="+secret+"\n"), 0o600))
	return secret
}

func (s site) knows(secret string) bool {
	values, _ := s.Values(s.root, -1)
	return slices.Contains(values, secret)
}

func (s site) want(what, secret string) {
	s.Helper()
	if !s.knows(secret) {
		s.Errorf("%s is not known", what)
	}
}

func (s site) wantSoon(what, secret string) {
	s.Helper()
	for deadline := time.Now().Add(time.Minute); !s.knows(secret) && time.Now().Before(deadline); {
		time.Sleep(10 * time.Millisecond)
	}
	s.want(what, secret)
}

func (s site) fill(folders, filesEach int) {
	for n := range folders {
		folder := s.path(fmt.Sprintf("src/%d/%d", n/100, n))
		s.must(os.MkdirAll(folder, 0o700))
		for k := range filesEach {
			s.must(os.WriteFile(fmt.Sprintf("%s/%d.go", folder, k), nil, 0o600))
		}
	}
}

func watchedAndNot(t *testing.T, test func(site)) {
	t.Parallel()
	for _, watched := range []bool{true, false} {
		t.Run(fmt.Sprint("watched=", watched), func(t *testing.T) {
			t.Parallel()
			tree := newTree(t.TempDir(), true)
			if !watched {
				tree.watcher = nil
			} else if runtime.GOOS != "linux" {
				t.Skip("only Linux tells of changes")
			}
			test(site{t, tree})
		})
	}
}

func TestChangesCountAtOnce(t *testing.T) {
	watchedAndNot(t, func(s site) {
		s.want("a file that was there", s.write("a/b/.env"))
		time.Sleep(2 * disk.ClockTick)
		s.knows("")
		s.want("a change", s.write("a/b/.env"))
		s.want("a new file", s.write("a/b/.dev.vars"))
		s.want("a file in new folders", s.write("a/c/d/.env.local"))

		secret := s.write("a/b/temp")
		s.must(os.Rename(s.path("a/b/temp"), s.path("a/b/.env")))
		s.want("a file that an editor saved", secret)

		s.must(os.RemoveAll(s.path("a")))
		s.want("a file in folders made anew", s.write("a/b/.env"))

		secret = s.write("node_modules/next/b/.env")
		s.must(os.Rename(s.path("a"), s.path("node_modules/old")))
		s.must(os.Rename(s.path("node_modules/next"), s.path("a")))
		s.want("a file in a folder that took another's place", secret)

		secret = s.write("vault/values")
		s.must(os.Symlink("../vault/values", s.path("a/.env")))
		s.want("a link", secret)
		s.want("a change behind a link", s.write("vault/values"))
		if unread := s.Unread(s.root); unread != nil {
			s.Errorf("got %v, want all files read", unread)
		}
	})
}

func TestLargeTreeIsSearchedInTheBackground(t *testing.T) {
	watchedAndNot(t, func(s site) {
		s.fill(600, 0)
		near, deep := s.write("api/.env"), s.write("src/5/599/x/y/.env")
		if values, _ := s.Values(s.root, -1); !slices.Equal(values, []string{near}) {
			s.Errorf("got %d values at once, want only the one near the root", len(values))
		}
		s.wantSoon("a deep file", deep)
		s.want("a change to it", s.write("src/5/599/x/y/.env"))
		if s.watcher != nil {
			s.want("a new deep file", s.write("src/5/599/x/.env"))
		} else {
			s.wantSoon("a new deep file", s.write("src/5/599/x/.env"))
		}
	})
}

func TestFoldersThatACallNamesAreRead(t *testing.T) {
	watchedAndNot(t, func(s site) {
		secret := s.write("node_modules/tool/.env")
		if s.knows(secret) {
			s.Error("node_modules was searched")
		}
		s.Expect([]string{s.path("node_modules/tool/bin/run.js")})
		s.want("a file above the program", secret)
		s.want("a change to it", s.write("node_modules/tool/.env"))
	})
}

// BenchmarkLargeTree compares a project of 100,000 files in 10,000 folders with an empty one.
func BenchmarkLargeTree(b *testing.B) {
	perQuestion := func(s site) float64 {
		const questions = 5000
		version := 0
		started := time.Now()
		for range questions {
			_, version = s.Values(s.root, version)
		}
		return float64(time.Since(started)) / questions
	}
	empty, large := site{b, newTree(b.TempDir(), true)}, site{b, newTree(b.TempDir(), true)}
	large.fill(10_000, 10)
	deep := large.write("src/99/9999/x/y/.env")
	started := time.Now()
	large.knows(deep)
	first := time.Since(started)
	large.wantSoon("the deepest file", deep)
	b.ReportMetric(float64(first.Microseconds())/1000, "first-ms")
	b.ReportMetric(float64(time.Since(started).Milliseconds()), "search-ms")
	b.ReportMetric(perQuestion(large)/perQuestion(empty), "x-empty")
}
