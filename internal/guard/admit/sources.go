package admit

import (
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"

	"picket/internal/base/disk"
	"picket/internal/core/action"
	"picket/internal/core/call"
	"picket/internal/core/scan"
)

// A result may show only part of a file: some lines of a key, a diff, a match
// that grep cut short. The file itself tells where its findings begin and end.

const (
	maxSourceSize  = 8 << 20
	maxSourceFiles = 32
	maxSourceCalls = 16
	maxOlderBytes  = 2 * maxSourceSize // of the sources that are kept for calls before the latest
)

// sourceSet holds, for one call, the files looked at so far.
type sourceSet struct {
	call    string
	folders []string // where a search's output names its files from
	tried   map[string]bool
	found   []*scan.Source // of those that hold a finding
	size    int            // of their texts
	scanner *scan.Scanner  // that scanned them
	dotenv  bool           // the call has a [dotenvView]
	prints  bool           // it runs a program that may print something of any dotenv file

	printsSecret bool
}

// searchHit matches a line of a search's output that may be part of a finding:
// a file's name, then a long run of base64 or a cut.
var searchHit = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^(.+?)(?::\d+:|-\d+-|:)(?: ?[A-Za-z0-9+/=]{16,}\r?$|.*\[truncated\]$)`)
})

// sources returns the files with findings that text may have been cut from.
func (s *Session) sources(scanner *scan.Scanner, request *Call, text string) ([]*scan.Source, error) {
	if request == nil {
		return nil, nil
	}
	s.memory.Lock()
	defer s.memory.Unlock()
	set := s.sourcesOf(scanner, request)
	set.rescan(scanner)
	if len(set.folders) > 0 {
		set.addSearched(text)
	}
	sources := slices.Clone(set.found)
	if set.prints {
		sources = append(sources, s.printedSources()...)
	}
	mayShowPassword := set.prints || set.printsSecret
	if mayShowPassword && len(s.memory.passwords) > 0 {
		sources = append(sources, scan.NewPasswordSource(s.memory.passwords))
	}
	if !set.dotenv {
		return sources, nil
	}
	values, err := s.memory.viewOf(request.ID).currentSource(scanner)
	return append(sources, values), err
}

// addSearched adds the files that the output of a search names.
func (set *sourceSet) addSearched(output string) {
	previous := ""
	for line := range strings.Lines(output) {
		if set.full() {
			return
		}
		name := searchedFile(strings.TrimSuffix(line, "\n"))
		if name == "" || name == previous {
			continue
		}
		previous = name
		for _, folder := range set.folders {
			set.add(filepath.Join(folder, name))
		}
		set.add(name)
	}
}

func searchedFile(line string) string {
	const longestLine = 4096
	if len(line) > longestLine || !mayBeSearchHit(line) {
		return ""
	}
	if match := searchHit().FindStringSubmatch(line); match != nil {
		return match[1]
	}
	return ""
}

// mayBeSearchHit spares most lines the expression, which is slow.
func mayBeSearchHit(line string) bool {
	const base64Digits = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/="
	const shortestRun = 16
	if strings.HasSuffix(line, "[truncated]") {
		return true
	}
	line = strings.TrimSuffix(line, "\r")
	before := strings.TrimRight(line, base64Digits)
	if len(line)-len(before) < shortestRun {
		return false
	}
	before = strings.TrimSuffix(before, " ")
	return strings.HasSuffix(before, ":") || strings.HasSuffix(before, "-")
}

func (s *Session) sourcesOf(scanner *scan.Scanner, request *Call) *sourceSet {
	recent := &s.memory.sources
	i := slices.IndexFunc(*recent, func(set *sourceSet) bool { return set.call == request.ID })
	if i >= 0 && request.ID != "" {
		return (*recent)[i]
	}
	set := &sourceSet{call: request.ID, tried: map[string]bool{}, scanner: scanner}
	op, actions := s.config.Analyze(*request)
	set.dotenv = s.expectDotenv(request.ID, actions)
	_, isCommand := op.(call.Shell)
	set.prints = isCommand && slices.ContainsFunc(actions, mayPrintDotenv)
	set.printsSecret = slices.ContainsFunc(actions, printsSecret)
	_, isEdit := op.(call.Edit)
	for _, a := range actions {
		switch {
		case a.Kind == action.Read && a.Traits.Has(action.Recursive) && len(set.folders) < 8:
			set.folders = append(set.folders, a.Path, s.config.Cwd)
			fallthrough
		case a.Kind == action.Read, a.Kind == action.Write && isEdit:
			set.add(a.Path)
		}
	}
	*recent = append(latestSets(*recent), set)
	return set
}

// latestSets returns the sets that are worth keeping beside a new one.
func latestSets(sets []*sourceSet) []*sourceSet {
	first := len(sets)
	size := 0
	for first > max(0, len(sets)-maxSourceCalls+1) && size < maxOlderBytes {
		first--
		size += sets[first].size
	}
	return slices.Delete(sets, 0, first)
}

// rescan follows a change of policy or of known values in the middle of a call.
func (set *sourceSet) rescan(scanner *scan.Scanner) {
	if scanner == set.scanner {
		return
	}
	set.scanner = scanner
	for i, old := range set.found {
		if source, err := old.Rescan(scanner); err == nil {
			set.found[i] = source
		}
	}
}

func (set *sourceSet) full() bool {
	return len(set.found) == maxSourceFiles || len(set.tried) == 8*maxSourceFiles
}

func (set *sourceSet) add(path string) {
	if !filepath.IsAbs(path) || set.tried[path] || set.full() {
		return
	}
	set.tried[path] = true
	text, err := disk.ReadRegular(path, maxSourceSize)
	if err != nil {
		return // the result is still scanned for what it shows whole
	}
	if source, err := set.scanner.NewSource(text); err == nil && !source.Clean() {
		set.found = append(set.found, source)
		set.size += len(text)
	}
}
