package shell

// Bounds on the work that one call can cause.
const (
	maxCommand = 1 << 20 // bytes
	maxDepth   = 200     // of nested statements, wrappers and code
	maxFields  = 10_000  // from one word, and for one program
	maxActions = 25_000  // after half of them nothing is expanded any more
	maxStates  = 8       // told apart after a branch

	maxWrapperWords = 12 // that an unknown wrapper takes for itself

	// Work is counted in bytes handled. Every command may spend baseWork, and
	// workPerByte more for each of its own bytes.
	baseWork    = 8 << 20
	workPerByte = 32
	stepWork    = 64       // a statement, a word or a folder entry
	pathWork    = 16 << 10 // a filtered search, for which rules look at the disk
)
