//go:build !linux

package watch

import (
	"context"
	"errors"
)

// Watcher is never made here: kqueue would take a file descriptor for each folder.
type Watcher struct{}

func New() *Watcher                                              { return nil }
func (*Watcher) Add(string, Events) bool                         { return false }
func (*Watcher) Drain(func(path, entry string, isDir bool)) bool { return true }
func (*Watcher) Close()                                          {}

// Mounts is never made here.
type Mounts struct{}

func OpenMounts(int) (*Mounts, error) { return nil, errors.ErrUnsupported }
func (*Mounts) Changed() bool         { return true }
func (*Mounts) Close()                {}

func OnClose(context.Context, string, func()) error { return errors.ErrUnsupported }
