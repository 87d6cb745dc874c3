package policy

import "slices"

func loosens(how string) Loss { return Loss{Text: "loosens the sandbox (" + how + ")"} }

func (d defences) addSandbox(s *Sandbox) {
	switch s.Mode {
	case SandboxAlways:
		d.protect(loosens(`mode is no longer "always"`), "always")
	case SandboxOff:
		d.expose(loosens(`mode is "off"`), "off")
	case SandboxAuto:
	}
	if s.Typed {
		d.protect(loosens("typed commands are not confined"), "typed")
	}
	for _, program := range s.listed() {
		d.expose(loosens("more may run outside"), "outside", program)
	}
	for _, private := range []bool{false, true} {
		for _, name := range s.ProfilesWithoutFilter(private) {
			d.addProfile(s, name, private)
		}
	}
	for _, name := range s.Profiles(true) {
		settings, _ := s.Settings(name) // a policy names only profiles that it has
		if settings.Closed {
			d.protect(loosens("the network is open"), "closed beside a filter")
		}
	}
}

// addProfile goes by what a profile comes to, so that a stricter one can take its place unremarked.
func (d defences) addProfile(s *Sandbox, name string, private bool) {
	base, own := s.resolve(name)
	settings, _ := s.Settings(name) // a policy names only profiles that it has
	if base == readonly {
		d.protect(loosens("the project is writable"), "readonly", private)
	}
	for _, a := range slices.Concat(own, s.everyProfile) {
		d.addAdjustment(a.written, private)
	}
	if settings.Closed {
		d.protect(loosens("the network is open"), "closed", private)
	}
	if !settings.Unfiltered {
		d.protect(loosens("the network is not filtered"), "filtered", private)
	}
}

func (d defences) addAdjustment(keys adjustmentKeys, private bool) {
	limits := map[string][]string{"hide": keys.Hide, "read_only": keys.ReadOnly, "hide_env": keys.HideEnv}
	for key, entries := range limits {
		for _, entry := range entries {
			d.protect(loosens("an entry of "+key+" is gone"), key, entry, private)
		}
	}
	for key, entries := range map[string][]string{"write": keys.Write, "keep_env": keys.KeepEnv} {
		for _, entry := range entries {
			d.expose(loosens(key+" has a new entry"), key, entry, private)
		}
	}
}
