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

const (
	noBackends   = "Picket's sandbox needs Linux"
	install      = "on Linux, install bubblewrap and allow user namespaces"
	allowFilters = "let the container or sandbox around Picket allow the seccomp system call, or rely on that sandbox"
)

// Probe finds the best back end that works here, by trying them. searchPath is the session's PATH.
func Probe(p *profile.Profile, searchPath string) profile.Support {
	var obstacles []string
	var repair string
	for _, b := range backends() {
		gaps, err := b.Probe(p, searchPath)
		if err != nil {
			obstacles = append(obstacles, err.Error())
			repair = cmp.Or(repair, hint.Of(err))
			continue
		}
		traits := b.Traits()
		filtering, obstacle := b.Filtering()
		support := profile.Support{
			Backend:    traits.Name,
			Title:      traits.Title,
			Partial:    traits.Partial,
			NoHandOffs: traits.NoSockets,
			Reason:     joinObstacles(obstacles),
			Filtering:  filtering,
			Gaps:       append(gaps, b.FilterGaps()...),
			Repair:     cmp.Or(repair, install),
		}
		if obstacle != nil {
			support.FilterReason = obstacle.Error()
		}
		return support
	}
	reason := cmp.Or(joinObstacles(obstacles), noBackends)
	if strings.Contains(reason, "cannot filter system calls") { // which every back end needs
		repair = allowFilters
	}
	return profile.Support{Reason: reason, Repair: cmp.Or(repair, install)}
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
	return nil, unavailable(fmt.Sprintf("this system has no back end %q", name), install)
}

func unavailable(reason, repair string) error {
	return hint.Errorf("there is no sandbox here, so nothing ran: %s", reason).With("%s", repair)
}
