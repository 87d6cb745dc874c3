package runner

import "picket/internal/confine/profile"

// Probe finds out what can confine a command, by trying it. searchPath is the session's PATH.
func Probe(p *profile.Profile, searchPath string) profile.Support {
	if _, err := callFilter(); err != nil {
		return profile.Support{Reason: err.Error()}
	}
	program, _ := p.Program("bwrap", searchPath)
	err := tryBubblewrap(program)
	abi := landlockABI()
	switch {
	case err == nil && abi < abiScopes:
		return profile.Support{Backend: profile.Bubblewrap, Gaps: []string{"While the network is open, abstract Unix sockets, such as an X server's, can be reached."}}
	case err == nil:
		return profile.Support{Backend: profile.Bubblewrap}
	case abi >= abiRenames:
		return profile.Support{Backend: profile.Landlock, Title: "Landlock", Partial: true, Reason: err.Error(), Gaps: landlockGaps(abi)}
	}
	return profile.Support{Reason: err.Error() + ", and the kernel has no Landlock of version 2 or later"}
}
