package action

import "io/fs"

// Files is all that the package sees of the file system. Paths are absolute.
type Files interface {
	// Link returns the target of a symlink, or "" for anything else.
	Link(path string) (target string, exists bool)
	// Lacks returns a quick test of whether a folder has no entry of some name.
	Lacks(folder string) func(name string) bool
	Stat(path string) (fs.FileInfo, error)
	ReadDir(path string) ([]fs.DirEntry, error)
}

// Env is the session in which a call is made.
type Env struct {
	// Cwd, Home and Project are absolute paths.
	Cwd, Home, Project string
	// Trees holds the real paths of the project's other folders, such as linked worktrees.
	Trees []string
	// TempTrees holds those of its worktrees that lie in a temp folder. For the rules they are temp folders.
	TempTrees []string
	// Vars holds the session's variables. One that is missing is unknown, not empty.
	Vars map[string]string
	// Places holds the paths that a pattern can name as <NAME>.
	Places map[string][]string
	// Files is required; package disk has the real one.
	Files Files
	// FoldCase says that names which differ only in case are the same file.
	FoldCase bool
	// Branch, if set, describes a branch of the repository around a folder. An empty name means the current one.
	Branch func(dir, name string) Branch
}

// Branch is a branch of a git repository. What is not known is empty.
type Branch struct {
	Name     string
	Remote   string // where a bare git push sends it
	PushesTo string // its name there, if git is set to use another
}
