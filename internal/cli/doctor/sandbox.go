package doctor

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"picket/internal/agent"

	"picket/internal/base/hint"
	"picket/internal/base/home"
	"picket/internal/confine/place"
	"picket/internal/confine/profile"
	"picket/internal/confine/runner"
	"picket/internal/confine/withhold"
	"picket/internal/policy"
)

func checkSandbox(where policy.Where, current *policy.Policy) []Check {
	const name = "sandbox"
	mode := current.Sandbox.Mode
	path := os.Getenv("PATH")
	if mode == policy.SandboxOff {
		detail := "off, so only picket run and packages that ask for it confine commands"
		return []Check{{Name: name, Status: Warn, Detail: detail}}
	}
	env := current.Env(where.Cwd, where.Project, map[string]string{"PATH": path})
	support := runner.Probe(profile.Widest(current, env), path)
	switch {
	case support.Backend == "" && mode == policy.SandboxAlways:
		detail := "none, and the mode is always, so no command runs: " + support.Reason
		return []Check{{Name: name, Status: Fail, Detail: detail, Hint: support.Repair}}
	case support.Backend == "":
		detail := "none, so rules alone judge commands: " + support.Reason
		return []Check{{Name: name, Status: Warn, Detail: detail, Hint: support.Repair}}
	case current.LacksGoodVersion():
		return []Check{{Name: name, Status: Warn, Detail: "not tried, since a policy file does not load"}}
	}
	if err := trySandbox(where); err != nil {
		return []Check{agent.Failed(name, err)}
	}
	check := Check{
		Name: name, Status: OK, More: place.Gaps(current, support),
		Detail: fmt.Sprintf("%s kept a command from Picket's key", support.Backend),
	}
	checks := []Check{check}
	if support.Partial {
		detail := support.Title + " holds only a part of each profile, and is used since " + support.Reason
		checks = append(checks, Check{Name: name, Status: Warn, Detail: detail, Hint: support.Repair})
	}
	checks = append(checks, checkNetwork(current, support))
	return append(checks, checkVariables(current)...)
}

const variablesCheck = "variables"

// checkVariables goes by this process's variables, which an agent that starts from the same shell has too.
func checkVariables(current *policy.Policy) []Check {
	names := place.WithheldBy(current, current.Sandbox.Profiles(false), home.Environment())
	if len(names) == 0 {
		return nil
	}
	return []Check{{Name: variablesCheck, Status: OK, Detail: withhold.Notice(names)}}
}

func checkNetwork(current *policy.Policy, support profile.Support) Check {
	detail, isHeld := place.DescribeNetwork(current, current.Sandbox.Profiles(false), support)
	if !isHeld {
		return Check{Name: "sandbox", Status: Warn, Detail: detail}
	}
	return Check{Name: "sandbox", Status: OK, Detail: detail}
}

// trySandbox has a confined command open a file that this process can. It runs in
// the current project, since a project's size or settings may be what stops every command.
func trySandbox(where policy.Where) error {
	key := filepath.Join(where.Dirs.State, "key")
	binary, err := os.Executable()
	if err != nil {
		return err
	}
	project := where.Cwd
	if where.Project == "/" { // which no session confines
		if project, err = os.MkdirTemp("", "picket-doctor-"); err != nil {
			return err
		}
		defer os.RemoveAll(project)
	}
	if _, err := os.Stat(key); err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
	defer cancel()
	args := slices.Concat([]string{"run", "--"}, sandboxProbe(), []string{key})
	command := exec.CommandContext(ctx, binary, args...)
	var complaint bytes.Buffer
	command.Dir = project
	command.Stderr = &complaint
	switch out, err := command.Output(); {
	case err != nil:
		return hint.Errorf("a confined command did not run (%w): %s", err, strings.TrimSpace(complaint.String())).
			With("try `picket run true`")
	case string(out) != "hidden\n":
		return hint.Errorf("a confined command could open Picket's key").
			With("remove the exception or the disable that names it")
	}
	return nil
}

// sandboxProbe says whether it can open the file that follows it.
func sandboxProbe() []string {
	return []string{"/bin/sh", "-c", `if (: < "$0") 2>/dev/null; then echo open; else echo hidden; fi`}
}
