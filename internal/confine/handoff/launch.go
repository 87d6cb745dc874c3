package handoff

import (
	"cmp"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"picket/internal/base/home"
	"picket/internal/confine/handoff/shim"
	"picket/internal/confine/plan"
)

// Launch is a program to run in a second sandbox: the command's own profile with a few things uncovered.
// Nothing that a confined command wrote is on its PATH, and a git that it starts is handed back to run confined.
type Launch struct {
	Argv      []string          // the program is looked up as by [Call.Find]
	Dir       string            // a real path; the call's if empty
	Files     []*os.File        // by their numbers
	Env       map[string]string // set on top of the call's, and passed on even if they look secret
	Uncovered Uncovered
	Network   bool // opens the network even if the command's is closed
	// Unfiltered also leaves its connections unjudged. It is for a program whose own settings choose its hosts.
	Unfiltered bool
	// Allowed, if set, waits for the verdict on the call. The sandbox is planned meanwhile.
	Allowed func() error
	// Final holds variables that are set last of all, and have no say in what the sandbox shows.
	Final map[string]string
}

// Run runs a program in a second sandbox, and returns its exit status. It gets the
// shim's signals, and is ended when the call's context ends.
func (c *Call) Run(launch Launch) (int, error) {
	path, err := c.Find(launch.Argv[0])
	if err != nil {
		return 0, err
	}
	dir := cmp.Or(launch.Dir, c.Dir)
	second := plan.Command{
		Argv:      append([]string{path}, launch.Argv[1:]...),
		DirIsReal: true,
		Final:     launch.Final,
		Dir:       dir,
		Env:       c.TrustedEnv(),
		Profile:   c.Command.Profile,
	}
	maps.Copy(second.Env, launch.Env)
	second.Env["PWD"] = dir
	second.Profile.Closed = second.Profile.Closed && !launch.Network
	second.Filtering = c.Command.Filtering
	if c.Ticket.server.sandbox.Partial() {
		entry := filepath.Join(c.Ticket.shims.handBack, shim.Entry)
		second.Argv = slices.Concat([]string{entry, dir, path}, launch.Argv)
	}
	if launch.Unfiltered {
		second.Profile.Filter = nil
	}
	if second.Profile.Filtered() { // it must trust the session's authority, as the command does
		second.Provided = maps.Clone(c.Command.Provided)
		maps.DeleteFunc(second.Provided, func(name, _ string) bool { return launch.Env[name] != "" })
		second.Shown = slices.Clone(c.Command.Shown)
	}
	second.Profile.KeepEnv = slices.Concat(
		second.Profile.KeepEnv, launch.Uncovered.Variables, slices.Collect(maps.Keys(launch.Env)))
	for _, path := range launch.Uncovered.Read {
		second.Shown = append(second.Shown, plan.Shown{Path: path})
	}
	for _, path := range launch.Uncovered.Write {
		second.Shown = append(second.Shown, plan.Shown{Path: path, Writable: true})
	}
	equipped := c.Ticket.equip(second, c.Ticket.shims.handBack, c.Ticket.handBackToken)
	return c.run(equipped, launch.Files, launch.Allowed)
}

// RunConfined runs any program as the command itself could: in the call's folder, with the command's
// profile, variables and shims, and with further variables that must hold nothing secret.
func (c *Call) RunConfined(argv []string, env map[string]string, files []*os.File) (int, error) {
	confined := *c.Command
	confined.Argv = argv
	confined.Dir = c.Dir
	confined.DirIsReal = true
	confined.Env = maps.Clone(c.Env)
	maps.Copy(confined.Env, env)
	return c.run(c.Ticket.equip(confined, c.Ticket.shims.all, c.Ticket.token), files, nil)
}

func (c *Call) run(command *plan.Command, files []*os.File, allowed func() error) (int, error) {
	c.usedSandbox = true
	process, err := c.Ticket.server.sandbox.Start(command, files, func() error {
		if allowed != nil {
			if err := allowed(); err != nil {
				return err
			}
		}
		return c.begin()
	})
	if err != nil {
		return 0, err
	}
	return c.attend(process)
}

// begin is the last step before a program starts.
func (c *Call) begin() error {
	if err := c.Context.Err(); err != nil {
		return err
	}
	c.started()
	return nil
}

// attend stays with a program until it ends.
func (c *Call) attend(process Process) (int, error) {
	ended := make(chan struct{})
	defer close(ended)
	go c.passSignals(process, ended)
	status, notes, err := process.Wait()
	for _, note := range notes {
		c.Ticket.note(note)
	}
	return status, err
}

func (c *Call) passSignals(process Process, ended <-chan struct{}) {
	for {
		select {
		case signal := <-c.signals:
			process.Signal(signal)
		case <-c.Context.Done():
			end(process, ended)
			return
		case <-ended:
			return
		}
	}
}

// end leaves a program a moment to clear up, in which docker stops its container.
func end(process Process, ended <-chan struct{}) {
	process.Signal(syscall.SIGTERM)
	select {
	case <-ended:
	case <-time.After(time.Second):
		process.Signal(syscall.SIGKILL)
	}
}

// Outside prepares an installed program to run in no sandbox at all, from the root folder, with
// [Call.TrustedEnv]. It is for what no second sandbox can hold, such as the user's credential helpers.
// The program and what it starts are killed when the call's context ends.
func (c *Call) Outside(name string, args ...string) (*exec.Cmd, error) {
	path, err := c.Find(name)
	if err != nil {
		return nil, err
	}
	command := exec.CommandContext(c.Context, path, args...)
	command.Dir = "/"
	command.Env = (&plan.Plan{Env: c.TrustedEnv()}).Environ()
	command.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	command.Cancel = func() error { return syscall.Kill(-command.Process.Pid, syscall.SIGKILL) }
	command.WaitDelay = time.Second
	return command, nil
}

// codePaths are the variables that list where programs look for code to run.
var codePaths = []string{
	"PATH", "LD_LIBRARY_PATH", "LD_PRELOAD", "LD_AUDIT", "BASH_ENV", "ENV", "NODE_PATH", "PERL5LIB", "RUBYLIB",
	"PYTHONPATH", "PYTHONHOME", "PYTHONUSERBASE", "PYTHONPYCACHEPREFIX", "VIRTUAL_ENV", "CLASSPATH",
}

// TrustedEnv returns a copy of Env in which PATH and its like lead to nothing that a confined command can write.
func (c *Call) TrustedEnv() map[string]string {
	env := maps.Clone(c.Env)
	for _, name := range codePaths {
		kept := slices.DeleteFunc(filepath.SplitList(env[name]), c.MayBePlanted)
		env[name] = strings.Join(kept, ":")
		if len(kept) == 0 {
			delete(env, name)
		}
	}
	env["PYTHONSAFEPATH"] = "1" // or `python -m` takes modules from the working folder
	return env
}

// MayBePlanted reports whether a confined command could have chosen what a path holds, or where it leads.
func (c *Call) MayBePlanted(path string) bool {
	p := &c.Command.Profile
	writable := func(path string) bool {
		return home.Within(path, p.Project) || p.Writes(path) && !p.Protects(path)
	}
	if !filepath.IsAbs(path) {
		return true
	}
	return slices.ContainsFunc(plan.Route(path), writable)
}
