package hook

import (
	"fmt"
	"os"
	"strings"
)

// startingEnvironment returns the variables that the hook's agent was started with, or nil.
func startingEnvironment(parent int) []string {
	pid, _ := findAgent(parent)
	text, err := os.ReadFile(fmt.Sprintf("/proc/%d/environ", pid))
	if err != nil || len(text) == 0 {
		return nil
	}
	return strings.Split(string(text), "\x00")
}
