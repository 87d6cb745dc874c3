package shell

import (
	"fmt"

	"picket/internal/core/action"
	"picket/internal/core/hole"
)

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

// limit records, once, that a bound was met.
func (a *analyzer) limit(note string) {
	if !a.limits[note] {
		put(&a.limits, note, true)
		a.giveUp(action.OverLimit, note)
	}
}

func (a *analyzer) spend(work int) { a.work -= work }

// spent reports whether the work is used up. From then on nothing is repeated
// or expanded, but the rest of the command is still read once, so that a
// blow-up cannot hide what follows it.
func (a *analyzer) spent() bool {
	spent := a.work < 0 || len(a.actions) > maxActions/2
	if spent {
		a.limit("the command expands to more than can be analysed")
	}
	return spent
}

// full reports whether the analysis must end here.
func (a *analyzer) full() bool {
	return (len(a.actions) > maxActions || a.work < -2*baseWork) && a.spent()
}

// charged pays for one more use of a text, and withholds a long one once the work is spent.
func (a *analyzer) charged(text string) string {
	a.spend(len(text))
	if len(text) > stepWork && a.spent() {
		return hole.Any
	}
	return text
}

// atMaxDepth reports whether the analysis can go no deeper.
func (a *analyzer) atMaxDepth() bool {
	const unnested = 2 // a plain command is a statement, and a program in it
	if a.depth < maxDepth+unnested {
		return false
	}
	a.tooDeep()
	return true
}

func (a *analyzer) tooDeep() {
	a.limit(fmt.Sprintf("the command is nested deeper than the limit of %d", maxDepth))
}
