// Package linux confines commands on Linux, with bubblewrap or with Landlock.
// Start with Backends. On any other system the package is empty.
package linux
