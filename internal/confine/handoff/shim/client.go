package shim

import "syscall"

// TicketVariable holds a command's token, a colon, and the path of its supervisor's socket.
const TicketVariable = "PICKET_HANDOFF"

// File is an open file to pass on.
type File struct {
	Own int // its number in this process
	As  int // its number in the request
}

// Streams returns standard input, output and error.
func Streams() []File { return []File{{0, 0}, {1, 1}, {2, 2}} }

// Ticket returns the command's ticket, or "". Where a task runner has cleared
// the environment, an ancestor still has it.
func Ticket() string {
	ticket, _ := syscall.Getenv(TicketVariable)
	if ticket != "" {
		return ticket
	}
	for pid := formatNumber(syscall.Getppid()); pid != "" && pid != "0"; pid = parentOf(pid) {
		for _, pair := range split(readFile("/proc/" + pid + "/environ")) {
			name, value := cut(pair, '=')
			if name == TicketVariable {
				return value
			}
		}
	}
	return ""
}

func parentOf(pid string) string {
	// pid (name) state parent ...
	_, afterName := cutLast(readFile("/proc/"+pid+"/stat"), ')')
	if fields := splitAt(afterName, ' '); len(fields) > 2 {
		return fields[2]
	}
	return ""
}

// Conn is a hand-off under way. Closing it ends the program.
type Conn struct{ socket int }

// Send begins a hand-off from the current folder.
func Send(name string, args []string, files []File) (*Conn, error) {
	dir, err := syscall.Getwd()
	if err != nil {
		return nil, err
	}
	return SendFrom(dir, name, args, files)
}

// SendFrom begins a hand-off from a folder. An empty one stands for that in which the command started.
func SendFrom(dir, name string, args []string, files []File) (*Conn, error) {
	token, path := cut(Ticket(), ':')
	if path == "" {
		return nil, problem("this command has no ticket for hand-offs")
	}
	request := Request{Token: token, Name: name, Dir: dir, Args: args, Env: syscall.Environ()}
	var own []int
	for _, file := range files {
		own = append(own, file.Own)
		request.Files = append(request.Files, file.As)
	}
	return SendTo(path, request, own)
}

// SendTo sends a request as it is, with one open file for each of its numbers.
func SendTo(path string, request Request, files []int) (*Conn, error) {
	socket, err := Connect(path)
	if err != nil {
		return nil, err
	}
	if err := SendOn(socket, request, files); err != nil {
		syscall.Close(socket)
		return nil, err
	}
	return &Conn{socket}, nil
}

// SendOn is [SendTo] for a socket that is connected.
func SendOn(socket int, request Request, files []int) error {
	frame := request.Encode()
	if len(frame) > MaxFrame || len(files) > MaxFiles {
		return problem("the request passes the limit of 4 MiB and 16 files")
	}
	var rights []byte
	if len(files) > 0 {
		rights = syscall.UnixRights(files...)
	}
	sent, err := syscall.SendmsgN(socket, frame, rights, nil, 0)
	if err != nil {
		return err
	}
	return writeAll(socket, frame[sent:])
}

// Connect goes through the socket's folder, since an address holds only about a hundred bytes.
func Connect(path string) (int, error) {
	folderPath, name := cutLast(path, '/')
	folder, err := syscall.Open(folderPath, syscall.O_RDONLY|syscall.O_CLOEXEC, 0)
	if err != nil {
		return 0, err
	}
	defer syscall.Close(folder)
	socket, err := syscall.Socket(syscall.AF_UNIX, syscall.SOCK_STREAM, 0)
	if err != nil {
		return 0, err
	}
	syscall.CloseOnExec(socket)
	address := &syscall.SockaddrUnix{Name: "/proc/self/fd/" + formatNumber(folder) + "/" + name}
	if err := syscall.Connect(socket, address); err != nil {
		syscall.Close(socket)
		return 0, err
	}
	return socket, nil
}

// Next waits until the program has started, or the hand-off has ended with a reply.
func (c *Conn) Next() (reply Reply, ended bool, err error) {
	header, err := readExactly(c.socket, HeaderSize)
	if err != nil {
		return reply, false, err
	}
	kind, size := ParseHeader(header)
	body, err := readExactly(c.socket, size)
	if err != nil || kind == Started {
		return reply, false, err
	}
	reply, err = parseReply(body)
	return reply, true, err
}

// briefRun is how long, in nanoseconds, a shim waits before it sets itself up to pass signals on, which takes
// longer than many a program runs. A signal that ends it meanwhile ends the program too.
const briefRun = 30e6

// repliesSoon reports whether a frame arrives within [briefRun].
func (c *Conn) repliesSoon() bool {
	limit := syscall.NsecToTimeval(briefRun)
	if syscall.SetsockoptTimeval(c.socket, syscall.SOL_SOCKET, syscall.SO_RCVTIMEO, &limit) != nil {
		return false
	}
	n, _, _ := syscall.Recvfrom(c.socket, make([]byte, 1), syscall.MSG_PEEK)
	_ = syscall.SetsockoptTimeval(c.socket, syscall.SOL_SOCKET, syscall.SO_RCVTIMEO, &syscall.Timeval{}) // as above
	return n > 0
}

// Wait waits for the reply.
func (c *Conn) Wait() (Reply, error) {
	for {
		reply, ended, err := c.Next()
		if ended || err != nil {
			return reply, err
		}
	}
}

// Signal has a signal sent to the program.
func (c *Conn) Signal(signal syscall.Signal) { _ = writeAll(c.socket, []byte{byte(signal)}) }

// Close ends the hand-off.
func (c *Conn) Close() { syscall.Close(c.socket) }
