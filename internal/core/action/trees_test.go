package action_test

import (
	"slices"
	"testing"

	"picket/internal/core/action"
)

func TestAPatternHoldsInEachTreeButClimbsOnlyFromTheProject(t *testing.T) {
	env := action.Env{Project: "/h/src/main", Trees: []string{"/h/.cache"}}
	for text, want := range map[string][]string{"docs": {"/h/src/main/docs", "/h/.cache/docs"}, "..": {"/h/src"}} {
		pattern, err := action.ParsePathPattern(text)
		if err != nil {
			t.Fatal(err)
		}
		var got []string
		for _, glob := range pattern.Globs(env) {
			got = append(got, glob.Base)
		}
		if !slices.Equal(got, want) {
			t.Errorf("%s: got %q, want %q", text, got, want)
		}
	}
}
