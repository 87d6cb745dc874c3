package linux

import (
	"errors"
	"os"
	"slices"
	"unsafe"

	"golang.org/x/sys/unix"

	"picket/internal/confine/plan"
)

// The bounds of an order. A larger command is started in the ordinary way.
const (
	maxOrderFiles   = 16
	maxOrderStrings = 1024
	maxOrderText    = 96 << 10
)

// order is all that a script could not know when it was started. The waiting process is a
// fork, and receives its bytes at the very address that they have here, so the pointers hold.
type order struct {
	dir, program [unix.PathMax]byte
	ticket       unix.Iovec
	// The shell's arguments are for a program without a #! line.
	argv, shellArgv, env [maxOrderStrings]uintptr

	used int
	text [maxOrderText]byte
}

var errTooLarge = errors.New("the command does not fit in an order")

// awaitOrder ends a script that has no file open below [firstSpareFD]. The order's files get
// the lowest free numbers. If the channel is closed instead, the order names no folder to enter.
func (s *script) awaitOrder(o *order, channel, supervisor int, listener register) {
	s.purpose = "wait for the program"
	s.resetHandlers()
	s.add(callWaiting)
	s.receive(channel, unsafe.Slice((*byte)(unsafe.Pointer(o)), unsafe.Sizeof(*o)), maxOrderFiles)
	s.enterRealFolder(address(s, &o.dir), "the working folder")
	if listener != 0 {
		s.purpose = "have connections reported"
		s.sendFrom(uintptr(supervisor), &o.ticket, listener)
	}
	s.purpose = "start the program"
	s.become(address(s, &o.program), address(s, &o.argv), address(s, &o.shellArgv), address(s, &o.env))
}

// fill fails for a command that is to be started in the ordinary way.
func (o *order) fill(p *plan.Plan, files []*os.File) error {
	command := p.Command
	program, err := command.LookUp()
	if err != nil {
		return err
	}
	if len(files) > maxOrderFiles || slices.Contains(files, nil) {
		return errTooLarge
	}
	o.used = 0
	if command.Filtering != nil {
		start, err := o.store(command.Filtering.Ticket)
		if err != nil {
			return err
		}
		o.ticket = unix.Iovec{Base: start, Len: uint64(len(command.Filtering.Ticket))}
	}
	return errors.Join(
		storePath(&o.dir, command.Dir),
		storePath(&o.program, program),
		o.storeList(&o.argv, command.Argv),
		o.storeList(&o.shellArgv, forShell(program, command.Argv)),
		o.storeList(&o.env, environment(p)))
}

func storePath(into *[unix.PathMax]byte, path string) error {
	text, err := unix.ByteSliceFromString(path)
	if err != nil || copy(into[:], text) < len(text) {
		return errTooLarge
	}
	return nil
}

func (o *order) storeList(into *[maxOrderStrings]uintptr, list []string) error {
	if len(list) >= len(into) {
		return errTooLarge
	}
	for i, item := range list {
		start, err := o.store(item)
		if err != nil {
			return err
		}
		into[i] = uintptr(unsafe.Pointer(start))
	}
	into[len(list)] = 0
	return nil
}

func (o *order) store(item string) (start *byte, err error) {
	text, err := unix.ByteSliceFromString(item)
	if err != nil || copy(o.text[o.used:], text) < len(text) {
		return nil, errTooLarge
	}
	start = &o.text[o.used]
	o.used += len(text)
	return start, nil
}

func (o *order) bytes() []byte {
	return unsafe.Slice((*byte)(unsafe.Pointer(o)), int(unsafe.Offsetof(o.text))+o.used)
}
