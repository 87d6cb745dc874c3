package home

import (
	"errors"
	"os"
	"syscall"
)

// LockFolder makes a private folder if it is missing, and waits for the kernel's lock on it.
// Closing the result frees the lock.
func LockFolder(path string) (*os.File, error) {
	if err := os.MkdirAll(path, 0o700); err != nil {
		return nil, err
	}
	folder, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	if err := syscall.Flock(int(folder.Fd()), syscall.LOCK_EX); err != nil {
		return nil, errors.Join(err, folder.Close())
	}
	return folder, nil
}
