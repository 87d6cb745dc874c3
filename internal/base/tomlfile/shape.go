package tomlfile

import (
	"cmp"
	"maps"
	"reflect"
	"slices"
	"strings"

	"picket/internal/base/hint"
)

// check exists because the decoder's own strict mode ignores case, and names
// Go types in its errors.
func (f *File) check(value any, want reflect.Type, path []any) error {
	for want.Kind() == reflect.Pointer {
		want = want.Elem()
	}
	if want.Kind() == reflect.Interface {
		return nil
	}
	got := shapeOf(reflect.TypeOf(value))
	expected := shapeOf(want)
	if got != expected && (got != wholeNumber || expected != number) {
		return f.Errorf(path, "%s must be %s, not %s", lastKey(path), expected, got).
			With("%s", example(lastKey(path), want))
	}
	switch value := value.(type) {
	case []any:
		for i, element := range value {
			if err := f.check(element, want.Elem(), extend(path, i)); err != nil {
				return err
			}
		}
	case map[string]any:
		return f.checkTable(value, want, path)
	}
	return nil
}

func (f *File) checkTable(table map[string]any, want reflect.Type, path []any) error {
	places := make(map[string]place, len(table))
	for key := range table {
		places[key] = f.place(extend(path, key))
	}
	inFileOrder := func(a, b string) int {
		return cmp.Or(cmp.Compare(places[a].line, places[b].line), cmp.Compare(places[a].column, places[b].column))
	}
	fields := fieldsOf(want)
	for _, key := range slices.SortedFunc(maps.Keys(table), inFileOrder) {
		field, known := fields[key]
		if want.Kind() == reflect.Map {
			field = want.Elem()
			known = true
		}
		if !known {
			return f.Errorf(extend(path, key), "unknown key %q", key).
				With("%s", hint.Choose(key, slices.Sorted(maps.Keys(fields))))
		}
		if err := f.check(table[key], field, extend(path, key)); err != nil {
			return err
		}
	}
	return nil
}

func fieldsOf(table reflect.Type) map[string]reflect.Type {
	if table.Kind() != reflect.Struct {
		return nil
	}
	fields := map[string]reflect.Type{}
	for _, field := range reflect.VisibleFields(table) {
		name, _, _ := strings.Cut(field.Tag.Get("toml"), ",")
		if name != "" && name != "-" {
			fields[name] = field.Type
		}
	}
	return fields
}

const (
	wholeNumber = "a whole number"
	number      = "a number"
)

func shapeOf(t reflect.Type) string {
	switch t.Kind() {
	case reflect.String:
		return "a string"
	case reflect.Bool:
		return "true or false"
	case reflect.Float32, reflect.Float64:
		return number
	case reflect.Slice:
		return "a list"
	case reflect.Map:
		return "a table"
	case reflect.Struct:
		if t.PkgPath() == "time" || strings.HasPrefix(t.PkgPath(), "github.com/pelletier/") {
			return "a date or time"
		}
		return "a table"
	default:
		return wholeNumber
	}
}

func example(key string, want reflect.Type) string {
	switch want.Kind() {
	case reflect.String:
		return "put the value in quotes"
	case reflect.Slice:
		if want.Elem().Kind() == reflect.Struct {
			return "start each one with [[" + key + "]], in double brackets"
		}
		return "write " + key + " = [...], in brackets"
	case reflect.Struct, reflect.Map:
		return "write " + key + " = { key = value }, or start a [" + key + "] section"
	default:
		return "write the value without quotes"
	}
}

func lastKey(path []any) string {
	for _, step := range slices.Backward(path) {
		if key, ok := step.(string); ok {
			return key
		}
	}
	return "the file"
}
