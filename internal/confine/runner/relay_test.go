package runner

import (
	"os"
	"testing"
	"time"
)

func TestARelayThatHasStalledLosesNoOutput(t *testing.T) {
	pipe, input, err := os.Pipe()
	if err != nil {
		t.Fatal(err)
	}
	defer pipe.Close()
	defer input.Close() // a background process holds it open
	_, _ = input.WriteString("last words")
	r := newRelay(pipe)
	r.commandEnded(0)
	r.stopWaiting()
	_ = pipe.SetReadDeadline(time.Unix(1, 0))
	got := ""
	r.passOn(func(data []byte) { got += string(data) })
	if got != "last words" {
		t.Errorf("got %q", got)
	}
}
