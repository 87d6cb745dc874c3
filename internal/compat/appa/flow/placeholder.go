package flow

import (
	"fmt"
	"slices"
	"strings"

	"picket/internal/base/sorted"
	"picket/internal/core/label"
)

const maxPlaceholderValues = 100

// Placeholders returns the arguments that an audience entry is filled from:
// the whole of $arg, or segments of @provider:room/$arg.
func Placeholders(entry string) []string {
	segments := []string{entry}
	if strings.HasPrefix(entry, "@") {
		_, selector, _ := strings.Cut(entry, ":")
		segments = strings.Split(selector, "/")
	}
	var arguments []string
	for _, segment := range segments {
		if argument, found := strings.CutPrefix(segment, "$"); found {
			arguments = append(arguments, argument)
		}
	}
	return arguments
}

// staticAudience reads a list that did not come from the policy.
func (d *Directory) staticAudience(entries []string) (label.Audience, error) {
	if slices.ContainsFunc(entries, func(entry string) bool { return len(Placeholders(entry)) > 0 }) {
		return nil, fmt.Errorf("an audience cannot hold a placeholder here")
	}
	return d.Audience(entries)
}

// fill replaces an audience's one placeholder with what the call names.
func (d *Directory) fill(audience label.Audience, arguments map[string]any) (label.Audience, error) {
	entry := audience.Entries()[0]
	names := Placeholders(entry)
	if len(names) == 0 {
		return audience, nil
	}
	if entry[0] == '@' {
		groups, err := fillMention(entry, arguments)
		if err != nil {
			return nil, err
		}
		return d.staticAudience(groups)
	}
	value, _ := arguments[names[0]].(string)
	filled, err := d.staticAudience([]string{value})
	if err != nil {
		return nil, fmt.Errorf("argument %q must be a string that names one reader or a declared audience", names[0])
	}
	return filled, nil
}

func fillMention(mention string, arguments map[string]any) ([]string, error) {
	provider, selector, _ := strings.Cut(mention, ":")
	groups := []string{provider + ":"}
	arrays := 0
	for i, segment := range strings.Split(selector, "/") {
		values := []any{segment}
		if name, found := strings.CutPrefix(segment, "$"); found {
			values = []any{arguments[name]}
			if array, isArray := arguments[name].([]any); isArray {
				values = array
				arrays++
			}
			countFits := len(values) >= 1 && len(values) <= maxPlaceholderValues
			if arrays > 1 || !countFits || slices.ContainsFunc(values, notASegment) {
				return nil, fmt.Errorf("argument %q must be one path segment, or the only array of 1 to %d of them",
					name, maxPlaceholderValues)
			}
		}
		var longer []string
		for _, group := range groups {
			if i > 0 {
				group += "/"
			}
			for _, value := range values {
				longer = append(longer, fmt.Sprint(group, value))
			}
		}
		groups = longer
	}
	return sorted.Set(groups), nil
}

func notASegment(value any) bool {
	text, _ := value.(string)
	return text == "" || text[0] == '$' || strings.Contains(text, "/")
}
