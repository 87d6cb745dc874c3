package gemini

import (
	"fmt"
	"os"
	"strings"
	"time"
)

// Gemini CLI reads a command's terminal 4 KiB at a time, and drops what is still unread soon after the
// command has ended: within 200 ms, or under Node 20 at once. A terminal does not tell its writer how much
// that is. But Node's event loop does not sleep while there is any, so the prefix waits until it does.

const (
	readingPatience = 5 * time.Second
	readingPause    = time.Millisecond
)

func awaitReading(process int) {
	deadline := time.Now().Add(readingPatience)
	for isBusy(process) && time.Now().Before(deadline) {
		time.Sleep(readingPause)
	}
}

// isBusy is false for a process that waits for events, and for one that the system does not show.
func isBusy(process int) bool {
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", process))
	if err != nil {
		return false
	}
	if !strings.Contains(string(status), "\nState:\tS") {
		return true
	}
	sleepsIn, err := os.ReadFile(fmt.Sprintf("/proc/%d/wchan", process))
	if err != nil || strings.Contains(string(sleepsIn), "poll") {
		return false
	}
	return string(sleepsIn) != "0" || namesSleeps()
}

// namesSleeps tells a process that has just woken from a kernel that says "0" of every one.
func namesSleeps() bool {
	threads, _ := os.ReadDir("/proc/self/task") // some thread of a Go program always sleeps
	for _, thread := range threads {
		sleepsIn, _ := os.ReadFile("/proc/self/task/" + thread.Name() + "/wchan")
		if len(sleepsIn) > len("0") {
			return true
		}
	}
	return false
}
