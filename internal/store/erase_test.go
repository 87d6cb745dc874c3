package store_test

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/ncruces/go-sqlite3/driver"

	"picket/internal/store"
)

func mark(entry int) string { return fmt.Sprintf("<entry %06d>", entry) }

// fillMarked adds entries of many sizes, each full of its own mark.
func fillMarked(t *testing.T, s *store.Store, first, last int) {
	t.Helper()
	random := rand.New(rand.NewPCG(uint64(first), 1))
	var change store.Change
	for n := first; n <= last; n++ {
		summary := strings.Repeat(mark(n), 1+random.IntN(60))
		if n%97 == 0 {
			summary = strings.Repeat(mark(n), 500) // more than a page
		}
		change.Entries = append(change.Entries, store.Entry{Time: onDay(1), Summary: summary})
	}
	must(t, s.Commit(change))
}

// onDisk returns the oldest entry that any file in dir shows, and the size of them all.
func onDisk(t *testing.T, dir string) (oldest, size int) {
	t.Helper()
	oldest = 1 << 30
	marks := regexp.MustCompile(`<entry (\d{6})>`)
	for _, name := range []string{"picket.db", "picket.db-wal"} {
		data, err := os.ReadFile(filepath.Join(dir, name))
		must(t, err)
		size += len(data)
		for _, match := range marks.FindAllSubmatch(data, -1) {
			n, _ := strconv.Atoi(string(match[1]))
			oldest = min(oldest, n)
		}
	}
	return oldest, size
}

func TestPrunedEntriesAreErased(t *testing.T) {
	t.Parallel()
	s, dir := filledFile(t, 0)
	fillMarked(t, s, 1, 1500)
	_, before := onDisk(t, dir)
	random := rand.New(rand.NewPCG(1, 2))
	for last := 1500; last < 2300; last += 20 {
		kept := 230 + random.IntN(20)
		must(t, s.Prune(onDay(1), day, int64(kept)))
		must(t, s.Erase())
		wantVerified(t, s, int64(kept))
		if oldest, size := onDisk(t, dir); oldest != last-kept+1 || size > before/2 {
			t.Fatalf("kept from %d on: the files show %d, and have %d bytes of %d", last-kept+1, oldest, size, before)
		}
		fillMarked(t, s, last+1, last+20)
	}
}

// unerasedFile returns a store in a file that never shrinks, whose free pages hold entries.
func unerasedFile(t *testing.T, entries int) (*store.Store, string) {
	t.Helper()
	s, dir := filledFile(t, 0)
	fillMarked(t, s, 1, entries)
	must(t, s.Close())
	inFolder(dir).meddle(t, `PRAGMA auto_vacuum = NONE; VACUUM; PRAGMA secure_delete = OFF;
		CREATE TABLE copy AS SELECT * FROM journal; DROP TABLE copy`)
	return inFolder(dir).open(t), dir
}

func TestFileThatNeverShrankIsErased(t *testing.T) {
	t.Parallel()
	s, dir := unerasedFile(t, 1000)
	must(t, s.Prune(onDay(1), day, 10))
	oldest, before := onDisk(t, dir)
	if oldest > 990 {
		t.Fatal("the file holds nothing to erase")
	}
	must(t, s.Erase())
	wantVerified(t, s, 10)
	if oldest, size := onDisk(t, dir); oldest != 991 || size > before/10 {
		t.Errorf("the files show entry %d, and have %d bytes of %d", oldest, size, before)
	}
}

func TestLongRewriteGivesWayToCommits(t *testing.T) {
	t.Parallel()
	s, _ := unerasedFile(t, 4000)
	result := make(chan error, 1)
	go func() { result <- s.Erase() }()
	entries := int64(4000)
	for ; len(result) == 0; entries++ {
		must(t, s.Commit(store.Change{Entries: []store.Entry{{Time: onDay(1)}}}))
	}
	if err := <-result; !errors.Is(err, store.ErrBusy) {
		t.Errorf("got %v, want it to give way", err)
	}
	must(t, s.Erase())
	wantVerified(t, s, entries)
}

func TestErasureIsRetriedAfterAReader(t *testing.T) {
	t.Parallel()
	s, dir := filledFile(t, 0)
	fillMarked(t, s, 1, 100)
	reader, err := driver.Open(filepath.Join(dir, "picket.db"))
	must(t, err)
	defer reader.Close()
	rows, err := reader.Query("SELECT seq FROM journal")
	must(t, err)
	defer rows.Close()
	rows.Next()
	must(t, rows.Err())
	must(t, s.Prune(onDay(1), day, 1))

	results := make(chan error, 8)
	s.Maintain(func() error {
		err := s.Erase()
		results <- err
		return err
	})
	if err := <-results; !errors.Is(err, store.ErrBusy) {
		t.Fatalf("got %v, want it to give way to the reader", err)
	}
	must(t, rows.Close())
	for err := store.ErrBusy; err != nil; {
		select {
		case err = <-results:
		case <-time.After(time.Minute):
			t.Fatal("it was not tried again")
		}
	}
	if oldest, _ := onDisk(t, dir); oldest != 100 {
		t.Errorf("the files show entry %d", oldest)
	}
}
