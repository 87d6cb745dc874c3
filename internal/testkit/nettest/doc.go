// Package nettest gives a test an internet of its own, on Linux: a network namespace that
// holds only the test's servers. Start with [Enter].
package nettest
