// Package policy turns files into one compiled policy. Start with [Load], or
// with [Watcher] to follow edits. Loading never fails: a file that does not load
// is named in [Policy.Files] and makes every call ask at least, and the last
// version of it that a watcher loaded stays in force.
package policy

import (
	"path/filepath"
	"slices"
	"sync"
	"time"

	"picket/internal/base/home"
	"picket/internal/core/call"
	"picket/internal/core/rule"
)

// Where says which files make up a policy.
type Where struct {
	Dirs     home.Dirs
	UserFile string // in place of the user's picket.toml, if set
	PiAgent  string // Pi's agent folder; empty leaves its governor.json out
	Cwd      string
	Project  string
	// Guest is the project that a subagent works in, where that is not its
	// parent's. Its file can only tighten the parent's policy.
	Guest string
}

// Policy is compiled and never changes. A file is applied to a copy, so the
// fields must be values, or slices that are only appended to.
type Policy struct {
	BuiltIn  *rule.Set // the built-in packs, less what is disabled or excepted
	Rules    *rule.Set
	Disabled []string // ids of built-in rules and detectors
	Defaults rule.Defaults
	Files    []File

	FreezeArguments bool
	DialogTimeout   time.Duration
	Retention       Retention
	Admission       Admission
	Appa            AppaSettings
	Sandbox         Sandbox
	Egress          Egress
	Undo            Undo

	where         Where
	places        map[string][]string
	builtIn       []*rule.Rule
	rules         []*rule.Rule
	written       []WrittenRule
	nevers        []neverRule
	exceptions    []writtenException // for all projects
	advice        func() []string
	doubts        []doubt
	entries       []Entry
	allowedHere   []Entry                    // those of [[allow]] that hold in this project
	chosenDefault [len(rule.Defaults{})]bool // set by a file, not shipped
}

// shipped is the policy before any file is read.
func shipped(where Where) *Policy {
	return &Policy{
		Defaults: rule.Defaults{
			call.MCP:       rule.DefaultHints,
			call.Builtin:   rule.DefaultAllow,
			call.Extension: rule.DefaultAllow,
		},
		FreezeArguments: true,
		DialogTimeout:   defaultDialogTimeout,
		Retention:       Retention{Age: defaultRetention, Entries: defaultMaxEntries},
		Undo:            DefaultUndo(),
		where:           where,
		builtIn:         builtInRules(),
	}
}

// Load reads the layers, each on top of the one before.
func Load(where Where) *Policy {
	p := shipped(where)
	p.readTOML(where, where.userFile(), false)
	if path := where.userGovernor(); path != "" {
		p.readGovernor(path, false)
	}
	if path := where.projectFile(); path != "" {
		p.readTOML(where, path, true)
	}
	if where.Guest != "" {
		p.readTOML(where, filepath.Join(where.Guest, "picket.toml"), true)
	}
	for _, path := range where.projectGovernors() {
		p.readGovernor(path, true)
	}
	p.FreezeArguments = p.FreezeArguments || p.FailsToLoad()
	p.places = p.findPlaces()
	p.BuiltIn = rule.NewSet(p.builtIn)
	p.Rules = rule.NewSet(p.rules)
	p.advice = sync.OnceValue(p.settleDoubts)
	return p
}

func (w Where) userFile() string {
	if w.UserFile != "" {
		return w.UserFile
	}
	return w.Dirs.Policy()
}

// projectFile is empty where it would be the user's own file over again.
func (w Where) projectFile() string {
	if path := filepath.Join(w.Project, "picket.toml"); w.Project != "" && path != w.userFile() {
		return path
	}
	return ""
}

func (w Where) userGovernor() string {
	if w.PiAgent == "" {
		return ""
	}
	return filepath.Join(w.PiAgent, "governor.json")
}

// projectGovernors has two places because Pi takes its working folder as the
// project, while Picket takes the work tree.
func (w Where) projectGovernors() []string {
	if w.Project == "" {
		return nil
	}
	return slices.Compact([]string{
		filepath.Join(w.Project, ".pi", "governor.json"),
		filepath.Join(w.Cwd, ".pi", "governor.json"),
	})
}
