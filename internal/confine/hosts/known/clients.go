package known

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"
)

// patience bounds a client's answer. It usually takes a fraction of a second.
const patience = 20 * time.Second

// passedOn lists the variables by which version managers find a client. Any other might load a project's code.
var passedOn = []string{
	"HOME", "USER", "XDG_DATA_HOME", "RUSTUP_HOME", "PYENV_ROOT", "PYENV_VERSION", "VOLTA_HOME", "ASDF_DATA_DIR",
	"MISE_DATA_DIR", "NODENV_ROOT", "GOENV_ROOT",
}

// asking has one caller in a process ask, while the others wait for what it stores.
var asking sync.Mutex

// question is for an installed client: which index does it use if it is told of none?
type question struct {
	kind Kind
	ask  func(*client) []string
	// program is the client's path.
	program string
	// subject changes with the installation.
	subject string
}

// questions leaves out the clients that are not installed, and those whose default the user has replaced.
func (h *Hosts) questions() []question {
	var questions []question
	add := func(name string, kind Kind, ask func(*client) []string) bool {
		if slices.Contains(h.Settings().replaced, name) {
			return true
		}
		program := h.user.program(strings.Fields(name)[0])
		if program != "" {
			questions = append(questions, question{kind, ask, program, name + h.user.stamp(program)})
		}
		return program != ""
	}
	if !add("npm", NPM, askNPM) {
		add("pnpm", NPM, askPnpm)
	}
	add("python3", Python, askPip)
	add("uv", Python, askUV)
	add("go GOPROXY", Go, askGoProxy)
	add("go GOSUMDB", Go, askGoDatabase)
	add("cargo", Cargo, askCargo)
	add("mvn", Maven, askMaven)
	return questions
}

// stamp describes a client's program, and the settings that may have come with it.
func (u user) stamp(program string) string {
	prefix := filepath.Dir(filepath.Dir(program))
	root := u.installedIn(program)
	stamp := ""
	for _, path := range []string{program, prefix + "/etc/npmrc", root + "/conf/settings.xml", root + "/go.env"} {
		if info, err := os.Stat(path); err == nil {
			stamp += fmt.Sprintln(path, info.Size(), info.ModTime().UnixNano())
		}
	}
	return stamp
}

// AskClients has each installed client name its default index, unless its answer is stored.
func (h *Hosts) AskClients() {
	asking.Lock()
	defer asking.Unlock()
	var running sync.WaitGroup
	for _, q := range h.questions() {
		if _, found := h.user.recall(q.subject); !found {
			running.Go(func() { h.user.ask(q) })
		}
	}
	running.Wait()
}

func (u user) ask(q question) {
	scratch, err := u.makeScratch()
	if err != nil {
		return
	}
	defer os.RemoveAll(scratch)
	u.remember(q.subject, q.ask(&client{user: u, program: q.program, scratch: scratch}), forever)
}

// client runs in the root folder, so that it meets no project. Its caches are in a scratch folder,
// so that it leaves nothing behind and loads nothing that a confined command has cached.
type client struct {
	user    user
	program string
	scratch string
}

type answer struct{ output, errors string }

// run does not mind a failure, whose text may be the answer.
func (c *client) run(variables []string, args ...string) answer {
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	var output, errors strings.Builder
	command := exec.CommandContext(ctx, c.program, args...)
	command.Dir = "/"
	command.Stdout = &output
	command.Stderr = &errors
	command.WaitDelay = time.Second
	command.Env = []string{"PATH=" + c.user.searchPath(), "NO_COLOR=1", "COREPACK_ENABLE_NETWORK=0"}
	command.Env = append(command.Env, variables...)
	for _, name := range []string{"TMPDIR", "XDG_CACHE_HOME", "XDG_STATE_HOME"} {
		command.Env = append(command.Env, name+"="+c.scratch)
	}
	for _, name := range passedOn {
		if value := c.user.env[name]; value != "" {
			command.Env = append(command.Env, name+"="+value)
		}
	}
	_ = command.Run()
	return answer{output.String(), errors.String()}
}

// firstAddress returns a list of at most one.
func firstAddress(text string) []string {
	for word := range strings.FieldsFuncSeq(text, func(r rune) bool { return strings.ContainsRune(" \n`<>", r) }) {
		if strings.HasPrefix(word, "https://") {
			return []string{word}
		}
	}
	return nil
}
