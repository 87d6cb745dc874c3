package daemon

import (
	"picket/internal/agent"
	"picket/internal/agent/all"
	"picket/internal/base/home"
	"picket/internal/policy/wire"
)

func wireClient(id string) (wire.Client, bool) {
	adapter, err := all.Find[agent.Wired](id)
	if err != nil {
		return wire.Client{}, false
	}
	return adapter.WireClient(), true
}

// HoldWire returns once the daemon, which it starts if need be, listens on the wire's port.
func HoldWire(dirs home.Dirs) error {
	client, err := Connect(dirs)
	if err != nil {
		return err
	}
	defer client.Close()
	return client.Do("wire", nil, nil)
}
