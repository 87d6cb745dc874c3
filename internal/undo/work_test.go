package undo

import (
	"fmt"
	"testing"
)

func TestTheWorkOfAnEarlierSessionIsListedAndTakenBackAlone(t *testing.T) {
	r := newRig(t)
	r.sh("echo 1 > kept; echo 1 > lost")
	r.restart("early")
	r.agent("mkdir new; echo 1 > new/a; echo 1 > scratch; echo 2 > kept")
	r.agent("rm scratch lost; echo 2 > new/a")
	r.restart("late")
	r.agent("echo 1 > later")
	wantWork := func(want string) {
		t.Helper()
		works, err := r.project().WorkBySession()
		r.must(err)
		if got := fmt.Sprint(works); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
	const late = "{late [{later created false}] 0 false 0}"
	wantWork("[{early [{kept changed false} {lost deleted false} {new/a created false}] 0 false 0} " + late + "]")
	r.undo(Selection{Session: true, Of: "early"})
	r.want("ls", "kept\nlater\nlost")
	wantWork("[{early [] 0 false 2} " + late + "]")
}
