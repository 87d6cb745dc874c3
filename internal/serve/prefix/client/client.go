// Package client is the start of Claude Code's shell prefix, which is the picket binary under the
// name picket-shell. It hands a command, with its streams, to the host of its session, and lets a hook
// or an MCP server run as it would without a prefix. Other agents' commands reach their host through it too.
//
// The usual cases end in init. As in package early, nothing but syscall may be imported from
// outside. What is left stands in [Script], [Unserved] or [HookArgs].
package client

import (
	"syscall"

	"picket/internal/agent/claude/claudeshell"
	"picket/internal/agent/early"
	"picket/internal/confine/handoff/shim"
)

// What init leaves for the rest of the program.
var (
	Script   string   // a command that found no host, or that is in Claude Code's own sandbox
	Unserved []string // a command that was given with [Diverted], and found no host
	// InTerminal is the socket and the command of an executor, if Ctrl-C must be passed on.
	InTerminal []string
	HookArgs   []string // those of Picket's own hook, if package early could not answer it
)

// Executed is the first argument with which an agent's executor starts a command.
// The host's socket and the command follow.
const Executed = "--executed"

// Diverted is the first argument with which an agent's shell becomes Picket, in order to run a
// command through it. The agent's id and the command line follow.
const Diverted = "--diverted"

// AgentID names the agent whose command this is.
var AgentID = claudeshell.ID

func init() {
	argv := early.Arguments()
	if len(argv) > 3 && argv[1] == Executed {
		InTerminal = argv[2:]
		if !hasTerminal() {
			Execute(argv[2], argv[3:], nil)
		}
	}
	if len(argv) > 3 && argv[1] == Diverted {
		AgentID = argv[2]
		_ = Hand(Socket(), argv[3:]...) // the rest of the program starts a host
		Unserved = argv[3:]
	}
	if !claudeshell.IsPrefix(argv) {
		return
	}
	script := argv[1]
	switch {
	case claudeshell.IsHookOf(script, early.Executable): // which spares each event a second start
		early.Answer(AgentID)
		HookArgs = []string{"picket", "hook", AgentID}
	case !claudeshell.IsCommand(script):
		claudeshell.LeaveWire(script)
		Finish(shim.Reply{Data: []string{"/bin/sh", "-c", script}})
	case claudeshell.InOwnSandbox():
		Script = script
	default:
		_ = Hand(Socket(), script) // the rest of the program starts a host
		Script = script
	}
}

// hasTerminal goes by the output, which is otherwise a pipe.
func hasTerminal() bool {
	var output syscall.Stat_t
	return syscall.Fstat(syscall.Stdout, &output) == nil && output.Mode&syscall.S_IFMT == syscall.S_IFCHR
}

// Execute has an executor's host run a command, and does not return. Any sent is called once the host has the request.
func Execute(socket string, args []string, sent func(*shim.Conn)) {
	err := hand(socket, args, sent)
	Finish(shim.Reply{Status: shim.Refused, Message: "Picket could not run this command: " + err.Error()})
}

// Agent is the id of the agent's process.
func Agent() string {
	pid := claudeshell.Process()
	if pid != "" && AgentID == claudeshell.ID {
		return pid
	}
	return early.Number(syscall.Getppid())
}

// Socket is where the host listens. Its name holds the mount namespace, so that no
// command leaves a sandbox by way of a host that was started outside.
func Socket() string {
	var namespace syscall.Stat_t
	_ = syscall.Stat("/proc/self/ns/mnt", &namespace) // without /proc, this code is not reached
	daemon := early.Socket(syscall.Getenv)
	state := daemon[:max(0, len(daemon)-len("/picket.sock"))]
	return state + "/prefix/" + Agent() + "-" + early.Number(int(namespace.Ino))
}

// Hand has the host run a command. It returns only if no host took the request.
func Hand(socket string, args ...string) error { return hand(socket, args, nil) }

func hand(socket string, args []string, sent func(*shim.Conn)) error {
	dir, err := syscall.Getwd()
	if err != nil {
		return err
	}
	streams := []int{syscall.Stdin, syscall.Stdout, syscall.Stderr}
	request := shim.Request{Dir: dir, Files: streams, Args: args, Env: syscall.Environ()}
	conn, err := shim.SendTo(socket, request, streams)
	if err != nil {
		return err
	}
	if sent != nil {
		sent(conn)
	}
	reply, err := conn.Wait()
	if err == nil && reply.Inside { // the host must see the output before the agent does
		status := runChild(reply.Data)
		conn.Signal(syscall.SIGCHLD)
		reply, err = conn.Wait()
		reply.Status = max(reply.Status, status)
	}
	if err != nil {
		reply = shim.Reply{Status: shim.Refused, Message: "Picket's sandbox ended before the command did. Try again."}
	}
	Finish(reply)
	return nil
}

// runChild returns the status as a shell would.
func runChild(argv []string) int {
	const signalled = 128
	pid, err := syscall.ForkExec(argv[0], argv, &syscall.ProcAttr{Env: syscall.Environ(), Files: []uintptr{0, 1, 2}})
	if err != nil {
		return shim.Refused
	}
	var status syscall.WaitStatus
	for err = syscall.EINTR; err == syscall.EINTR; { //nolint:errorlint // errors may not be imported
		_, err = syscall.Wait4(pid, &status, 0, nil)
	}
	if status.Signaled() {
		return signalled + int(status.Signal())
	}
	return status.ExitStatus()
}

// Finish becomes the program in the reply's Data, or else ends with its message and status.
func Finish(reply shim.Reply) {
	if len(reply.Data) > 0 {
		err := syscall.Exec(reply.Data[0], reply.Data, syscall.Environ())
		reply = shim.Reply{Status: shim.Refused, Message: "Picket cannot start " + reply.Data[0] + ": " + err.Error()}
	}
	if reply.Message != "" {
		_, _ = syscall.Write(syscall.Stderr, []byte(reply.Message+"\n"))
	}
	syscall.Exit(reply.Status)
}
