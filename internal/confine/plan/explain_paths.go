package plan

import (
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"

	"picket/internal/base/home"
	"picket/internal/confine/profile"
	"picket/internal/core/program"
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

// causeOfRemoval is for a script that has tried to take a nested repository away.
func (p *Plan) causeOfRemoval(line string) cause {
	isRefused := says(line, saysReadOnly...) || says(line, saysMountPoint...)
	if !isRefused || !says(line, saysTakenAway...) || p.layout == nil {
		return cause{}
	}
	for _, t := range p.pathsIn(line) {
		folder, _, _ := strings.Cut(t.path+"/", "/.git/")
		folder = strings.TrimSuffix(folder, "/")
		if !p.holdsRemovableRepository(folder) {
			continue
		}
		command := "rm -rf " + program.Quote([]string{folder})
		if says(line, "cannot move") {
			command = "mv " + program.Quote([]string{folder}) + " NEW"
		}
		const what = "a nested repository can be removed or moved only by a command that names its folder, as in `%s`"
		return cause{what: fmt.Sprintf(what, command), isMended: true}
	}
	return cause{}
}

// wayForNested is for an error that names no whole path, as Python's does.
func (p *Plan) wayForNested() string {
	isNested := func(path string) bool { return filepath.Base(path) == ".git" && parentOf(path) != p.Project }
	if p.layout == nil || !slices.ContainsFunc(p.layout.found, isNested) {
		return ""
	}
	return ", though a nested repository can be by a command that names its folder, as in `rm -rf FOLDER`"
}

func (p *Plan) holdsRemovableRepository(folder string) bool {
	isInside := folder != p.Project && home.Within(folder, p.Project)
	if !isInside || !p.Writes(folder) || p.removes(folder) {
		return false
	}
	return slices.ContainsFunc(p.layout.found, func(path string) bool {
		return home.Within(path, folder) && filepath.Base(path) == ".git" && p.Access(path) == profile.Writable
	})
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
	isNewFile := !t.exists && namesFile(t.path, line)
	// What is opened is a mount, which can be neither deleted nor moved.
	isTakenAway := t.exists && says(line, saysTakenAway...)
	folder := strings.TrimSuffix(t.path, "/.git") // git needs the work tree too
	if isNewFile || isTakenAway {
		folder = filepath.Dir(t.path)
	}
	isChangedFile := t.exists && !t.dir && !isTakenAway
	switch {
	case isChangedFile:
		found.allow = []string{"write", t.path}
	case !p.isShared(folder):
		found.allow = []string{"write", folder + "/"}
	case isNewFile:
		found.newFile = t.path
	}
	return found
}

// What programs say, in lower case, of the path that they could not write.
var (
	saysTakenAway = []string{"cannot remove", "failed to remove", "cannot delete", "cannot move", "unlink", "rmdir"}
	saysFolder    = []string{"mkdir", "create directory"}
	// The last two are a failed redirection in dash and in bash.
	saysFile = []string{"regular file", "temporary file", "open ", "touch", "cannot create /", ": line "}
)

// namesFile reports whether a path that does not exist was meant to be a file.
func namesFile(path, line string) bool {
	hasExtension := strings.Contains(filepath.Base(path)[1:], ".")
	return !says(line, saysFolder...) && (hasExtension || says(line, saysFile...))
}

// isShared reports whether a folder holds what many programs keep their files in.
func (p *Plan) isShared(folder string) bool {
	return slices.ContainsFunc([]string{".config", ".local/share", ".local/state"}, func(shared string) bool {
		return home.Within(filepath.Join(p.Home, shared), folder)
	})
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
