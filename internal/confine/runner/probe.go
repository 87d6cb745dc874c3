package runner

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"picket/internal/base/hint"
	"picket/internal/confine/backend"
	"picket/internal/confine/profile"
)

const noBackends = "Picket's sandbox needs Linux"

// Probe finds the best back end that works here, by trying them. searchPath is the session's PATH.
func Probe(p *profile.Profile, searchPath string) profile.Support {
	var obstacles []string
	for _, b := range backends() {
		gaps, err := b.Probe(p, searchPath)
		if err != nil {
			obstacles = append(obstacles, err.Error())
			continue
		}
		traits := b.Traits()
		return profile.Support{
			Backend:    traits.Name,
			Title:      traits.Title,
			Partial:    traits.Partial,
			NoHandOffs: traits.NoSockets,
			Reason:     joinObstacles(obstacles),
			Gaps:       gaps,
		}
	}
	return profile.Support{Reason: cmp.Or(joinObstacles(obstacles), noBackends)}
}

func joinObstacles(obstacles []string) string {
	return strings.Join(slices.Compact(obstacles), ", and ")
}

func backendNamed(name profile.Backend) (backend.Backend, error) {
	for _, b := range backends() {
		if b.Traits().Name == name {
			return b, nil
		}
	}
	return nil, unavailable(fmt.Sprintf("this system has no back end %q", name))
}

func unavailable(reason string) error {
	return hint.Errorf("there is no sandbox here, so nothing ran: %s", reason).
		With("on Linux, install bubblewrap and allow user namespaces")
}
