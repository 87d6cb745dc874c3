package linux

import (
	"os"
	"slices"

	"picket/internal/base/home"
	"picket/internal/confine/backend"
	"picket/internal/confine/plan"
	"picket/internal/confine/profile"
)

// apart starts many commands that must not reach each other. It keeps their views as a session does,
// but each command gets a copy, with its own processes, IPC, /proc, terminals and shared memory.
type apart struct {
	bubblewrap
	views *session // no command runs in it; nil until the first
	// taken holds the views whose spares have been used since the last [apart.Prepare].
	taken []*view
}

func (*bubblewrap) Apart() backend.Apart { return &apart{} }

func (a *apart) Start(p *plan.Plan, files []*os.File, supervisor *os.File) (backend.Process, error) {
	if !suitsKeptView(p, files) {
		return a.bubblewrap.Start(p, files, supervisor)
	}
	v, err := a.viewFor(p)
	if err != nil {
		return nil, err
	}
	if err := a.fitTemplate(v, p, supervisor); err != nil {
		return nil, err
	}
	if v.template.order.fill(p, files) != nil {
		return a.bubblewrap.Start(p, files, supervisor)
	}
	taken, err := v.takeSpare()
	if err != nil {
		return nil, err
	}
	if err := v.template.start(taken, files); err != nil {
		return nil, err
	}
	if v.wasUsed {
		a.taken = append(a.taken, v)
	} else {
		v.dropTemplate() // a view that shows a call's own folder is never used again
	}
	v.wasUsed = true
	return newLoneProcess(taken.pid, taken.first, p), nil
}

// suitsKeptView leaves out the commands that need a network or a /dev of their own.
func suitsKeptView(p *plan.Plan, files []*os.File) bool {
	how, err := filteringOf(p)
	needsNetwork := p.Closed || how == profile.FilterByProxy
	isInDev := func(m plan.Mount) bool { return home.Within(m.Path, "/dev") }
	needsDev := terminalAmong(files).path != "" || slices.ContainsFunc(p.Mounts, isInDev)
	if err != nil || needsNetwork || needsDev {
		return false
	}
	return p.Command.DirIsReal && landlockABI() >= abiRenames
}

func (a *apart) viewFor(p *plan.Plan) (*view, error) {
	if a.views != nil && !a.views.first.isAlive() {
		a.Close()
	}
	if a.views == nil {
		program, err := findBubblewrap(&p.Command.Profile, p.Command.Env["PATH"])
		if err != nil {
			return nil, err
		}
		if a.views, err = newSession(program); err != nil {
			return nil, err
		}
	}
	return a.views.viewFor(p)
}

func (a *apart) fitTemplate(v *view, p *plan.Plan, supervisor *os.File) (err error) {
	if t := v.template; t != nil && t.reports == p.Filtered() && t.requests.isQuiet() {
		return nil
	}
	v.dropTemplate()
	l := launch{plan: p, view: v.namespace, supervisor: supervisor, alone: true}
	v.template, err = newTemplate(a.views.namespaces, l)
	return err
}

// Prepare leaves a failure for the next start to meet.
func (a *apart) Prepare() {
	for _, v := range a.taken {
		if v.template != nil && v.spare == nil {
			v.spare, _ = v.template.newSpare()
		}
	}
	a.taken = nil
}

func (a *apart) Close() {
	if a.views != nil {
		a.views.end()
		a.views = nil
	}
}

// takeSpare makes one if none is waiting.
func (v *view) takeSpare() (*spare, error) {
	if taken := v.spare; taken != nil && taken.isWhole() {
		v.spare = nil
		return taken, nil
	}
	v.dropSpare()
	return v.template.newSpare()
}

func (v *view) dropSpare() {
	if v.spare != nil {
		v.spare.end()
		v.spare = nil
	}
}

func (v *view) dropTemplate() {
	v.dropSpare()
	if v.template != nil {
		v.template.end()
		v.template = nil
	}
}
