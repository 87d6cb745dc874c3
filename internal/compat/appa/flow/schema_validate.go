package flow

import (
	"fmt"
	"maps"
	"math"
	"math/big"
	"regexp"
	"slices"
	"strconv"
	"sync"
	"time"
	"unicode/utf8"
)

// validate names the place of a mismatch but never the value.
func (s *Schema) validate(value any, where string) error {
	if !s.hasType(value) {
		return fmt.Errorf("%s must be of type %s", where, s.Type)
	}
	if choices := s.choices(); len(choices) > 0 && !slices.Contains(choices, value) {
		return fmt.Errorf("%s is not one of the allowed values", where)
	}
	fits := true
	switch value := value.(type) {
	case map[string]any:
		return s.validateObject(value, where)
	case []any:
		fits = between(len(value), s.MinItems, s.MaxItems)
		for i, item := range value {
			if err := s.Items.validate(item, fmt.Sprintf("%s[%d]", where, i)); err != nil {
				return err
			}
		}
	case string:
		fits = between(utf8.RuneCountInString(value), s.MinLength, s.MaxLength) && hasFormat(value, s.Format)
	case float64:
		fits = s.inRange(value) && isMultiple(value, s.MultipleOf)
	}
	if !fits {
		return fmt.Errorf("%s is outside the bounds of its schema", where)
	}
	return nil
}

func (s *Schema) validateObject(object map[string]any, where string) error {
	for _, name := range s.Required {
		if _, present := object[name]; !present {
			return fmt.Errorf("%s.%s is required", where, name)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(object)) {
		if property, declared := s.Properties[name]; declared {
			if err := property.validate(object[name], where+"."+name); err != nil {
				return err
			}
		} else if !s.AdditionalProperties {
			return fmt.Errorf("%s has the undeclared property %.64q", where, name)
		}
	}
	return nil
}

func (s *Schema) hasType(value any) bool {
	if number, ok := value.(float64); ok && s.Type == "integer" {
		return number == math.Trunc(number)
	}
	return typeOf(value) == s.Type
}

func typeOf(value any) string {
	switch value.(type) {
	case map[string]any:
		return "object"
	case []any:
		return "array"
	case string:
		return "string"
	case float64:
		return "number"
	case bool:
		return "boolean"
	}
	return "null"
}

func (s *Schema) inRange(value float64) bool {
	above := s.ExclusiveMinimum == nil || value > *s.ExclusiveMinimum
	below := s.ExclusiveMaximum == nil || value < *s.ExclusiveMaximum
	return above && below && between(value, s.Minimum, s.Maximum)
}

func between[T int | float64](value T, low, high *T) bool {
	notTooLow := low == nil || value >= *low
	notTooHigh := high == nil || value <= *high
	return notTooLow && notTooHigh
}

// isMultiple divides decimals, since 0.3 is no multiple of 0.1 in binary.
func isMultiple(value float64, step *float64) bool {
	if step == nil || *step == 0 {
		return true
	}
	decimal := func(f float64) *big.Rat {
		r, _ := new(big.Rat).SetString(strconv.FormatFloat(f, 'g', -1, 64))
		return r
	}
	return new(big.Rat).Quo(decimal(value), decimal(*step)).IsInt()
}

func hasFormat(text, format string) bool {
	switch format {
	case "date":
		_, err := time.Parse(time.DateOnly, text)
		return err == nil
	case "date-time":
		_, err := time.Parse(time.RFC3339, text)
		return err == nil && len(text) <= len(time.RFC3339Nano)
	case "uuid":
		return uuidPattern().MatchString(text)
	}
	return true
}

var uuidPattern = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^[[:xdigit:]]{8}(-[[:xdigit:]]{4}){3}-[[:xdigit:]]{12}$`)
})
