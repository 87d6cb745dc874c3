package policy

import (
	"strconv"
	"strings"
	"time"

	"picket/internal/base/hint"
	"picket/internal/core/call"
	"picket/internal/core/rule"
)

const (
	day                  = 24 * time.Hour
	defaultDialogTimeout = 5 * time.Minute
	defaultRetention     = 90 * day
	defaultMaxEntries    = 1_000_000
)

// Retention bounds the journal: an entry goes when it passes either limit.
type Retention struct {
	Age     time.Duration
	Entries int64
}

type defaultKeys struct {
	MCP       *string `toml:"mcp"`
	Builtin   *string `toml:"builtin"`
	Extension *string `toml:"extension"`
}

func (d defaultKeys) bySource() []*string {
	return []*string{call.MCP: d.MCP, call.Builtin: d.Builtin, call.Extension: d.Extension}
}

type settingKeys struct {
	Defaults defaultKeys `toml:"defaults"`
	Dialog   struct {
		Timeout *string `toml:"timeout"`
	} `toml:"dialog"`
	Journal struct {
		Retention  *string `toml:"retention"`
		MaxEntries *int64  `toml:"max_entries"`
	} `toml:"journal"`
}

func (l *layer) applySettings(p *Policy) error {
	if err := l.applyDefaults(p); err != nil {
		return err
	}
	return l.applyDialogAndJournal(p)
}

func (l *layer) applyDefaults(p *Policy) error {
	for source, name := range l.Defaults.bySource() {
		if name == nil {
			continue
		}
		path := []any{"defaults", call.Source(source).String()}
		var chosen rule.Default
		if err := chosen.UnmarshalText([]byte(*name)); err != nil {
			return l.Errorf(path, "%w", err)
		}
		if l.untrusted && chosen > p.Defaults[source] {
			l.ignore("a looser default", path...)
			continue
		}
		p.Defaults[source] = chosen
		p.chosenDefault[source] = true
	}
	return nil
}

func (l *layer) applyDialogAndJournal(p *Policy) error {
	timeout := p.DialogTimeout
	retention := p.Retention
	if err := l.duration(&timeout, l.Dialog.Timeout, "dialog", "timeout"); err != nil {
		return err
	}
	if timeout > day {
		return l.Errorf([]any{"dialog", "timeout"}, "timeout is longer than a day").With(`write "24h" at most`)
	}
	if err := l.duration(&retention.Age, l.Journal.Retention, "journal", "retention"); err != nil {
		return err
	}
	if limit := l.Journal.MaxEntries; limit != nil {
		retention.Entries = *limit
		if *limit < 1 {
			return l.Errorf([]any{"journal", "max_entries"}, "max_entries is %d", *limit).
				With("keep at least one entry")
		}
	}
	if l.project {
		l.ignore("[dialog], which only the user's file sets", "dialog")
		l.ignore("[journal], which only the user's file sets", "journal")
		return nil
	}
	p.DialogTimeout = timeout
	p.Retention = retention
	return nil
}

// duration leaves target alone when text is nil.
func (l *layer) duration(target *time.Duration, text *string, path ...any) (err error) {
	if text == nil {
		return nil
	}
	if *target, err = ParseDuration(*text); err != nil {
		return l.Errorf(path, "%w", err)
	}
	return nil
}

// ParseDuration reads a positive length of time: Go's notation, or whole days.
func ParseDuration(text string) (time.Duration, error) {
	length, err := time.ParseDuration(text)
	if days, isDays := strings.CutSuffix(text, "d"); isDays {
		var n uint64
		n, err = strconv.ParseUint(days, 10, 16)
		length = time.Duration(n) * day
	}
	if err != nil || length <= 0 {
		return 0, hint.Errorf("%q is not a length of time", text).With(`write it like "30s", "15m", "8h" or "90d"`)
	}
	return length, nil
}
