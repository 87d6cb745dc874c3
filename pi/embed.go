// Package pi holds the Pi extension, so that the binary carries it.
package pi

import _ "embed"

// The bundles that `make bundle` makes from src.
var (
	// Extension guards Pi.
	//
	//go:embed bundle/index.js
	Extension []byte
	// Probe reports on Pi for `picket doctor`.
	//
	//go:embed bundle/probe.js
	Probe []byte
	// Live is the scripted model of the doctor's live run.
	//
	//go:embed bundle/live.js
	Live []byte
)
