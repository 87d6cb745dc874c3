package handoff

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"picket/internal/base/display"
	"picket/internal/base/hint"
	"picket/internal/confine/handoff/shim"
	"picket/internal/confine/plan"
)

const (
	// maxCalls bounds the hand-offs under way at once.
	maxCalls = 128
	// maxTickets bounds the commands whose background processes can still hand off.
	maxTickets = 1024
)

// Server is the supervisor's side of the channel.
type Server struct {
	programs  []Program
	sandbox   Sandbox
	binary    string
	folder    string // holds the folders of shims
	name      string // of the session
	calls     sync.WaitGroup
	slots     chan struct{}
	busy      sync.RWMutex // read-locked by each call
	lastShims atomic.Pointer[shims]

	memory    sync.Map
	wasCalled atomic.Bool

	mutex    sync.Mutex
	sockets  map[string]*socket // by profile; nil once the server is closed
	tickets  map[string]*Ticket // by both their tokens
	order    []*Ticket          // the oldest first
	round    context.Context    // of the calls since the last pause
	endRound context.CancelFunc
}

// Listen serves hand-offs from a folder that no confined command can write.
func Listen(folder string, programs []Program, sandbox Sandbox) (*Server, error) {
	binary, err := os.Executable()
	if err != nil {
		return nil, err
	}
	s := &Server{
		programs: programs,
		sandbox:  sandbox,
		binary:   binary,
		folder:   folder,
		name:     rand.Text()[:12],
		sockets:  map[string]*socket{},
		slots:    make(chan struct{}, maxCalls),
		tickets:  map[string]*Ticket{},
	}
	if err := os.MkdirAll(folder, 0o700); err != nil {
		return nil, hint.Errorf("cannot listen for hand-offs: %w", err).With("make %s writable", folder)
	}
	s.round, s.endRound = context.WithCancel(context.Background())
	go removeDeadSockets(s.socketsFolder())
	return s, nil
}

// Close ends every hand-off, and waits for their programs.
func (s *Server) Close() {
	s.mutex.Lock()
	s.endRound()
	for _, socket := range s.sockets {
		socket.close()
	}
	s.sockets = nil
	s.mutex.Unlock()
	s.calls.Wait()
	for _, kept := range s.memory.Range {
		if closer, ok := kept.(io.Closer); ok {
			closer.Close()
		}
	}
	_ = os.RemoveAll(s.sessionFolder())
}

// IfIdle calls f, unless a hand-off is under way. None begins until it returns.
func (s *Server) IfIdle(f func()) {
	if s.busy.TryLock() {
		defer s.busy.Unlock()
		f()
	}
}

// Pause ends the hand-offs that are under way, and calls f before any other begins.
func (s *Server) Pause(f func()) {
	s.mutex.Lock()
	s.endRound()
	s.mutex.Unlock()
	s.busy.Lock()
	defer s.busy.Unlock()
	f()
	s.mutex.Lock()
	defer s.mutex.Unlock()
	s.round, s.endRound = context.WithCancel(context.Background())
}

// Admit returns the command to start in place of the given one, which can hand off.
func (s *Server) Admit(command *plan.Command, judge Judge) (*plan.Command, *Ticket, error) {
	found, err := s.shimsFor(command)
	if err != nil {
		return nil, nil, hint.Errorf("cannot set hand-offs up: %w", err).With("make %s writable", s.folder)
	}
	socket, err := s.socketFor(&command.Profile)
	if err != nil {
		return nil, nil, hint.Errorf("cannot listen for hand-offs: %w", err).With("make %s writable", s.socketsFolder())
	}
	t := &Ticket{server: s, socket: socket, command: command, judge: judge, shims: found}
	t.token = newToken(command)
	t.handBackToken = newToken(command)
	admitted := t.equip(*command, found.all, t.token)
	admitted.Copies = t.prepare()
	s.mutex.Lock()
	defer s.mutex.Unlock()
	s.tickets[t.token] = t
	s.tickets[t.handBackToken] = t
	s.order = append(s.order, t)
	if len(s.order) > maxTickets {
		delete(s.tickets, s.order[0].token)
		delete(s.tickets, s.order[0].handBackToken)
		s.order = s.order[1:]
	}
	return admitted, t, nil
}

func (s *Server) accept(from *socket) {
	for {
		conn, err := from.listener.AcceptUnix()
		if errors.Is(err, net.ErrClosed) {
			return
		}
		if err != nil {
			time.Sleep(10 * time.Millisecond) // out of files, until a call ends
			continue
		}
		select {
		case s.slots <- struct{}{}:
			s.calls.Go(func() {
				s.serve(conn, from)
				<-s.slots
			})
		default:
			_, _ = conn.Write(refusal(fmt.Errorf("%d hand-offs are under way, which is the limit", maxCalls)).Encode())
			conn.Close()
		}
	}
}

func (s *Server) serve(conn *net.UnixConn, from *socket) {
	defer conn.Close()
	s.wasCalled.Store(true)
	s.mutex.Lock()
	ctx, cancel := context.WithCancel(s.round)
	s.mutex.Unlock()
	defer cancel()
	context.AfterFunc(ctx, func() { conn.Close() })
	request, files, err := Receive(conn)
	if err != nil {
		_, _ = conn.Write(refusal(err).Encode())
		return
	}
	signals := make(chan syscall.Signal, 8)
	go func() {
		readSignals(conn, signals)
		cancel()
	}()
	call := &Call{Context: ctx, Args: request.Args, Files: files, signals: signals}
	call.started = sync.OnceFunc(func() { _, _ = conn.Write(shim.Frame(shim.Started)) })
	reply, err := s.answer(call, request, from)
	closeAll(files)
	if err != nil {
		reply = refusal(err)
		reply.Message = forReader(request.Token, reply.Message)
	}
	if err != nil && call.Program != nil && ctx.Err() == nil {
		call.Ticket.note(reply.Message)
	}
	_, _ = conn.Write(reply.Encode())
	cancel()
	for _, clearUp := range call.afterReply {
		clearUp()
	}
	if call.usedSandbox {
		s.busy.RLock()
		defer s.busy.RUnlock()
		s.sandbox.Prepare()
	}
}

func (s *Server) answer(call *Call, request shim.Request, from *socket) (reply Reply, err error) {
	s.busy.RLock()
	defer s.busy.RUnlock()
	defer func() {
		if fault := recover(); fault != nil {
			err = hint.Errorf("the hand-off failed: %v", fault).With("this is a fault in Picket; please report it")
		}
	}()
	if err := s.identify(call, request, from); err != nil {
		return reply, err
	}
	call.takeVariables(request.Env)
	if err := call.takeFolder(request.Dir); err != nil {
		return reply, err
	}
	return call.Program.Serve(call)
}

// identify finds the command and the program that a request is for.
func (s *Server) identify(call *Call, request shim.Request, from *socket) error {
	s.mutex.Lock()
	ticket := s.tickets[request.Token]
	s.mutex.Unlock()
	if ticket == nil || ticket.socket != from {
		return hint.Errorf("the request comes from no command of this session").With("start the command again")
	}
	call.Ticket = ticket
	call.Command = ticket.command
	switch {
	case request.Token == ticket.token:
		call.Program = ticket.shims.programs[request.Name]
	case request.Name == handedBack.Name:
		call.Program = &handedBack
	}
	if call.Program == nil {
		return fmt.Errorf("%.100q is not a program that is handed off", request.Name)
	}
	return nil
}

func refusal(err error) Reply {
	return Reply{Status: shim.Refused, Message: display.Line(hint.Text(err))}
}
