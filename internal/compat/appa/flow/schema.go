package flow

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"unicode/utf8"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"picket/internal/base/hint"
	"picket/internal/base/sorted"
)

// Schema is the closed subset of JSON Schema that describes a tool's
// parameters or a subagent's answer. Nothing is coerced.
type Schema struct {
	Type        string `json:"type,omitempty"`
	Description string `json:"description,omitempty"`

	Properties           map[string]*Schema `json:"properties,omitempty"`
	Required             []string           `json:"required,omitempty"`
	AdditionalProperties bool               `json:"additionalProperties,omitzero"`

	Items    *Schema `json:"items,omitzero"`
	MinItems *int    `json:"minItems,omitzero"`
	MaxItems *int    `json:"maxItems,omitzero"`

	Const any   `json:"const,omitzero"`
	Enum  []any `json:"enum,omitempty"`

	MinLength *int   `json:"minLength,omitzero"`
	MaxLength *int   `json:"maxLength,omitzero"`
	Format    string `json:"format,omitempty"`

	Minimum          *float64 `json:"minimum,omitzero"`
	Maximum          *float64 `json:"maximum,omitzero"`
	ExclusiveMinimum *float64 `json:"exclusiveMinimum,omitzero"`
	ExclusiveMaximum *float64 `json:"exclusiveMaximum,omitzero"`
	MultipleOf       *float64 `json:"multipleOf,omitzero"`
}

// dialect is one of the two uses of a schema, with its limits.
type dialect struct {
	bytes, depth, nodes, properties, enum int
	noFreeText                            bool
}

// ParseParameters reads a tool's parameters.
func ParseParameters(raw jsontext.Value) (*Schema, error) {
	return dialect{bytes: 64 << 10, depth: 16, nodes: 256, properties: 64, enum: 64}.parse(raw)
}

func parseReturnSchema(raw jsontext.Value) (*Schema, error) {
	return dialect{bytes: 8 << 10, depth: 8, nodes: 128, properties: 32, enum: 32, noFreeText: true}.parse(raw)
}

func (d dialect) parse(raw jsontext.Value) (*Schema, error) {
	if len(raw) > d.bytes {
		return nil, fmt.Errorf("the schema is larger than the limit of %d KiB", d.bytes>>10)
	}
	var written map[string]any
	var schema Schema
	if json.Unmarshal(raw, &written) != nil || written["type"] != "object" {
		return nil, errors.New(`the root of a schema must have type "object"`)
	}
	if err := json.Unmarshal(raw, &schema); err != nil {
		if semantic, ok := errors.AsType[*json.SemanticError](err); ok {
			return nil, fmt.Errorf("the schema has a value of the wrong type at %s", semantic.JSONPointer)
		}
		return nil, err
	}
	return &schema, d.check(&schema, written, "the schema", 1)
}

func (d *dialect) keywords(kind string) (keywords []string, known bool) {
	switch kind {
	case "object":
		keywords = []string{"properties", "required", "additionalProperties"}
	case "array":
		keywords = []string{"items", "minItems", "maxItems"}
	case "string":
		keywords = []string{"const", "enum", "minLength", "maxLength"}
		if d.noFreeText {
			keywords = append(keywords, "format")
		}
	case "integer", "number":
		keywords = []string{"const", "enum", "minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum"}
		if d.noFreeText {
			keywords = append(keywords, "multipleOf")
		}
	case "boolean":
		keywords = []string{"const", "enum"}
	default:
		return nil, false
	}
	return append(keywords, "type", "description"), true
}

func (d *dialect) check(s *Schema, written map[string]any, where string, depth int) error {
	d.nodes--
	if d.nodes < 0 || depth > d.depth {
		return errors.New("the schema has too many nodes, or nests too deeply")
	}
	if s == nil {
		return fmt.Errorf("%s must be a schema", where)
	}
	choices := s.choices()
	if s.Type == "" && d.noFreeText && len(choices) > 0 {
		s.Type = typeOf(choices[0])
	}
	keywords, known := d.keywords(s.Type)
	if !known {
		return hint.Errorf("%s needs one type", where).With("use object, array, string, integer, number or boolean")
	}
	for _, keyword := range slices.Sorted(maps.Keys(written)) {
		if !slices.Contains(keywords, keyword) {
			return hint.Errorf("%s cannot use %q with type %s", where, keyword, s.Type).
				With("%s", hint.Choose(keyword, keywords))
		}
	}
	validEnum := s.Const == nil && len(s.Enum) >= 1 && len(s.Enum) <= d.enum
	switch {
	case utf8.RuneCountInString(s.Description) > 512:
		return fmt.Errorf("%s has a description longer than 512 characters", where)
	case s.Enum != nil && !validEnum:
		return fmt.Errorf("%s needs either a const or an enum of 1 to %d values", where, d.enum)
	case slices.ContainsFunc(choices, func(choice any) bool { return !s.hasType(choice) }):
		return fmt.Errorf("%s lists a value that is not of type %s", where, s.Type)
	case len(s.Properties) > d.properties:
		return fmt.Errorf("%s has more than %d properties", where, d.properties)
	case !sorted.Subset(s.Required, slices.Sorted(maps.Keys(s.Properties))):
		return fmt.Errorf("%s requires a property that it does not declare", where)
	case d.noFreeText && !s.bounded():
		return fmt.Errorf("%s could carry free text: use booleans, enum or const, integers with minimum and maximum, "+
			"numbers with those and multipleOf, strings of format date, date-time or uuid, "+
			"arrays with maxItems up to 256, and closed objects whose fields are all required", where)
	case s.Type == "array":
		items, _ := written["items"].(map[string]any)
		return d.check(s.Items, items, "the items of "+where, depth+1)
	}
	properties, _ := written["properties"].(map[string]any)
	for _, name := range slices.Sorted(maps.Keys(s.Properties)) {
		property, _ := properties[name].(map[string]any)
		if err := d.check(s.Properties[name], property, "property "+strconv.Quote(name), depth+1); err != nil {
			return err
		}
	}
	return nil
}

func (s *Schema) choices() []any {
	if s.Const != nil {
		return []any{s.Const}
	}
	return s.Enum
}

// bounded reports whether this node leaves no room for an instruction.
func (s *Schema) bounded() bool {
	if len(s.choices()) > 0 {
		return true
	}
	hasMinimum := s.Minimum != nil || s.ExclusiveMinimum != nil
	hasMaximum := s.Maximum != nil || s.ExclusiveMaximum != nil
	hasRange := hasMinimum && hasMaximum
	switch s.Type {
	case "object":
		return !s.AdditionalProperties && len(sorted.Set(s.Required)) == len(s.Properties)
	case "array":
		return s.MaxItems != nil && *s.MaxItems <= 256
	case "string":
		return slices.Contains([]string{"date", "date-time", "uuid"}, s.Format)
	case "integer":
		return hasRange && (s.MultipleOf == nil || *s.MultipleOf > 0)
	case "number":
		return hasRange && s.MultipleOf != nil && *s.MultipleOf > 0
	}
	return true
}
