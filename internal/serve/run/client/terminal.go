package client

import (
	"syscall"
	"unsafe"
)

// IsInBackground reports whether a file is this process's terminal, and another job is in its foreground.
func IsInBackground(fd int) bool {
	var group int32
	_, _, failure := syscall.Syscall(syscall.SYS_IOCTL, uintptr(fd), syscall.TIOCGPGRP, uintptr(unsafe.Pointer(&group)))
	return failure == 0 && group > 0 && int(group) != syscall.Getpgrp()
}
