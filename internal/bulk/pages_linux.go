package bulk

import (
	"os"
	"unsafe"

	"golang.org/x/sys/unix"
)

const hugePage = 2 << 20

// preferHugePages saves a page fault for each 4 KiB, which costs more than scanning them.
func preferHugePages(room []byte) {
	if len(room) < 2*hugePage {
		return
	}
	toNextPage := -uintptr(unsafe.Pointer(&room[0])) % uintptr(os.Getpagesize())
	_ = unix.Madvise(room[toNextPage:], unix.MADV_HUGEPAGE) // only advice, which a kernel may decline
}
