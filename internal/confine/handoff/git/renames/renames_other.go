//go:build !linux

package renames

import "errors"

// Run needs Linux.
func Run(Program, Handler) (int, error) { return 0, errors.ErrUnsupported }

// Linger needs Linux.
func Linger() {}
