// Package agenttest runs the real Pi and the real picket binary in a throw-away
// world, for tests, benchmarks and the demo. Only the model is scripted.
//
// Start with [NewWorld], give its [Provider] a [Script], and launch Pi with
// [World.Print], [World.JSON], [World.RPC] or [World.TUI]. Then judge by what
// happened: the files in the project, and the requests that the provider got.
//
// A world has its own home, project, temp folder, daemon and environment. Pi's
// update checks and downloads are off, so nothing leaves loopback. Every wait
// is for a condition and ends, at the latest, after [Patience].
//
// The pinned tools come from `make tools`. They are looked for in the folder
// that PICKET_TOOLS names, else in .tools in the checkout. Without them a test
// skips, unless CI is set; it also skips under -short.
package agenttest
