package policy

import (
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/bmatcuk/doublestar/v4"

	"picket/internal/base/hint"
)

// Undo says what checkpoints hold. Sizes are in bytes.
type Undo struct {
	Enabled bool
	UndoLimits
	// Skip and Keep are patterns of folders. Keep wins.
	Skip, Keep []string
}

// UndoLimits bound the checkpoints.
type UndoLimits struct {
	MaxFile    int64
	MaxFiles   int64 // in one project
	MaxProject int64
	MaxTotal   int64
	Retention  time.Duration
}

// DefaultUndo is what holds where no file says otherwise.
func DefaultUndo() Undo {
	return Undo{
		Enabled: true,
		UndoLimits: UndoLimits{
			MaxFile: 100e6, MaxFiles: 300_000, MaxProject: 4e9, MaxTotal: 10e9, Retention: 14 * day,
		},
		Skip: []string{
			"node_modules", "bower_components", ".pnpm-store", ".next", ".nuxt", ".svelte-kit", ".turbo",
			".parcel-cache", "__pycache__", ".pytest_cache", ".mypy_cache", ".ruff_cache", ".tox", ".nox",
			".gradle", ".zig-cache", ".dart_tool", ".stack-work", "site-packages",
		},
	}
}

// Equal reports whether the settings are the same.
func (u Undo) Equal(other Undo) bool {
	samePatterns := slices.Equal(u.Skip, other.Skip) && slices.Equal(u.Keep, other.Keep)
	return samePatterns && u.Enabled == other.Enabled && u.UndoLimits == other.UndoLimits
}

type undoKeys struct {
	Undo struct {
		Enabled    *bool    `toml:"enabled"`
		MaxFile    *string  `toml:"max_file"`
		MaxFiles   *int64   `toml:"max_files"`
		MaxProject *string  `toml:"max_project"`
		MaxTotal   *string  `toml:"max_total"`
		Retention  *string  `toml:"retention"`
		Skip       []string `toml:"skip"`
		Keep       []string `toml:"keep"`
	} `toml:"undo"`
}

func (l *layer) applyUndo(p *Policy) error {
	next := p.Undo
	if err := applyEach(&next, l.readUndoSizes, l.readUndoLimits, l.readUndoFolders); err != nil {
		return err
	}
	switch {
	case l.untrusted:
		l.ignore("[undo], until the file is trusted", "undo")
	case l.project:
		p.Undo.Skip = next.Skip
		p.Undo.Keep = next.Keep
		for _, key := range []string{"enabled", "max_file", "max_files", "max_project", "max_total", "retention"} {
			l.ignore(key+", which only the user's file sets", "undo", key)
		}
	default:
		p.Undo = next
	}
	return nil
}

func (l *layer) readUndoSizes(undo *Undo) error {
	if err := l.size(&undo.MaxFile, l.Undo.MaxFile, "undo", "max_file"); err != nil {
		return err
	}
	if err := l.size(&undo.MaxProject, l.Undo.MaxProject, "undo", "max_project"); err != nil {
		return err
	}
	return l.size(&undo.MaxTotal, l.Undo.MaxTotal, "undo", "max_total")
}

func (l *layer) readUndoLimits(undo *Undo) error {
	if l.Undo.Enabled != nil {
		undo.Enabled = *l.Undo.Enabled
	}
	if limit := l.Undo.MaxFiles; limit != nil {
		if *limit < 1 {
			return l.Errorf([]any{"undo", "max_files"}, "max_files is %d", *limit).With("write at least 1")
		}
		undo.MaxFiles = *limit
	}
	return l.duration(&undo.Retention, l.Undo.Retention, "undo", "retention")
}

func (l *layer) readUndoFolders(undo *Undo) (err error) {
	if undo.Skip, err = l.withFolders(undo.Skip, l.Undo.Skip, "skip"); err != nil {
		return err
	}
	undo.Keep, err = l.withFolders(undo.Keep, l.Undo.Keep, "keep")
	return err
}

func (l *layer) withFolders(earlier, written []string, key string) ([]string, error) {
	patterns := slices.Clip(earlier)
	for i, text := range written {
		pattern := strings.TrimSuffix(text, "/")
		leavesProject := strings.HasPrefix(pattern, "/") || strings.HasPrefix(pattern, "~/")
		if pattern == "" || leavesProject || !doublestar.ValidatePattern(pattern) {
			return nil, l.Errorf([]any{"undo", key, i}, "%q is no pattern of a folder in the project", text).
				With(`write a name such as "dist", or a path such as "./web/dist"`)
		}
		patterns = append(patterns, pattern)
	}
	return patterns, nil
}

// size leaves target alone when text is nil.
func (l *layer) size(target *int64, text *string, path ...any) (err error) {
	if text == nil {
		return nil
	}
	if *target, err = parseSize(*text); err != nil {
		return l.Errorf(path, "%w", err)
	}
	return nil
}

func parseSize(text string) (int64, error) {
	unit := 1.0
	for _, suffix := range []string{"KB", "MB", "GB", "TB"} {
		unit *= 1000
		digits, hasSuffix := strings.CutSuffix(strings.ToUpper(text), suffix)
		number, err := strconv.ParseFloat(strings.TrimSpace(digits), 64)
		isSane := number*unit >= 1 && number*unit <= 1e16
		if hasSuffix && err == nil && isSane {
			return int64(number * unit), nil
		}
	}
	return 0, hint.Errorf("%q is not a size", text).With(`write it like "500KB", "100MB" or "4GB"`)
}
