package engine

import (
	"maps"
	"net/http"
	"slices"

	"picket/internal/base/lazy"
	"picket/internal/confine/handoff"
)

var (
	// knownPodmanSetting is as knownSetting, for podman's own API.
	knownPodmanSetting = lazy.NewRegexp(`^(name|command|entrypoint|httpproxy|env|terminal|stdin|labels|hostname` +
		`|stop_(signal|timeout)|timeout|(raw_)?image(_name|_volume_mode|_os|_arch|_variant)?|systemd|sdnotifyMode` +
		`|remove|volatile|containerCreateCommand|manage_password|umask|user|groups|work_dir|init|cap_drop` +
		`|no_new_privileges|read_only_filesystem|read_write_tmpfs|restart_(policy|tries)|shm_size|r_limits` +
		`|resource_limits|health(config|LogDestination|MaxLog\w+)|portmappings|publish_image_ports|expose|Networks` +
		`|hostadd|dns_\w+|seccomp_policy|cgroups_mode|idmappings` +
		`|privileged|cap_add|annotations|(pid|uts|ipc|user|cgroup|net)ns|mounts|volumes)$`)
	plainAnnotation = lazy.NewRegexp(`^io\.(kubernetes\.cri-o\.TTY|podman\.annotations\.(autoremove|init))$`)
	plainNamespace  = lazy.NewRegexp(`^(|default|private|shareable|none|bridge|slirp4netns|pasta|keep-id|auto)$`)
)

type namespace struct {
	Mode string `json:"nsmode"`
}

type podmanContainer struct {
	Image       string
	Privileged  bool
	CapAdd      []string `json:"cap_add"`
	Annotations map[string]string
	Restart     string `json:"restart_policy"`
	HealthLog   string `json:"healthLogDestination"`

	PidNS, UTSNS, IpcNS, UserNS, CgroupNS, NetNS namespace

	Mounts []struct {
		Type, Source string
		Options      []string
	}
	Volumes []struct{ Name string }
}

func (g *Gate) judgePodmanCreation(r *http.Request) ([]handoff.Concern, error) {
	fields, err := readFields(r)
	if err != nil {
		return nil, err
	}
	resolveSources(fields, "mounts", "source")
	var made podmanContainer
	if err := rewriteBody(r, fields, &made); err != nil {
		return nil, err
	}
	unknown := append(unknownFields(fields, knownPodmanSetting), made.oddValues()...)
	host := hostConfig{Privileged: made.Privileged, CapAdd: made.CapAdd}
	var mounts []mount
	for _, m := range made.Mounts {
		readOnly := slices.Contains(m.Options, "ro") && !slices.Contains(m.Options, "rw")
		if slices.Contains(m.Options, "bind") || slices.Contains(m.Options, "rbind") {
			m.Type = "bind" // whatever it is called
		}
		// The option U has the engine change the files' owner.
		mounts = append(mounts, mount{Type: m.Type, Source: m.Source, RW: !readOnly || slices.Contains(m.Options, "U")})
	}
	for _, v := range made.Volumes {
		mounts = append(mounts, mount{Type: "volume", Name: v.Name, RW: true})
	}
	concerns, err := g.mountConcerns(r, mounts)
	restarts := g.restartConcerns(restartPolicy{made.Restart}, mounts)
	return slices.Concat(host.concerns(made.Image, unknown), concerns, restarts), err
}

func (c *podmanContainer) oddValues() []string {
	odd := slices.DeleteFunc(slices.Sorted(maps.Keys(c.Annotations)), plainAnnotation.MatchString)
	for _, n := range []namespace{c.PidNS, c.UTSNS, c.IpcNS, c.UserNS, c.CgroupNS, c.NetNS} {
		if !plainNamespace.MatchString(n.Mode) {
			odd = append(odd, "nsmode="+n.Mode)
		}
	}
	if c.HealthLog != "" && c.HealthLog != "local" {
		odd = append(odd, "healthLogDestination")
	}
	if localImage.MatchString(c.Image) {
		odd = append(odd, "an image from a file")
	}
	return odd
}
