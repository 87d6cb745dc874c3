package plan

import (
	"reflect"
	"testing"
)

// To lay a large project out anew costs fifteen times a command's start.
func TestFilteredCommandsShareALayout(t *testing.T) {
	first := &Command{Argv: []string{"ls"}, Filtering: &Filtering{Ticket: "first"}}
	second := &Command{Argv: []string{"pwd"}, Filtering: &Filtering{Ticket: "second"}}
	if !reflect.DeepEqual(first.forLayout(), second.forLayout()) {
		t.Errorf("got %+v and %+v", first.forLayout(), second.forLayout())
	}
	second.Shown = []Shown{{Path: "/srv"}}
	if reflect.DeepEqual(first.forLayout(), second.forLayout()) {
		t.Error("a command that is shown more shares the layout")
	}
}
