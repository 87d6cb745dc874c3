// Package trap answers the system calls that a seccomp filter reports. Start with [Listener.Serve].
//
// The kernel allows one listener for a process and all that it starts, so those who want calls
// reported share it. A caller's other threads keep running while it waits. They can change its memory and its
// files, so nothing may rest on a call that was looked at and then let through.
package trap
