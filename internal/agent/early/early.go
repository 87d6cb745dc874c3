// Package early answers `picket hook` before the rest of the program has been
// initialised, which would take longer than the answer. It only relays to a
// running daemon. In any other case it leaves what it has read in [Event], and
// the ordinary command takes over.
//
// Go initialises the first ready package in the order of import paths. Importing
// anything but syscall, even os, would let nearly all the others go first.
package early

import "syscall"

// What the attempt leaves for the ordinary command.
var (
	Event    []byte // the start of standard input, or all of it
	TimedOut bool   // the daemon took the event, and did not answer
)

// Seconds is how long the daemon has to answer.
const Seconds = 10

// Protocol is the version of the socket protocol that the relay speaks.
const Protocol = "1"

// maxEvent leaves large events, and the limit on them, to the ordinary command.
const maxEvent = 1 << 20

func init() {
	argv := Arguments()
	if len(argv) == 3 && argv[1] == "hook" && isAgentID(argv[2]) {
		Answer(argv[2])
	}
}

// Answer ends the process, unless it leaves the event to the ordinary command.
func Answer(agent string) {
	if inputIsDevice() {
		return
	}
	var err error
	if Event, err = readAll(syscall.Stdin, maxEvent); err != nil {
		return
	}
	if reply, ok := relay(agent); ok {
		if writeAll(syscall.Stdout, []byte(reply)) != nil {
			syscall.Exit(2)
		}
		syscall.Exit(0)
	}
}

// isAgentID knows only the form of an id. The daemon knows the agents.
func isAgentID(name string) bool {
	for i := range len(name) {
		isLetter := name[i] >= 'a' && name[i] <= 'z'
		isDigit := name[i] >= '0' && name[i] <= '9'
		mayFollow := isDigit || name[i] == '-'
		if !isLetter && (i == 0 || !mayFollow) {
			return false
		}
	}
	return name != ""
}

// inputIsDevice keeps a person who mistypes an id at a terminal from waiting for the error.
func inputIsDevice() bool {
	var input syscall.Stat_t
	return syscall.Fstat(syscall.Stdin, &input) == nil && input.Mode&syscall.S_IFMT == syscall.S_IFCHR
}

func relay(agent string) (reply string, ok bool) {
	self := Executable()
	if self == "" {
		return "", false
	}
	binary := quote(nil, self)
	lines := append([]byte(`{"id":1,"op":"hello","params":{"protocol":`+Protocol+`,"binary":`), binary...)
	lines = append(append(lines, "}}\n"+`{"id":2,"op":"hook","params":{"agent":"`+agent+`","binary":`...), binary...)
	lines = appendNumber(append(lines, `,"parent":`...), syscall.Getppid())
	lines = append(quote(append(lines, `,"event":`...), string(Event)), `,"env":[`...)
	for i, pair := range syscall.Environ() {
		if i > 0 {
			lines = append(lines, ',')
		}
		lines = quote(lines, pair)
	}
	answers, err := exchange(append(lines, "]}}\n"...))
	if err != nil {
		TimedOut = err == syscall.EAGAIN //nolint:errorlint // errors may not be imported
		return "", false
	}

	const start, end = `{"id":2,"result":`, "}\n"
	answer := after(string(answers), '\n')
	if answer == `{"id":2`+end {
		return "", true
	}
	if len(answer) <= len(start+end) || answer[:len(start)] != start || answer[len(answer)-len(end):] != end {
		return "", false
	}
	return answer[len(start):len(answer)-len(end)] + "\n", true
}

func exchange(lines []byte) ([]byte, error) {
	socket, err := syscall.Socket(syscall.AF_UNIX, syscall.SOCK_STREAM, 0)
	if err != nil {
		return nil, err
	}
	defer syscall.Close(socket)
	timeout := &syscall.Timeval{Sec: Seconds}
	for _, option := range []int{syscall.SO_SNDTIMEO, syscall.SO_RCVTIMEO} {
		if err := syscall.SetsockoptTimeval(socket, syscall.SOL_SOCKET, option, timeout); err != nil {
			return nil, err
		}
	}
	if err := syscall.Connect(socket, &syscall.SockaddrUnix{Name: Socket(syscall.Getenv)}); err != nil {
		return nil, err
	}
	if err := writeAll(socket, lines); err != nil {
		return nil, err
	}
	if err := syscall.Shutdown(socket, syscall.SHUT_WR); err != nil {
		return nil, err
	}
	return readAll(socket, 1<<30)
}

// Socket finds the daemon by the steps of package home. Where those end in an
// error, it names a folder, to which nothing can connect.
func Socket(lookup func(string) (string, bool)) string {
	user, _ := lookup("HOME")
	all, _ := lookup("PICKET_HOME")
	state, _ := lookup("XDG_STATE_HOME")
	absolute := func(path string) bool { return path != "" && path[0] == '/' }
	switch {
	case !absolute(user), all != "" && !absolute(all):
		return "/"
	case all != "":
		return all + "/picket.sock"
	case absolute(state):
		return state + "/picket/picket.sock"
	}
	return user + "/.local/state/picket/picket.sock"
}
