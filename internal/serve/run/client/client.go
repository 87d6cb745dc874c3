// Package client is the start of `picket run`. From init, it sends the command to the project's
// host, which then decides and plans while the rest of this program is initialised.
//
// As in package early, nothing but syscall may be imported from outside.
package client

import (
	"syscall"

	"picket/internal/agent/early"
	"picket/internal/confine/handoff/shim"
)

// Order is a command for a host.
type Order struct {
	// Request's token is all that its host must have in common with this process, and its name is the profile's.
	Request shim.Request
	Socket  string // where such a host listens
	Conn    int    // on which one got the request, or NoConn
}

// NoConn says that no host has got an order.
const NoConn = -1

// Folder holds the hosts' sockets, in the state folder.
const Folder = "sandbox/hosts"

// Begun is nil unless init has made an order.
var Begun *Order

func init() {
	argv := early.Arguments()
	if len(argv) < 3 || argv[1] != "run" || !isPicket(argv[0]) {
		return
	}
	if profile, command, ok := parse(argv[2:]); ok && !IsInBackground(syscall.Stdin) {
		Begun = Begin(profile, command)
	}
}

// isPicket rules out the links, such as gh's shim, whose programs have a run of their own.
func isPicket(path string) bool {
	return path == "picket" || len(path) > len("picket") && path[len(path)-len("/picket"):] == "/picket"
}

// parse knows the usual spellings, and leaves the others to the ordinary command.
func parse(args []string) (profile string, command []string, ok bool) {
	if len(args) > 2 && args[0] == "--profile" {
		profile = args[1]
		args = args[2:]
	}
	if args[0] == "--" {
		return profile, args[1:], len(args) > 1
	}
	return profile, args, !hasPrefix(args[0], "-")
}

// Begin sends a command to the host that waits for it, if one does. It returns nil if no host can stand in
// for this process.
func Begin(profile string, argv []string) *Order {
	dir, err := syscall.Getwd()
	if err != nil {
		return nil
	}
	daemon := early.Socket(syscall.Getenv)
	files, canPass := inheritedFiles()
	variables, canShare := HostVariables()
	if daemon == "/" || !canPass || !canShare {
		return nil
	}
	traits, ok := ownTraits()
	if !ok {
		return nil
	}
	token := traits + projectOf(dir)
	for _, pair := range variables {
		token += "\n" + pair
	}
	o := &Order{
		Request: shim.Request{Token: token, Name: profile, Dir: dir, Files: files, Args: argv, Env: syscall.Environ()},
		Socket:  daemon[:len(daemon)-len("picket.sock")] + Folder + "/" + digest(token),
		Conn:    NoConn,
	}
	o.sendToWaitingHost()
	return o
}

func (o *Order) sendToWaitingHost() {
	conn, err := shim.Connect(o.Socket)
	if err != nil {
		return
	}
	host, ok := Peer(conn)
	if !ok || o.Send(conn, host) != nil {
		syscall.Close(conn)
	}
}

// ProofFile is in a process's folder in /proc. It opens only for those who are at least as free as that process.
// Nothing else shows whether Landlock holds a process. Files such as maps will not do: root may always open them.
const ProofFile = "fdinfo/0"

// Send gives the order to the host with that id, and the proof as its last file.
func (o *Order) Send(conn, host int) error {
	proof, err := syscall.Open("/proc/"+early.Number(host)+"/"+ProofFile, syscall.O_RDONLY|syscall.O_CLOEXEC, 0)
	if err != nil {
		return err
	}
	defer syscall.Close(proof)
	request := o.Request
	own := request.Files[:len(request.Files):len(request.Files)]
	request.Files = append(own, own[len(own)-1]+1) //nolint:gocritic // the two lists differ in their last item
	if err := shim.SendOn(conn, request, append(own, proof)); err != nil {
		return err
	}
	o.Conn = conn
	return nil
}

// HostVariables returns the few that a host gets. It fails if one names a path that depends on the
// working folder, or a database, whose password no process is to keep.
func HostVariables() (pairs []string, ok bool) {
	for _, name := range []string{
		"HOME", "PICKET_HOME", "XDG_CONFIG_HOME", "XDG_STATE_HOME", "TMPDIR", "SSL_CERT_FILE", "SSL_CERT_DIR",
	} {
		value, _ := syscall.Getenv(name)
		if value != "" && value[0] != '/' {
			return nil, false
		}
		pairs = append(pairs, name+"="+value)
	}
	database, _ := syscall.Getenv(DatabaseVariable)
	return pairs, database == ""
}

// DatabaseVariable is package store's.
const DatabaseVariable = "PICKET_DATABASE_URL"

// projectOf takes the steps of package home. It only chooses a host, which finds the project for itself.
func projectOf(dir string) string {
	for end := len(dir); end > 0; end-- {
		if end < len(dir) && dir[end] != '/' {
			continue
		}
		var status syscall.Stat_t
		hasGit := syscall.Lstat(dir[:end]+"/.git", &status) == nil
		if hasGit && syscall.Stat(dir[:end], &status) == nil && status.Mode&syscall.S_ISVTX == 0 {
			return dir[:end]
		}
	}
	return dir
}

// digest is FNV-1a. A host compares the whole text.
func digest(text string) string {
	hash := uint64(14695981039346656037)
	for i := range len(text) {
		hash = (hash ^ uint64(text[i])) * 1099511628211
	}
	return early.Number(int(hash >> 1))
}

func hasPrefix(text, prefix string) bool {
	return len(text) >= len(prefix) && text[:len(prefix)] == prefix
}
