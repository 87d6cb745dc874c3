package linux

import (
	"cmp"
	"os"

	"golang.org/x/sys/unix"
)

// template is a process that stays in a view, and forks a [spare] on request. Forks of this
// process would cost far more, since it must afterwards copy each page that it writes.
// It ends when its channel is closed, and no command can see it.
type template struct {
	pid      int
	script   *script
	requests channel
	order    *order // at the same address in all its spares
	reports  bool   // their connections
}

// spare is a sandbox that has run nothing yet. Its process is confined already, and waits for an order.
type spare struct {
	first  *holder
	pid    int
	orders channel
}

// The numbers at which the template gets the files of a request.
const (
	spareChannelFD = iota
	spareLifelineFD
	filesOfRequest
)

// templateFiles are the numbers of all that a template keeps open.
type templateFiles struct{ channel, supervisor, boundary int }

func newTemplate(n *namespaces, l launch) (*template, error) {
	c, err := n.confinementOf(l)
	if err != nil {
		return nil, err
	}
	defer c.boundary.Close()
	requests, requestsEnd, err := newChannel()
	if err != nil {
		return nil, err
	}
	defer requestsEnd.Close()
	kept, err := copiesAside(requestsEnd, l.supervisor, c.boundary)
	defer closeEach(kept)
	if err != nil {
		requests.Close()
		return nil, err
	}
	s := n.userNamespace.script()
	t := &template{script: s, requests: requests, order: &order{}, reports: c.reports}
	s.purpose = "enter the sandbox's files"
	s.add(unix.SYS_SETNS, l.view.Fd(), unix.CLONE_NEWNS)
	s.closeAllBut(kept)
	t.serve(n, c, templateFiles{channel: kept[0], supervisor: kept[1], boundary: kept[2]})
	if err = s.err; err == nil {
		t.pid, err = s.forkWithoutSignals(kept[0])
	}
	if err != nil {
		requests.Close()
		return nil, err
	}
	return t, nil
}

// copiesAside copies files to numbers at which no program gets one.
func copiesAside(files ...*os.File) (copies []int, err error) {
	for _, file := range files {
		fd, err := unix.FcntlInt(file.Fd(), unix.F_DUPFD_CLOEXEC, firstSpareFD)
		if err != nil {
			return copies, err
		}
		copies = append(copies, fd)
	}
	return copies, nil
}

func closeEach(descriptors []int) {
	for _, fd := range descriptors {
		unix.Close(fd)
	}
}

// serve adds the template's loop. Only a new process enters a PID namespace, and the
// first one cannot have a sibling, so a builder forks both the holder and the spare's process.
func (t *template) serve(n *namespaces, c confinement, files templateFiles) {
	s := t.script
	s.repeat(func() {
		s.purpose = "make the sandbox's namespaces"
		s.receive(files.channel, make([]byte, 1), filesOfRequest)
		s.add(unix.SYS_FCNTL, spareLifelineFD, unix.F_GETFD) // this fails once the channel is closed
		s.branch(unix.CLONE_NEWIPC|unix.CLONE_NEWNS, func() {
			s.add(unix.SYS_DUP3, spareChannelFD, files.channel, unix.O_CLOEXEC) // where it reports
			s.add(unix.SYS_UNSHARE, unix.CLONE_NEWPID)
			s.branch(0, func() {
				s.prepareToStay(spareLifelineFD)
				s.stay()
			})
			s.fork(0)
			s.add(unix.SYS_CLOSE_RANGE, 0, filesOfRequest-1, 0)
			s.mountOwn()
			n.restrict(s, c, uintptr(files.boundary))
			s.add(unix.SYS_CLOSE_RANGE, 0, firstSpareFD-1, 0)
			s.awaitOrder(t.order, files.channel, files.supervisor, s.moveAside(s.applyFilter(c)))
		})
		s.add(unix.SYS_CLOSE_RANGE, 0, filesOfRequest-1, 0)
	})
}

func (t *template) end() {
	t.requests.Close()
	kill(t.pid)
}

func (t *template) newSpare() (*spare, error) {
	orders, ordersEnd, err := newChannel()
	if err != nil {
		return nil, err
	}
	held, lifeline, err := os.Pipe()
	if err == nil {
		err = t.requests.send([]byte{0}, ordersEnd, held)
	}
	ordersEnd.Close()
	held.Close()
	made := &spare{first: &holder{lifeline: lifeline}, orders: orders}
	if err == nil {
		err = t.follow(made)
	}
	if err != nil {
		made.end()
		return nil, err
	}
	return made, nil
}

// follow reads the reports until the spare waits. The builder's and the spare's own come in any order.
func (t *template) follow(made *spare) (failure error) {
	builder, err := t.requests.next()
	if err != nil {
		return err
	}
	if builder.Kind != reportForked {
		return t.script.failure(builder)
	}
	defer kill(int(builder.Value))
	made.orders.bePatient()
	for isWaiting := false; !isWaiting || made.pid == 0; {
		r, err := made.orders.next()
		switch {
		case err != nil:
			return cmp.Or(failure, err)
		case r.Kind == reportWaiting:
			isWaiting = true
		case r.Kind != reportForked:
			failure = t.script.failure(r)
		case made.first.pid == 0:
			made.first.pid = int(r.Value)
		default:
			made.pid = int(r.Value)
		}
	}
	return failure
}

// start sends the template's order. The spare's process has then become the program, or has ended.
func (t *template) start(taken *spare, files []*os.File) error {
	err := taken.orders.send(t.order.bytes(), files...)
	if err == nil {
		_, err = t.script.follow(taken.pid, taken.orders)
	}
	if err != nil {
		taken.end()
		return err
	}
	taken.orders.Close()
	return nil
}

func (s *spare) isWhole() bool { return s.first.isAlive() && s.orders.isQuiet() }

// end is for one that has started nothing, and may be half made.
func (s *spare) end() {
	s.orders.Close()
	if s.pid != 0 {
		kill(s.pid)
	}
	s.first.lifeline.Close()
	if s.first.pid != 0 {
		go waitFor(s.first.pid)
	}
}
