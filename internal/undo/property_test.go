package undo

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

// A model is a tree with its history as whole copies. It knows nothing of logs or listings.
type model struct {
	*rig
	random *rand.Rand
	steps  []*modelStep
	edits  int
}

type modelStep struct {
	id            int64
	before, after tree
	undoes        []*modelStep // nil for a call
}

func TestRandomCallsEditsAndUndos(t *testing.T) {
	t.Parallel()
	for seed := range uint64(12) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			m := &model{rig: newRig(t), random: rand.New(rand.NewPCG(seed, 0))}
			m.config.NoWatching = seed%3 == 0
			m.project()
			for range 80 {
				m.act()
			}
		})
	}
}

func (m *model) act() {
	switch roll := m.random.IntN(20); {
	case roll < 9:
		m.agentCall()
	case roll < 13:
		m.edit()
	case roll < 16:
		m.undoLast()
	case roll < 17:
		m.checkUndo(Selection{Session: true}, m.openCalls())
	case roll < 19 && len(m.steps) > 0:
		first := max(0, len(m.steps)-1-m.random.IntN(5))
		m.checkUndo(Selection{ID: m.steps[first].id}, m.steps[first:])
	default:
		m.restart("first")
	}
}

func (m *model) somePath() string {
	names := []string{"a", "b", "c d\n"}
	path := m.root
	for range 1 + m.random.IntN(3) {
		path = filepath.Join(path, names[m.random.IntN(len(names))])
	}
	return path
}

// clear makes a path free, with real folders above it.
func (m *model) clear(path string) {
	if parent := filepath.Dir(path); parent != m.root {
		if info, err := os.Lstat(parent); err != nil || !info.IsDir() || realPath(parent) != parent {
			m.clear(parent)
			m.must(os.Mkdir(parent, 0o755))
		}
	}
	m.must(os.RemoveAll(path))
}

// edit makes one random change. Each new content has the same size, so that only a look at it tells.
func (m *model) edit() {
	m.edits++
	content := fmt.Appendf(nil, "%06d", m.edits)
	path := m.somePath()
	now := m.tree()[strings.TrimPrefix(path, m.root+"/")]
	switch roll := m.random.IntN(8); {
	case roll < 3 && strings.HasPrefix(now, "file"):
		m.must(os.WriteFile(path, content, 0))
	case roll < 4:
		m.clear(path)
		m.must(os.WriteFile(path, content, 0o644))
	case roll == 4 && now != "":
		m.must(os.RemoveAll(path))
	case roll == 5 && now != "" && !strings.HasPrefix(now, "link"):
		m.must(os.Chmod(path, []os.FileMode{0o700, 0o750, 0o755}[m.random.IntN(3)]))
	case roll == 6 && now != "":
		aside := filepath.Join(m.home, "aside")
		m.must(os.Rename(path, aside))
		path = m.somePath()
		m.clear(path)
		m.must(os.Rename(aside, path))
	default:
		m.clear(path)
		m.must(os.Symlink([]string{"a", "../b", "missing"}[m.random.IntN(3)]+"/.", path))
	}
}

func (m *model) agentCall() {
	step := &modelStep{before: m.tree()}
	m.call(Call{}, func() {
		for range 1 + m.random.IntN(3) {
			m.edit()
		}
	})
	step.after = m.tree()
	if !maps.Equal(step.before, step.after) {
		step.id = m.lastID()
		m.steps = append(m.steps, step)
	}
}

func (m *model) openCalls() (calls []*modelStep) {
	undone := map[*modelStep]bool{}
	for _, step := range slices.Backward(m.steps) {
		if undone[step] {
			continue
		}
		for _, other := range step.undoes {
			undone[other] = true
		}
		if step.undoes == nil {
			calls = slices.Insert(calls, 0, step)
		}
	}
	return calls
}

// undoLast checks the last call that is not undone, if the tree is still as that call left it in some part.
func (m *model) undoLast() {
	calls := m.openCalls()
	if len(calls) == 0 {
		return
	}
	last := calls[len(calls)-1]
	for path, now := range m.tree() {
		if !strings.HasPrefix(now, "folder") && now == last.after[path] && now != last.before[path] {
			m.checkUndo(Selection{}, []*modelStep{last})
			return
		}
	}
}

// rewound is what a path should hold after the steps are taken back, and whether nobody else has touched it.
func rewound(path, now string, steps []*modelStep) (want string, isClean bool) {
	leavesPath := func(step *modelStep) bool { return step.before[path] == step.after[path] }
	changes := slices.DeleteFunc(slices.Clone(steps), leavesPath)
	if len(changes) > 0 && now == changes[0].before[path] {
		return now, true
	}
	for _, step := range slices.Backward(changes) {
		if now != step.after[path] && now != step.before[path] {
			return now, false
		}
		now = step.before[path]
	}
	return now, true
}

func (m *model) checkUndo(selection Selection, steps []*modelStep) {
	before := m.tree()
	plan, id := m.undo(selection)
	after := m.tree()
	paths := maps.Clone(before)
	maps.Copy(paths, after)
	for _, step := range steps {
		maps.Copy(paths, step.before)
	}
	for path := range paths {
		m.checkPath(path, plan, steps, before, after)
	}
	if id == 0 {
		return
	}
	undo := &modelStep{id: id, before: before, after: after, undoes: slices.Clone(steps)}
	m.steps = append(m.steps, undo)
	if m.random.IntN(3) == 0 {
		_, id := m.undo(Selection{ID: undo.id})
		m.wantTree(before)
		m.steps = append(m.steps, &modelStep{id: id, before: after, after: before, undoes: []*modelStep{undo}})
	}
}

func (m *model) checkPath(path string, plan Plan, steps []*modelStep, before, after tree) {
	want, isClean := rewound(path, before[path], steps)
	isShown := slices.ContainsFunc(plan.Conflicts, func(item Item) bool { return item.Path == path })
	holdsSomething := slices.ContainsFunc(slices.Collect(maps.Keys(after)), func(other string) bool {
		return filepath.Dir(other) == path
	})
	hasFolder := filepath.Dir(path) == "." || strings.HasPrefix(after[filepath.Dir(path)], "folder")
	switch {
	case !isClean && !isShown:
		m.Fatalf("%q conflicts, and the plan does not say so:\n%s", path, plan.Describe(false))
	case after[path] == want:
	case holdsSomething && want == "": // the folder is needed
	case after[path] == before[path] && isShown && (holdsSomething || !hasFolder):
	default:
		m.Fatalf("%q went from %q to %q, want %q:\n%s", path, before[path], after[path], want, plan.Describe(false))
	}
}
