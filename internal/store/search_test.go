package store_test

import (
	"testing"

	"github.com/google/go-cmp/cmp"

	"picket/internal/store"
)

func testNewestGoesByClues(t *testing.T, e engine) {
	s := e(t).open(t)
	const odd = `/a "b"\100%_!<é>`
	var entries []store.Entry
	for range 600 { // more than a page
		entries = append(entries,
			store.Entry{Time: onDay(1), Kind: store.KindCall, Project: odd},
			store.Entry{Time: onDay(2), Kind: store.KindCall, Project: `/a "b"\100xx!<é>`})
	}
	must(t, s.Commit(store.Change{Entries: entries}))
	count := func(search store.Search, most int) (seen int) {
		must(t, s.Newest(search, func(store.Entry) bool {
			seen++
			return seen < most
		}))
		return seen
	}
	inOdd := []store.Clue{store.FieldIs("project", odd)}
	got := []int{
		count(store.Search{Clues: [][]store.Clue{inOdd}}, 5000),
		count(store.Search{Clues: [][]store.Clue{inOdd}}, 3),
		count(store.Search{Clues: [][]store.Clue{inOdd, {store.FieldIs("kind", store.KindUndo)}}}, 5000),
		count(store.Search{Clues: [][]store.Clue{{store.Holds("none"), store.FieldStarts("project", "/a")}}}, 5000),
		count(store.Search{Since: onDay(2)}, 5000),
	}
	if diff := cmp.Diff([]int{600, 3, 0, 1200, 600}, got); diff != "" {
		t.Error(diff)
	}
}
