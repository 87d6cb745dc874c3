package profile

// Support is what can confine a command on this machine.
type Support struct {
	Backend Backend
	// Title is the back end's name in a sentence.
	Title string
	// Partial says that the back end holds only a part of each profile.
	Partial bool
	// NoHandOffs says that its commands cannot hand a program off.
	NoHandOffs bool
	// Reason says why no better back end is in use.
	Reason string
	// Repair says how to get one.
	Repair string
	// Gaps lists what the back end leaves open, in sentences.
	Gaps []string
}

// Backend names a way to confine a command. It is empty where there is none.
// What a back end can do is in its [Support], never in its name.
type Backend string

// The back ends' names in the protocols.
const (
	Bubblewrap Backend = "bubblewrap"
	Landlock   Backend = "landlock"
)
