package rule

// Allowance is one value in the user's policy file that lets something pass.
// A gate whose objection is no rule's lists in [Objection.QuietedBy] those that
// would have spared it. The dialog then offers "always in this project", shows
// the lines and writes them. Offer only what surely quiets the objection, and
// no more than was asked.
type Allowance struct {
	// Rule names the built-in rule that an [[exception]] narrows. Key is then a
	// kind of action, and Value a pattern. If Rule is empty, Key is one of [[allow]].
	Rule  string
	Key   string
	Value string
	// Exact is the exception's key of that name: no longer command line is covered, and no more of a path.
	Exact bool
}

// The keys of [[allow]]. A new one needs a field in policy.writtenAllow, and a reader of Policy.Allowed.
const (
	KeyWrite      = "write"
	KeyEnv        = "env"
	KeyProgram    = "program"
	KeyTool       = "tool"
	KeyInstall    = "install"
	KeyDotenv     = "dotenv"
	KeyDownload   = "download"
	KeyRepository = "repository"
	KeyPort       = "port"
)

// DotenvRead is the one value of [KeyDotenv]: programs read those files, whatever the session has read.
const DotenvRead = "read"

// AllowFile lets commands write one file, given by its real path.
func AllowFile(path string) Allowance { return Allowance{Key: KeyWrite, Value: path} }

// AllowFolder lets commands write in a folder, given by its real path. The sandbox makes it if it is missing.
func AllowFolder(path string) Allowance { return Allowance{Key: KeyWrite, Value: path + "/**"} }

// AllowProgram lets a program leave the sandbox unasked.
func AllowProgram(name string) Allowance { return Allowance{Key: KeyProgram, Value: name} }

// AllowTool lets an MCP server's or an extension's tool pass the defaults.
func AllowTool(name string) Allowance { return Allowance{Key: KeyTool, Value: name} }
