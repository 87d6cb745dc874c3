package policy

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"picket/internal/base/hint"
	"picket/internal/base/tomlfile"
	"picket/internal/compat/appa/appafile"
)

// AppaSettings are the user's choices about how any appa.toml is applied.
type AppaSettings struct {
	AcceptNarrowing     bool
	RequiresBeforeDelta bool
}

type appaKeys struct {
	Appa struct {
		AcceptNarrowing *bool   `toml:"accept_narrowing"`
		Requires        *string `toml:"requires"`
	} `toml:"appa"`
}

func (l *layer) applyAppa(p *Policy) error {
	settings := p.Appa
	settings.AcceptNarrowing = *cmp.Or(l.Appa.AcceptNarrowing, &settings.AcceptNarrowing)
	if when := l.Appa.Requires; when != nil {
		if settings.RequiresBeforeDelta = *when == "before-delta"; !settings.RequiresBeforeDelta && *when != "after-delta" {
			return l.Errorf([]any{"appa", "requires"}, "unknown value %q", *when).With("%s", hint.Choose(*when, []string{"after-delta", "before-delta"}))
		}
	}
	if l.untrusted {
		l.ignore("[appa]", "appa")
	} else {
		p.Appa = settings
	}
	return nil
}

// AppaChoice is what names a session's appa.toml.
type AppaChoice struct {
	Marker    string   `json:"marker,omitempty"` // the content of .pi/openappa
	Config    string   `json:"config,omitempty"` // APPA_CONFIG
	Installed string   `json:"installed"`
	Batteries []string `json:"batteries,omitempty"`
}

// ChooseAppa gathers the choice from a marker's content and the environment.
func ChooseAppa(userHome, marker string, getenv func(string) string) AppaChoice {
	return AppaChoice{
		Marker: strings.TrimSpace(strings.TrimPrefix(marker, "\ufeff")), Config: getenv("APPA_CONFIG"),
		Installed: appafile.Installed(userHome, getenv), Batteries: filepath.SplitList(getenv("APPA_BATTERIES_DIR")),
	}
}

// path says which file is meant, and whether it is the project's. A relative
// APPA_CONFIG is: it names whatever a cloned folder holds.
func (c AppaChoice) path(cwd string) (path string, ofProject bool) {
	path = cmp.Or(c.Marker, c.Config, c.Installed)
	if !filepath.IsAbs(path) {
		path = filepath.Join(cwd, path)
	}
	return filepath.Clean(path), filepath.Clean(path) != filepath.Clean(c.Config) && filepath.Clean(path) != c.Installed
}

func (c AppaChoice) read(cwd string) (appafile.Source, error) {
	path, _ := c.path(cwd)
	if _, err := os.Stat(path); errors.Is(err, fs.ErrNotExist) {
		return appafile.Source{}, hint.Errorf("there is no policy at %s", path).
			With("create it, name another in .pi/openappa or APPA_CONFIG, or switch OpenAPPA off with /appa off")
	}
	return appafile.Read(path, c.Batteries)
}

// LoadedAppa is the appa.toml that a session opens with.
type LoadedAppa struct {
	Policy    *appafile.Policy
	OfProject bool     // so its commands and URLs need [AppaTrusted]
	Warnings  []string // about the choice of file
}

// LoadAppa reads the chosen appa.toml. If the user gated the session and has a
// policy, a project cannot swap it for its own until it is trusted.
func LoadAppa(where Where, choice AppaChoice, settings AppaSettings, gatedByUser bool) (loaded LoadedAppa, err error) {
	source, err := choice.read(where.Cwd)
	source.Options.RequiresBeforeDelta = settings.RequiresBeforeDelta
	if err == nil {
		loaded.Policy, err = appafile.Compile(source)
	}
	if _, loaded.OfProject = choice.path(where.Cwd); !loaded.OfProject || err == nil && AppaTrusted(where, loaded.Policy) {
		return loaded, err
	}
	own := choice
	own.Marker = ""
	if path, _ := own.path(where.Cwd); gatedByUser && choice.Marker != "" && fileExists(path) {
		loaded, err = LoadAppa(where, own, settings, true)
		loaded.Warnings = []string{"the policy that .pi/openappa names does not replace yours until you run `picket trust` and start a new session"}
		return loaded, err
	}
	if source.Options.Untrusted = true; err == nil {
		loaded.Policy, err = appafile.Compile(source)
	}
	return loaded, err
}

func fileExists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

// AppaTrusted reports whether the policy, and the project's files that it runs,
// are what `picket trust` pinned.
func AppaTrusted(where Where, compiled *appafile.Policy) bool {
	saved, err := os.ReadFile(where.trustFile())
	if err != nil {
		return false
	}
	var pins Pins
	if pins.addAppa(where, compiled) != nil {
		return false
	}
	for line := range bytes.Lines(pins.lines) {
		if !bytes.Contains(saved, line) {
			return false
		}
	}
	return true
}

// appaFiles lists what decides the appa.toml of the next session, for the rule
// that keeps an agent from changing it.
func appaFiles(where Where) []string {
	config := filepath.Join(where.Dirs.User, ".config")
	files := []string{filepath.Join(config, "appa"), filepath.Join(config, "pi-openappa")}
	if marker, err := tomlfile.Read(markerFile(where)); err == nil {
		choice := ChooseAppa(where.Dirs.User, string(marker), func(string) string { return "" })
		source, _ := choice.read(where.Cwd) // a policy that cannot be read blocks every call
		for _, file := range source.Files {
			files = append(files, file.Path)
		}
		files = append(files, markerFile(where))
	}
	return files
}

func markerFile(where Where) string { return filepath.Join(where.Cwd, ".pi", "openappa") }

// AppaMarker returns the content of a folder's .pi/openappa, or nil if there is none.
func AppaMarker(cwd string) *string {
	marker, err := tomlfile.Read(markerFile(Where{Cwd: cwd}))
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return new(string(marker)) // one that cannot be read counts as empty, as in the extension
}

// pinAppa adds the project's appa.toml, if a session in where.Cwd would use one.
func (p *Pins) pinAppa(where Where) error {
	marker, err := tomlfile.Read(markerFile(where))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	choice := ChooseAppa(where.Dirs.User, string(marker), os.Getenv)
	if path, ofProject := choice.path(where.Cwd); !ofProject || choice.Marker == "" && !fileExists(path) {
		return nil
	}
	source, err := choice.read(where.Cwd)
	if err != nil {
		return err
	}
	compiled, err := appafile.Compile(source)
	if err != nil {
		return err
	}
	return p.addAppa(where, compiled)
}

func (p *Pins) addAppa(where Where, compiled *appafile.Policy) error {
	for _, file := range compiled.Source.Files {
		p.Paths, p.lines = append(p.Paths, resolved(file.Path)), append(p.lines, pin(resolved(file.Path), file.Data)...)
	}
	for _, path := range compiled.Programs() {
		dir := resolved(filepath.Dir(path))
		if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() || !strings.HasPrefix(dir+"/", where.Project+"/") {
			continue
		}
		sum, err := hashFile(path)
		if err != nil {
			return err
		}
		path = filepath.Join(dir, filepath.Base(path))
		p.Paths, p.lines = append(p.Paths, path), append(p.lines, pin(path, sum)...)
	}
	return nil
}

func resolved(path string) string {
	if target, err := filepath.EvalSymlinks(path); err == nil {
		return target
	}
	return path
}

func hashFile(path string) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	hash := sha256.New()
	_, err = io.Copy(hash, file)
	return hash.Sum(nil), err
}
