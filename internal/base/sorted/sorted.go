// Package sorted treats sorted lists of strings as sets.
package sorted

import "slices"

// Set returns the names in order, each once.
func Set(names []string) []string {
	return slices.Compact(slices.Sorted(slices.Values(names)))
}

// Has reports whether the set holds the name.
func Has(set []string, name string) bool {
	_, found := slices.BinarySearch(set, name)
	return found
}

// Subset reports whether the set holds all the names, which may be in any order.
func Subset(names, set []string) bool {
	return !slices.ContainsFunc(names, func(name string) bool { return !Has(set, name) })
}

// Intersect returns those of the names that the set holds.
func Intersect(names, set []string) []string {
	return slices.DeleteFunc(slices.Clone(names), func(name string) bool { return !Has(set, name) })
}
