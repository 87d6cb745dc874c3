package policy

import (
	"bytes"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"picket/internal/base/hint"
	"picket/internal/base/home"
	"picket/internal/base/tomlfile"
)

// Pins is the present content of a project's policy. Once saved, it is trusted
// until any of that content changes.
type Pins struct {
	Paths   []string
	Lifted  []string // what had no effect so far, and has now
	Ignored []string // what has none even when trusted

	where Where
	lines []byte
}

// Pin reads the project's policy, which must load.
func Pin(where Where) (*Pins, error) {
	pins := &Pins{where: where}
	if err := pins.addAppa(); err != nil {
		return nil, err
	}
	path := where.projectFile()
	data, err := tomlfile.Read(path)
	if errors.Is(err, fs.ErrNotExist) && pins.Paths != nil {
		return pins, nil
	}
	if errors.Is(err, fs.ErrNotExist) {
		return nil, hint.Errorf("%s has no picket.toml to trust", where.Project).
			With("run this inside a project that has one at its root, or beside a .pi/openappa that names a policy")
	}
	if err != nil {
		return nil, err
	}
	pins.add(path, data)
	for _, file := range Load(where).Files {
		if file.Path != path {
			continue
		}
		if file.FailsToLoad() {
			return nil, hint.Errorf("%s", file.Problem).With("mend the file, then trust it")
		}
		pins.Lifted = file.Ignored
	}
	return pins, nil
}

func (p *Pins) add(path string, content []byte) {
	p.Paths = append(p.Paths, path)
	p.lines = append(p.lines, pin(path, content)...)
}

// Save makes the pinned content trusted.
func (p *Pins) Save() error {
	if err := home.WriteFile(p.where.trustFile(), p.lines, 0o600); err != nil {
		return err
	}
	for _, file := range Load(p.where).Files {
		if file.Path == p.where.projectFile() {
			p.Ignored = file.Ignored
		}
	}
	p.Lifted = slices.DeleteFunc(p.Lifted, func(what string) bool { return slices.Contains(p.Ignored, what) })
	return nil
}

// Distrust undoes [Pins.Save].
func Distrust(where Where) error {
	if err := os.Remove(where.trustFile()); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

// Trust is what [Pins.Save] last saved for a project.
type Trust struct{ lines []byte }

// ReadTrust returns a trust that covers nothing if none can be read.
func ReadTrust(where Where) Trust {
	lines, err := os.ReadFile(where.trustFile())
	if err != nil {
		return Trust{}
	}
	return Trust{lines}
}

// Covers reports whether the file was pinned with this very content.
func (t Trust) Covers(path string, content []byte) bool {
	return bytes.Contains(t.lines, pin(path, content))
}

// pin is one line of a trust file.
func pin(path string, data []byte) []byte {
	return fmt.Appendf(nil, "%x %q\n", sha256.Sum256(data), path)
}

func (w Where) trustFile() string {
	return filepath.Join(w.Dirs.State, "trusted", fmt.Sprintf("%x", sha256.Sum256([]byte(w.Project))))
}
