// Package e2e holds the tests that drive the real Pi and the real picket binary.
// Start with modes_test.go; [picket/internal/testkit/agenttest] is the harness. A test
// judges by what happened: a marker file, or what the model was sent.
package e2e
