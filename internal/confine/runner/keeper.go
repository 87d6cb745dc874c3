package runner

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"sync"
	"syscall"

	"picket/internal/base/strictjson"
	"picket/internal/confine/hosts"
	"picket/internal/confine/profile"
)

// maxRemembered is how many of the latest commands can still ask from a background process.
const maxRemembered = 1024

var errKeeperEnded = errors.New("the process that holds the sandbox has ended")

// Keeper drives [Supervise] in a process of its own, as Pi's extension does.
type Keeper struct {
	process *exec.Cmd
	input   io.WriteCloser
	inputs  *os.File // of the commands
	ended   chan struct{}
	sending sync.Mutex

	mutex    sync.Mutex
	lastID   int
	commands map[int]*keptCommand
}

type keptCommand struct {
	judges Judges
	output io.Writer
	last   chan event
}

// Exit is how a command of a [Keeper] ended.
type Exit struct {
	Status int
	Note   string // for the model

	id int // of its request
}

// StartKeeper starts `picket keeper`.
func StartKeeper(name profile.Backend) (*Keeper, error) {
	inputs, inputsEnd, err := newInputs()
	if err != nil {
		return nil, err
	}
	defer inputsEnd.Close()
	process := &exec.Cmd{
		Path:       ownProgram,
		Args:       []string{"picket", "keeper", string(name)},
		Dir:        "/",
		Env:        []string{"TMPDIR=" + os.TempDir(), inputsVariable + "=1"},
		ExtraFiles: []*os.File{inputsEnd},
		// So that it outlives its caller's process group, and clears up.
		SysProcAttr: &syscall.SysProcAttr{Setsid: true},
	}
	input, err := process.StdinPipe()
	if err != nil {
		return nil, err
	}
	events, err := process.StdoutPipe()
	if err != nil {
		return nil, err
	}
	if err := process.Start(); err != nil {
		return nil, fmt.Errorf("cannot start the process that holds the sandbox: %w", err)
	}
	k := &Keeper{
		process:  process,
		input:    input,
		inputs:   inputs,
		ended:    make(chan struct{}),
		commands: map[int]*keptCommand{},
	}
	go k.receive(events)
	return k, nil
}

// Run runs a command to its end, and kills it when ctx is done. Its output and errors both go to output,
// or to its input if that is a terminal. The input may be nil.
func (k *Keeper) Run(ctx context.Context, c *Command, judges Judges, input *os.File, output io.Writer) (Exit, error) {
	kept := &keptCommand{judges: judges, output: output, last: make(chan event, 1)}
	id := k.remember(kept)
	if err := k.send(request{ID: id, Run: c, HasInput: input != nil}, input); err != nil {
		return Exit{}, err
	}
	defer context.AfterFunc(ctx, func() { _ = k.send(request{ID: id}, nil) })() // one that is gone has killed it
	for {
		select {
		case <-judges.Interrupts:
			_ = k.send(request{ID: id, Interrupts: true}, nil) // as above
		case last := <-kept.last:
			if last.Exit == nil {
				return Exit{}, errors.New(cmp.Or(last.Error, "the command has no exit status"))
			}
			judges.report(last.Failure)
			return Exit{Status: *last.Exit, Note: last.Note, id: id}, nil
		case <-k.ended:
			return Exit{}, errKeeperEnded
		}
	}
}

// Ended reports whether the keeper can run nothing more.
func (k *Keeper) Ended() bool {
	select {
	case <-k.ended:
		return true
	default:
		return false
	}
}

// Close ends all that the commands have started, and waits for that.
func (k *Keeper) Close() {
	k.input.Close()
	<-k.ended
}

func (k *Keeper) remember(kept *keptCommand) (id int) {
	k.mutex.Lock()
	defer k.mutex.Unlock()
	k.lastID++
	k.commands[k.lastID] = kept
	return k.lastID
}

// find also forgets an old command when a new one ends. One that still runs stays.
func (k *Keeper) find(e event) *keptCommand {
	k.mutex.Lock()
	defer k.mutex.Unlock()
	kept := k.commands[e.ID]
	if kept != nil && e.isLast() {
		k.commands[e.ID] = &keptCommand{judges: kept.judges}
		old := k.commands[e.ID-maxRemembered]
		if old != nil && old.last == nil {
			delete(k.commands, e.ID-maxRemembered)
		}
	}
	return kept
}

func (e event) isLast() bool { return e.Exit != nil || e.Error != "" }

func (k *Keeper) send(r request, input *os.File) error {
	line, err := strictjson.Marshal(r)
	if err != nil {
		return err
	}
	k.sending.Lock()
	defer k.sending.Unlock()
	if input != nil && sendInput(k.inputs, r.ID, input) != nil {
		return errKeeperEnded
	}
	if _, err := k.input.Write(append(line, '\n')); err != nil {
		return errKeeperEnded
	}
	return nil
}

func (k *Keeper) receive(events io.Reader) {
	defer close(k.ended)
	defer k.process.Wait() //nolint:errcheck // each waiting command is told that it has ended
	defer k.input.Close()
	defer k.inputs.Close()
	lines := strictjson.NewLines(events)
	for {
		line, err := lines.Next()
		var e event
		if err != nil || strictjson.Unmarshal(line, &e) != nil {
			return
		}
		kept := k.find(e)
		switch {
		case e.HandOff != nil || e.Connection != nil:
			go k.answer(e, kept)
		case kept == nil || kept.last == nil:
		case e.isLast():
			kept.last <- e
		case len(e.Data) > 0:
			_, _ = kept.output.Write(e.Data) // the command goes on if nobody reads
		}
	}
}

func (k *Keeper) answer(question event, kept *keptCommand) {
	var grant hosts.Grant
	var err error
	switch {
	case kept == nil:
		err = errors.New("its command is too old")
	case question.HandOff != nil:
		err = kept.judges.HandOff(context.Background(), *question.HandOff)
	default:
		grant, err = kept.judges.Connection(context.Background(), *question.Connection)
	}
	v := verdict{Question: question.Question, Allowed: err == nil, Reach: grant.Reach}
	if err != nil {
		v.Reason = err.Error()
	}
	_ = k.send(request{ID: question.ID, Verdict: &v}, nil) // a keeper that is gone lets nothing through
}
