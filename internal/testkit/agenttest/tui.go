package agenttest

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
	tmux := w.Need("tmux", "install tmux")
	folder, err := os.MkdirTemp(w.Root, "tmux-")
	w.must(err)
	const options = "set -g remain-on-exit on\nset -g status off\nset -g extended-keys on\nset -s escape-time 0\n"
	config := w.WriteFile(filepath.Join(folder, "conf"), options)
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

// Resize changes the size of the terminal.
func (t *Terminal) Resize(columns, rows int) {
	t.w.t.Helper()
	t.run("resize-window", "-x", strconv.Itoa(columns), "-y", strconv.Itoa(rows))
}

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

// Submit enters a line.
func (t *Terminal) Submit(line string) {
	t.w.t.Helper()
	// A paste opens no completion list, which would take the Enter for itself.
	t.run("set-buffer", "--", line)
	t.run("paste-buffer", "-p")
	t.Press("Enter")
}

// Select moves down one of Pi's lists to the option that starts with the text,
// and presses Enter.
func (t *Terminal) Select(option string) {
	t.w.t.Helper()
	// The list is the last thing on the screen with Pi's cursor in front.
	selected := func(screen string) string {
		line, _, _ := strings.Cut(screen[strings.LastIndex(screen, "→")+1:], "\n")
		return line
	}
	for screen := t.WaitFor(option); !strings.Contains(screen, "→ "+option); {
		before := selected(screen)
		t.Press("Down")
		moved := func(screen string) bool { return selected(screen) != before }
		screen = t.WaitUntil("the cursor on "+strconv.Quote(option), moved)
	}
	t.Press("Enter")
}
