package engine

import (
	"bytes"
	"context"
	"encoding/json"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"picket/internal/base/hint"
	"picket/internal/base/watch"
	"picket/internal/confine/handoff"
	"picket/internal/confine/plan"
)

// The engine takes a mount by its path, and follows links at each start. This file keeps a
// confined command from leading it elsewhere after the mount was judged.

// realPath leaves a path that is not plain as it is, to be asked about.
func realPath(source string) string {
	if !filepath.IsAbs(source) || slices.Contains(strings.Split(source, "/"), "..") {
		return source
	}
	route := plan.Route(filepath.Clean(source))
	return route[len(route)-1]
}

// resolveSources gives a new container's mounts their real paths, so that no link in them is followed again.
// A setting that is not readable is left for the judging to refuse.
func resolveSources(settings map[string]json.RawMessage, mountsKey, sourceKey string) {
	var binds []string
	if json.Unmarshal(settings["Binds"], &binds) == nil && binds != nil {
		for i, bind := range binds {
			source, rest, hasTarget := strings.Cut(bind, ":")
			if resolved := realPath(source); hasTarget && !strings.Contains(resolved, ":") {
				binds[i] = resolved + ":" + rest
			}
		}
		settings["Binds"], _ = json.Marshal(binds) // strings always can be
	}
	var mounts []map[string]any
	decoder := json.NewDecoder(bytes.NewReader(settings[mountsKey]))
	decoder.UseNumber()
	if decoder.Decode(&mounts) == nil && mounts != nil {
		for _, m := range mounts {
			if source, ok := m[sourceKey].(string); ok {
				m[sourceKey] = realPath(source)
			}
		}
		settings[mountsKey], _ = json.Marshal(mounts) // they have just been parsed
	}
}

// replaceable lists the paths on the way to a mount's source at which a command could put a link.
func (g *Gate) replaceable(source string) (paths []string) {
	if !filepath.IsAbs(source) {
		return nil
	}
	for _, step := range plan.Route(filepath.Clean(source)) {
		for ; len(step) > 1; step = filepath.Dir(step) {
			if g.writableAround(step) != "" && !g.isPinned(step) {
				paths = append(paths, step)
			}
		}
	}
	return paths
}

// isPinned holds for the folders that lead to the project, which no command can rename.
func (g *Gate) isPinned(path string) bool { return strings.HasPrefix(g.View.Project+"/", path+"/") }

type restartPolicy struct{ Name string }

// restartConcerns is about the starts that the engine makes by itself, which pass no gate.
func (g *Gate) restartConcerns(policy restartPolicy, mounts []mount) []handoff.Concern {
	canBeLed := func(m mount) bool { return g.replaceable(m.Source) != nil }
	if policy.Name == "" || policy.Name == "no" || !slices.ContainsFunc(mounts, canBeLed) {
		return nil
	}
	return []handoff.Concern{{Reason: "A container restarts by itself, and mounts a path that commands can replace. " +
		"A link that is put there would lead its next start anywhere, unasked."}}
}

// startWatch tells whether a mount's path was replaced between its judging and the engine's start.
type startWatch struct {
	container string
	watcher   *watch.Watcher // nil if there is none to be had; then only a link that stays is noticed
	sources   map[string]string
	paths     []string
	existing  []string // those of the paths that were there
}

func (g *Gate) watchStart(container string, mounts []mount) *startWatch {
	w := &startWatch{container: container, watcher: watch.New(), sources: map[string]string{}}
	for _, m := range mounts {
		w.sources[m.Source] = realPath(m.Source)
		w.paths = append(w.paths, g.replaceable(m.Source)...)
	}
	for _, path := range w.paths {
		if w.watcher != nil {
			w.watcher.Add(filepath.Dir(path), watch.NewEntries)
		}
		if _, err := os.Lstat(path); err == nil {
			w.existing = append(w.existing, path)
		}
	}
	return w
}

// replaced returns "" if every path still leads where it did, and has not been a link meanwhile.
func (w *startWatch) replaced() (path string) {
	for source, resolved := range w.sources {
		if realPath(source) != resolved {
			return source
		}
	}
	if w.watcher == nil {
		return ""
	}
	// The engine makes a folder that is missing, but a folder that comes on the way to one may hold links.
	complete := w.watcher.Drain(func(folder, entry string, isDir bool) {
		made := filepath.Join(folder, entry)
		if slices.Contains(w.paths, made) && (!isDir || w.leadsOn(made)) {
			path = made
		}
	})
	if !complete && path == "" && w.paths != nil {
		return w.paths[0]
	}
	return path
}

// leadsOn reports whether a folder that was there has a further path below it.
func (w *startWatch) leadsOn(folder string) bool {
	isBelow := func(path string) bool { return strings.HasPrefix(path, folder+"/") }
	return slices.Contains(w.existing, folder) && slices.ContainsFunc(w.paths, isBelow)
}

func (w *startWatch) close() {
	if w != nil && w.watcher != nil {
		w.watcher.Close()
	}
}

// check refuses a start that has not been sent yet. w may be nil.
func (w *startWatch) check() error {
	if w == nil {
		return nil
	}
	path := w.replaced()
	if path == "" {
		return nil
	}
	return hint.Errorf("%.300s was replaced while the container started, so it does not run", path).
		With("start it again")
}

// settleStart kills a container whose mount may have been led elsewhere.
func (g *Gate) settleStart(ctx context.Context, w *startWatch) error {
	refusal := w.check()
	if refusal == nil {
		return nil
	}
	address := "http://engine/containers/" + w.container + "/kill"
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, address, nil)
	if err != nil {
		return err
	}
	answer, err := g.Engine.RoundTrip(request)
	if err != nil {
		return err
	}
	answer.Body.Close()
	return refusal
}
