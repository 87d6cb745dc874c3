package gemini

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"

	"picket/internal/agent/hook"
	"picket/internal/agent/setup"
	"picket/internal/base/disk"
	"picket/internal/base/home"
	"picket/internal/base/strictjson"
	"picket/internal/guard"
)

// Gemini CLI saves a call with the values that Picket put back, and would send them to the model
// when the session is resumed. So Picket returns the model's own texts to the session file.

// restorations is what Picket has changed in the calls of one session.
type restorations struct {
	guard   *guard.Guard
	event   hook.Event
	process int
}

// A restoration is a text as the model wrote it. It is kept under a digest of the text that ran.
type restoration struct {
	Written string `json:"written"`
	Process int    `json:"process"`
}

func (r restorations) path() string {
	return filepath.Join(r.guard.Dirs.State, "gemini-restored", filepath.Base(r.event.Session)+".json")
}

// loadedMark exists if this process has loaded a session file that still held values.
func (r restorations) loadedMark() string { return fmt.Sprintf("%s.%d", r.path(), r.process) }

func (r restorations) read() (known map[string]restoration, err error) {
	known = map[string]restoration{}
	if saved := hook.ReadSettings(r.path()); saved != "" {
		err = strictjson.Unmarshal([]byte(saved), &known)
	}
	return known, err
}

// saving keeps the calls of one batch from losing each other's notes.
var saving sync.Mutex

// note remembers the arguments of the event's call that differ from those which will run.
func (r restorations) note(rewritten any) error {
	saving.Lock()
	defer saving.Unlock()
	known, err := r.read()
	if err != nil {
		return err
	}
	args, _ := rewritten.(map[string]any)
	for name := range args {
		written := text(r.event.Input, name)
		if runs := text(args, name); runs != written {
			known[r.guard.Digest([]byte(runs))] = restoration{written, r.process}
		}
	}
	saved, err := strictjson.Marshal(known)
	if err != nil {
		return err
	}
	return home.WriteFile(r.path(), saved, 0o600)
}

// takeBack cleans the session file. Gemini CLI only appends to it, and waits for the hook.
func (r restorations) takeBack() error {
	known, err := r.read()
	if err != nil || len(known) == 0 {
		return err
	}
	before, err := setup.ReadIfPresent(r.event.Transcript)
	if err != nil {
		return err
	}
	var after strings.Builder
	var changed, wasLoaded bool
	for line := range strings.Lines(string(before)) {
		clean, found := r.cleanLine(line, known)
		after.WriteString(clean)
		for _, one := range found {
			changed = true
			wasLoaded = wasLoaded || one.Process != r.process
		}
	}
	if wasLoaded {
		if err := os.WriteFile(r.loadedMark(), nil, 0o600); err != nil {
			return err
		}
	}
	if !changed {
		return nil
	}
	return home.WriteFile(r.event.Transcript, []byte(after.String()), 0o600)
}

func (r restorations) cleanLine(line string, known map[string]restoration) (clean string, found []restoration) {
	var entry any
	if !strings.Contains(line, `"args"`) || strictjson.Unmarshal([]byte(line), &entry) != nil {
		return line, nil
	}
	entry = strictjson.MapStrings(entry, func(_, value string) string {
		one, ok := known[r.guard.Digest([]byte(value))]
		if !ok {
			return value
		}
		found = append(found, one)
		return one.Written
	})
	if found == nil {
		return line, nil
	}
	encoded, _ := strictjson.Marshal(entry) // it came from JSON
	return string(encoded) + "\n", found
}

// areLoaded reports whether the conversation holds values, since Gemini CLI was killed before they were taken back.
func (r restorations) areLoaded() bool { return disk.Exists(r.loadedMark()) }
