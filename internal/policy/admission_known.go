package policy

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/joho/godotenv"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"picket/internal/base/tomlfile"
	"picket/internal/core/scan"
)

// Known follows a session's known values: those of its environment, and of the
// dotenv files in its project's root and its working folder. A value stays known
// after it has left its file.
type Known struct {
	folders []string

	mu      sync.Mutex
	values  []string // sorted
	unread  []error
	stamps  []stamp
	settled bool

	base, scanner *scan.Scanner
	scanned       int // how many of the values scanner has
}

// WatchKnown reads no file until it is asked.
func WatchKnown(project, cwd string, env map[string]string) *Known {
	return &Known{folders: slices.Compact([]string{project, cwd}), values: scan.KnownValues(env)}
}

// Scanner returns base with the values that are known at this moment, which more
// join. It returns the same pointer until base is another or a new value is known,
// and costs one stat for each folder and dotenv file.
func (k *Known) Scanner(base *scan.Scanner, more ...string) *scan.Scanner {
	k.mu.Lock()
	defer k.mu.Unlock()
	k.refresh()
	for _, value := range more {
		if at, known := slices.BinarySearch(k.values, value); !known {
			k.values = slices.Insert(k.values, at, value)
		}
	}
	if base != k.base || len(k.values) != k.scanned {
		k.base, k.scanner, k.scanned = base, base.WithKnown(k.values), len(k.values)
	}
	return k.scanner
}

// Unread says which dotenv files cannot be read, and why.
func (k *Known) Unread() []error {
	k.mu.Lock()
	defer k.mu.Unlock()
	k.refresh()
	return k.unread
}

func (k *Known) refresh() {
	if k.settled && !slices.ContainsFunc(k.stamps, func(s stamp) bool { return s != stampOf(s.path) }) {
		return
	}
	started := time.Now()
	k.stamps, k.unread = nil, nil
	note := func(err error) {
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			k.unread = append(k.unread, err)
		}
	}
	for _, folder := range k.folders {
		k.stamps = append(k.stamps, stampOf(folder))
		entries, err := os.ReadDir(folder)
		note(err)
		for _, entry := range entries {
			// Python's virtual environments are often folders named .env.
			if entry.IsDir() || !isDotenv(entry.Name()) {
				continue
			}
			path := filepath.Join(folder, entry.Name())
			k.stamps = append(k.stamps, stampOf(path))
			values, err := dotenvValues(path)
			note(err)
			k.values = append(k.values, values...)
		}
	}
	slices.Sort(k.values)
	k.values = slices.Compact(k.values)
	k.settled = !slices.ContainsFunc(k.stamps, func(s stamp) bool { return time.Unix(0, s.changed).Sub(started).Abs() < clockTick })
}

func isDotenv(name string) bool {
	parts := strings.Split(name, ".")
	isTemplate := slices.ContainsFunc(parts, func(part string) bool { return part == "example" || part == "sample" || part == "template" })
	return !isTemplate && (strings.HasPrefix(name, ".env.") || strings.HasSuffix(name, ".env") || name == ".envrc")
}

func dotenvValues(path string) ([]string, error) {
	data, err := tomlfile.Read(path)
	if err != nil {
		return nil, err
	}
	text, _, err := transform.String(unicode.BOMOverride(transform.Nop), string(data))
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	// The parser would expand a dollar sign in a password, which most programs do not.
	const dollar = "\uf8ff"
	text = strings.ReplaceAll(text, "$", dollar)
	// It also stops at a line in another dialect and keeps only a name's last
	// value, so each line is read alone too. Its errors quote the file.
	var values []string
	for _, part := range slices.AppendSeq([]string{text}, strings.FieldsFuncSeq(text, func(r rune) bool { return r == '\n' || r == '\r' })) {
		variables, _ := godotenv.Unmarshal(part)
		for name, value := range variables {
			variables[name] = strings.ReplaceAll(value, dollar, "$")
		}
		values = append(values, scan.KnownValues(variables)...)
	}
	return values, nil
}
