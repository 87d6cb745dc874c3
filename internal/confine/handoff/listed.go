package handoff

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"picket/internal/base/hint"
	"picket/internal/base/home"
	"picket/internal/confine/plan"
	"picket/internal/confine/profile"
	"picket/internal/core/action"
	"picket/internal/core/program"
)

// Picket knows nothing of what a further program in `[sandbox] outside` needs, so such a one runs in no sandbox.

// withListed adds those to the known programs. A profile that may not write the project gets none.
func withListed(known []Program, p *profile.Profile) []Program {
	if !p.Writes(p.Project) {
		return known
	}
	all := slices.Clip(known)
	for _, pattern := range p.Outside {
		alternatives, _ := action.ExpandBraces(pattern) // the policy has checked it
		for _, alternative := range alternatives {
			name := program.Name(strings.Fields(alternative)[0])
			if !slices.ContainsFunc(all, func(other Program) bool { return other.Name == name }) {
				all = append(all, Program{Name: name, Serve: serveListed})
			}
		}
	}
	return all
}

// Unsandboxed is a program whose login or socket Picket cannot uncover by itself. It asks to run as a listed one does.
func Unsandboxed(name string, direct ...string) Program {
	return Program{Name: name, Direct: direct, Serve: func(c *Call) (Reply, error) {
		switch p := &c.Command.Profile; {
		case !p.Writes(p.Project):
			return Reply{Inside: true}, nil
		case c.isListed():
			return c.runUnsandboxed()
		}
		reason := name + " would run in no sandbox, with all your files and the network."
		return c.runUnsandboxed(Concern{Reason: reason})
	}}
}

func serveListed(c *Call) (Reply, error) {
	if !c.isListed() {
		return Reply{Inside: true}, nil
	}
	return c.runUnsandboxed()
}

func (c *Call) runUnsandboxed(concerns ...Concern) (Reply, error) {
	if err := c.refuseHiddenPaths(); err != nil {
		return Reply{}, err
	}
	folder, err := c.openDir()
	if err != nil {
		return Reply{}, err
	}
	defer folder.Close()
	if err := c.Judge(Question{Argv: c.Argv(), Leaves: true, Network: true, Concerns: concerns}); err != nil {
		return Reply{}, err
	}
	path, err := c.Find(c.Program.Name)
	if err != nil {
		return Reply{}, err
	}
	command := &exec.Cmd{Path: path, Args: c.Argv(), Dir: folder.Name()}
	command.Env = (&plan.Plan{Env: c.TrustedEnv()}).Environ()
	command.Stdin = c.Files[syscall.Stdin]
	command.Stdout = c.Files[syscall.Stdout]
	command.Stderr = c.Files[syscall.Stderr]
	command.ExtraFiles = c.Files[syscall.Stderr+1:]
	command.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	if err := c.begin(); err != nil {
		return Reply{}, err
	}
	if err := command.Start(); err != nil {
		return Reply{}, err
	}
	status, err := c.attend(unconfined{command})
	return Reply{Status: status}, err
}

// openDir holds the folder that was judged, under a name that no link can take the place of.
func (c *Call) openDir() (*os.File, error) {
	fd, err := syscall.Open(c.Dir, syscall.O_RDONLY|syscall.O_DIRECTORY|syscall.O_CLOEXEC, 0)
	if err != nil {
		return nil, fmt.Errorf("cannot open %s: %w", c.Dir, err)
	}
	folder := os.NewFile(uintptr(fd), fmt.Sprint("/proc/self/fd/", fd))
	actual, _ := os.Readlink(folder.Name())
	if actual != c.Dir {
		folder.Close()
		return nil, fmt.Errorf("the folder %s was moved, so %s did not run", c.Dir, c.Program.Name)
	}
	return folder, nil
}

func (c *Call) isListed() bool {
	var words []program.Word
	for _, arg := range c.Args {
		words = append(words, program.Word{Text: arg})
	}
	run := &action.Action{Kind: action.Run, Command: program.Parse(c.Program.Name, words)}
	run.Command.Typed = c.Program.Name
	return slices.ContainsFunc(c.Command.Profile.Outside, func(text string) bool {
		pattern, err := action.ParseRunPattern(text)
		return err == nil && pattern.Covers(run)
	})
}

func (c *Call) refuseHiddenPaths() error {
	for _, path := range c.existingPaths() {
		view, err := c.View()
		if err != nil {
			return err
		}
		route := plan.Route(path)
		target := route[len(route)-1]
		if home.Within(target, "/proc") || view.Access(target) == profile.Hidden {
			return hint.Errorf("%s did not run, since it names the hidden path %s", c.Program.Name, path).
				With(profile.RunOutside)
		}
	}
	return nil
}

// existingPaths lists those that the arguments may name.
func (c *Call) existingPaths() (paths []string) {
	for _, arg := range c.Args {
		for _, name := range pathsIn(arg) {
			path := name
			if !filepath.IsAbs(name) {
				path = c.Dir + "/" + name
			}
			if _, err := os.Lstat(path); err == nil && name != "" {
				paths = append(paths, path)
			}
		}
	}
	return paths
}

// pathsIn lists each way in which an argument can hold a path: by itself, after = or @, and after a short option.
func pathsIn(arg string) []string {
	_, afterEquals, _ := strings.Cut(arg, "=")
	_, afterAt, _ := strings.Cut(arg, "@")
	paths := []string{arg, afterEquals, afterAt}
	if len(arg) > 2 && arg[0] == '-' {
		paths = append(paths, arg[2:])
	}
	return paths
}

// unconfined is a program that runs in no sandbox.
type unconfined struct{ command *exec.Cmd }

func (u unconfined) Signal(signal syscall.Signal) { _ = syscall.Kill(-u.command.Process.Pid, signal) }

func (u unconfined) Wait() (int, []string, error) {
	err := u.command.Wait()
	if u.command.ProcessState == nil {
		return 0, nil, err
	}
	return ExitCode(u.command.ProcessState.Sys().(syscall.WaitStatus)), nil, nil
}
