package codex

import (
	"slices"
	"strings"

	"picket/internal/agent"
	"picket/internal/agent/hook"
	"picket/internal/agent/setup"
	"picket/internal/base/strictjson"
)

// With an executor, Codex's terminal does not start with --add-dir. This setting names such folders too.
const addedFoldersSetting = "sandbox_workspace_write.writable_roots="

var _ hook.FolderNamer = Adapter{}

// AddedFolders implements [hook.FolderNamer].
func (Adapter) AddedFolders(argv []string) []string {
	folders := hook.SingleValues(argv, "--add-dir")
	for _, setting := range hook.SingleValues(argv, "-c", "--config") {
		list, isFolders := strings.CutPrefix(setting, addedFoldersSetting)
		var named []string
		if isFolders && strictjson.Unmarshal([]byte(list), &named) == nil {
			folders = append(folders, named...)
		}
	}
	return folders
}

// withoutAddDir puts the setting in the place of each --add-dir.
func withoutAddDir(cwd string, args []string) ([]string, error) {
	if hook.SingleValues(args, "--add-dir") == nil {
		return args, nil
	}
	var folders, rest []string
	for _, folder := range (Adapter{}).AddedFolders(args) {
		folders = append(folders, setup.Absolute(cwd, folder))
	}
	options := agent.Options(args)
	for i := 0; i < len(options); i++ {
		switch {
		case options[i] == "--add-dir":
			i++
		case !strings.HasPrefix(options[i], "--add-dir="):
			rest = append(rest, options[i])
		}
	}
	position, err := placeForSettings(rest)
	if err != nil {
		return nil, err
	}
	list, err := strictjson.Marshal(folders) // which is TOML too
	return append(slices.Insert(rest, position, "-c", addedFoldersSetting+string(list)), args[len(options):]...), err
}
