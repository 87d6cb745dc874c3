package policy

import (
	"embed"
	"strings"
	"sync"

	"picket/internal/base/tomlfile"
	"picket/internal/core/rule"
)

//go:embed packs/*.toml
var packFiles embed.FS

// PackNames lists the built-in packs.
func PackNames() (names []string) {
	entries, _ := packFiles.ReadDir("packs") // embedded
	for _, entry := range entries {
		names = append(names, strings.TrimSuffix(entry.Name(), ".toml"))
	}
	return names
}

// PackText returns the policy file of a built-in pack, or "" for any other name.
func PackText(name string) string {
	text, _ := packFiles.ReadFile("packs/" + name + ".toml")
	return withAgentFiles(string(text))
}

// builtInRules compiles the packs as it would a user's file. A mistake in one is a bug, and panics.
var builtInRules = sync.OnceValue(func() []*rule.Rule {
	var all Policy
	for _, name := range PackNames() {
		if err := all.readPack(name); err != nil {
			panic(err)
		}
	}
	for _, r := range all.rules {
		r.BuiltIn = true
		r.TightensOnly = true
	}
	return all.rules
})

func (p *Policy) readPack(name string) (err error) {
	l := &layer{}
	if l.File, err = tomlfile.Decode("packs/"+name+".toml", []byte(PackText(name)), &l.document); err != nil {
		return err
	}
	return l.applyRules(p)
}

func builtInIDs() (ids []string) {
	for _, r := range builtInRules() {
		ids = append(ids, r.ID)
	}
	return ids
}
