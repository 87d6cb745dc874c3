package daemon

import (
	"os"
	"strings"
	"syscall"

	"picket/internal/confine/handoff/shim"
	"picket/internal/guard"
)

// ExplainRequest names a request that brings a host the output of a call, in place of a command.
const ExplainRequest = "explain"

// explainerAt asks the host that listens on a socket. If that fails, the result is whole without a note.
func explainerAt(socket, call string) guard.Explainer {
	return func(output string) string {
		const maxBytes = 64 << 10
		nothing, err := os.Open(os.DevNull) // a request must have three streams
		if err != nil {
			return ""
		}
		defer nothing.Close()
		tail := strings.ReplaceAll(output[max(0, len(output)-maxBytes):], "\x00", "")
		streams := []int{syscall.Stdin, syscall.Stdout, syscall.Stderr}
		request := shim.Request{Name: ExplainRequest, Files: streams, Args: []string{call, tail}}
		file := int(nothing.Fd())
		conn, err := shim.SendTo(socket, request, []int{file, file, file})
		if err != nil {
			return ""
		}
		defer conn.Close()
		reply, err := conn.Wait()
		if err != nil || reply.Status != 0 {
			return ""
		}
		return reply.Message
	}
}
