// Package bulk allocates the copies that are made of one text on its way through
// Picket, so that only those still in use take up memory.
package bulk

import (
	"bytes"
	"io"
	"runtime"
	"runtime/debug"
	"sync"
	"unsafe"
)

// Huge is the size in bytes above which a copy is worth a garbage collection.
const Huge = 12 << 20

// Make returns an empty slice with room for size bytes.
func Make(size int) []byte {
	Shed(size)
	return make([]byte, 0, size)
}

// Read returns all that is left of r, which is expected to be size bytes.
func Read(r io.Reader, size int) (string, error) {
	text := bytes.NewBuffer(Make(size + bytes.MinRead))
	_, err := text.ReadFrom(r)
	return String(text.Bytes()), err
}

// String returns finished as a string without copying it. The caller gives the slice up.
func String(finished []byte) string {
	return unsafe.String(unsafe.SliceData(finished), len(finished))
}

// Shed gives back the copies that a text of this size has left behind, if it is huge.
// The collector would let them pile up first, and return them only after minutes.
func Shed(size int) {
	if size > Huge {
		runtime.GC() // a pooled buffer outlives one collection
		debug.FreeOSMemory()
	}
}

// frugal counts the huge texts that are being worked on.
var frugal struct {
	sync.Mutex
	texts        int
	usualPercent int
}

// Begin starts work on a text of this size, and returns the function that ends it.
// The collector lets garbage grow in proportion to what is in use, so beside a huge
// text it is told to allow less.
func Begin(size int) (end func()) {
	const percent = 5
	if size <= Huge {
		return func() {}
	}
	frugal.Lock()
	defer frugal.Unlock()
	if frugal.texts == 0 {
		frugal.usualPercent = debug.SetGCPercent(percent)
	}
	frugal.texts++
	return func() {
		Shed(size)
		frugal.Lock()
		defer frugal.Unlock()
		frugal.texts--
		if frugal.texts == 0 {
			debug.SetGCPercent(frugal.usualPercent)
		}
	}
}
