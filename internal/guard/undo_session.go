package guard

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"picket/internal/base/display"
	"picket/internal/base/hint"
	"picket/internal/base/home"
	"picket/internal/policy"
	"picket/internal/store"
	"picket/internal/undo"
)

// diskReserve is what checkpoints leave free on their disk, in bytes.
const diskReserve = 200e6

// KeepCheckpoints has the guard save projects for `picket undo`. Only the daemon's guard
// does, from before its first session. A call waits as long as patience for
// each piece of work on them. Stop ends all writing.
func (g *Guard) KeepCheckpoints(patience time.Duration) (stop func()) {
	g.shelf = undo.NewShelf(undo.Config{
		Dirs:         g.Dirs,
		Key:          g.Store.Key("undo"),
		Now:          g.Now,
		BelievedTime: g.Retention.BelievedTime,
		Patience:     patience,
		Reserve:      diskReserve,
	})
	return g.shelf.Close
}

// joinCheckpoints returns nothing if the session makes none.
func (s *Session) joinCheckpoints(current *policy.Policy) (*undo.Session, error) {
	if s.guard.shelf == nil || !current.Undo.Enabled {
		return nil, nil
	}
	if joined := s.checkpoints.Load(); joined != nil {
		joined.Configure(current.Undo)
		return joined, nil
	}
	member := undo.Member{Root: s.project, ID: s.Root(), Agent: s.agent, Env: s.env}
	joined, err := s.guard.shelf.Join(member, current.Undo)
	if err == nil && !s.checkpoints.CompareAndSwap(nil, joined) {
		joined.Leave()
	}
	return joined, err
}

func (s *Session) leaveCheckpoints() {
	if joined := s.checkpoints.Swap(nil); joined != nil {
		joined.Leave()
	}
}

// StartCheckpoint begins the first one, so that the first call need not wait for all of it.
func (s *Session) StartCheckpoint() {
	checkpoints, _ := s.joinCheckpoints(s.Policy()) // the first call meets the same fault
	if checkpoints != nil && s.parent == "" {
		checkpoints.Start()
	}
}

func (s *Session) endCall(id string) {
	if checkpoints := s.checkpoints.Load(); checkpoints != nil {
		checkpoints.End(id)
	}
}

// Prompted says that the person has the word again, so that a call which has not reported its end never ran.
func (s *Session) Prompted() {
	if checkpoints := s.checkpoints.Load(); checkpoints != nil && s.parent == "" {
		checkpoints.Abandon()
	}
}

// UndoNotices returns the losses, and what is not saved, that the person has not yet heard of.
func (s *Session) UndoNotices() []string {
	checkpoints := s.checkpoints.Load()
	if checkpoints == nil || s.parent != "" { // a subagent has no person, and shares its parent's
		return nil
	}
	return checkpoints.Notices()
}

func (s *Session) briefOnUndo(brief *Brief) {
	const worthShowing = 2000
	brief.Notices = append(brief.Notices, s.UndoNotices()...)
	if checkpoints := s.checkpoints.Load(); checkpoints != nil && checkpoints.Progress() >= worthShowing {
		brief.show(fmt.Sprintf("saving the project: %d files", checkpoints.Progress()))
	}
}

// UndoOff is the status where the policy has switched undo off.
const UndoOff = "off, by the policy: nothing is saved"

func (s *Session) undoStatus() []string {
	checkpoints, _ := s.joinCheckpoints(s.Policy())
	if checkpoints == nil {
		return []string{"Undo: " + UndoOff}
	}
	status := checkpoints.Status()
	lines := []string{"Undo: " + status.Saved}
	for _, line := range status.More {
		lines = append(lines, "  "+line)
	}
	return lines
}

// WithCheckpoints is for a person who looks at, or takes back, what agents did in a folder's project.
func (g *Guard) WithCheckpoints(cwd string, use func(*undo.Project) error) error {
	if g.shelf == nil {
		return hint.Errorf("this guard keeps no checkpoints").With("use the daemon")
	}
	project, err := g.shelf.Find(cwd, g.undoSettings)
	if err != nil {
		return err
	}
	defer project.Release()
	return use(project)
}

func (g *Guard) undoSettings(root string) policy.Undo {
	if _, err := os.Lstat(filepath.Join(root, "picket.toml")); errors.Is(err, fs.ErrNotExist) {
		return g.UserPolicy().Undo // compiled already
	}
	// A fault anywhere in a file puts its last good version in force, so [undo] cannot be read by itself.
	where := g.UserFiles()
	where.Cwd = root
	where.Project = root
	return policy.Load(where).Undo
}

// UndoStatus says what is saved of a folder's project. It makes no first checkpoint.
func (g *Guard) UndoStatus(cwd string) undo.Status {
	root := home.Project(cwd)
	settings := g.undoSettings(root)
	if g.shelf == nil || !settings.Enabled {
		return undo.Status{Saved: UndoOff, Lacking: true}
	}
	return g.shelf.Status(root, settings)
}

// Restore takes back what a person has agreed to, and returns the id of the undo.
func (g *Guard) Restore(project *undo.Project, selection undo.Selection, token string) (int64, error) {
	entry := store.Entry{Kind: store.KindUndo, Project: project.Root(), Session: selection.Of}
	id, err := project.Restore(selection, token)
	if id == 0 {
		return 0, err
	}
	entry.Summary = fmt.Sprintf("a person took changes back, as checkpoint %d", id)
	if err != nil {
		entry.Summary += ", in part: " + display.Clip(err.Error(), 200, 1)
	}
	// The files are restored, so a journal that cannot be written must not pass for a failed undo.
	_ = g.Record(store.Change{Entries: []store.Entry{entry}})
	return id, err
}
