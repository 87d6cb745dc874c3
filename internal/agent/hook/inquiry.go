package hook

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"picket/internal/base/strictjson"
)

const (
	inquiryTimeout = 45 * time.Second
	exitPatience   = 3 * time.Second
)

// Inquiry is a talk with a second process of the agent, in lines of JSON. It calls no model.
type Inquiry struct {
	Script  string // set if the agent's program is an interpreter
	Args    []string
	Env     []string // on top of the agent's own
	Opening string   // the first requests
	// NeedsKilling says that the agent does not end when its input does.
	NeedsKilling bool
	// Hear takes a line of the answer, and adds what it says to the hints. It returns any next request.
	Hear func(line []byte, hints Hints) (next string, isComplete bool)
	// ClearUp, if set, is called once the process has ended.
	ClearUp func()
}

// inquire reports the hints each time that there may be more of them.
func (x Exchange) inquire(hinted Hinted, report func(Hints)) (Hints, error) {
	inquiry, err := hinted.Inquiry(x)
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(context.Background(), inquiryTimeout)
	defer cancel()
	second, err := x.secondAgent(ctx, inquiry)
	if err != nil {
		return nil, err
	}
	requests, err := second.StdinPipe()
	if err != nil {
		return nil, err
	}
	answers, err := second.StdoutPipe()
	if err != nil {
		return nil, err
	}
	if err := second.Start(); err != nil {
		return nil, err
	}
	defer context.AfterFunc(ctx, func() { answers.Close() })() // a server may keep the pipe open
	hints, err := inquiry.talk(requests, answers, report)

	requests.Close() // at which the agent stops its servers, and ends
	if inquiry.NeedsKilling {
		cancel()
	}
	defer time.AfterFunc(exitPatience, cancel).Stop()
	_ = second.Wait() // it has answered, or err says that it has not
	if inquiry.ClearUp != nil {
		inquiry.ClearUp()
	}
	return hints, err
}

// secondAgent is the very program that ran the hook, with the variables that it was started with.
func (x Exchange) secondAgent(ctx context.Context, inquiry Inquiry) (*exec.Cmd, error) {
	pid, argv := findAgent(x.parent)
	program := x.dialect.Info().Program
	if len(argv) == 0 || !strings.HasPrefix(filepath.Base(cmp.Or(inquiry.Script, argv[0])), program) {
		return nil, errors.New("the hook was not run by " + program)
	}
	path, err := os.Readlink(fmt.Sprintf("/proc/%d/exe", pid))
	if err != nil {
		return nil, err
	}
	variables, err := os.ReadFile(fmt.Sprintf("/proc/%d/environ", pid))
	if err != nil {
		return nil, err
	}
	args := inquiry.Args
	if inquiry.Script != "" {
		args = append([]string{inquiry.Script}, args...)
	}
	second := exec.CommandContext(ctx, path, args...)
	second.Dir = x.session.Cwd()
	second.Env = strings.FieldsFunc(string(variables), func(r rune) bool { return r == 0 })
	second.Env = append(second.Env, inquiry.Env...)
	second.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	second.Cancel = func() error { return syscall.Kill(-second.Process.Pid, syscall.SIGKILL) }
	return second, nil
}

func (i Inquiry) talk(requests io.Writer, answers io.Reader, report func(Hints)) (Hints, error) {
	if _, err := fmt.Fprintln(requests, i.Opening); err != nil {
		return nil, err
	}
	hints := Hints{}
	lines := bufio.NewScanner(answers)
	lines.Buffer(nil, strictjson.MaxSize)
	for lines.Scan() {
		next, isComplete := i.Hear(lines.Bytes(), hints)
		report(hints)
		if isComplete {
			return hints, nil
		}
		if next == "" {
			continue
		}
		if _, err := fmt.Fprintln(requests, next); err != nil {
			return nil, err
		}
	}
	return nil, errors.Join(io.ErrUnexpectedEOF, lines.Err())
}
