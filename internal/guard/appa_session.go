package guard

import (
	"cmp"
	"crypto/rand"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"picket/internal/base/display"
	"picket/internal/base/hint"
	"picket/internal/base/home"
	"picket/internal/compat/appa/flow"
	"picket/internal/core/label"
	"picket/internal/policy"
	"picket/internal/store"
)

// AppaOpening is what an agent that supports appa.toml found when it started.
type AppaOpening struct {
	Marker *string `json:"marker,omitzero"` // the content of .pi/openappa, if there is one
	Off    bool    `json:"off,omitzero"`    // a person used /appa off in this session
}

// appaLaunch is how a family's first session was gated. Subagents inherit it.
type appaLaunch struct {
	ByVariable bool              `json:"byVariable,omitzero"`
	ByMarker   bool              `json:"byMarker,omitzero"`
	Off        bool              `json:"off,omitzero"`
	AlwaysOn   string            `json:"alwaysOn"` // the path of that marker
	Choice     policy.AppaChoice `json:"choice"`
}

func (s *Session) getenv(name string) string { return s.env[name] }

func (s *Session) launchAppa(opening *AppaOpening) *appaLaunch {
	if opening == nil {
		return nil
	}
	userHome := cmp.Or(s.env["HOME"], s.guard.Dirs.User)
	return &appaLaunch{
		ByVariable: s.env["APPA_GATE"] == "1", ByMarker: opening.Marker != nil, Off: opening.Off,
		AlwaysOn: filepath.Join(cmp.Or(s.env["XDG_CONFIG_HOME"], filepath.Join(userHome, ".config")), "pi-openappa", "always-on"),
		Choice:   policy.ChooseAppa(userHome, *cmp.Or(opening.Marker, new("")), s.getenv),
	}
}

func (l *appaLaunch) alwaysOn() bool {
	_, err := os.Lstat(l.AlwaysOn)
	return err == nil
}

// appaGate says what puts the session under an appa.toml, or is empty if nothing does.
func (s *Session) appaGate() string {
	switch launch := s.inherited.Appa; {
	case launch == nil:
	case launch.ByVariable && !launch.Off:
		return "APPA_GATE=1"
	case launch.ByMarker && !launch.Off:
		return "the project's .pi/openappa"
	case launch.alwaysOn():
		return "the always-on marker " + launch.AlwaysOn
	}
	return ""
}

// AppaCommand is /appa, with on, off or (nil) neither. It returns the status.
func (s *Session) AppaCommand(on *bool) (string, error) {
	launch := s.inherited.Appa
	if on != nil {
		if launch == nil || s.parent != "" {
			return "", hint.Errorf("this session cannot switch OpenAPPA").With("use /appa in the session that you started")
		}
		word := "off"
		if *on {
			word = "on"
		}
		entry := store.Entry{Kind: "switch", Outcome: word, Summary: "OpenAPPA was switched " + word + " for every session"}
		launch.Off = !*on
		if err := s.passOn(s.packs.Load().list, entry); err != nil {
			return "", err
		}
		if err := launch.setAlwaysOn(*on); err != nil {
			return "", hint.Errorf("%w", err).With("make that folder writable")
		}
	}
	return safeLines(s.appaStatus()), nil
}

func (l *appaLaunch) setAlwaysOn(on bool) error {
	if on {
		return home.WriteFile(l.AlwaysOn, nil, 0o644)
	}
	if err := os.Remove(l.AlwaysOn); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

func familyOf(root string) string { return "agent:" + root }

// memberID is the session's name within its family.
func (s *Session) memberID(id string) string {
	if id == s.root() {
		return ""
	}
	return id
}

// noPolicy is a failure to load an appa.toml, whose text is for the user alone.
type noPolicy struct{ error }

func (n noPolicy) Unwrap() error { return n.error }

func (s *Session) beginFamily(c *familyChange) error {
	launch := s.inherited.Appa
	where := policy.Where{Dirs: s.guard.Dirs, Cwd: s.inherited.Cwd, Project: s.inherited.Project}
	loaded, err := policy.LoadAppa(where, launch.Choice, s.policy.Current().Appa, launch.ByVariable || launch.alwaysOn())
	if err != nil {
		return noPolicy{err}
	}
	if c.begin(loaded.Policy); loaded.OfProject {
		c.Project = where.Project
	}
	c.Warnings = loaded.Warnings
	return nil
}

// changeFamily hands the session's family to change, which commits it if it should last.
func (s *Session) changeFamily(change func(*familyChange, *flow.Engine) error) error {
	id := familyOf(s.root())
	defer s.guard.families.lock(id)()
	family, err := s.guard.families.read(s.guard, id, s.beginFamily)
	if err != nil {
		return err
	}
	family.Family.Join(s.memberID(s.id), s.memberID(s.parent))
	env := make([]string, 0, len(s.env))
	for name, value := range s.env {
		env = append(env, name+"="+value)
	}
	engine := family.engine(s.memberID(s.id), env)
	// A subagent may be given a list of tools that leaves the control tool out.
	engine.ControlName, engine.AcceptNarrowing = controlTool, s.parent != "" || s.policy.Current().Appa.AcceptNarrowing
	engine.Spell = s.spellPath
	return change(family, engine)
}

func (s *Session) commitFamily(family *familyChange, cause store.Entry, entries ...store.Entry) error {
	change := store.Change{Entries: entries}
	if err := family.stage(&change, cause); err != nil || len(change.Entries)+len(change.States) == 0 {
		return err
	}
	return s.record(change)
}

// peekFamily takes no lock unless the family is new, so that the footer does
// not wait for an external.
func (s *Session) peekFamily() (*familyChange, error) {
	family, err := s.guard.families.read(s.guard, familyOf(s.root()), nil)
	if errors.Is(err, errNoFamily) {
		err = s.changeFamily(func(opened *familyChange, _ *flow.Engine) error {
			family = opened
			return s.commitFamily(opened, store.Entry{})
		})
	}
	return family, err
}

func (s *Session) appaLabel(family *familyChange) label.Label {
	labels := family.Family.Labels()
	if label, known := labels[s.memberID(s.id)]; known {
		return label
	}
	return labels[s.memberID(s.parent)]
}

// forkFamily gives a session a copy of its origin's family, gated now or not.
// The origin of a subagent that is resumed by itself is its former root.
func (s *Session) forkFamily(forkOf string) error {
	if s.parent != "" || s.inherited.Appa == nil {
		return nil
	}
	own, err := s.guard.storedLabel(s.id)
	if err != nil {
		return err
	}
	from, err := s.guard.storedLabel(forkOf)
	origin := cmp.Or(own.Root, from.Root, forkOf)
	if err != nil || origin == "" {
		return err
	}
	defer s.guard.families.lock(familyOf(s.id))()
	family, err := s.guard.families.read(s.guard, familyOf(s.id), func(c *familyChange) error {
		source, err := s.guard.families.read(s.guard, familyOf(origin), nil)
		if err == nil {
			c.storedFamily, c.policy = source.storedFamily, source.policy
			c.Family = source.Family.Fork(rand.Text())
		}
		return err
	})
	if errors.Is(err, errNoFamily) {
		return nil
	} else if err != nil {
		return err
	}
	return s.commitFamily(family, store.Entry{})
}

func safeLines(lines []string) string {
	for i, line := range lines {
		lines[i] = display.Line(line)
	}
	return strings.Join(lines, "\n")
}
