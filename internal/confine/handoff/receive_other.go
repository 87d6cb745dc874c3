//go:build !linux

package handoff

import "os"

func isMerePath(*os.File) bool { return false }
