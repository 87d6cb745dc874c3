package engine

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"picket/internal/base/home"
	"picket/internal/confine/handoff"
	"picket/internal/confine/plan"
	"picket/internal/confine/profile"
)

// mount is as the engine reports it.
type mount struct {
	Type, Name, Source string
	RW                 bool
	made               volume // what the volume will be, if there is none of that name yet
}

// requestedMount is as a client asks for it.
type requestedMount struct {
	Type, Source  string
	ReadOnly      bool
	VolumeOptions struct {
		DriverConfig struct {
			Name    string
			Options map[string]string
		}
	}
}

type volume struct {
	Driver  string
	Options map[string]string
}

// requestedMounts gathers the three ways to ask for a mount.
func (g *Gate) requestedMounts(r *http.Request, h hostConfig) ([]mount, error) {
	var mounts []mount
	for _, bind := range h.Binds {
		parts := strings.Split(bind, ":")
		readOnly := len(parts) == 3 && slices.Contains(strings.Split(parts[2], ","), "ro")
		m := mount{Type: "volume", Name: parts[0], Source: parts[0], RW: !readOnly}
		if strings.Contains(m.Source, "/") {
			m.Type = "bind"
		}
		if len(parts) > 1 { // a path alone is a new, empty volume
			mounts = append(mounts, m)
		}
	}
	for _, m := range h.Mounts {
		driver := m.VolumeOptions.DriverConfig
		made := volume{Driver: driver.Name, Options: driver.Options}
		mounts = append(mounts, mount{Type: m.Type, Name: m.Source, Source: m.Source, RW: !m.ReadOnly, made: made})
	}
	for _, from := range h.VolumesFrom {
		var other container
		name, _, _ := strings.Cut(from, ":")
		if _, err := g.inspect(r, "/containers/"+name+"/json", &other); err != nil {
			return nil, err
		}
		mounts = append(mounts, other.Mounts...)
	}
	return mounts, nil
}

func (g *Gate) mountConcerns(r *http.Request, mounts []mount) ([]handoff.Concern, error) {
	var concerns []handoff.Concern
	for _, m := range mounts {
		switch m.Type {
		case "tmpfs", "image":
		case "bind":
			concerns = append(concerns, g.pathConcerns(m.Source, m.RW)...)
		case "volume":
			var held volume
			if m.Name != "" {
				if _, err := g.inspect(r, "/volumes/"+m.Name, &held); err != nil {
					return nil, err
				}
			}
			concerns = slices.Concat(concerns, g.volumeConcerns(held, m.RW), g.volumeConcerns(m.made, m.RW))
		default:
			concerns = append(concerns, once("A container has a mount of the type %.50q.", m.Type))
		}
	}
	return concerns, nil
}

// volumeConcerns looks at the options, which can make a volume of any folder or disk.
func (g *Gate) volumeConcerns(v volume, writable bool) []handoff.Concern {
	isLocal := v.Driver == "" || v.Driver == "local"
	options := strings.Split(v.Options["o"], ",")
	binds := slices.Contains(options, "bind") || slices.Contains(options, "rbind")
	switch {
	case isLocal && binds:
		return g.pathConcerns(v.Options["device"], writable)
	case isLocal && (len(v.Options) == 0 || v.Options["type"] == "tmpfs"):
		return nil
	}
	return []handoff.Concern{once("A volume has the driver %.50q and the options %.200q.", v.Driver, v.Options)}
}

// FolderConcern is about the mounts in a folder that confined commands can write, such as the project.
func FolderConcern(folder string) handoff.Concern {
	return handoff.Concern{Reason: fmt.Sprintf("Containers mount files in %s. The sandbox does not hold there: "+
		"they can read what it hides, change what it protects, such as git's hooks, "+
		"and for a moment be led elsewhere by a link that is made as they start.", folder)}
}

// pathConcerns compares a mount of this machine's files with what the sandbox shows.
func (g *Gate) pathConcerns(source string, writable bool) []handoff.Concern {
	if !filepath.IsAbs(source) || slices.Contains(strings.Split(source, "/"), "..") {
		return []handoff.Concern{once("A container mounts %.300q, which is not a plain path.", source)}
	}
	route := plan.Route(filepath.Clean(source))
	target := route[len(route)-1]
	var concerns []handoff.Concern
	for _, step := range route {
		if folder := g.writableAround(step); folder != "" {
			concerns = append(concerns, FolderConcern(folder))
		}
	}
	least := g.leastAccess(target)
	exceeds := least == profile.Hidden || writable && least != profile.Writable
	switch {
	case home.Within(target, g.View.Project) && g.View.Writes(target):
		if exceeds {
			concerns = append(concerns, FolderConcern(g.View.Project))
		}
	case least == profile.Hidden || !g.isUsersOwn(target):
		concerns = append(concerns, once("A container mounts %.300q, and so more than the sandbox shows.", target))
	case exceeds:
		reason := fmt.Sprintf("A container can write %.300q, which the sandbox keeps read-only.", target)
		concerns = append(concerns, handoff.Concern{Reason: reason})
	}
	return concerns
}

// writableAround returns the writable folder in which a command could put something else in a path's place, or "".
func (g *Gate) writableAround(path string) string {
	if path == g.View.Project || !g.View.Writes(filepath.Dir(path)) {
		return "" // the project is pinned
	}
	for _, folder := range append([]string{g.View.Project}, g.View.Writable...) {
		if home.Within(path, folder) {
			return folder
		}
	}
	return ""
}

// leastAccess returns the least that the sandbox allows at a path or below it.
func (g *Gate) leastAccess(path string) profile.Access {
	least := g.View.Access(path)
	for _, m := range g.View.Mounts {
		if home.Within(m.Path, path) {
			least = min(least, m.Access)
		}
	}
	return least
}

// isUsersOwn reports whether a container's root would find no more at a path than the user can.
func (g *Gate) isUsersOwn(path string) bool {
	if home.Within(path, "/proc") || home.Within(path, "/sys") {
		return false
	}
	info, err := os.Stat(path)
	if err == nil && info.Mode().IsRegular() && info.Mode().Perm()&0o004 != 0 {
		return true // such as /etc/localtime
	}
	isSpecial := err == nil && !info.IsDir() && !info.Mode().IsRegular()
	inOwnFolder := home.Within(path, g.View.Home) || g.View.Writes(filepath.Dir(path))
	return inOwnFolder && !isSpecial
}
