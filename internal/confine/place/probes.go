package place

import (
	"sync"
	"time"

	"picket/internal/confine/profile"
)

// Probe finds what can confine a command, among the programs on a PATH.
type Probe func(p *profile.Profile, searchPath string) profile.Support

// Probes remembers for a minute what a [Probe] found, since that takes a few processes.
type Probes struct {
	Probe Probe // nil if nothing can confine a command
	Now   func() time.Time

	mu      sync.Mutex
	found   map[string]profile.Support // by search path
	expires time.Time
}

func (p *Placer) findSupport(at Situation) (_ profile.Support, obstacle string) {
	switch shell := p.shell.Load(); {
	case shell.Obstacle != "":
		return profile.Support{}, shell.Obstacle
	case at.Env.Project == "/":
		return profile.Support{}, "the project is the root folder"
	case p.probes.Probe == nil:
		return profile.Support{}, "this process has no sandbox"
	}
	p.probes.mu.Lock()
	defer p.probes.mu.Unlock()
	if p.support.Backend == "" {
		p.support = p.probes.find(at)
	}
	if p.support.Backend == "" {
		return p.support, p.support.Reason
	}
	return p.support, ""
}

func (p *Probes) find(at Situation) profile.Support {
	now := p.Now()
	if now.After(p.expires) {
		p.found = map[string]profile.Support{}
		p.expires = now.Add(time.Minute)
	}
	path := at.Env.Vars["PATH"]
	if _, known := p.found[path]; !known {
		p.found[path] = p.Probe(profile.Widest(at.Policy, at.Env), path)
	}
	return p.found[path]
}
