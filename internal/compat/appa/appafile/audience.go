package appafile

import (
	"slices"
	"strings"

	"picket/internal/base/hint"
	"picket/internal/compat/appa/flow"
	"picket/internal/core/label"
)

func (c *compiler) readDirectory() error {
	at := c.root.at("policy", "audience")
	written := c.root.Policy.Audience
	directory := &c.Flow.Directory
	directory.Levels = map[label.Level][]string{label.Self: written.Self, label.Internal: written.Internal}
	directory.Groups = map[string]flow.Group{}
	if err := c.checkSources(at.at("self"), written.Self, label.Self); err != nil {
		return err
	}
	if err := c.checkSources(at.at("internal"), written.Internal, label.Internal); err != nil {
		return err
	}
	c.Flow.Vocabulary.Audiences = []string{"self", "internal"}
	for _, name := range sortedKeys(written.Group) {
		at := at.at("group", name)
		group := written.Group[name]
		if name == "" || strings.ContainsAny(name, ":@") || len(group.From) == 0 {
			return at.errorf("a group needs a name without : or @, and a source").
				With(`for example: from = ["provider:selector"]`)
		}
		if err := at.at("within").oneOf(group.Within, "self", "internal"); err != nil {
			return err
		}
		if err := c.checkSources(at.at("from"), group.From, label.NoLevel); err != nil {
			return err
		}
		directory.Groups[name] = flow.Group{Within: label.ParseLevel(group.Within), From: group.From}
		addUnique(&c.Flow.Vocabulary.Audiences, "@"+name)
	}
	return nil
}

func (c *compiler) checkSources(at place, sources []string, level label.Level) error {
	for i, source := range sources {
		if len(flow.Placeholders("@"+source)) > 0 {
			return at.at(i).errorf("a source cannot hold a placeholder").With("spell the selector out")
		}
		if err := c.Flow.Directory.CheckSource(source, level); err != nil {
			return at.at(i).wrap(err)
		}
	}
	return nil
}

func addUnique(known *[]string, names ...string) {
	for _, name := range names {
		if !slices.Contains(*known, name) {
			*known = append(*known, name)
		}
	}
}

// staticList reads an audience list in which nothing depends on a call.
func (c *compiler) staticList(_ string, entries []string) (label.Audience, error) {
	if i := slices.IndexFunc(entries, isPlaceholder); i >= 0 {
		return nil, hint.Errorf("%q cannot be used here", entries[i]).
			With("$argument must be alone in contains, and @provider:.../$argument alone in contains or a delta")
	}
	audience, err := c.Flow.Directory.Audience(entries)
	if len(audience) > 0 {
		addUnique(&c.Flow.Vocabulary.Audiences, audience.Entries()...)
	}
	return audience, err
}

func isPlaceholder(entry string) bool { return len(flow.Placeholders(entry)) > 0 }

func (c *compiler) staticReader() label.Reader {
	return label.Reader{Chain: c.Flow.Chain, Audience: c.staticList}
}

func (c *compiler) readFixedLabel(at place, current fixedLabel) (label.Label, error) {
	written := label.Written{Trust: current.Trust}
	if current.Audience != nil && current.Audience != any("public") {
		if err := at.file.toml.Check(current.Audience, []string{}, at.at("audience").path...); err != nil {
			return label.Label{}, err
		}
		written.Audience = new([]string)
		for _, entry := range current.Audience.([]any) {
			*written.Audience = append(*written.Audience, entry.(string))
		}
	}
	value, err := c.staticReader().Label(written)
	return value, at.wrap(err)
}
