package selection

import (
	"crypto/sha256"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"picket/internal/base/tomlfile"
	"picket/internal/compat/appa/appafile"
)

// File is one file that `picket trust` pins.
type File struct {
	Path    string
	Content []byte // for a program, its hash
}

// Trust tells what `picket trust` has pinned in a project.
type Trust interface {
	Covers(path string, content []byte) bool
}

// FilesToPin lists the project's appa.toml, its includes and the project's files
// that it runs. It lists none if a session in cwd would use no such policy.
func FilesToPin(userHome, cwd, project string) ([]File, error) {
	marker, err := tomlfile.Read(markerFile(cwd))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	choice := Choose(userHome, string(marker), os.Getenv)
	inUse := choice.Marker != "" || choice.exists(cwd)
	if !inUse || !choice.ofProject(cwd) {
		return nil, nil
	}
	source, err := choice.read(cwd)
	if err != nil {
		return nil, err
	}
	compiled, err := appafile.Compile(source)
	if err != nil {
		return nil, err
	}
	programs, err := programsOf(compiled, project)
	if err != nil {
		return nil, err
	}
	return append(sourcesOf(compiled), programs...), nil
}

// Trusted reports whether the policy, and the project's files that it runs,
// are what `picket trust` pinned.
func Trusted(compiled *appafile.Policy, project string, trust Trust) bool {
	unpinned := func(file File) bool { return !trust.Covers(file.Path, file.Content) }
	// The sources come first, so that an untrusted policy cannot have a huge file hashed.
	if slices.ContainsFunc(sourcesOf(compiled), unpinned) {
		return false
	}
	programs, err := programsOf(compiled, project)
	return err == nil && !slices.ContainsFunc(programs, unpinned)
}

func sourcesOf(compiled *appafile.Policy) []File {
	var files []File
	for _, file := range compiled.Source.Files {
		files = append(files, File{Path: resolved(file.Path), Content: file.Data})
	}
	return files
}

func programsOf(compiled *appafile.Policy, project string) ([]File, error) {
	var files []File
	for _, path := range compiled.Programs() {
		dir := resolved(filepath.Dir(path))
		if !isRegular(path) || !strings.HasPrefix(dir+"/", project+"/") {
			continue
		}
		sum, err := hashFile(path)
		if err != nil {
			return nil, err
		}
		files = append(files, File{Path: filepath.Join(dir, filepath.Base(path)), Content: sum})
	}
	return files, nil
}

func isRegular(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.Mode().IsRegular()
}

func resolved(path string) string {
	if target, err := filepath.EvalSymlinks(path); err == nil {
		return target
	}
	return path
}

func hashFile(path string) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	hash := sha256.New()
	_, err = io.Copy(hash, file)
	return hash.Sum(nil), err
}
