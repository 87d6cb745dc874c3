package undo

import "testing"

func TestAnEditAfterASlowCheckpointIsSaved(t *testing.T) {
	r := newRig(t)
	r.sh("echo 1 > notes; mkdir linked; echo 1 > linked/a; ln linked/a linked/b")
	p := r.project()
	late := p.start(func() error { return p.checkpoint(p.newLogger(nil)) })
	<-late.done
	if p.watching.watcher == nil {
		t.Skip("the kernel tells of no change here")
	}
	r.session.late = late
	r.sh("echo 2 > notes")
	r.agent("rm notes")
	r.undo(Selection{})
	r.want("cat notes", "2")
}
