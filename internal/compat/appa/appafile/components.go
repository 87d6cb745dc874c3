package appafile

import (
	"iter"
	"unicode/utf8"
)

// component is a declaration together with its place.
type component[T any] struct {
	at    place
	table T
}

// compose joins the files' declarations of one kind. If replaceable, the root's
// declaration takes the place of an included one with the same name.
func compose[T any](
	c *compiler, kind string, replaceable bool, list func(*file) []T, describe func(T) (name, hint string),
) ([]component[T], error) {
	var components []component[T]
	inRoot := map[string]place{}
	included := map[string]place{}
	for _, f := range c.files {
		seen := included
		if f == c.root || !replaceable {
			seen = inRoot
		}
		for i, table := range list(f) {
			at := f.at("policy", kind, i)
			name, hint := describe(table)
			_, replaced := inRoot[name]
			earlier, taken := seen[name]
			switch {
			case name == "":
				return nil, at.errorf("this %s needs a name", kind).With(`add name = "..."`)
			case taken:
				return nil, at.at("name").errorf("%s %q is declared twice", kind, name).
					With("it is also declared at %s", earlier)
			case utf8.RuneCountInString(hint) > 512:
				return nil, at.at("hint").errorf("a hint is limited to 512 characters").With("shorten it")
			}
			seen[name] = at
			if !replaced {
				components = append(components, component[T]{at, table})
			}
		}
	}
	return components, nil
}

// bindings yields the bindings of one kind in name order.
func (c *compiler) bindings(kind string) iter.Seq2[string, place] {
	places := map[string]place{}
	for key, at := range c.bound {
		if key.Kind == kind {
			places[key.Name] = at
		}
	}
	return func(yield func(string, place) bool) {
		for _, name := range sortedKeys(places) {
			if !yield(name, places[name]) {
				return
			}
		}
	}
}
