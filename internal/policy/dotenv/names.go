package dotenv

import (
	"path/filepath"
	"slices"
	"strings"

	"picket/internal/core/action"
)

func isDotenv(name string) bool {
	for _, stem := range []string{".env", ".envrc", ".flaskenv", ".dev.vars"} {
		rest, starts := strings.CutPrefix(name, stem)
		if starts && (rest == "" || strings.ContainsAny(rest[:1], ".-_~")) {
			return !isTemplate(strings.TrimLeft(rest, "-_"))
		}
	}
	return strings.HasSuffix(name, ".env") && !isTemplate(name)
}

func isTemplate(name string) bool {
	return slices.ContainsFunc(strings.Split(name, "."), func(part string) bool {
		return part == "example" || part == "sample" || part == "template"
	})
}

// IsMasked reports whether a path is that of a dotenv file whose values are masked.
// Those are the ones that the rule secrets.dotenv names: scripts and defaults are not among them.
func IsMasked(path string) bool {
	name := filepath.Base(path)
	hasEnding := func(ending string) bool { return strings.HasSuffix(name, ending) }
	isDefaults := slices.ContainsFunc([]string{".dist", ".tpl", ".tmpl", ".defaults", ".schema", ".d.ts"}, hasEnding)
	isScript := strings.HasPrefix(name, ".envrc") || strings.HasPrefix(name, ".flaskenv")
	isCode := slices.Contains([]string{"process.env", "import.meta.env", "go.env"}, name)
	isOther := isDefaults || isScript || isCode
	return isDotenv(name) && !isOther
}

// Names reports whether an action names such a file, or a glob of them.
func Names(a *action.Action) bool {
	t := a.Target
	if t == nil {
		return false
	}
	isMasked := func(name string) bool { return IsMasked(strings.TrimRight(name, "*")) }
	return isMasked(t.Real) || isMasked(t.Named) || isMasked(t.Filter)
}
