package guard

import (
	"io"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"syscall"

	"picket/internal/core/action"
	"picket/internal/core/scan"
)

// A result may show only part of a file: some lines of a key, a diff, a match
// that grep cut short. The file itself tells where its findings begin and end.

const (
	maxSourceSize  = 8 << 20
	maxSourceFiles = 32
	maxSourceCalls = 16
)

// sourceSet holds, for one call, the files looked at so far.
type sourceSet struct {
	call    string
	folders []string // where a search's output names its files from
	tried   map[string]bool
	texts   []string // of those that hold a finding
}

// searchHit matches a line of a search's output that may be part of a finding:
// a file's name, then a long run of base64 or a cut.
var searchHit = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^(.+?)(?::\d+:|-\d+-|:)(?: ?[A-Za-z0-9+/=]{16,}\r?$|.*\[truncated\]$)`)
})

// sources returns the texts with findings that text may have been cut from.
func (s *Session) sources(scanner *scan.Scanner, content Content, text string) []string {
	var whole []string
	if content.Whole != "" {
		whole = []string{content.Whole}
	}
	if content.Call == nil {
		return whole
	}
	s.memory.Lock()
	defer s.memory.Unlock()
	set := s.sourcesOf(scanner, content.Call)
	if len(set.folders) > 0 {
		for line := range strings.Lines(text) {
			if name := searchedFile(strings.TrimSuffix(line, "\n")); name != "" {
				for _, folder := range set.folders {
					set.add(scanner, filepath.Join(folder, name))
				}
				set.add(scanner, name)
			}
		}
	}
	return append(whole, set.texts...)
}

func searchedFile(line string) string {
	// Most lines end in something else, and are spared the expression.
	tail := line[max(0, len(line)-16):]
	if len(line) > 4096 || strings.ContainsAny(tail, " .,;(){}\"'") && !strings.HasSuffix(tail, "[truncated]") {
		return ""
	}
	if match := searchHit().FindStringSubmatch(line); match != nil {
		return match[1]
	}
	return ""
}

func (s *Session) sourcesOf(scanner *scan.Scanner, call *Call) *sourceSet {
	recent := &s.memory.sources
	if i := slices.IndexFunc(*recent, func(set *sourceSet) bool { return set.call == call.ID }); i >= 0 && call.ID != "" {
		return (*recent)[i]
	}
	set := &sourceSet{call: call.ID, tried: map[string]bool{}}
	for _, a := range s.actions(s.policy.Current(), *call) {
		switch {
		case a.Kind == action.Read && a.Traits.Has(action.Recursive) && len(set.folders) < 8:
			set.folders = append(set.folders, a.Path, s.cwd)
			fallthrough
		case a.Kind == action.Read, a.Kind == action.Write && call.Tool.Name == "edit":
			set.add(scanner, a.Path)
		}
	}
	*recent = append((*recent)[max(0, len(*recent)-maxSourceCalls+1):], set)
	return set
}

func (set *sourceSet) add(scanner *scan.Scanner, path string) {
	if !filepath.IsAbs(path) || set.tried[path] || len(set.texts) == maxSourceFiles || len(set.tried) == 8*maxSourceFiles {
		return
	}
	set.tried[path] = true
	text, err := ReadRegular(path, maxSourceSize)
	if err != nil {
		return // the result is still scanned for what it shows whole
	}
	if findings, _ := scanner.Scan(text); len(findings) > 0 {
		set.texts = append(set.texts, text)
	}
}

// ReadRegular never opens a device or a pipe, since that can have effects.
func ReadRegular(path string, limit int64) (string, error) {
	info, err := os.Stat(path)
	switch {
	case err != nil:
		return "", err
	case !info.Mode().IsRegular():
		return "", &os.PathError{Op: "read", Path: path, Err: syscall.EINVAL}
	case info.Size() > limit:
		return "", &os.PathError{Op: "read", Path: path, Err: syscall.EFBIG}
	case info.Size() == 0: // or a file of the kernel's, where reading may wait or consume
		return "", nil
	}
	file, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer file.Close()
	var text strings.Builder
	_, err = io.Copy(&text, io.LimitReader(file, limit))
	return text.String(), err
}
