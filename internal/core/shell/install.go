package shell

import (
	"path"

	"picket/internal/core/action"
	"picket/internal/core/hole"
)

// install marks a package client that puts a tool where the user's own shells will find it.
func (v *invocation) install() {
	if v.installsGlobally() {
		v.mark(action.Installs)
	}
}

func (v *invocation) installsGlobally() bool {
	if v.Has("--help") {
		return false
	}
	switch v.Name {
	case "go":
		return !v.isOwnFolder(v.value(v.state, "GOBIN"))
	case "cargo":
		root, _ := v.ValueOf("--root")
		return !v.Has("--list") && !v.isOwnFolder(root.Text)
	case "npm", "pnpm", "bun":
		prefix, _ := v.ValueOf("--prefix")
		location, _ := v.ValueOf("--location")
		linksItself := v.Subcommands[0] == "link" && len(v.Operands) == 0
		isGlobal := v.Has("--global") || location.Text == "global" || linksItself
		return isGlobal && !v.isOwnFolder(prefix.Text)
	case "uv", "pipx", "yarn":
		return true
	}
	return v.Has("--user") // pip, under any of its names
}

// isOwnFolder reports whether a name is given, and leads into the project or a temp folder.
func (v *invocation) isOwnFolder(name string) bool {
	if name == "" {
		return false
	}
	folder := v.resolve(name)
	return !hole.StartsUnknown(path.Clean(folder)[1:]) && v.Zone(folder) != action.Outside
}
