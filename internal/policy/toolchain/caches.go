package toolchain

import (
	"cmp"
	"path/filepath"

	"picket/internal/core/action"
)

// cacheVariables name further folders that toolchains fill.
var cacheVariables = []string{
	"TMPDIR", "GOTMPDIR", "PIP_CACHE_DIR", "UV_CACHE_DIR", "POETRY_CACHE_DIR", "YARN_CACHE_FOLDER",
	"BUN_INSTALL_CACHE_DIR", "DENO_DIR", "CARGO_TARGET_DIR", "CCACHE_DIR", "SCCACHE_DIR", "COMPOSER_CACHE_DIR",
}

// Caches lists what toolchains need for ordinary work. No settings, init scripts or installed tools are writable.
func Caches(env action.Env) []Place {
	u := user{env}
	var places []Place
	add := func(program, folder string, parts ...string) {
		if folder == "" {
			return
		}
		for _, part := range parts {
			places = append(places, Place{Path: filepath.Join(folder, part), Program: program})
		}
	}
	add("sh", u.cache(), ".")
	add("go", u.goPath(), "pkg")
	add("go", u.goSetting("GOMODCACHE"), ".")
	add("go", u.goSetting("GOCACHE"), ".")
	add("npm", cmp.Or(u.npmSetting("cache"), filepath.Join(u.Home, ".npm")), ".")
	add("pnpm", PnpmStore(env), ".")
	add("pnpm", u.state(), "pnpm")
	add("yarn", u.Home, ".yarn/berry")
	add("bun", u.bun(), "install/cache")
	add("cargo", u.cargo(), "registry", "git")
	add("pipx", u.state(), "pipx/log")
	add("pipx", u.named("PIPX_HOME"), "logs", ".cache")
	// A project's wrapper script needs only Java.
	gradle := u.folder("GRADLE_USER_HOME", u.Home, ".gradle")
	add("java", gradle, "caches", "daemon", "native", "wrapper", "workers", "notifications", "kotlin-profile", ".tmp")
	add("java", u.Home, ".m2/repository", ".m2/wrapper")
	add("sbt", u.Home, ".ivy2/cache", ".sbt/boot")
	add("dotnet", u.folder("NUGET_PACKAGES", u.Home, ".nuget/packages"), ".")
	add("dotnet", u.data(), "NuGet")
	add("bundle", u.Home, ".bundle/cache")
	add("dart", u.folder("PUB_CACHE", u.Home, ".pub-cache"), "hosted", "hosted-hashes", "git", "_temp")
	add("mix", u.Home, ".hex/packages")
	add("", u.Home, ".ccache", ".composer/cache")
	for _, variable := range cacheVariables {
		add("", u.named(variable), ".")
	}
	return append(places, u.besideTools()...)
}

// besideTools lists what uvx and pipx run touch among the installed tools, though they install none.
func (u user) besideTools() []Place {
	places := []Place{
		{Program: "uv", Path: filepath.Join(u.uvTools(), ".gitignore"), File: true, ReadOnly: true},
		{Program: "uv", Path: filepath.Join(u.uvTools(), ".lock"), File: true},
	}
	pipx := u.pipx()
	for _, folder := range []string{pipx + "/venvs", pipx + "/py", u.pipxBin(), u.pipxMan()} {
		places = append(places, Place{Program: "pipx", Path: folder, ReadOnly: true})
	}
	return places
}

// PnpmStore is where pnpm keeps packages, unless a project says otherwise.
func PnpmStore(env action.Env) string {
	u := user{env}
	return u.folder("pnpm_config_store_dir", cmp.Or(u.npmSetting("store-dir"), filepath.Join(u.pnpm(), "store")))
}

// PipxLibraries is a place among the caches for the pip that pipx run uses. The installed tools load the usual one.
func PipxLibraries(env action.Env) string { return filepath.Join(user{env}.cache(), "pipx-shared") }
