package shell

import (
	"path"
	"slices"
	"strings"

	"picket/internal/core/action"
	"picket/internal/core/hole"
)

// touchRemote marks the program in hand if what it does to a path on another machine loses data.
func (a *analyzer) touchRemote(kind action.Kind, dir string, w word, how access) {
	name := path.Clean(absolute(dir, w.Text))
	if kind == action.Read {
		if !how.traits.Has(action.Guessed) && isCredentialStore(name) && a.outlasts(name) {
			a.lastRun().Traits |= action.PrintsSecret
		}
		return
	}
	if !a.outlasts(name) || isScratch(name) {
		return
	}
	isMany := how.traits.Has(action.Recursive) || strings.ContainsAny(name, "*?"+hole.Depth)
	losesData := isMany || holdsData(name)
	switch {
	case kind == action.Write:
		losesData = isDisk(name) || a.truncates() && holdsData(name)
	case a.lastRun().Command.Name == "mv":
		losesData = false
	}
	if losesData {
		a.lastRun().Traits |= action.DeletesRemotely
	}
}

// truncates reports whether the program in hand writes nothing but emptiness or noise.
func (a *analyzer) truncates() bool {
	c := a.lastRun().Command
	return isOneOf(c.Name, "truncate", "shred", ":", "true") || indexOfText(c.Args, "/dev/null") >= 0
}

// lastRun is for another machine, where there always is one, since some program led there.
func (a *analyzer) lastRun() *action.Action { return &a.actions[a.lastRunIndex()] }

func (a *analyzer) lastRunIndex() int {
	i := len(a.actions) - 1
	for a.actions[i].Kind != action.Run {
		i--
	}
	return i
}

func (a *analyzer) outlasts(name string) bool {
	if !a.disposable {
		return true
	}
	return slices.ContainsFunc(a.mounts, func(point string) bool {
		return hole.StartsUnknown(name[1:]) || a.Within(name, point) || a.Within(point, strings.TrimSuffix(name, "/*"))
	})
}

// scratchFolders hold what a program makes again by itself.
var scratchFolders = []string{
	"tmp", "temp", "cache", ".cache", "caches", "node_modules", "__pycache__", ".pytest_cache", ".venv", "venv",
	"dist", "build", "target", ".next", ".nuxt", "coverage", "vendor",
}

func isScratch(name string) bool {
	isInScratch := false
	parent := ""
	for part := range strings.SplitSeq(name, "/") {
		isOwnName := isOneOf(parent, "home", "Users", "volumes") // as the user "build" is
		isInScratch = isInScratch || !isOwnName && slices.Contains(scratchFolders, part)
		parent = part
	}
	isLeftover := isOneOf(path.Ext(name), ".pyc", ".tmp", ".pid", ".lock", ".sock", ".log", ".o")
	return isInScratch || isLeftover || strings.HasPrefix(name, "/var/lib/apt/lists")
}

// holdsData reports whether a single file is, by its name, a database, a backup or a key.
func holdsData(name string) bool {
	switch path.Ext(strings.TrimSuffix(name, ".gz")) {
	case ".db", ".sqlite", ".sqlite3", ".sql", ".dump", ".rdb", ".aof", ".env", ".key", ".pem", ".tfstate":
		return true
	}
	return containsAny(name, "backup", "/var/lib/", "/data/", "/.ssh/", "/.env.")
}

// isCredentialStore knows the commonest ones, since no rule on paths reaches another machine.
func isCredentialStore(name string) bool {
	isPrivateKey := strings.Contains(name, "/.ssh/id_") && path.Ext(name) != ".pub"
	return isPrivateKey || containsAny(name, "/.aws/credentials", "/.kube/config", "/.docker/config.json",
		"/.netrc", "/.pgpass", "/.git-credentials", "/.vault-token", "/config/master.key")
}

// readsRemoteSecret reports whether a file on another machine holds secrets that a program may use, but not print.
func (a *analyzer) readsRemoteSecret(dir string, file word) bool {
	name := path.Clean(absolute(dir, file.Text))
	isEnvironment := strings.HasPrefix(name, "/proc/") && path.Base(name) == "environ"
	isMounted := strings.Contains(name, "/run/secrets/") && !isOneOf(path.Base(name), "namespace", "ca.crt")
	holdsSecrets := isDotenvName(name) || isEnvironment || isMounted
	return holdsSecrets && a.outlasts(name)
}

// remoteSecret stands for the text of such a file, and charges the program in hand with it.
func (a *analyzer) remoteSecret() string {
	a.secretSources = append(a.secretSources, a.lastRunIndex())
	return hole.Secret + "\n"
}

func isDotenvName(name string) bool {
	base := path.Base(name)
	isDotenv := path.Ext(base) == ".env" || hasAnyPrefix(base, ".env.", ".env*", ".dev.vars")
	return isDotenv && !containsAny(base, "example", "sample", "template", ".dist")
}

// isOverwrittenForGood reports whether a redirection on another machine empties a file, or replaces live data.
func isOverwrittenForGood(out outputFile, hasCommand bool) bool {
	isLive := isOneOf(path.Ext(out.name.Text), ".db", ".sqlite", ".sqlite3") || isDotenvName(out.name.Text)
	return !out.appends && (isLive || !hasCommand)
}

func isDisk(name string) bool {
	first, _ := device(name)
	return hasAnyPrefix(first, "sd", "hd", "vd", "xvd", "nvme", "mmcblk", "md", "mapper", "disk")
}
