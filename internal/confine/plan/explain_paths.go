package plan

import (
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"

	"picket/internal/base/home"
	"picket/internal/confine/profile"
)

const writesOnly = "it may write only to the project, temp folders and caches"

// quotedOrBare finds the words of a line. A quoted one may hold spaces.
var quotedOrBare = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile("['\"`‘](/[^'\"`’]+)['\"`’]|([^\\s'\"`‘’:,()]+)")
})

// pathsIn returns where the paths that a line names lead.
func (p *Plan) pathsIn(line string) (targets []target) {
	for _, match := range quotedOrBare().FindAllStringSubmatch(line, -1) {
		word := match[1] + match[2]
		if !strings.ContainsAny(word, "/.") {
			continue
		}
		if !filepath.IsAbs(word) {
			word = filepath.Join(p.Command.Dir, word)
		}
		targets = append(targets, p.paths.resolve(word))
	}
	return targets
}

func (p *Plan) causeOfReadOnly(line string) cause {
	if !p.Writes(p.Project) {
		return cause{what: "it may write only to $TMPDIR"}
	}
	// What is written comes last, as in a copy or a link.
	for _, t := range slices.Backward(p.pathsIn(line)) {
		if p.Access(t.path) != profile.Writable {
			return p.causeOfWrite(t, line)
		}
	}
	return cause{what: writesOnly + ", and not to protected files"}
}

func (p *Plan) causeInPaths(line string) cause {
	// Node and go report a folder that they could not make as missing, and a back end without mounts denies the write.
	mayBeWrite := says(line, saysDenied...) || says(line, "mkdir", "writing ")
	for _, t := range p.pathsIn(line) {
		access := p.Access(t.path)
		if access == profile.Hidden {
			return cause{what: "a path that it names is hidden", hidden: t.path}
		}
		if access == profile.ReadOnly && mayBeWrite && !t.exists {
			return p.causeOfWrite(t, line)
		}
	}
	return cause{}
}

func (p *Plan) causeOfWrite(t target, line string) cause {
	limited := p.Writes(t.path) || p.Command.Profile.LimitOn(t.path) != nil
	if limited || !p.Writes(p.Project) {
		return cause{what: t.path + " is read-only in it"}
	}
	found := cause{what: writesOnly + ", and " + t.path + " is none of them"}
	if path := p.narrowestToAllow(t, line); path != "" {
		found.allow = []string{"write", path}
	}
	return found
}

// narrowestToAllow returns the file itself if it exists, and else a folder, ending in a slash. It
// returns "" if that would open what many programs share.
func (p *Plan) narrowestToAllow(t target, line string) string {
	if t.exists && !t.dir {
		return t.path
	}
	folder := strings.TrimSuffix(t.path, "/.git") // git needs the work tree too
	saysFile := says(line, "regular file", "temporary file", "open ", "touch")
	isFile := saysFile || strings.Contains(filepath.Base(folder)[1:], ".")
	if !t.exists && !says(line, "mkdir", "create directory") && isFile {
		folder = filepath.Dir(folder)
	}
	for _, shared := range []string{".config", ".local/share", ".local/state"} {
		if home.Within(filepath.Join(p.Home, shared), folder) {
			return ""
		}
	}
	return folder + "/"
}

// causeOfLocalPush names the remote, which git's message does not.
func (p *Plan) causeOfLocalPush() cause {
	found := cause{what: writesOnly + ", and the repository that it pushes to is none of them"}
	if p.Repo == nil {
		return found
	}
	for line := range strings.Lines(p.textOf(filepath.Join(p.Repo.Common, "config"))) {
		key, value, _ := strings.Cut(line, "=")
		remote := strings.TrimPrefix(strings.TrimSpace(value), "file://")
		if !strings.HasSuffix(strings.TrimSpace(key), "url") {
			continue
		}
		if !filepath.IsAbs(remote) {
			remote = filepath.Join(p.Project, remote)
		}
		if t := p.paths.resolve(remote); t.exists && !p.Writes(t.path) {
			return p.causeOfWrite(t, "")
		}
	}
	return found
}
