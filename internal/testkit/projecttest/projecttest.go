// Package projecttest fills a folder with a project of a given size. Start with [Size.Fill].
package projecttest

import (
	"fmt"
	"os"
	"path/filepath"
)

// Size counts what a project holds. Its files, dotenv files and nested repositories are spread evenly over its folders.
type Size struct {
	Files, Folders, Dotenvs, Repositories int
}

// Sizes are those at which the sandbox is measured.
var Sizes = []Size{
	{},
	{Files: 100_000, Folders: 10_000},
	{Files: 100_000, Folders: 10_000, Dotenvs: 1000, Repositories: 1000},
}

func (s Size) String() string {
	return fmt.Sprintf("files=%d/folders=%d/dotenvs=%d/repos=%d", s.Files, s.Folders, s.Dotenvs, s.Repositories)
}

// Folder returns the path of a folder in the project, by its number from zero.
func Folder(n int) string { return fmt.Sprintf("src/%d/%d", n/100, n%100) }

// Fill writes the project. A dotenv file is .env, and a nested repository is in a subfolder, lib.
func (s Size) Fill(project string) error {
	files := map[string]string{}
	spread := func(count int, text string, name func(n int) string) {
		for n := range count {
			files[filepath.Join(project, Folder(n*s.Folders/count), name(n))] = text
		}
	}
	spread(s.Files, "", func(n int) string { return fmt.Sprint(n, ".c") })
	spread(s.Dotenvs, "MODE=test\n", func(int) string { return ".env" })
	for name, text := range repository {
		spread(s.Repositories, text, func(int) string { return "lib/.git/" + name })
	}
	for path, text := range files {
		if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
			return err
		}
		if err := os.WriteFile(path, []byte(text), 0o644); err != nil {
			return err
		}
	}
	return nil
}

// repository is the least that git takes for one, and a folder for hooks.
var repository = map[string]string{
	"HEAD":          "ref: refs/heads/main\n",
	"config":        "[core]\nrepositoryformatversion = 0\n",
	"hooks/.keep":   "",
	"objects/.keep": "",
	"refs/.keep":    "",
}
