// Package wire names the proxy that redacts the model requests of an agent with hooks. An [Address] says where
// it listens. A [Route] is spelt out in the agent's base URL, so the settings themselves say what they replaced.
package wire

import (
	"crypto/rand"
	insecure "math/rand/v2"
	"net"
	"os"
	"path/filepath"
	"strconv"

	"picket/internal/base/hint"
	"picket/internal/base/home"
	"picket/internal/base/strictjson"
)

// Switch names the variable that, set to "off", has init and the launchers do without the wire.
const Switch = "PICKET_WIRE"

// PassPrefix starts the word that an agent sends in place of a key that Picket holds.
const PassPrefix = "picket-wire-"

// The ports lie below those that systems give to outgoing connections.
const (
	firstPort = 20000
	ports     = 12000
	portTries = 50
)

// Address is this user's wire. The zero value is none.
type Address struct {
	Port   int    `json:"port"`
	Secret string `json:"secret"` // seals the routes
}

// Folder holds the address, the certificate and the pass. Like all of Picket's state, it is hidden from commands.
func Folder(dirs home.Dirs) string { return filepath.Join(dirs.State, home.Wire) }

// PassFile holds the pass, which alone spends a key that Picket holds.
func PassFile(dirs home.Dirs) string { return filepath.Join(Folder(dirs), "pass") }

func addressFile(dirs home.Dirs) string { return filepath.Join(Folder(dirs), "address.json") }

// Load returns the zero address if none was made, or if its file is damaged. Nothing then listens.
func Load(dirs home.Dirs) Address {
	var address Address
	data, err := os.ReadFile(addressFile(dirs))
	if err != nil || strictjson.Unmarshal(data, &address) != nil {
		return Address{}
	}
	return address
}

// Exists reports whether the address is more than the zero value.
func (a Address) Exists() bool { return a.Port != 0 && a.Secret != "" }

// Host is the address to listen on.
func (a Address) Host() string { return "127.0.0.1:" + strconv.Itoa(a.Port) }

// IsFree reports whether nobody listens on the port.
func (a Address) IsFree() bool {
	listener, err := net.Listen("tcp", a.Host())
	if err == nil {
		listener.Close()
	}
	return err == nil
}

// Ensure returns the address, and makes one if there is none. If the port is in use
// and isOwn denies that the daemon has it, the wire moves, and gets a new pass.
func Ensure(dirs home.Dirs, isOwn func() bool) (Address, error) {
	if err := dirs.MakeState(); err != nil {
		return Address{}, err
	}
	lock, err := home.LockFolder(Folder(dirs))
	if err != nil {
		return Address{}, err
	}
	defer lock.Close()
	if err := ensureCertificate(dirs); err != nil {
		return Address{}, err
	}
	if present := Load(dirs); present.Exists() && (present.IsFree() || isOwn()) {
		return present, nil
	}
	address, err := choose()
	if err != nil {
		return Address{}, err
	}
	if err := home.WriteFile(PassFile(dirs), []byte(PassPrefix+rand.Text()), 0o600); err != nil {
		return Address{}, err
	}
	text, _ := strictjson.Marshal(address) // plain values
	return address, home.WriteFile(addressFile(dirs), text, 0o600)
}

func choose() (Address, error) {
	for range portTries {
		address := Address{Port: firstPort + insecure.IntN(ports), Secret: rand.Text()}
		if address.IsFree() {
			return address, nil
		}
	}
	return Address{}, hint.Errorf("found no port on 127.0.0.1 for the wire").With("set %s=off", Switch)
}

// Remove forgets the address, so that the daemon listens no more.
func Remove(dirs home.Dirs) error { return os.RemoveAll(Folder(dirs)) }
