// Package porttest gives a test the address for a server that starts later, or
// stops and starts again.
package porttest

import "net"

// T is the part of [testing.TB] that a reservation needs.
type T interface {
	Helper()
	Cleanup(func())
	Fatalf(format string, args ...any)
}

// Reserve returns a loopback address on which nothing listens, and which the
// kernel hands to nobody else until the test ends. A port that was only found
// free would go to another test now and then.
//
// An open connection holds the port. A server can listen there all the same if
// it sets SO_REUSEADDR, as Go's and PostgreSQL do.
func Reserve(t T) *net.TCPAddr {
	t.Helper()
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatalf("reserve a port: %v", err)
		}
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(err)
	defer listener.Close()
	caller, err := net.Dial("tcp", listener.Addr().String())
	must(err)
	t.Cleanup(func() { caller.Close() })
	holder, err := listener.Accept()
	must(err)
	t.Cleanup(func() { holder.Close() })
	return listener.Addr().(*net.TCPAddr)
}
