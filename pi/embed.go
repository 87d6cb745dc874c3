// Package pi holds the Pi extension, so that the binary carries it.
package pi

import "embed"

// Files is the TypeScript source.
//
//go:embed src
var Files embed.FS
