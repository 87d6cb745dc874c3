package appa

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"time"

	"picket/internal/base/hint"
	"picket/internal/base/strictjson"
	"picket/internal/compat/appa/external"
)

// DefaultAddress is where the runtime listens unless told otherwise.
const DefaultAddress = "127.0.0.1:8787"

// Client talks to a runtime.
type Client struct {
	// URL is APPA_RUNTIME_URL; empty is the default address.
	URL string
}

func (c Client) base() string {
	return strings.TrimSuffix(cmp.Or(c.URL, "http://"+DefaultAddress), "/")
}

// IsDefault reports whether the runtime is the one that a hook may start.
func (c Client) IsDefault() bool { return c.base() == Client{}.base() }

func (c Client) do(method, route string, body []byte, limit time.Duration) (status int, answer []byte, err error) {
	request, err := http.NewRequest(method, c.base()+route, bytes.NewReader(body))
	if err != nil || !isLocalHTTP(request.URL) {
		return 0, nil, hint.Errorf("APPA_RUNTIME_URL is not a loopback address").
			With("write it as http://127.0.0.1:PORT")
	}
	request.Header.Set("Content-Type", "application/json")
	client := http.Client{
		Timeout: limit, Transport: &http.Transport{DisableKeepAlives: true},
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}
	response, err := client.Do(request)
	if failure, ok := errors.AsType[*url.Error](err); ok {
		return 0, nil, hint.Errorf("the runtime at %s does not answer: %w", c.base(), failure.Err).
			With("start it with `appa runtime`")
	} else if err != nil {
		return 0, nil, err
	}
	defer response.Body.Close()
	answer, err = io.ReadAll(io.LimitReader(response.Body, 2*strictjson.MaxSize))
	return response.StatusCode, answer, err
}

func isLocalHTTP(address *url.URL) bool {
	return address.Scheme == "http" && address.User == nil && external.IsLoopback(address.Hostname())
}

func (c Client) post(e event, limit time.Duration) (reply, error) {
	body, err := strictjson.Marshal(e)
	if err != nil {
		return reply{}, err
	}
	status, answer, err := c.do(http.MethodPost, "/hook", body, limit)
	if err != nil {
		return reply{}, err
	}
	var r reply
	err = strictjson.Unmarshal(answer, &r)
	switch {
	case err == nil && cmp.Or(r.Error, r.Detail) != "":
		return reply{}, runtimeRefusal(cmp.Or(r.Error, r.Detail))
	case err != nil || status != http.StatusOK || r.Protocol != 1:
		return reply{}, fmt.Errorf("the runtime at %s gave an unreadable answer, with status %d", c.base(), status)
	}
	return r, nil
}

// runtimeRefusal is the runtime's own word that it could not decide.
type runtimeRefusal string

func (r runtimeRefusal) Error() string { return string(r) }

const startStopTimeout = 10 * time.Second

func (c Client) health() (string, error) {
	_, answer, err := c.do(http.MethodGet, "/health", nil, 2*time.Second)
	if err == nil && string(answer) != "ok" && !bytes.HasPrefix(answer, []byte("stale ")) {
		err = hint.Errorf("what listens at %s is not a runtime", c.base()).
			With("free the port, or set APPA_RUNTIME_URL")
	}
	return string(answer), err
}

// Check reports why the runtime does not answer.
func (c Client) Check() error {
	_, err := c.health()
	return err
}

// Config returns the path of the policy that the runtime serves, if it says.
func (c Client) Config() string {
	_, answer, _ := c.do(http.MethodGet, "/binary-fingerprint", nil, 2*time.Second)
	_, path, _ := strings.Cut(string(answer), "\n")
	return path
}

// Stop ends the runtime, and reports whether one was running.
func (c Client) Stop() (bool, error) {
	if _, err := c.health(); errors.Is(err, syscall.ECONNREFUSED) {
		return false, nil
	} else if err != nil {
		return false, err
	}
	status, _, err := c.do(http.MethodPost, "/stop", nil, startStopTimeout)
	if err != nil || status != http.StatusOK {
		return false, hint.Errorf("the runtime at %s is not Picket's, or does not stop", c.base()).
			With("end its process yourself")
	}
	deadline := time.Now().Add(startStopTimeout)
	for c.Check() == nil && time.Now().Before(deadline) {
		time.Sleep(10 * time.Millisecond)
	}
	return true, nil
}

// Ensure starts this binary, detached, as `appa runtime` with arguments, unless
// a healthy runtime answers already. It reports whether it started one.
func (c Client) Ensure(arguments []string) (bool, error) {
	health, err := c.health()
	switch {
	case err == nil && health == "ok":
		return false, nil
	case err == nil:
		if _, err := c.Stop(); err != nil {
			return false, err
		}
	case !errors.Is(err, syscall.ECONNREFUSED):
		return false, err
	}
	complaint, err := spawnRuntime(arguments)
	if err != nil {
		return false, err
	}
	// Of several that start at once, all but one find the port taken.
	if err := c.Check(); err != nil && complaint != "" {
		return false, fmt.Errorf("the runtime did not start: %s", complaint)
	} else if err != nil {
		return false, err
	}
	return complaint == "", nil
}

// spawnRuntime waits until the runtime lets go of standard error, by being
// ready or by ending, and returns what it wrote there.
func spawnRuntime(arguments []string) (complaint string, err error) {
	self, err := os.Executable()
	if err != nil {
		return "", err
	}
	command := &exec.Cmd{
		Path: self, Args: append([]string{"picket", "appa", "runtime", "--background"}, arguments...),
		SysProcAttr: &syscall.SysProcAttr{Setsid: true},
	}
	stderr, err := command.StderrPipe()
	if err != nil {
		return "", err
	}
	if err := command.Start(); err != nil {
		return "", err
	}
	timeout := time.AfterFunc(startStopTimeout, func() { stderr.Close() })
	defer timeout.Stop()
	text, _ := io.ReadAll(stderr) // after a timeout, the health check has the last word
	return strings.Join(strings.Fields(strings.ReplaceAll(string(text), "picket: ", "")), " "), nil
}
