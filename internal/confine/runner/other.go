//go:build !linux

package runner

import "picket/internal/confine/profile"

// Probe reports that nothing can confine a command.
func Probe(*profile.Profile, string) profile.Support {
	return profile.Support{Reason: "Picket's sandbox needs Linux"}
}

// Run refuses.
func Run(*Command, func(string)) (int, error) { return 0, unavailable(Probe(nil, "")) }

// Keep refuses.
func Keep(profile.Backend, []string) error { return unavailable(Probe(nil, "")) }
