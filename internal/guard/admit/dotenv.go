package admit

import (
	"errors"
	"io/fs"
	"slices"
	"syscall"

	"picket/internal/base/disk"
	"picket/internal/base/home"
	"picket/internal/core/action"
	"picket/internal/core/scan"
	"picket/internal/policy/dotenv"
)

const (
	maxDotenvSize  = 1 << 20
	maxDotenvCalls = 256
)

// A dotenvView holds the dotenv files that one call may show, in each version that has been seen.
type dotenvView struct {
	call   string
	named  []string // the paths that are read again for each part of the result
	texts  []string
	source *scan.Source // nil once it is out of date
	// masked says that the call was allowed because its result would be masked.
	masked bool
}

// MaskDotenv prepares to mask the result of a call, and reports whether that will work
// for one of its reads. It keeps the file's text, since the call may go on to change it.
func (s *Session) MaskDotenv(scanner *scan.Scanner, callID string, read *action.Action) bool {
	text, err := readDotenv(read.Target.Real)
	if err != nil || !scanner.MasksDotenv(text) {
		return false
	}
	s.memory.Lock()
	defer s.memory.Unlock()
	view := s.memory.viewOf(callID)
	view.masked = true
	view.add(text)
	return true
}

// readDotenv takes a missing file, or a folder, for an empty one.
func readDotenv(path string) (string, error) {
	text, err := disk.ReadRegular(path, maxDotenvSize)
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.EINVAL) && dotenv.IsFolder(path) {
		return "", nil
	}
	return text, err
}

func (m *memory) viewOf(callID string) *dotenvView {
	i := slices.IndexFunc(m.views, func(view *dotenvView) bool { return view.call == callID })
	if i >= 0 {
		return m.views[i]
	}
	view := &dotenvView{call: callID}
	m.views = append(m.views[max(0, len(m.views)-maxDotenvCalls):], view)
	return view
}

func (v *dotenvView) add(text string) {
	if !slices.Contains(v.texts, text) {
		v.texts = append(v.texts, text)
		v.source = nil
	}
}

// expectDotenv notes which dotenv files the actions of a call may show, and reports whether there can be any.
func (s *Session) expectDotenv(callID string, actions []action.Action) bool {
	var named, folders []string
	for i := range actions {
		a := &actions[i]
		switch {
		case showsHistory(a):
			folders = append(folders, "/")
		case a.Target == nil:
		case a.Kind == action.Read && isBroad(a):
			folders = append(folders, a.Target.Real)
			if a.Target.Loose {
				folders = append(folders, "/")
			}
			fallthrough
		default:
			if dotenv.Names(a) && a.Kind != action.Delete {
				named = append(named, a.Target.Real)
			}
		}
	}
	if named == nil && folders == nil {
		return false
	}
	view := s.memory.viewOf(callID)
	view.named = named
	if folders == nil {
		return true
	}
	for path, text := range s.config.Known.DotenvFiles() {
		if slices.ContainsFunc(folders, func(folder string) bool { return home.Within(path, folder) }) {
			view.add(text)
		}
	}
	return true
}

func isBroad(a *action.Action) bool {
	isUnmatchedGlob := a.Target.Loose && dotenv.Names(a)
	return a.Traits.Has(action.Recursive) || a.Target.Filter != "" || isUnmatchedGlob
}

func showsHistory(a *action.Action) bool {
	verbs := []string{"diff", "show", "log", "grep", "stash"}
	return len(a.Argv) > 1 && a.Argv[0] == "git" && slices.Contains(verbs, a.Argv[1])
}

// currentSource fails if the call was allowed to show a file that can no longer be masked.
func (v *dotenvView) currentSource(scanner *scan.Scanner) (*scan.Source, error) {
	for _, path := range v.named {
		text, err := readDotenv(path)
		if v.masked && (err != nil || !scanner.MasksDotenv(text)) {
			return nil, errors.New("the values in " + path + " can no longer be masked")
		}
		v.add(text)
	}
	if v.source == nil {
		v.source = scan.NewDotenvSource(v.texts, dotenv.IsMasked)
	}
	return v.source, nil
}
