package policy

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"picket/internal/base/lazy"
	"picket/internal/core/action"
	"picket/internal/core/forge"
	"picket/internal/core/rule"
)

// outsideProject is the built-in rule that write under [[allow]] narrows.
const outsideProject = "files.outside-project"

var variableName = lazy.NewRegexp(`^[A-Za-z_][A-Za-z0-9_]*$`)

type allowKeys struct {
	Allows []writtenAllow `toml:"allow"`
}

type writtenAllow struct {
	projectKey
	Write      []string `toml:"write"`
	Env        []string `toml:"env"`
	Program    []string `toml:"program"`
	Tool       []string `toml:"tool"`
	Install    []string `toml:"install"`
	Dotenv     []string `toml:"dotenv"`
	Download   []string `toml:"download"`
	Repository []string `toml:"repository"`
	Port       []string `toml:"port"`
}

type keyValues struct {
	key    string
	values []string
}

func (w writtenAllow) byKey() []keyValues {
	return []keyValues{
		{rule.KeyWrite, w.Write}, {rule.KeyEnv, w.Env}, {rule.KeyProgram, w.Program}, {rule.KeyTool, w.Tool},
		{rule.KeyDotenv, w.Dotenv}, {rule.KeyDownload, w.Download}, {rule.KeyRepository, w.Repository},
		{rule.KeyInstall, w.Install},
		{rule.KeyPort, w.Port},
	}
}

func (w writtenException) byKey() []keyValues {
	return []keyValues{
		{"run", w.Run}, {"read", w.Read}, {"write", w.Write}, {"delete", w.Delete}, {"connect", w.Connect},
	}
}

// Entry is one value of an [[allow]] or an [[exception]] in the user's file.
type Entry struct {
	rule.Allowance
	Project string // as written; empty for every project
	Place   string // file:line:column

	path []any // its table, the table's index, its key, and its own index
}

// Entries lists those of the user's file, for all projects.
func (p *Policy) Entries() []Entry { return p.entries }

// Allowed returns the values under one key of [[allow]] that hold in this project.
func (p *Policy) Allowed(key string) (values []string) {
	for _, entry := range p.allowedHere {
		if entry.Key == key {
			values = append(values, entry.Value)
		}
	}
	return values
}

// AllowsDownloads reports whether download under [[allow]] names a canonical host.
func (p *Policy) AllowsDownloads(host string) bool {
	return slices.ContainsFunc(p.Allowed(rule.KeyDownload), func(text string) bool {
		pattern, _ := action.ParseHostPattern(text) // checked when loaded
		return pattern.Covers(&action.Action{Kind: action.Connect, Host: host})
	})
}

func (l *layer) entries() (entries []Entry) {
	add := func(like Entry, table string, index int, lists []keyValues) {
		for _, list := range lists {
			for i, value := range list.values {
				entry := like
				entry.Key = list.key
				entry.Value = value
				entry.Exact = like.Exact && list.key != string(action.Connect)
				entry.path = []any{table, index, list.key, i}
				entry.Place = l.At(entry.path...)
				entries = append(entries, entry)
			}
		}
	}
	for i, written := range l.Allows {
		add(Entry{Project: written.project()}, "allow", i, written.byKey())
	}
	for i, written := range l.Exceptions {
		like := Entry{Allowance: rule.Allowance{Rule: written.Rule, Exact: written.Exact}, Project: written.project()}
		add(like, "exception", i, written.byKey())
	}
	return entries
}

// applyAllows checks the tables of all projects, so that a file loads everywhere or nowhere.
func (l *layer) applyAllows(p *Policy) error {
	if l.project {
		l.ignore("[[allow]], which only the user's file sets", "allow")
		return nil
	}
	holds := make([]bool, len(l.Allows))
	for i, written := range l.Allows {
		if err := l.checkProject(written.projectKey, "allow", i); err != nil {
			return err
		}
		holds[i] = l.where.holdsHere(written.project())
	}
	p.entries = l.entries()
	var writes rule.Targets
	for _, entry := range p.entries {
		if entry.path[0] != "allow" {
			continue
		}
		if err := checkAllowed(entry.Allowance); err != nil {
			return l.Errorf(entry.path, "%w", err).With("`picket allow --help` shows what each key takes")
		}
		if holds[entry.path[1].(int)] {
			p.allow(entry, &writes)
		}
	}
	if writes.Write != nil {
		p.narrow(map[string][]rule.Targets{outsideProject: {writes}})
	}
	return nil
}

func checkAllowed(a rule.Allowance) error {
	switch a.Key {
	case rule.KeyWrite:
		pattern, err := parsePath(a.Value)
		if err == nil && !pattern.NamesFolders() {
			return fmt.Errorf("%q holds a glob other than /** at its end", a.Value)
		}
		return err
	case rule.KeyEnv:
		if !variableName.MatchString(a.Value) {
			name, _, _ := strings.Cut(a.Value, "=") // the rest could be a secret
			return fmt.Errorf("env takes only the name of a variable, and the entry that begins %q is none", name)
		}
	case rule.KeyDotenv:
		if a.Value != rule.DotenvRead {
			return fmt.Errorf("dotenv takes only %q", rule.DotenvRead)
		}
	case rule.KeyPort:
		port, _ := strconv.ParseUint(a.Value, 10, 16)
		if port == 0 || fmt.Sprint(port) != a.Value {
			return fmt.Errorf("%q is not the number of a port", a.Value)
		}
	case rule.KeyDownload:
		_, err := action.ParseHostPattern(a.Value)
		return err
	case rule.KeyRepository:
		if _, ok := forge.ParseName(a.Value); !ok {
			return errors.New("repository takes a host and a path, such as github.com/acme/shop")
		}
	case rule.KeyProgram:
		_, err := action.ParseRunPattern(a.Value)
		return err
	case rule.KeyTool:
		if a.Value == "" || strings.ContainsAny(a.Value, " \t") {
			return fmt.Errorf("%q is not the name of a tool", a.Value)
		}
	}
	return nil
}

// allow puts an entry into force. Its value has been checked.
func (p *Policy) allow(entry Entry, writes *rule.Targets) {
	p.allowedHere = append(p.allowedHere, entry)
	allowed := &p.Sandbox.allowed
	switch entry.Key {
	case rule.KeyWrite:
		pattern, _ := parsePath(entry.Value)
		writes.Write = append(writes.Write, pattern)
		allowed.write = append(allowed.write, pattern)
	case rule.KeyEnv:
		allowed.keepEnv = append(allowed.keepEnv, entry.Value)
	case rule.KeyProgram:
		pattern, _ := action.ParseRunPattern(entry.Value)
		allowed.outside = append(allowed.outside, outsideEntry{entry.Value, pattern})
	case rule.KeyTool:
		p.rules = append(p.rules, &rule.Rule{
			ID:      "allow.tool",
			Place:   entry.Place,
			Digest:  digest(entry.Allowance),
			Verdict: rule.Allow,
			Tool:    rule.NamePattern(entry.Value),
		})
	}
}

// sandboxAllowances are what [[allow]] adds to the sandbox in this project.
type sandboxAllowances struct {
	write   []*action.PathPattern
	keepEnv []string
	outside []outsideEntry
}

// keepPrograms drops the programs that a project's own list leaves out.
func (a *sandboxAllowances) keepPrograms(listed []string) {
	isLeftOut := func(e outsideEntry) bool { return !slices.Contains(listed, e.text) }
	a.outside = slices.DeleteFunc(slices.Clone(a.outside), isLeftOut)
}

// addAllowed counts the entries of all projects, since the file has one history for them all.
func (d defences) addAllowed(entries []Entry) {
	for _, entry := range entries {
		if entry.Rule == "" && entry.Key != rule.KeyTool {
			d.expose(loosens(entry.Key+" under [[allow]] has a new entry"), entry.Key, entry.Value, entry.Project)
		}
	}
}
