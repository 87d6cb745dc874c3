package call

// Op is one of [Shell], [Read], [Search], [Write], [Edit], [Patch], [Fetch] and [Other].
type Op interface{ op() }

// Path lists the files that a path argument may mean to the agent, the likeliest
// first. There is more than one only if the agent's version is unknown; all are
// judged. Each is absolute, and its symlinks are not resolved. It is never empty.
type Path []string

// Language is what a [Shell] command is written in.
type Language int

// The languages.
const (
	Bash Language = iota
	PowerShell
)

// Shell runs a command.
type Shell struct {
	Command  string
	Language Language
	// Interactive says that the model can type into the command later, unseen.
	Interactive bool
}

// Read shows a file to the model.
type Read struct{ Path Path }

// Search looks through a folder.
type Search struct {
	Path Path
	// Globs limit the search to files with such names. Without any, it takes in all.
	Globs []string
	// NamesOnly says that it lists files, and reads none.
	NamesOnly bool
}

// Write replaces a whole file.
type Write struct {
	Path    Path
	Content string
}

// Edit changes parts of a file.
type Edit struct {
	Path Path
	// Replacements is empty for an edit that is not made of them, such as a notebook's.
	Replacements []Replacement
}

// Replacement is one part of an [Edit].
type Replacement struct{ Old, New string }

// Patch changes any number of files, in the format of Codex's apply_patch.
type Patch struct {
	Text string
	Dir  string // the folder that its paths start from
}

// Fetch brings text from an address to the model.
type Fetch struct{ URLs []string }

// Other is any further tool. What the adapter knows of it is in the first
// fields, and the rest is guessed from its arguments.
type Other struct {
	Reads   []Path
	Uploads []string // the addresses that it sends data to
	Command string   // a bash command that has the same effect

	// Guess holds the arguments in which to look for paths and addresses.
	Guess any
	// MayWrite says that the tool seems to change the files that it is given.
	MayWrite bool
	// Malformed says what is wrong with the arguments of a built-in tool.
	Malformed string
}

func (Shell) op()  {}
func (Read) op()   {}
func (Search) op() {}
func (Write) op()  {}
func (Edit) op()   {}
func (Patch) op()  {}
func (Fetch) op()  {}
func (Other) op()  {}
