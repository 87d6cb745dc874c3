package cli

import (
	"path/filepath"

	"picket/internal/agent"
	"picket/internal/agent/all"
	"picket/internal/agent/setup"
	"picket/internal/base/hint"
	"picket/internal/base/home"
	"picket/internal/confine/gitrepo"
	"picket/internal/policy"
	"picket/internal/policy/wire"
	"picket/internal/serve/daemon"
)

// planWires adds to a plan what redacts the agents' model requests, and returns what the person has to decide.
func planWires(plan *setup.Plan, where policy.Where, adapters []agent.Adapter, project bool) (
	offers []agent.Offer, err error,
) {
	for _, adapter := range adapters {
		wired, ok := adapter.(agent.Wired)
		if !ok {
			continue
		}
		info := adapter.Info()
		start := agent.Start{Where: where, Env: home.Environment()}
		wiring := wired.Wiring(start)
		if project {
			if _, _, isSetUp := wire.Parse(wiring.BaseURL); !isSetUp {
				plan.Note("--project does not redact the requests of " + info.Name + ". `" + info.Launcher + "` does.")
			}
			continue
		}
		connect := func(plan *setup.Plan) error {
			address, err := wireAddress(where.Dirs)
			if err != nil {
				return err
			}
			return wired.ConnectWire(plan, start, wiring.Detour(info.ID, start, address))
		}
		hindrance := wiring.Hindrance(start, policy.Load(where))
		switch {
		case hindrance != "":
		case wiring.AwaitsRequest():
			offers = append(offers, offerWire(info, wiring, connect))
		default:
			err := connect(plan)
			if err == nil {
				noteHeldKey(plan, info, wiring)
				continue
			}
			hindrance = hint.Text(err)
		}
		if hindrance != "" && start.Env[wire.Switch] != "off" {
			plan.Note("The model requests of " + info.Name + " are not redacted: " + hindrance + ".")
		}
		if err := wired.ConnectWire(plan, start, agent.Detour{}); err != nil {
			return nil, err
		}
	}
	return offers, nil
}

func offerWire(info agent.Info, wiring agent.Wiring, connect func(*setup.Plan) error) agent.Offer {
	text := "Picket can redact the model requests of " + info.Name + " too."
	if wiring.Credential == agent.Subscription {
		text += " It has a subscription login, and that has not been tried with the real provider."
	}
	if wiring.SendsEarly {
		text += " After a reboot, another user's program could take Picket's port and so get your key. `" +
			info.Launcher + "` takes the port first."
	}
	return agent.Offer{Name: agent.OfferWire, Text: text, Plan: connect}
}

func noteHeldKey(plan *setup.Plan, info agent.Info, wiring agent.Wiring) {
	if wiring.Credential == agent.NoCredential {
		plan.Note(info.Name + " will use the key of your [[provider]] for " + wiring.Upstream + ", and never see it.")
	}
}

func wireAddress(dirs home.Dirs) (wire.Address, error) {
	return wire.Ensure(dirs, func() bool { return daemon.HoldWire(dirs) == nil })
}

// startWires has the daemon take the port at once, since an agent may send a request before it runs a hook.
func startWires(where policy.Where) {
	start := agent.Start{Where: where, Env: home.Environment()}
	for _, wired := range all.OfKind[agent.Wired]() {
		if _, _, isSetUp := wire.Parse(wired.Wiring(start).BaseURL); isSetUp {
			if err := daemon.HoldWire(where.Dirs); err != nil {
				warn("%s", hint.Text(err))
			}
			return
		}
	}
}

// isUntracked is false where git cannot say.
func isUntracked(path string) bool {
	resolved, err := filepath.EvalSymlinks(path)
	if err != nil || resolved != path { // a link that git tracks may lead anywhere
		return false
	}
	repo := gitrepo.Around(filepath.Dir(path))
	if repo == nil {
		return true
	}
	staged, err := gitrepo.SystemGit(home.Environment()).Staged(repo, path)
	return err == nil && staged == ""
}

// withWire returns the arguments with which one launch takes the wire, if init would set that up.
func withWire(adapter agent.Adapter, where policy.Where, args []string) ([]string, error) {
	wired, ok := adapter.(agent.Wired)
	if !ok {
		return args, nil
	}
	withoutProviderKeys() // the agent will not have them
	start := agent.Start{Where: where, Env: home.Environment(), Args: args, IsOwn: isUntracked}
	wiring := wired.Wiring(start)
	if wiring.Hindrance(start, policy.Load(where)) != "" || wiring.HasUntriedLogin() {
		return args, nil
	}
	address, err := wireAddress(where.Dirs)
	if err != nil {
		return nil, err
	}
	if err := daemon.HoldWire(where.Dirs); err != nil {
		return nil, err
	}
	if wiring.Override != "" {
		warn("%s, which this launch ignores. Its requests go to %s.", wiring.Override, wiring.Upstream)
	}
	return wired.LaunchWire(start, wiring.Detour(adapter.Info().ID, start, address))
}
