package selection

import "picket/internal/compat/appa/appafile"

// Session is what bears on loading an appa.toml, besides the choice.
type Session struct {
	Cwd, Project        string
	Trust               Trust
	RequiresBeforeDelta bool
	GatedByUser         bool // and not only by the project's marker
}

// Loaded is the appa.toml that a session opens with.
type Loaded struct {
	Policy    *appafile.Policy
	OfProject bool     // so its commands and URLs need [Trusted]
	Warnings  []string // about the choice of file
}

// Load reads the chosen appa.toml. If the user gated the session and has a
// policy, a project cannot swap it for its own until it is trusted.
func Load(choice Choice, session Session) (Loaded, error) {
	loaded := Loaded{OfProject: choice.ofProject(session.Cwd)}
	source, err := choice.read(session.Cwd)
	source.Options.RequiresBeforeDelta = session.RequiresBeforeDelta
	if err == nil {
		loaded.Policy, err = appafile.Compile(source)
	}
	if !loaded.OfProject {
		return loaded, err
	}
	if err == nil && Trusted(loaded.Policy, session.Project, session.Trust) {
		return loaded, nil
	}

	own := choice
	own.Marker = ""
	if session.GatedByUser && choice.Marker != "" && own.exists(session.Cwd) {
		loaded, err = Load(own, session)
		loaded.Warnings = []string{
			"the policy that .pi/openappa names does not replace yours " +
				"until you run `picket trust` and start a new session",
		}
		return loaded, err
	}
	if err != nil {
		return loaded, err
	}
	source.Options.Untrusted = true
	loaded.Policy, err = appafile.Compile(source)
	return loaded, err
}
