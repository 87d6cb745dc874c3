package strictjson

import (
	"maps"
	"slices"
)

// MapStrings returns a copy of decoded JSON with change applied to each string,
// keys included, always in the same order. A string in a list stands under the
// list's key.
func MapStrings(value any, change func(key, text string) string) any {
	return MapStringsExcept(value, func(map[string]any, string) bool { return false }, change)
}

// MapStringsExcept is [MapStrings] that leaves some members of objects as they are.
func MapStringsExcept(
	value any,
	leave func(object map[string]any, key string) bool,
	change func(key, text string) string,
) any {
	var walk func(key string, value any) any
	walk = func(key string, value any) any {
		switch value := value.(type) {
		case string:
			return change(key, value)
		case []any:
			list := make([]any, len(value))
			for i, element := range value {
				list[i] = walk(key, element)
			}
			return list
		case map[string]any:
			object := make(map[string]any, len(value))
			for _, name := range slices.Sorted(maps.Keys(value)) {
				if leave(value, name) {
					object[name] = value[name]
				} else {
					object[change("", name)] = walk(name, value[name])
				}
			}
			return object
		}
		return value
	}
	return walk("", value)
}
