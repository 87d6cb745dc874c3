package egress

import (
	"context"
	"os"
	"os/exec"
	"sync"
	"syscall"
	"time"

	"picket/internal/base/hint"
	"picket/internal/base/tomlfile"
	"picket/internal/policy"
)

const (
	commandTimeout = time.Minute // a password manager may be waiting for a touch
	commandCache   = 5 * time.Minute
	// commandPath is for the daemon that an agent starts, which inherits no PATH.
	commandPath = "/opt/homebrew/bin:/usr/local/bin:/usr/bin:/bin"
)

// keys reads a file or a variable for each request, and runs a command now and then.
type keys struct {
	byCommand sync.Map // of *commandKey
}

type commandKey struct {
	mu    sync.Mutex
	key   string
	until time.Time
}

// get never puts what it has read into an error.
func (k *keys) get(provider *policy.Provider, now time.Time) (string, error) {
	switch {
	case provider.KeyFile != "":
		data, err := tomlfile.Read(provider.KeyFile)
		if err != nil {
			return "", hint.Errorf("cannot read the key of %s: %w", provider.Name, err).
				With("put the key in that file, or mend key_file")
		}
		return policy.ParseKey(string(data), provider.KeyFile)
	case provider.KeyEnv != "":
		value := os.Getenv(provider.KeyEnv)
		if value == "" {
			// A variable's name is left out, as people paste the key in its place.
			return "", hint.Errorf("the variable in key_env of %s is not set in the daemon", provider.Name).
				With("key_env works only under `picket serve`: run `picket stop`, " +
					"then `picket serve` with the variable set; or use key_file")
		}
		return policy.ParseKey(value, "the variable in key_env of "+provider.Name)
	}
	entry, _ := k.byCommand.LoadOrStore(provider.KeyCommand, &commandKey{})
	cached := entry.(*commandKey)
	cached.mu.Lock()
	defer cached.mu.Unlock()
	if now.Before(cached.until) {
		return cached.key, nil
	}
	key, err := runKeyCommand(provider)
	if err == nil {
		cached.key = key
		cached.until = now.Add(commandCache)
	}
	return key, err
}

// forget makes the next request run the command again.
func (k *keys) forget(provider *policy.Provider) { k.byCommand.Delete(provider.KeyCommand) }

func runKeyCommand(provider *policy.Provider) (string, error) {
	ctx, cancel := context.WithTimeout(context.Background(), commandTimeout)
	defer cancel()
	command := exec.CommandContext(ctx, "/bin/sh", "-c", provider.KeyCommand)
	command.Dir = "/"
	command.WaitDelay = time.Second
	command.Env = append([]string{"PATH=" + commandPath}, os.Environ()...)
	command.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	command.Cancel = func() error { return syscall.Kill(-command.Process.Pid, syscall.SIGKILL) }
	output, err := command.Output()
	// An agent that the command leaves running, as gpg does, may keep the pipe open.
	if err != nil && (command.ProcessState == nil || !command.ProcessState.Success()) {
		return "", hint.Errorf("the key_command of %s failed: %w", provider.Name, err).
			With("run it yourself to see why; the daemon has no terminal and only HOME of your environment, " +
				"so name the program by its full path")
	}
	return policy.ParseKey(string(output), "the output of the key_command of "+provider.Name)
}
