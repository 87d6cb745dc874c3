package consult

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"

	"picket/internal/compat/appa/external"
)

func (c Client) post(ctx context.Context, binding external.Binding, body []byte) ([]byte, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, binding.URL, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	request.Header.Set("Content-Type", "application/json")
	if binding.TokenEnv != "" {
		request.Header.Set("Authorization", "Bearer "+c.getenv(binding.TokenEnv))
	}
	// A redirect could take the call's arguments to a host that the policy does not name.
	client := http.Client{CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}
	response, err := client.Do(request)
	if err != nil {
		return nil, errors.Unwrap(err) // the wrapper repeats the URL, whose query may be secret
	}
	defer response.Body.Close()
	if response.StatusCode/100 != 2 {
		return nil, fmt.Errorf("its URL answered with status %d", response.StatusCode)
	}
	return c.readReply(response.Body)
}

func (c Client) readReply(r io.Reader) ([]byte, error) {
	reply, err := io.ReadAll(io.LimitReader(r, int64(c.Config.MaxBody)+1))
	if len(reply) > c.Config.MaxBody {
		return nil, fmt.Errorf("its reply is larger than max_body_bytes, %d", c.Config.MaxBody)
	}
	return reply, err
}

// commandSlots lets eight commands run at once.
var commandSlots = sync.OnceValue(func() chan struct{} { return make(chan struct{}, 8) })

func (c Client) run(ctx context.Context, binding external.Binding, body []byte) ([]byte, error) {
	select {
	case commandSlots() <- struct{}{}:
		defer func() { <-commandSlots() }()
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	program, err := c.findProgram(binding.Command[0])
	if err != nil {
		return nil, err
	}
	command := exec.CommandContext(ctx, program, binding.Command[1:]...)
	command.Dir = binding.Dir
	command.Stdin = bytes.NewReader(body)
	command.Env = slices.DeleteFunc(slices.Clone(c.Env), func(variable string) bool {
		return strings.HasPrefix(variable, "APPA_") && !strings.HasPrefix(variable, binding.TokenEnv+"=")
	})
	command.Env = append(command.Env, fmt.Sprintf("APPA_CONSULT_TIMEOUT_MS=%d", c.Config.Timeout.Milliseconds()))
	stdout, err := command.StdoutPipe()
	if err != nil {
		return nil, err
	}
	// The command gets a process group, so that a timeout ends its children too.
	command.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	command.Cancel = func() error {
		return errors.Join(syscall.Kill(-command.Process.Pid, syscall.SIGKILL), stdout.Close())
	}
	command.WaitDelay = c.Config.Timeout
	if err := command.Start(); err != nil {
		return nil, err
	}
	reply, err := c.readReply(stdout)
	if err != nil {
		// The first error is the cause.
		_ = command.Cancel()
		_ = command.Wait()
		return nil, err
	}
	if err := command.Wait(); err != nil {
		return nil, fmt.Errorf("its command ended with %w", err)
	}
	return reply, nil
}

// findProgram searches the session's PATH, which is not the daemon's.
func (c Client) findProgram(name string) (string, error) {
	if strings.Contains(name, "/") {
		return name, nil
	}
	for _, dir := range filepath.SplitList(c.getenv("PATH")) {
		if path, err := exec.LookPath(filepath.Join(dir, name)); err == nil && filepath.IsAbs(dir) {
			return path, nil
		}
	}
	return "", fmt.Errorf("its command %q is not on PATH", name)
}
