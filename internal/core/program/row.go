package program

import "strings"

// Row is a row of programs.txt, which explains the fields.
type Row struct {
	Host    string
	Handler string

	name        string // for a subcommand, its first spelling
	options     map[string]*OptionRow
	operands    []operandRow
	modes       Modes
	subcommands map[string]*Row
}

// Has reports whether there is a row, and it has any of the modes.
func (r *Row) Has(modes Modes) bool { return r != nil && r.modes.Has(modes) }

// OptionRow is the table's entry for an option.
type OptionRow struct {
	Modes Modes

	name     string // the last spelling in the row
	role     Role   // empty if it takes no value
	attached bool   // takes a value only in the same word
	named    bool   // a name comes between the option and its value
}

func (r *OptionRow) takesValue() bool { return r != nil && r.role != "" }

type operandRow struct {
	role    Role
	repeats bool
}

// Role is what a program does with an argument.
type Role string

// The roles, which programs.txt explains.
const (
	RoleText        Role = "text"
	RolePattern     Role = "pattern"
	RoleRead        Role = "read"
	RoleWrite       Role = "write"
	RoleDelete      Role = "delete"
	RoleGuess       Role = "guess"
	RoleUpload      Role = "upload"
	RoleData        Role = "data"
	RoleForm        Role = "form"
	RoleMount       Role = "mount"
	RoleURL         Role = "url"
	RoleHost        Role = "host"
	RoleRemotePath  Role = "remote-path"
	RoleChdir       Role = "chdir"
	RoleFilter      Role = "filter"
	RoleSQL         Role = "sql"
	RoleSQLFile     Role = "sql-file"
	RoleDatabase    Role = "database"
	RoleScript      Role = "script"
	RoleCode        Role = "code"
	RoleShell       Role = "shell"
	RoleModule      Role = "module"
	RoleCommand     Role = "command"
	RoleShellWords  Role = "shell-words"
	RoleRemote      Role = "remote"
	RoleRemoteShell Role = "remote-shell"
)

var roles = []Role{
	RoleText, RolePattern, RoleRead, RoleWrite, RoleDelete, RoleGuess, RoleUpload, RoleData, RoleForm, RoleMount,
	RoleURL, RoleHost, RoleRemotePath, RoleChdir, RoleFilter, RoleSQL, RoleSQLFile, RoleDatabase, RoleScript,
	RoleCode, RoleShell, RoleModule, RoleCommand, RoleShellWords, RoleRemote, RoleRemoteShell,
}

// Modes is a set of facts about how a program was asked to behave.
type Modes uint64

// The modes, in the order of modeNames. programs.txt explains them.
const (
	Recursive Modes = 1 << iota
	DryRun
	InPlace
	Entry
	SkipsHidden
	Hidden
	Here
	Lists
	Scripted
	Passes
	Selects
	Quiet
	Routine
	anyOrder
	Decodes
	Setup
	Online
	Inbound
	Upload
	Web
	SameShell
	singleDash
	bareCluster
	ownOptions
	Shell
	Interpreter
	SQL
	Partial
	Tasks
	Cloud
	serviceFirst
	ownVerbs
	TearsDown
	Secret
	Feeds
	Joins
	Disposable
	Folder
)

var modeNames = strings.Fields(`recursive dry-run in-place entry skips-hidden hidden here lists scripted passes
	selects quiet routine any-order decodes setup online inbound upload web same-shell single-dash bare-cluster
	own-options shell interpreter sql partial tasks cloud service-first own-verbs tears-down secret feeds joins
	disposable folder`)

// Has reports whether m holds any of the given modes.
func (m Modes) Has(modes Modes) bool { return m&modes != 0 }
