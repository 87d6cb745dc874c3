package gate

import (
	"cmp"
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"picket/internal/base/display"
	"picket/internal/base/hint"
	"picket/internal/base/home"
	"picket/internal/compat/appa/selection"
	"picket/internal/store"
)

// Opening is what an agent that supports appa.toml found when it started.
type Opening struct {
	Marker *string `json:"marker,omitzero"` // the content of .pi/openappa, if there is one
	Off    bool    `json:"off,omitzero"`    // a person used /appa off in this session
}

// launch is how a family's first session was gated. Subagents inherit it.
type launch struct {
	ByVariable bool             `json:"byVariable,omitzero"`
	ByMarker   bool             `json:"byMarker,omitzero"`
	Off        bool             `json:"off,omitzero"`
	AlwaysOn   string           `json:"alwaysOn"` // the path of that marker
	Choice     selection.Choice `json:"choice"`
	// NoControlTool says that the model can take no offer.
	NoControlTool bool `json:"noControlTool,omitzero"`
}

func newLaunch(opening Opening, env map[string]string, userHome string) *launch {
	userHome = cmp.Or(env["HOME"], userHome)
	config := cmp.Or(env["XDG_CONFIG_HOME"], filepath.Join(userHome, ".config"))
	marker := ""
	if opening.Marker != nil {
		marker = *opening.Marker
	}
	return &launch{
		ByVariable: env["APPA_GATE"] == "1",
		ByMarker:   opening.Marker != nil,
		Off:        opening.Off,
		AlwaysOn:   filepath.Join(config, "pi-openappa", "always-on"),
		Choice:     selection.Choose(userHome, marker, func(name string) string { return env[name] }),
	}
}

func (l *launch) alwaysOn() bool {
	_, err := os.Lstat(l.AlwaysOn)
	return err == nil
}

func (l *launch) setAlwaysOn(on bool) error {
	if on {
		return home.WriteFile(l.AlwaysOn, nil, 0o644)
	}
	if err := os.Remove(l.AlwaysOn); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

// gatedBy says what puts the session under an appa.toml, or is empty if nothing does.
func (s *Session) gatedBy() string {
	switch l := s.launch; {
	case l == nil:
	case l.ByVariable && !l.Off:
		return "APPA_GATE=1"
	case l.ByMarker && !l.Off:
		return "the project's .pi/openappa"
	case l.alwaysOn():
		return "the always-on marker " + l.AlwaysOn
	}
	return ""
}

// Command is /appa, with on, off or (nil) neither. It returns the status.
func (s *Session) Command(on *bool) (string, error) {
	if on != nil {
		if err := s.switchTo(*on); err != nil {
			return "", err
		}
	}
	return display.Lines(s.Status()), nil
}

func (s *Session) switchTo(on bool) error {
	if s.launch == nil || s.session.Parent() != "" {
		return hint.Errorf("this session cannot switch OpenAPPA").With("use /appa in the session that you started")
	}
	word := "off"
	if on {
		word = "on"
	}
	s.launch.Off = !on
	if err := s.session.PassOn(name, s.launch); err != nil {
		return err
	}
	entry := store.Entry{
		Kind:    store.KindSwitch,
		Outcome: word,
		Summary: "OpenAPPA was switched " + word + " for every session",
	}
	if err := s.session.SaveInheritance(entry); err != nil {
		return err
	}
	if err := s.launch.setAlwaysOn(on); err != nil {
		return hint.Errorf("%w", err).With("make that folder writable")
	}
	return nil
}
