package gitrepo

import (
	"slices"
	"strings"
)

// inertKeys are in lower case, without their subsections.
var inertKeys = []string{
	"core.repositoryformatversion", "core.filemode", "core.bare", "core.logallrefupdates", "core.ignorecase",
	"core.precomposeunicode",
	"core.symlinks", "core.autocrlf", "core.safecrlf", "core.eol", "core.quotepath", "core.abbrev",
	"core.commentchar", "core.whitespace",
	"core.longpaths", "core.untrackedcache", "core.sparsecheckout", "core.sparsecheckoutcone", "index.sparse",
	"extensions.objectformat", "extensions.refstorage", "init.defaultbranch",
	"extensions.relativeworktrees", "extensions.preciousobjects", "worktree.userelativepaths",
	"core.compression", "http.postbuffer", "gc.autodetach", "maintenance.auto", "submodule.fetchjobs",
	"user.name", "user.email", "author.name", "author.email", "committer.name", "committer.email",
	"remote.fetch", "remote.tagopt", "remote.prune", "remote.promisor", "remote.partialclonefilter",
	"remote.gh-resolved",
	"branch.merge", "branch.rebase", "branch.description", "branch.autosetupmerge", "branch.autosetuprebase",
	"branch.sort",
	"branch.gh-merge-base", "branch.vscode-merge-base",
	"commit.gpgsign", "commit.verbose", "tag.gpgsign", "tag.sort",
	"pull.rebase", "pull.ff", "push.default", "push.autosetupremote", "push.followtags", "fetch.prune",
	"merge.ff", "merge.conflictstyle", "diff.algorithm", "diff.renames", "diff.colormoved", "log.date",
	"log.decorate",
	"rebase.autostash", "rebase.autosquash", "rebase.updaterefs", "rerere.enabled", "rerere.autoupdate",
	"status.short", "status.branch", "gc.auto", "submodule.active", "submodule.branch", "submodule.ignore",
	"lfs.repositoryformatversion", "lfs.access", "lfs.locksverify", "picket.unconfirmedremotes",
}

// Unconfirmed is set in a repository that a confined command has made and given remotes. While it
// is, they do not count as the project's own.
const Unconfirmed = "picket.unconfirmedremotes"

// Inert reports whether a setting is known to make git run no other code.
func Inert(key, value string) bool {
	if ChoosesRemote(key) {
		return !strings.ContainsAny(value, "/:") || IsNetworkAddress(value)
	}
	kind := Kind(key)
	switch kind {
	case "remote.url", "remote.pushurl", "submodule.url":
		return IsNetworkAddress(value)
	case "submodule.update":
		return !strings.HasPrefix(value, "!")
	}
	section, _, _ := strings.Cut(kind, ".")
	return slices.Contains(inertKeys, kind) || section == "color" || section == "advice"
}

// ChoosesRemote reports whether a setting says where a bare git push or git pull goes.
// A value that names no remote is an address, or else a folder.
func ChoosesRemote(key string) bool {
	return slices.Contains([]string{"branch.remote", "branch.pushremote", "remote.pushdefault"}, Kind(key))
}

// Kind returns a key in lower case and without its subsection, such as remote.url.
func Kind(key string) string {
	section, _, _ := strings.Cut(key, ".")
	name := key[strings.LastIndexByte(key, '.')+1:]
	return strings.ToLower(section + "." + name)
}

// IsNetworkAddress reports whether git reaches an address by its own network
// protocols. A folder is none: git would run the hooks in it.
func IsNetworkAddress(address string) bool {
	if scheme, _, ok := strings.Cut(address, "://"); ok {
		return slices.Contains([]string{"https", "http", "ssh", "git"}, scheme)
	}
	host, path, ok := strings.Cut(address, ":")
	isHost := host != "" && host[0] != '-' && !strings.Contains(host, "/")
	namesHelper := strings.HasPrefix(path, ":") // as in ext::command
	return ok && isHost && !namesHelper
}
