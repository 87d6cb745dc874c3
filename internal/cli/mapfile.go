package cli

import (
	"os"
	"runtime/debug"

	"golang.org/x/sys/unix"

	"picket/internal/base/bulk"
	"picket/internal/base/hint"
)

// withMapped lends use the text of a file without copying it, which would take as
// long as a scan. Another program can change that text meanwhile, so use must
// neither print nor keep any of it. It reports false if the file cannot be mapped.
func withMapped(file *os.File, size int, use func(text string) error) (mapped bool, err error) {
	data, err := unix.Mmap(int(file.Fd()), 0, size, unix.PROT_READ, unix.MAP_PRIVATE)
	if err != nil {
		return false, nil //nolint:nilerr // the caller reads it instead
	}
	defer unix.Munmap(data) //nolint:errcheck // it fails only for a range that is not mapped
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	defer func() {
		cause := recover()
		if _, isFault := cause.(interface{ Addr() uintptr }); isFault {
			mapped = true
			err = hint.Errorf("%s was cut short while it was being read", file.Name()).With("try again")
		} else if cause != nil {
			panic(cause)
		}
	}()
	return true, use(bulk.String(data))
}
