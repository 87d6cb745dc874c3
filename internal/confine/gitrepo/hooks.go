package gitrepo

import (
	"path/filepath"

	"picket/internal/base/lazy"
)

// lfsHook matches what Git LFS writes, in any clone that uses it. Its message differs between versions.
var lfsHook = lazy.NewRegexp(`^#!/bin/sh\ncommand -v git-lfs >/dev/null 2>&1 \|\| ` +
	`\{ (echo|printf) >&2( "([\w .,'/%()-]|\\n)*")+; exit 2; \}\ngit lfs [a-z-]+ "\$@"\n$`)

// IsLFSHook reports whether a hook does no more than start Git LFS.
func IsLFSHook(text string) bool { return lfsHook.MatchString(text) }

// lfsFilter matches what git lfs install --local sets.
var lfsFilter = lazy.NewRegexp(`^filter\.lfs\.\w+=(true|git-lfs (clean|smudge|filter-process)( --skip)?( -- %f)?)$`)

func isLFSFilter(key, value string) bool { return lfsFilter.MatchString(key + "=" + value) }

// TemplateHooks returns the folder from which the user has git copy hooks into each new repository, or "".
func (g Git) TemplateHooks() string {
	nowhere := &Repo{Tree: "/", Dir: "/dev/null", Common: "/dev/null"}
	named, _ := g.run(nowhere, "config", "--type=path", "-z", "init.templatedir")
	if len(named) == 0 || !filepath.IsAbs(named[0]) {
		return ""
	}
	return filepath.Join(named[0], "hooks")
}
