// Package backend says what the runner needs from a way to confine commands.
// Start with [Backend]. Package linux has two of them.
package backend

import (
	"os"
	"os/exec"
	"syscall"

	"picket/internal/confine/plan"
	"picket/internal/confine/profile"
)

// Backend has the kernel hold commands to their plans.
type Backend interface {
	Traits() Traits

	// Installed is a quick look, which tries nothing. searchPath is the session's PATH.
	Installed(p *profile.Profile, searchPath string) bool
	// Probe finds out whether the back end works here, and lists what it leaves open.
	Probe(p *profile.Profile, searchPath string) (gaps []string, err error)

	// Filtering says how the back end can filter a network here, and what keeps it from a better way.
	Filtering() (how profile.Filtering, obstacle error)
	// FilterGaps lists what that way leaves open.
	FilterGaps() []string
	// SealNetwork is for a back end that reports the making of UDP sockets.
	SealNetwork(p *profile.Profile, searchPath string) (SealedNetwork, error)

	// SocketsToHide is for [plan.Options].
	SocketsToHide(*plan.Plan) []string
	// Enforces reports whether the back end can hold a command to one of its plan's mounts.
	Enforces(*plan.Plan, plan.Mount) bool
	// Start starts the plan's command as a child of this process, confined or not at all.
	// It gets the files by their numbers, from standard input on; nil is closed.
	//
	// For a filtered command it sends the supervisor, on that Unix socket, the command's ticket with
	// one descriptor: the listener to which its calls are reported, or the socket of its proxy.
	Start(p *plan.Plan, files []*os.File, supervisor *os.File) (Process, error)

	// InSeries returns a back end for lone commands of which each ends before the next starts.
	// It may keep for one what another has left untouched.
	InSeries() Backend

	// StartSession starts the process that is to run a session's commands.
	StartSession(*exec.Cmd) error
	// EnterSession is called once in that process. The commands that are started
	// after it can reach each other.
	EnterSession() error
}

// Keeping is a back end that is quicker for many commands if it can keep things between them.
type Keeping interface {
	Apart() Apart
}

// Apart is a back end for many commands that must not reach each other.
type Apart interface {
	Backend
	// Prepare makes a sandbox ahead, for the next command that is like a recent one.
	Prepare()
	// Close ends what was kept.
	Close()
}

// SealedNetwork leads nowhere. The UDP sockets of filtered commands come from it.
type SealedNetwork interface {
	// NameServer returns the socket that gets what is sent to port 53 of any IPv4 address, and learns which.
	NameServer() (*os.File, error)
	// UDPSockets returns the descriptors of new sockets. It starts a process, so ask for many, but at most 250.
	UDPSockets(family, count int) ([]int, error)
	Close()
}

// Traits is what others may know about a back end.
type Traits struct {
	Name  profile.Backend
	Title string // its name in a sentence
	// Partial says that it holds only a part of each profile.
	Partial bool
	// NeedsScratch says that its commands cannot count on the machine's temp folders.
	NeedsScratch bool
	// NoSockets says that its commands can use no Unix socket, and so cannot hand off.
	NoSockets bool
	// NoUDP says that its filtered commands cannot look names up over UDP.
	NoUDP bool
}

// Process is a started command. The caller waits for it, and then releases it.
type Process interface {
	// ID is the child to wait for.
	ID() int
	// Group is the process group that a signal for the command goes to.
	Group() int
	// MayHaveSurvivors reports, once the child has ended, whether anything that it started may still run.
	MayHaveSurvivors() bool
	// Release reports whether the command ran, or the back end gave up before that.
	Release(status syscall.WaitStatus) (ran bool)
}
