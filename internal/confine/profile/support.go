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
	// Filtering says how the back end filters the network by host, if it can.
	Filtering Filtering
	// FilterReason says why it cannot do so in a better way.
	FilterReason string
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

// Filtering says how a machine can filter a command's network. It is empty where it cannot.
type Filtering string

const (
	// FilterConnections catches each connection in the kernel, and leaves loopback open both ways.
	FilterConnections Filtering = "connections"
	// FilterByProxy closes the network but for a proxy, which only some clients use.
	FilterByProxy Filtering = "proxy"
)
