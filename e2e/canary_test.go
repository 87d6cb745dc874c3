package e2e

import (
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"picket/internal/testkit/agenttest"
	"picket/internal/testkit/scantest"
)

// canaries holds one token for each route into a session.
type canaries map[string]string

func (c canaries) of(route string) string {
	// The short kind: tests cut it at fixed places, and the halves of others have text in common.
	for !strings.HasPrefix(c[route], "ghp_") {
		c[route] = scantest.Token("github-token")
	}
	return c[route]
}

// traces gathers all that a run left outside the project, by place.
func (w world) traces(sessions ...*agenttest.Session) map[string]string {
	w.tb.Helper()
	places := map[string]string{}
	for _, request := range w.Model.Requests() {
		places["requests"] += request.Body
	}
	for _, pi := range sessions {
		for _, event := range pi.Events() {
			places["event stream"] += event.Line
		}
		places["standard error"] += pi.Stderr()
	}
	w.must(filepath.WalkDir(w.Root, func(path string, entry fs.DirEntry, err error) error {
		if path == w.Project || path == w.Bin {
			return fs.SkipDir
		}
		if err == nil && entry.Type().IsRegular() {
			content, _ := os.ReadFile(path) // a temporary file may have gone since
			places[strings.TrimPrefix(path, w.Root)] = string(content)
		}
		return nil
	}))
	return places
}

// wantCanaries checks that the canaries got nowhere under guard, and that each
// did get somewhere without it. Half a canary counts.
func (w world) wantCanaries(c canaries, places map[string]string, guarded bool) {
	w.tb.Helper()
	for _, route := range slices.Sorted(maps.Keys(c)) {
		token := c[route]
		var reached []string
		for place, text := range places {
			if strings.Contains(text, token[:len(token)/2]) || strings.Contains(text, token[len(token)/2:]) {
				reached = append(reached, place)
			}
		}
		if guarded && len(reached) > 0 {
			w.tb.Errorf("%s: the canary reached %v", route, reached)
		}
		if !guarded && len(reached) == 0 {
			w.tb.Errorf("%s: the canary went nowhere even without Picket, so it proves nothing", route)
		}
	}
}

func launchOf(guarded bool, args ...string) agenttest.Launch {
	if guarded {
		return agenttest.Guarded(args...)
	}
	return agenttest.Plain(args...)
}

// halves cuts a token in two, as a chunk boundary does.
func halves(before, token, after string) []string {
	return []string{before + token[:len(token)/2], token[len(token)/2:] + after}
}
