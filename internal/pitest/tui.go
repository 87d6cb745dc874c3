package pitest

import (
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
)

// A Terminal is a program in a tmux server of its own.
type Terminal struct {
	w    *World
	tmux []string
}

// Terminal runs a command in a terminal of 160 by 60 cells. The screen stays
// readable after the command ends.
func (w *World) Terminal(argv ...string) *Terminal {
	w.t.Helper()
	tmux := w.need("tmux", "install tmux")
	folder, err := os.MkdirTemp(w.Root, "tmux-")
	w.must(err)
	config := w.WriteFile(filepath.Join(folder, "conf"), "set -g remain-on-exit on\nset -g status off\nset -g extended-keys on\nset -s escape-time 0\n")
	term := &Terminal{w: w, tmux: []string{tmux, "-u", "-f", config, "-S", filepath.Join(folder, "socket")}}
	// With env in front tmux runs even a lone word without a shell.
	term.run(slices.Concat([]string{"new-session", "-d", "-x", "160", "-y", "60", "--", "env"}, argv)...)
	w.t.Cleanup(term.close)
	return term
}

// TUI starts Pi in a terminal, and waits until it takes prompts.
func (w *World) TUI(launch Launch) *Terminal {
	w.t.Helper()
	// Pi draws its editor before it has started the extensions. This one comes
	// after those of the launch, and shows in the footer when they are through.
	const ready = "pi-is-ready"
	signal := w.WriteFile(filepath.Join(w.Root, "ready.js"),
		`export default (pi) => pi.on("session_start", (_, ctx) => ctx.ui.setStatus("zz", "`+ready+`"));`)
	term := w.Terminal(slices.Concat(launch, []string{"--extension", signal})...)
	term.WaitFor(ready)
	return term
}

func (t *Terminal) run(args ...string) string {
	t.w.t.Helper()
	return t.w.MustRun(slices.Concat(t.tmux, args)...)
}

func (t *Terminal) query(format string) string {
	t.w.t.Helper()
	return strings.TrimSpace(t.run("display-message", "-p", format))
}

func (t *Terminal) close() {
	if !t.ended() {
		// The program leads its own process group, and tmux reaps it.
		pid, err := strconv.Atoi(t.query("#{pane_pid}"))
		t.w.must(err)
		_ = syscall.Kill(-pid, syscall.SIGKILL) // It may have just ended.
		t.w.WaitFor("the terminal's program to end", t.ended)
	}
	t.run("kill-server")
}

func (t *Terminal) ended() bool { return t.query("#{pane_dead}") == "1" }

// Screen returns the text on the screen and in the scroll-back.
func (t *Terminal) Screen() string {
	t.w.t.Helper()
	return t.run("capture-pane", "-p", "-J", "-S", "-")
}

// StyledScreen is [Terminal.Screen] with the escape sequences for colour.
func (t *Terminal) StyledScreen() string {
	t.w.t.Helper()
	return t.run("capture-pane", "-p", "-J", "-S", "-", "-e")
}

// WaitFor waits until the text shows, and returns the screen.
func (t *Terminal) WaitFor(text string) string {
	t.w.t.Helper()
	return t.WaitUntil(strconv.Quote(text), func(screen string) bool { return strings.Contains(screen, text) })
}

// WaitUntil waits until the screen meets a condition, and returns it.
func (t *Terminal) WaitUntil(what string, holds func(screen string) bool) string {
	t.w.t.Helper()
	var screen string
	poll(func() bool {
		ended := t.ended()
		screen = t.Screen()
		return ended || holds(screen)
	})
	if !holds(screen) {
		t.w.t.Fatalf("the screen never showed %s:\n%s", what, screen)
	}
	return screen
}

// Press sends keys by tmux's names for them, such as Enter, Down or C-c.
func (t *Terminal) Press(keys ...string) {
	t.w.t.Helper()
	t.run(append([]string{"send-keys"}, keys...)...)
}

// Submit types a line, waits for it to show, and presses Enter.
func (t *Terminal) Submit(line string) {
	t.w.t.Helper()
	before := strings.Count(t.Screen(), line)
	t.Press("-l", "--", line)
	t.WaitUntil("the typed line", func(screen string) bool { return strings.Count(screen, line) > before })
	t.Press("Enter")
}
