package profile

import (
	"path/filepath"
	"strings"

	"picket/internal/base/home"
	"picket/internal/core/action"
)

// cache is a folder that a toolchain fills.
type cache struct {
	variable string // names the toolchain's folder
	inHome   string // is that folder where the variable names none
	below    string // is the writable part of it; empty for all
	program  string // cannot create the folder inside the sandbox, so it is created beforehand
}

// caches are writable in a workspace. The folders that toolchains install programs in are not among them.
var caches = []cache{
	{variable: "XDG_CACHE_HOME", inHome: ".cache", program: "sh"},
	{variable: "GOPATH", inHome: "go", below: "pkg", program: "go"},
	{variable: "npm_config_cache", inHome: ".npm", program: "npm"},
	{variable: "CARGO_HOME", inHome: ".cargo", below: "registry", program: "cargo"},
	{variable: "CARGO_HOME", inHome: ".cargo", below: "git"},
	{variable: "GRADLE_USER_HOME", inHome: ".gradle", below: "caches"},
	{variable: "GRADLE_USER_HOME", inHome: ".gradle", below: "daemon"},
	{variable: "GRADLE_USER_HOME", inHome: ".gradle", below: "native"},
	{variable: "GRADLE_USER_HOME", inHome: ".gradle", below: "wrapper"},
	{variable: "GRADLE_USER_HOME", inHome: ".gradle", below: ".tmp"},
	{variable: "XDG_DATA_HOME", inHome: ".local/share", below: "pnpm/store"},
	{inHome: ".m2/repository"},
	{inHome: ".bun/install/cache"},
	{inHome: ".yarn/berry"},
	{inHome: ".nuget/packages"},
	{inHome: ".ccache"},
	{variable: "TMPDIR"},
	{variable: "GOCACHE"},
	{variable: "GOMODCACHE"},
	{variable: "GOTMPDIR"},
	{variable: "NPM_CONFIG_CACHE"},
	{variable: "PIP_CACHE_DIR"},
	{variable: "UV_CACHE_DIR"},
	{variable: "YARN_CACHE_FOLDER"},
	{variable: "CARGO_TARGET_DIR"},
	{variable: "CCACHE_DIR"},
}

// addWorkspace makes the project, the temp folders and the caches writable.
func (p *Profile) addWorkspace(env action.Env) {
	p.Writable = append(p.Writable, env.Project, "/tmp", "/var/tmp")
	p.Caches = map[string]string{}
	for _, c := range caches {
		folder := c.folder(env)
		if folder == "" {
			continue
		}
		p.Writable = append(p.Writable, folder)
		if c.program != "" {
			p.Caches[c.program] = folder
		}
	}
}

// folder is empty if the session has no such cache. A variable cannot open the whole home.
func (c cache) folder(env action.Env) string {
	named, _, _ := strings.Cut(env.Vars[c.variable], ":")
	if filepath.IsAbs(named) && !home.Within(env.Home, filepath.Clean(named)) {
		return filepath.Join(named, c.below)
	}
	if c.inHome == "" {
		return ""
	}
	return filepath.Join(env.Home, c.inHome, c.below)
}
