package nettest

import (
	"net"
	"net/http"
	"net/netip"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"testing"

	"golang.org/x/net/dns/dnsmessage"
	"golang.org/x/sys/unix"
)

// NameServer is the address of the internet's resolver. Every address in 192.0.2.0/24 can be listened on.
const NameServer = "192.0.2.53"

// Internet notes all that arrives at its servers.
type Internet struct {
	t       testing.TB
	lookUp  func(name string) []string
	mutex   sync.Mutex
	arrived []string
}

// Config describes an internet.
type Config struct {
	// LookUp returns the IPv4 addresses of a name, which has no final dot.
	LookUp func(name string) []string
	Search string   // the resolver's search domain, if any
	Hosts  string   // further lines of the hosts file
	Routes []string // further addresses that can be listened on
}

// Enter moves the calling goroutine, and so all that it starts or listens on, into a new internet for good.
func Enter(t testing.TB, config Config) *Internet {
	t.Helper()
	if os.Geteuid() != 0 {
		t.Skip("only root can give a test a network of its own")
	}
	if _, err := exec.LookPath("ip"); err != nil && os.Getenv("CI") == "" {
		t.Skip(err)
	}
	n := &Internet{t: t, lookUp: config.LookUp}
	runtime.LockOSThread()
	n.must(unix.Unshare(unix.CLONE_NEWNET | unix.CLONE_NEWNS))
	n.must(unix.Mount("", "/", "", unix.MS_REC|unix.MS_PRIVATE, ""))
	resolver := "nameserver " + NameServer + "\n"
	if config.Search != "" {
		resolver += "search " + config.Search + "\n"
	}
	n.cover("/etc/resolv.conf", resolver)
	n.cover("/etc/hosts", "127.0.0.1 localhost\n::1 localhost\n"+config.Hosts)

	script := "link set lo up\nroute add local 192.0.2.0/24 dev lo\n"
	for _, address := range config.Routes {
		script += "route add local " + address + " dev lo\n"
	}
	routes := exec.Command("ip", "-batch", "-")
	routes.Stdin = strings.NewReader(script)
	n.must(routes.Run())
	n.ServeUDP(NameServer + ":53")
	return n
}

func (n *Internet) must(err error) {
	n.t.Helper()
	if err != nil {
		n.t.Fatal(err)
	}
}

func (n *Internet) cover(path, text string) {
	file := filepath.Join(n.t.TempDir(), "cover")
	n.must(os.WriteFile(file, []byte(text), 0o644))
	n.must(unix.Mount(file, path, "", unix.MS_BIND, ""))
}

// Note records that something has arrived.
func (n *Internet) Note(what string) {
	n.mutex.Lock()
	defer n.mutex.Unlock()
	n.arrived = append(n.arrived, what)
}

// Take returns what has arrived since the last call.
func (n *Internet) Take() string {
	n.mutex.Lock()
	defer n.mutex.Unlock()
	all := strings.Join(n.arrived, "\n")
	n.arrived = nil
	return all
}

// Serve notes each connection to an address, and has the handler answer it.
func (n *Internet) Serve(address string, handler http.Handler) {
	listener, err := net.Listen("tcp", address)
	n.must(err)
	server := &http.Server{Handler: handler, ConnState: func(_ net.Conn, state http.ConnState) {
		if state == http.StateNew {
			n.Note("connection to " + address)
		}
	}}
	n.t.Cleanup(func() { server.Close() })
	go server.Serve(listener) //nolint:errcheck // it ends with the test
}

// ServeUDP notes each datagram to an address, and answers it as a name server.
func (n *Internet) ServeUDP(address string) {
	conn, err := net.ListenPacket("udp", address)
	n.must(err)
	n.t.Cleanup(func() { conn.Close() })
	go func() {
		buffer := make([]byte, 1500)
		for {
			size, client, err := conn.ReadFrom(buffer)
			if err != nil {
				return
			}
			n.Note("datagram " + string(buffer[:size]))
			_, _ = conn.WriteTo(n.answer(buffer[:size]), client)
		}
	}()
}

func (n *Internet) answer(query []byte) []byte {
	var message dnsmessage.Message
	if message.Unpack(query) != nil || len(message.Questions) != 1 {
		return nil
	}
	question := message.Questions[0]
	addresses := n.lookUp(strings.TrimSuffix(question.Name.String(), "."))
	message.Response = true
	message.RecursionAvailable = true
	message.Additionals = nil
	if addresses == nil {
		message.RCode = dnsmessage.RCodeNameError
	}
	if question.Type != dnsmessage.TypeA {
		addresses = nil
	}
	for _, address := range addresses {
		message.Answers = append(message.Answers, dnsmessage.Resource{
			Header: dnsmessage.ResourceHeader{Name: question.Name, Class: question.Class},
			Body:   &dnsmessage.AResource{A: netip.MustParseAddr(address).As4()},
		})
	}
	reply, _ := message.Pack()
	return reply
}
