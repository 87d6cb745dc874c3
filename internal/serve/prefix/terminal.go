package prefix

import (
	"io"
	"os"
	"os/signal"
	"syscall"

	"picket/internal/confine/handoff/shim"
	"picket/internal/serve/prefix/client"
)

// A confined command has a session of its own, so a Ctrl-C in its terminal reaches the client instead.

// ExecuteInTerminal is the client of such a command. It does not return.
func ExecuteInTerminal(socket string, args []string) {
	interrupts := make(chan os.Signal, 1)
	signal.Notify(interrupts, syscall.SIGINT)
	client.Execute(socket, args, func(conn *shim.Conn) {
		go func() {
			for range interrupts {
				conn.Signal(syscall.SIGINT)
			}
		}()
	})
}

// awaitClient passes interrupts on until the client is killed, or the command that it ran itself has ended.
func awaitClient(conn io.Reader, interrupts chan<- struct{}) {
	sent := make([]byte, 1)
	for {
		_, err := conn.Read(sent)
		if err != nil || syscall.Signal(sent[0]) != syscall.SIGINT {
			return
		}
		select {
		case interrupts <- struct{}{}:
		default: // one is waiting already
		}
	}
}
