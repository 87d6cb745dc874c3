// Package pi holds the Pi extension, so that the binary carries it.
package pi

import "embed"

// Files is the Pi package: its manifest and its TypeScript source.
//
//go:embed package.json src
var Files embed.FS
