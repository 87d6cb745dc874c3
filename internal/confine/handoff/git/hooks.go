package git

import (
	"bytes"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"picket/internal/base/hint"
	"picket/internal/base/home"
	"picket/internal/confine/gitrepo"
	"picket/internal/confine/handoff"
	"picket/internal/confine/handoff/git/snapshot"
	"picket/internal/confine/plan"
	"picket/internal/confine/profile"
)

// Installers of hooks write files, which no shim sees. So a command gets a copy of each folder of
// hooks, and the person is asked afterwards about what differs. Husky rewrites the same files at
// every npm install, which then asks nothing.

// hooksCopy is shared by a session's commands for as long as it matches its folder.
type hooksCopy struct {
	plan.FolderCopy
	skipped string // the pattern of the files that it lacks

	mutex sync.Mutex
	known snapshot.Snapshot // what it held when it was last looked at
}

// hooksKey is a folder's path, in the session's memory.
type hooksKey string

// copyHooks leaves a folder read-only if it cannot be copied.
func (r *request) copyHooks() []plan.FolderCopy {
	p := &r.Command.Profile
	m := r.memory()
	if m.repo == nil || !p.Writes(p.Project) {
		return nil
	}
	gitsOwn := filepath.Join(m.repo.Common, "hooks")
	folders := []string{gitsOwn}
	for _, name := range gitrepo.TrackedHookFolders {
		folders = append(folders, filepath.Join(p.Project, name))
	}
	if !exists(p.Project, ".husky") && namesHusky(p.Project) {
		_ = os.Mkdir(filepath.Join(p.Project, ".husky"), 0o755) // git never shows an empty folder
	}
	var copies []plan.FolderCopy
	for _, folder := range folders {
		skipped := ""
		if folder == gitsOwn {
			skipped = "*.sample"
		}
		if c := r.copyOf(folder, skipped); c != nil {
			m.hooks = append(m.hooks, c)
			copies = append(copies, c.FolderCopy)
		}
	}
	return copies
}

func namesHusky(project string) bool {
	file, err := plan.OpenPlainFile(filepath.Join(project, "package.json"), os.O_RDONLY)
	if err != nil {
		return false
	}
	defer file.Close()
	text, _ := io.ReadAll(io.LimitReader(file, 1<<20))
	return bytes.Contains(text, []byte(`"husky`))
}

func isRealFolder(path string) bool {
	resolved, err := filepath.EvalSymlinks(path)
	return err == nil && resolved == path
}

func (r *request) copyOf(folder, skipped string) *hooksCopy {
	if !isRealFolder(folder) || r.isHidden(folder) {
		return nil
	}
	current, err := snapshot.Take(folder, skipped)
	if err != nil {
		return nil
	}
	stored, _ := r.SessionMemory().Load(hooksKey(folder))
	if earlier, ok := stored.(*hooksCopy); ok && earlier.holds(current) {
		return earlier
	}
	names := current.Changed(nil)
	if slices.ContainsFunc(names, func(name string) bool { return r.isHidden(filepath.Join(folder, name)) }) {
		return nil
	}
	_ = os.Mkdir(r.SessionFolder(), 0o700) // or the next step fails
	at, err := os.MkdirTemp(r.SessionFolder(), "hooks-")
	if err != nil || current.Write(at, names) != nil {
		return nil
	}
	c := &hooksCopy{FolderCopy: plan.FolderCopy{Of: folder, At: at}, skipped: skipped, known: current}
	r.SessionMemory().Store(hooksKey(folder), c)
	return c
}

func (r *request) isHidden(path string) bool {
	limit := r.Command.Profile.LimitOn(path)
	return limit != nil && limit.Access == profile.Hidden
}

func (c *hooksCopy) holds(files snapshot.Snapshot) bool {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	return len(c.known.Changed(files)) == 0
}

// hooksChange is what a command did to one copy.
type hooksChange struct {
	plan.FolderCopy
	files snapshot.Snapshot
	names []string
}

// takeChange reports each change once. A copy whose change is not installed no longer matches its folder.
func (c *hooksCopy) takeChange() (hooksChange, error) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	files, err := snapshot.Take(c.At, c.skipped)
	change := hooksChange{c.FolderCopy, files, c.known.Changed(files)}
	c.known = files
	return change, err
}

// installHooks carries what the command did to the copies over to the folders.
func (r *request) installHooks() error {
	var changes []hooksChange
	var paths []string
	for _, c := range r.memory().hooks {
		change, err := c.takeChange()
		if err != nil {
			r.SessionMemory().Delete(hooksKey(c.Of))
			return fmt.Errorf("%s was left as it was, since the command's version is unfit: %w", c.Of, err)
		}
		if len(change.names) > 0 {
			changes = append(changes, change)
		}
		for _, name := range change.names {
			paths = append(paths, filepath.Join(c.Of, name))
		}
	}
	if err := r.judgeHooks(paths, changes); err != nil {
		return hint.Errorf("git's hooks were left as they were, whatever the command said. %w", err).With(runOutside)
	}
	for _, change := range changes {
		if !isRealFolder(change.Of) {
			return fmt.Errorf("%s was moved, so no hooks were installed there", change.Of)
		}
		if err := change.files.Write(change.Of, change.names); err != nil {
			return fmt.Errorf("cannot install the hooks in %s: %w", change.Of, err)
		}
	}
	return nil
}

func (r *request) judgeHooks(paths []string, changes []hooksChange) error {
	paths = slices.DeleteFunc(paths, r.cameWithHooksPath)
	if len(paths) == 0 {
		return nil
	}
	var copies []string
	for _, change := range changes {
		copies = append(copies, change.At)
	}
	reason := "The command installed or changed git hooks, which your own git runs later, outside the sandbox. " +
		"They take effect only if you allow it, and can be read in " + strings.Join(copies, " and ") + "."
	// As a write, so that the user's rules about these paths hold.
	argv := append([]string{"tee"}, paths...)
	return r.judgeInProject(handoff.Question{Argv: argv, Subject: "git hooks", Concerns: concernEachTime(reason)})
}

// cameWithHooksPath spares a second question about a folder that the person has just made git's
// folder of hooks, unless another limit than the built-in one protects the path.
func (r *request) cameWithHooksPath(path string) bool {
	folder := r.memory().hooksPath.Load()
	if folder == nil || !home.Within(path, *folder) {
		return false
	}
	p := &r.Command.Profile
	limits := 0
	for i := range p.Limits {
		if single := (profile.Profile{Project: p.Project, Limits: p.Limits[i : i+1]}); single.Protects(path) {
			limits++
		}
	}
	return limits == 1
}
