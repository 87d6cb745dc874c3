package engine

import (
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"

	"picket/internal/base/lazy"
	"picket/internal/confine/handoff"
)

// hostConfig holds the settings that are judged by their values.
type hostConfig struct {
	Privileged                             bool
	CapAdd, SecurityOpt, DeviceCgroupRules []string
	MaskedPaths, ReadonlyPaths             []string
	Devices                                []any
	PidMode, IpcMode, UTSMode, UsernsMode  string
	NetworkMode, Runtime, VolumeDriver     string
	LogConfig                              struct{ Type string }
	RestartPolicy                          restartPolicy
	Binds, VolumesFrom                     []string
	Mounts                                 []requestedMount
}

// knownSetting matches the fields of a new container that are judged by their values, or do no harm.
var (
	knownSetting = lazy.NewRegexp(`^(Hostname|Domainname|User|Attach(Stdin|Stdout|Stderr)|ExposedPorts|Tty` +
		`|OpenStdin|StdinOnce|Env|Cmd|Healthcheck|ArgsEscaped|Image|Volumes|WorkingDir|Entrypoint|NetworkDisabled` +
		`|MacAddress|OnBuild|Labels|StopSignal|StopTimeout|Shell|HostConfig|NetworkingConfig)$`)
	knownHostSetting = lazy.NewRegexp(`^(Privileged|CapAdd|SecurityOpt|DeviceCgroupRules|Devices` +
		`|(Pid|Ipc|UTS|Userns|Network|Cgroupns)Mode|Runtime|VolumeDriver|LogConfig|Binds|VolumesFrom|Mounts` +
		`|ContainerIDFile|PortBindings|PublishAllPorts|RestartPolicy|AutoRemove|ConsoleSize|CapDrop|Dns\w*|ExtraHosts` +
		`|GroupAdd|Links|Oom\w+|ReadonlyRootfs|Tmpfs|ShmSize|Sysctls|Init|Isolation|StorageOpt|Ulimits|PidsLimit` +
		`|Cpu\w+|NanoCpus|Memory\w*|Blkio\w+|DeviceRequests)$`)
	emptyValue = lazy.NewRegexp(`^(null|false|0|""|\[\]|\{\})$`)
)

func (g *Gate) judgeCreation(r *http.Request) ([]handoff.Concern, error) {
	fields, err := readFields(r)
	if err != nil {
		return nil, err
	}
	var hostFields map[string]json.RawMessage
	if raw := fields["HostConfig"]; raw != nil {
		if err := json.Unmarshal(raw, &hostFields); err != nil {
			return nil, fmt.Errorf("the container's settings are not readable: %w", err)
		}
		resolveSources(hostFields, "Mounts", "Source")
		fields["HostConfig"], _ = json.Marshal(hostFields) // it has just been parsed
	}
	var made struct {
		Image      string
		HostConfig hostConfig
	}
	if err := rewriteBody(r, fields, &made); err != nil {
		return nil, err
	}
	unknown := slices.Concat(unknownFields(fields, knownSetting), unknownFields(hostFields, knownHostSetting))
	concerns := made.HostConfig.concerns(made.Image, unknown)
	mounts, err := g.requestedMounts(r, made.HostConfig)
	if err != nil {
		return nil, err
	}
	more, err := g.mountConcerns(r, mounts)
	return slices.Concat(concerns, more, g.restartConcerns(made.HostConfig.RestartPolicy, mounts)), err
}

func readFields(r *http.Request) (fields map[string]json.RawMessage, err error) {
	err = readBody(r, &fields)
	return fields, err
}

// rewriteBody has each field stand once, since the engine would merge one that is given twice.
func rewriteBody(r *http.Request, fields map[string]json.RawMessage, into any) error {
	data, err := json.Marshal(fields)
	if err != nil {
		return err
	}
	setBody(r, data)
	return readBody(r, into)
}

func unknownFields(fields map[string]json.RawMessage, known *lazy.Regexp) []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(fields)), func(name string) bool {
		return known.MatchString(name) || emptyValue.Compiled().Match(fields[name])
	})
}

type container struct {
	ID         string
	Config     struct{ Image string }
	HostConfig hostConfig
	Mounts     []mount
}

// judgeEntry judges a container as it stands, whoever made it. The engine resolves its mounts anew at each start.
func (g *exchange) judgeEntry(r *http.Request, name, action string) ([]handoff.Concern, error) {
	var held container
	found, err := g.inspect(r, "/containers/"+name+"/json", &held)
	if err != nil {
		return nil, err
	}
	if !found {
		return nil, fmt.Errorf("there is no such container: %.100s", name)
	}
	// The name could pass to another container meanwhile.
	r.URL.Path = strings.Replace(r.URL.Path, "/containers/"+name+"/", "/containers/"+held.ID+"/", 1)
	switch action {
	case "start", "restart":
		setBody(r, nil) // old engines take new settings here
		g.start = g.watchStart(held.ID, held.Mounts)
	case "update":
		var wanted struct{ RestartPolicy restartPolicy }
		err := readBody(r, &wanted)
		return g.restartConcerns(wanted.RestartPolicy, held.Mounts), err
	case "exec":
		var process struct{ Privileged bool }
		if err := readBody(r, &process); err != nil {
			return nil, err
		}
		held.HostConfig.Privileged = held.HostConfig.Privileged || process.Privileged
	}
	concerns, err := g.mountConcerns(r, held.Mounts)
	return append(held.HostConfig.concerns(held.Config.Image, nil), concerns...), err
}

func (h *hostConfig) concerns(image string, unknown []string) []handoff.Concern {
	var concerns []handoff.Concern
	for _, power := range h.powers() {
		concerns = append(concerns, once("A container of %.200q %s, so the sandbox does not hold it.", image, power))
	}
	for _, name := range unknown {
		concerns = append(concerns, once("A container of %.200q sets %.50q, which Picket cannot judge.", image, name))
	}
	if h.NetworkMode == "host" {
		reason := "A container shares this machine's network, and so the sockets of your desktop."
		concerns = append(concerns, handoff.Concern{Reason: reason})
	}
	return concerns
}

// powers lists what takes a container past the usual bounds.
func (h *hostConfig) powers() []string {
	if h.Privileged {
		return []string{"is privileged"}
	}
	var powers []string
	add := func(holds bool, power string) {
		if holds {
			powers = append(powers, power)
		}
	}
	isOneOf := func(value string, usual ...string) bool { return value == "" || slices.Contains(usual, value) }
	isCleared := func(paths []string) bool { return paths != nil && len(paths) == 0 }
	for _, capability := range h.CapAdd {
		name := strings.TrimPrefix(strings.ToUpper(capability), "CAP_")
		add(!slices.Contains(mildCapabilities, name), fmt.Sprintf("has the capability %.50q", name))
	}
	for _, option := range h.SecurityOpt {
		add(!strings.HasPrefix(option, "no-new-privileges"), fmt.Sprintf("has the security option %.50q", option))
	}
	add(len(h.Devices)+len(h.DeviceCgroupRules) > 0, "uses this machine's devices")
	add(isCleared(h.MaskedPaths) || isCleared(h.ReadonlyPaths), "sees the kernel's settings")
	add(!isOneOf(h.PidMode, "private"), "shares processes")
	add(!isOneOf(h.IpcMode, "private", "shareable", "none"), "shares memory")
	add(h.UTSMode == "host" || h.UsernsMode == "host", "shares this machine's name or users")
	add(!isOneOf(h.Runtime, "runc", "crun", "oci", "runsc", "nvidia"), "has a runtime of its own")
	add(!isOneOf(h.VolumeDriver, "local"), "has a driver of its own for volumes")
	add(!isOneOf(h.LogConfig.Type, "json-file", "local", "none", "journald", "k8s-file"), "sends its log elsewhere")
	return powers
}

// mildCapabilities are those that a container has anyway, and those that databases ask for.
var mildCapabilities = []string{
	"AUDIT_WRITE", "CHOWN", "DAC_OVERRIDE", "FOWNER", "FSETID", "KILL", "MKNOD", "NET_BIND_SERVICE", "NET_RAW",
	"SETFCAP", "SETGID", "SETPCAP", "SETUID", "SYS_CHROOT", "IPC_LOCK", "SYS_NICE",
}
