package cli

import (
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/term"

	"picket/internal/base/display"
	"picket/internal/cli/doctor"
	"picket/internal/cli/why"
	"picket/internal/store"
)

// recentEntries fit on one screen.
const recentEntries = 20

// recentLog is the journal as a person at a terminal reads it.
type recentLog struct {
	filter logFilter
	limit  int // 0 for none
	// isQuick looks only at the newest part of a long journal.
	isQuick bool

	part     why.Recent
	entries  []store.Entry // the latest first
	hasOlder bool
}

// isRoutine is true of what every session, every model request and `picket doctor` leave behind.
func isRoutine(entry store.Entry) bool {
	isRequest := entry.Outcome == "signed" || entry.Outcome == "forwarded"
	return entry.Kind == store.KindSession || isRequest || doctor.IsProbe(entry)
}

func (l *recentLog) keeps(entry store.Entry) bool {
	return l.filter.keeps(entry) && (l.filter.kind != "" || !isRoutine(entry))
}

// read leaves out a question whose answer follows, since that says the same and more.
func (l *recentLog) read(db *store.Store) error {
	answered := map[string]bool{}
	search := l.filter.search()
	search.After = l.part.After
	search.Before = l.part.Head + 1
	return db.Newest(search, func(entry store.Entry) bool {
		if !l.keeps(entry) {
			return true
		}
		fate := why.FateOf(entry)
		call := why.CallOf(entry)
		if fate.Open && answered[call] {
			delete(answered, call)
			return true
		}
		if fate.Asked && !fate.Open {
			answered[call] = true
		}
		l.hasOlder = l.limit > 0 && len(l.entries) == l.limit
		if !l.hasOlder {
			l.entries = append(l.entries, entry)
		}
		return !l.hasOlder
	})
}

func (l *recentLog) print(db *store.Store, follow bool) error {
	part, err := why.FindRecent(db)
	if err != nil {
		return err
	}
	l.part = why.Recent{Head: part.Head}
	if l.isQuick {
		l.part = part
	}
	if err := l.read(db); err != nil {
		return err
	}
	for _, entry := range slices.Backward(l.entries) {
		l.printLine(entry)
	}
	if !follow {
		l.printFooter()
		return nil
	}
	fmt.Println(paint(dim, "Waiting for new entries "+l.scope()+"."))
	return followLog(db, part.Head, l.keeps, func(entry store.Entry) error {
		l.printLine(entry)
		return nil
	})
}

func (l *recentLog) scope() string {
	if l.filter.project == nil {
		return "in any project"
	}
	return "in " + l.filter.project.Name
}

func (l *recentLog) printFooter() {
	matching := ""
	if l.filter.isNarrowed() {
		matching = " matching"
	}
	var text string
	switch {
	case len(l.entries) == 0:
		text = fmt.Sprintf("There are no%s entries %s.", matching, l.scope()+l.part.Limit())
	case l.hasOlder:
		text = fmt.Sprintf("These are the last %d%s entries %s; -n N shows more.", len(l.entries), matching, l.scope())
	default:
		text = fmt.Sprintf("These are all%s entries %s.", matching, l.scope()+l.part.Limit())
	}
	if !l.hasOlder && l.part.After > 0 {
		text += " -n N looks further back."
	}
	if l.filter.project != nil {
		text += " --all shows every project."
	}
	if len(l.entries) == 0 {
		say("%s", text)
		return
	}
	fmt.Println()
	printWrapped(0, 0, text)
	say("`picket why ID` explains a stop. `picket undo ID` goes back to before a call.")
}

func (l *recentLog) printLine(entry store.Entry) {
	start := fmt.Sprintf("%-6s %s", why.ID(entry), entry.Time.Local().Format("Jan _2 15:04"))
	if l.filter.project == nil {
		project := strings.TrimPrefix(filepath.Base("/"+entry.Project), "/")
		start += fmt.Sprintf(" %-12s", display.Shorten(project, 12))
	}
	word, shade := wordFor(entry)
	start = display.Line(start)
	const wordWidth = 9
	room := terminalWidth() - len([]rune(start)) - wordWidth - 2
	what := display.Line(describeEntry(entry))
	ending := display.Line(endingOf(entry))
	// What was done counts for more than the ending, which `picket why` repeats.
	what = display.Shorten(what, room)
	ending = display.Shorten(ending, room-len([]rune(what)))
	if !strings.HasPrefix(ending, endingStart) { // nothing of it is left
		ending = ""
	}
	fmt.Println(paint(dim, start), paint(shade, fmt.Sprintf("%-*s", wordWidth, word)), what+paint(dim, ending))
}

func terminalWidth() int {
	const narrowest = 70
	width, _, err := term.GetSize(int(os.Stdout.Fd()))
	if err != nil || width == 0 {
		return math.MaxInt32
	}
	return max(width, narrowest)
}

func wordFor(entry store.Entry) (string, colour) {
	fate := why.FateOf(entry)
	switch {
	case entry.Outcome == store.Failed || entry.Outcome == store.FailedUnseen:
		return "failed", red
	case entry.Held:
		return "held", yellow
	case fate.Stopped:
		return "stopped", red
	case fate.Open:
		return "asked", yellow
	case fate.Asked:
		return "approved", yellow
	case entry.Kind == store.KindCall, entry.Kind == store.KindSandbox:
		return "allowed", green
	case entry.Kind == store.KindAdmission:
		return "redacted", plain
	}
	return entry.Kind, plain
}

// describeEntry leaves out the shell's name, which a command speaks for.
func describeEntry(entry store.Entry) string {
	if entry.Outcome == "redact" && entry.Source != "" {
		return display.Count(len(entry.Findings)+entry.MoreFindings, "value") + " from " + sourceOf(entry)
	}
	subject := why.Subject(entry)
	isCall := entry.Kind == store.KindCall || entry.Kind == store.KindAnswer
	needsNoTool := !isCall || entry.Tool == "bash"
	if needsNoTool && subject != "" {
		return subject
	}
	return strings.TrimSpace(entry.Tool + " " + subject)
}

// sourceOf names a file in the project from the project's root.
func sourceOf(entry store.Entry) string {
	if entry.Project == "" {
		return entry.Source
	}
	return strings.TrimPrefix(entry.Source, entry.Project+"/")
}

const endingStart = "  ("

func endingOf(entry store.Entry) string {
	var parts []string
	if entry.Sandbox == "outside" && !why.FateOf(entry).Stopped {
		parts = append(parts, "outside the sandbox")
	}
	if why.IsMidCommand(entry) && !why.IsConnection(entry) {
		parts = append(parts, "handed off")
	}
	if why.Interrupts(entry) {
		for _, ref := range entry.Rules {
			parts = append(parts, ref.ID)
		}
	}
	if entry.By != "" {
		parts = append(parts, why.FateOf(entry).Words)
	}
	if parts == nil {
		return ""
	}
	return endingStart + strings.Join(slices.Compact(parts), "; ") + ")"
}
