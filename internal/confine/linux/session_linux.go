package linux

import (
	"bytes"
	"os"
	"runtime/debug"
	"slices"

	"picket/internal/base/watch"
	"picket/internal/confine/backend"
	"picket/internal/confine/plan"

	"golang.org/x/sys/unix"
)

// maxViews covers the profiles between which a session goes back and forth.
const maxViews = 4

// manyMounts leave enough garbage to slow a fork down.
const manyMounts = 500

// view is a mount namespace that is kept for the next command with the same scene.
type view struct {
	scene     scene
	namespace *os.File
	table     *watch.Mounts
	// covered is a copy that hides the sockets too. They come and go often, and a copy is far cheaper than a new view.
	covered *view
	retire  func() // says that no further command enters a covered copy; nil in another view

	// These serve the commands that run apart. Either may be nil.
	template *template
	spare    *spare
	wasUsed  bool
}

// session is the namespaces that commands share, and the views that they have used.
type session struct {
	*namespaces
	views        []*view // the latest first
	machineTable *watch.Mounts
	proc         *os.File // shows only the session's processes; nil until there is a view
}

func newSession(bwrap string) (*session, error) {
	table, err := watch.OpenMounts(os.Getpid())
	if err != nil {
		return nil, err
	}
	shared, err := newNamespaces(bwrap, true, nil)
	if err != nil {
		table.Close()
		return nil, err
	}
	return &session{namespaces: shared, machineTable: table}, nil
}

func (s *session) start(p *plan.Plan, files []*os.File, supervisor *os.File) (backend.Process, error) {
	v, err := s.viewFor(p)
	if err != nil {
		return nil, err
	}
	pid, err := s.namespaces.start(launch{plan: p, files: files, view: v.namespace, supervisor: supervisor})
	if err != nil {
		return nil, err
	}
	return child(pid), nil
}

// viewFor returns a view that is complete, with its sockets covered.
func (s *session) viewFor(p *plan.Plan) (*view, error) {
	v, err := s.findView(newScene(p))
	if err != nil {
		return nil, err
	}
	err = s.cover(v, p)
	return v.covered, err
}

func (s *session) end() {
	s.first.end()
	s.close()
}

func (s *session) close() {
	for _, v := range s.views {
		v.close()
	}
	s.machineTable.Close()
	s.proc.Close()
	s.namespaces.close()
}

// findView returns a view of the scene, which it makes if it has none that is still whole.
func (s *session) findView(sc scene) (*view, error) {
	machineChanged := s.machineTable.Changed()
	s.views = slices.DeleteFunc(s.views, func(v *view) bool {
		// The kernel takes a mount away when its file is removed or replaced outside.
		outdated := machineChanged || v.table.Changed()
		if outdated {
			v.close()
		}
		return outdated
	})
	for i, v := range s.views {
		if v.scene.equals(sc) {
			s.views = slices.Insert(slices.Delete(s.views, i, i+1), 0, v)
			return v, nil
		}
	}
	v, err := s.buildView(sc)
	if err != nil {
		return nil, err
	}
	s.views = slices.Insert(s.views, 0, v)
	if len(s.views) > maxViews {
		s.views[maxViews].close()
		s.views = s.views[:maxViews]
	}
	return v, nil
}

func (s *session) buildView(sc scene) (*view, error) {
	if len(sc.plan.Mounts) > manyMounts {
		defer func() { go debug.FreeOSMemory() }() // each command is a fork, whose cost grows with our memory
	}
	steps := s.script()
	steps.fork(unix.CLONE_NEWNS)
	steps.mountScene(sc)
	return s.keepView(steps, sc, false)
}

// cover brings a view's covered copy up to date.
func (s *session) cover(v *view, p *plan.Plan) (err error) {
	if old := v.covered; old != nil {
		if !old.table.Changed() && old.scene.plan.SocketsLike(p) {
			return nil
		}
		old.close()
		v.covered = nil
	}
	steps := s.script()
	steps.add(unix.SYS_SETNS, v.namespace.Fd(), unix.CLONE_NEWNS)
	steps.fork(unix.CLONE_NEWNS)
	steps.coverSockets(p)
	v.covered, err = s.keepView(steps, scene{plan: p}, true)
	return err
}

// keepView runs a script, and keeps the mount namespace that it ends in.
func (s *session) keepView(steps *script, sc scene, isEntered bool) (*view, error) {
	builder, err := steps.hold()
	if err != nil {
		return nil, err
	}
	defer func() {
		builder.lifeline.Close()
		waitFor(builder.pid)
	}()
	if s.proc == nil {
		if s.proc, err = builder.open("root/proc"); err != nil {
			return nil, err
		}
	}
	namespace, err := builder.open("ns/mnt")
	if err != nil {
		return nil, err
	}
	table, err := watch.OpenMounts(builder.pid)
	if err != nil {
		namespace.Close()
		return nil, err
	}
	v := &view{scene: sc, namespace: namespace, table: table}
	if !isEntered {
		return v, nil
	}
	if v.retire, err = mendView(builder, sc.plan); err != nil {
		v.close()
		return nil, err
	}
	return v, nil
}

// close does not wait for the mounts to be taken down. What still runs in the view keeps them.
func (v *view) close() {
	v.dropTemplate()
	if v.retire != nil {
		v.retire()
	}
	if v.covered != nil {
		v.covered.close()
	}
	go func() {
		v.namespace.Close()
		v.table.Close()
	}()
}

func (sc scene) equals(other scene) bool {
	if !slices.Equal(sc.plan.Copies, other.plan.Copies) || !slices.Equal(sc.nameFiles, other.nameFiles) {
		return false
	}
	sameDevices := slices.Equal(sc.gpus, other.gpus) && sc.terminal == other.terminal
	sameExclude := sc.excludeFile == other.excludeFile && bytes.Equal(sc.excludeText, other.excludeText)
	return sameExclude && sameDevices && sc.plan.FilesLike(other.plan)
}
