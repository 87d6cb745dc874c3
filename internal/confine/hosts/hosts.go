// Package hosts describes the connections of a command whose network is filtered. Start with
// [Connection], which a [Judge] decides, and [Route], by which an allowed one leaves.
//
// Package filter catches the connections, and package downloads serves the hosts that are for downloads only.
package hosts

import (
	"context"
	"net"
	"strconv"
)

// Connection is one that a confined command wants to make.
type Connection struct {
	// Host is a name in lower case with no final dot, or a bare address with no brackets.
	// It is "localhost" for any address of this machine, which is asked about only for a port that controls something.
	Host string `json:"host"`
	Port int    `json:"port"`
	// Program is the name of the program that connects, if that is known. The command can choose it.
	Program string `json:"program,omitzero"`
	// Upload says what a request to a downloads-only host is, if it is no download.
	Upload string `json:"upload,omitzero"`
	// Via names the known index that redirects a download to Host. The command itself does not get to reach Host.
	Via string `json:"via,omitzero"`

	Dir     string `json:"cwd"`     // the command's
	Profile string `json:"profile"` // the command's
}

// Localhost is the Host of every connection to this machine.
const Localhost = "localhost"

// Address returns host:port.
func (c Connection) Address() string { return net.JoinHostPort(c.Host, strconv.Itoa(c.Port)) }

// Reach says how much of a host a command may use.
type Reach string

// The reaches. A grant with any other counts as a refusal.
const (
	Everything Reach = "everything"
	Downloads  Reach = "downloads"
)

// Grant allows a host and port for the rest of the command.
type Grant struct {
	Reach Reach `json:"reach,omitzero"`
}

// Judge has the guard decide and record a connection, and asks the person if need be. An error is a
// refusal, whose text is for the model. The context ends if the command and all that it started do.
type Judge func(context.Context, Connection) (Grant, error)
