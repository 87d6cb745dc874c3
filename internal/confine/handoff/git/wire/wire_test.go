package wire

import (
	"fmt"
	"io"
	"slices"
	"strings"
	"testing"
)

var (
	zero = strings.Repeat("0", 40)
	one  = strings.Repeat("1", 40)
)

func packets(lines ...string) (text string) {
	for _, line := range lines {
		text += fmt.Sprintf("%04x%s", len(line)+lengthDigits, line)
	}
	return text + "0000"
}

func TestReadPushStopsAtThePack(t *testing.T) {
	list := packets("shallow "+one, zero+" "+one+" refs/heads/a\x00report-status", one+" "+zero+" refs/tags/é\n")
	input := strings.NewReader(list + "PACK")
	updates, read, err := ReadPush(input)
	rest, _ := io.ReadAll(input)
	want := []Update{{zero, one, "refs/heads/a"}, {one, zero, "refs/tags/é"}}
	if err != nil || !slices.Equal(updates, want) || string(read) != list || string(rest) != "PACK" {
		t.Errorf("got %v, %q, %v and left %q", updates, read, err, rest)
	}
}

func TestReadPushRefusesWhatARemoteMightReadOtherwise(t *testing.T) {
	for _, input := range []string{
		packets("push-cert\x00report-status"),
		packets(one + " " + strings.Repeat("A", 40) + " refs/heads/a"),
		packets(one + " " + strings.Repeat("0", 64) + " refs/heads/a"),
		packets(one + " " + one + " refs/heads/a\n" + one + " " + zero + " refs/heads/main"),
		packets(one + " " + zero + " HEAD"),
		strings.TrimSuffix(packets(zero+" "+one+" refs/heads/a"), "0000"),
		"0001", "0004", "+00a", "00ff short",
	} {
		if updates, _, err := ReadPush(strings.NewReader(input)); err == nil {
			t.Errorf("%q gave %v", input, updates)
		}
	}
}

func TestOnlyRealParentsShowAFastForward(t *testing.T) {
	batch := func(id, commit string) string { return fmt.Sprintf("%s commit %d\n%s\n", id, len(commit), commit) }
	child := "tree " + zero + "\nparent " + one + "\nauthor a\n\ntext"
	pretender := "tree " + zero + "\nauthor a\nparent " + one + "\n\nparent " + one + "\n"
	childID := commitID([]byte(child), len(one))
	pretenderID := commitID([]byte(pretender), len(one))
	for _, c := range []struct {
		name, tip, commits string
		want               bool
	}{
		{"a child", childID, batch(childID, child), true},
		{"no commits", childID, "", false},
		{"another commit under its id", pretenderID, batch(pretenderID, child), false},
		{"a parent line out of place", pretenderID, batch(pretenderID, pretender), false},
	} {
		if got := FastForwards(Update{Old: one, New: c.tip}, strings.NewReader(c.commits)); got != c.want {
			t.Errorf("%s: got %v", c.name, got)
		}
	}
}
