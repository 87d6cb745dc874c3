package store

import (
	"cmp"
	"errors"
	"math"
	"slices"
	"strings"
	"time"

	"picket/internal/base/strictjson"
)

// A Clue is a piece of an entry's stored text. The database passes over the entries that lack it, which
// is far quicker than decoding them. An entry can hold a clue by chance, so a caller checks what it gets.
type Clue string

// FieldIs is the clue that a field, by its name in JSON, has a value.
func FieldIs(field, value string) Clue { return FieldStarts(field, value) + `"` }

// FieldStarts is the clue that a field's value starts with a text.
func FieldStarts(field, start string) Clue {
	return Clue(field+`":"`) + Holds(start)
}

// Holds is the clue that some value holds a text.
func Holds(text string) Clue {
	quoted, _ := strictjson.Marshal(text) // as the entry was written
	return Clue(quoted[1 : len(quoted)-1])
}

// Search selects entries that have at least one clue of each list.
type Search struct {
	Clues         [][]Clue
	After, Before int64 // bounds of their seq, where 0 is none
	Since         time.Time
}

var errEnough = errors.New("the visitor has seen enough")

// Newest visits what a search selects, newest first, until visit returns false. It reads no further
// than that, so visit runs in the midst of a query, and must neither wait nor use the store.
func (s *Store) Newest(search Search, visit func(Entry) bool) error {
	condition, patterns := search.condition()
	query := "SELECT seq, entry FROM journal WHERE seq < ? AND seq > ?" + condition + " ORDER BY seq DESC LIMIT ?"
	before := search.Before
	if before == 0 {
		before = math.MaxInt64
	}
	for count := pageSize; count == pageSize; {
		count = 0
		var stop error
		err := s.use("read", func(c conn) error {
			args := slices.Concat([]any{before, search.After}, patterns, []any{pageSize - count})
			return c.query(query, args, func(result scanner) error {
				var r row
				if err := result.Scan(&r.seq, &r.entry); err != nil {
					return err
				}
				count++
				before = r.seq
				more, err := decoding(visit)(r)
				if !more {
					stop = cmp.Or(err, errEnough)
				}
				return stop
			})
		})
		switch {
		case errors.Is(stop, errEnough):
			return nil
		case stop != nil || err != nil:
			return cmp.Or(stop, err)
		}
	}
	return nil
}

func (search Search) condition() (condition string, patterns []any) {
	escaper := strings.NewReplacer("!", "!!", "%", "!%", "_", "!_")
	if !search.Since.IsZero() {
		condition = " AND time >= ?"
		patterns = []any{search.Since.UnixMilli()}
	}
	for _, alternatives := range search.Clues {
		var tests []string
		for _, clue := range alternatives {
			tests = append(tests, "entry LIKE ? ESCAPE '!'")
			patterns = append(patterns, "%"+escaper.Replace(string(clue))+"%")
		}
		condition += " AND (" + strings.Join(tests, " OR ") + ")"
	}
	return condition, patterns
}
