package downloads

import (
	"cmp"
	"io/fs"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"picket/internal/base/disk"
)

const (
	maxModuleFileBytes = 8 << 20
	maxSearched        = 200_000
	// clockTick covers how coarse the times of files are.
	clockTick = 20 * time.Millisecond
)

var (
	moduleFiles = []string{"go.mod", "go.sum", "go.work.sum"}
	unsearched  = []string{".git", "node_modules"}
)

// dependencies are the Go modules whose paths no command of the session has chosen.
type dependencies struct {
	// existing has each module that the project had at the start, and the folders above it, which go tries too.
	existing func() map[string]bool
	// required has MODULE@VERSION for what the fetched modules need in turn.
	required sync.Map
}

// noteDependencies takes the files that have not changed since the agent began. It reads
// the likeliest now, before a command changes them, and the others when they are needed.
func noteDependencies(project, workFolder string, began time.Time) *dependencies {
	now := time.Now()
	// With no agent, nothing but a command can have changed them, and none has started.
	firstStart := cmp.Or(began, now.Add(clockTick))
	start := cmp.Or(began, now.Add(-clockTick))
	var texts []string
	for _, folder := range slices.Compact([]string{project, workFolder}) {
		for _, name := range moduleFiles {
			texts = append(texts, readUnchanged(filepath.Join(folder, name), firstStart))
		}
	}
	return &dependencies{existing: sync.OnceValue(func() map[string]bool {
		existing := map[string]bool{}
		for _, text := range append(texts, unchangedModuleFiles(project, start)...) {
			eachModule(text, func(module, _ string) {
				for ; len(module) > 1; module = path.Dir(module) {
					existing[module] = true
				}
			})
		}
		return existing
	})}
}

func unchangedModuleFiles(project string, since time.Time) (texts []string) {
	searched := 0
	_ = filepath.WalkDir(project, func(file string, entry fs.DirEntry, err error) error { // what it misses asks
		searched++
		switch {
		case err != nil || entry.IsDir() && slices.Contains(unsearched, entry.Name()):
			return fs.SkipDir
		case searched > maxSearched:
			return fs.SkipAll
		case entry.Type().IsRegular() && slices.Contains(moduleFiles, entry.Name()):
			texts = append(texts, readUnchanged(file, since))
		}
		return nil
	})
	return texts
}

// readUnchanged goes by the time that no program can set. It returns "" for a missing file too.
func readUnchanged(file string, since time.Time) string {
	text, err := disk.ReadRegular(file, maxModuleFileBytes)
	var status unix.Stat_t
	if err != nil || unix.Stat(file, &status) != nil {
		return ""
	}
	if time.Unix(status.Ctim.Unix()).After(since) {
		return ""
	}
	return text
}

// eachModule finds each path that a version follows, in lower case.
func eachModule(text string, use func(module, version string)) {
	for line := range strings.Lines(strings.ToLower(text)) {
		line, _, _ = strings.Cut(line, "//")
		words := strings.Fields(line)
		for i := 1; i < len(words); i++ {
			if strings.Contains(words[i-1], ".") && strings.HasPrefix(words[i], "v") {
				use(strings.Trim(words[i-1], `"`), words[i])
			}
		}
	}
}

// noteRequirements takes a go.mod that a proxy has served. Its author's hosts do not become known: a command
// can add nothing to these paths and versions.
func (d *dependencies) noteRequirements(goMod []byte) {
	eachModule(string(goMod), func(module, version string) {
		for ; len(module) > 1; module = path.Dir(module) {
			for _, asked := range []string{version, "list", ""} {
				d.required.Store(module+"@"+asked, true)
			}
		}
	})
}

func (d *dependencies) has(module, version string) bool {
	_, isRequired := d.required.Load(module + "@" + version)
	return isRequired || d.existing()[module]
}
