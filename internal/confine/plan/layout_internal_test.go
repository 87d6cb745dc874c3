package plan

import (
	"os"
	"reflect"
	"testing"
	"time"

	"picket/internal/base/disk"
	"picket/internal/confine/profile"
)

// To lay a large project out anew costs fifteen times a command's start.
func TestFilteredCommandsShareALayout(t *testing.T) {
	first := &Command{Argv: []string{"ls"}, Filtering: &Filtering{Ticket: "first"}}
	second := &Command{Argv: []string{"pwd"}, Filtering: &Filtering{Ticket: "second"}}
	if !reflect.DeepEqual(first.forLayout(), second.forLayout()) {
		t.Errorf("got %+v and %+v", first.forLayout(), second.forLayout())
	}
	second.Shown = []Shown{{Path: "/srv"}}
	if reflect.DeepEqual(first.forLayout(), second.forLayout()) {
		t.Error("a command that is shown more shares the layout")
	}
}

func TestAKeptLayoutSeesEachChangeOutsideTheProject(t *testing.T) {
	s := newSite(t, "mkdir -p ../keys/a ../cache ../store ../other; touch ../store/token ../other/token",
		limit(profile.Hidden, "../keys", "*", "id_*"), limit(profile.Hidden, "../store/token"))
	s.Profile.Home = "/nowhere" // so that no frozen folder tells of the change
	s.Profile.Writable = append(s.Profile.Writable, s.path("../cache"), s.path("../later"))
	s.must(os.Mkdir(s.Profile.IndexDir, 0o700))
	index := OpenIndex(&s.Profile)
	index.Follow()
	plan := func() *Plan {
		p, err := New(&s.Command, index, Options{})
		s.must(err)
		return p
	}
	for _, c := range []struct {
		change, path string
		want         profile.Access
	}{
		{"touch ../keys/a/id_new", "../keys/a/id_new", profile.Hidden},
		{"mkdir ../keys/b; touch ../keys/b/id_new", "../keys/b/id_new", profile.Hidden},
		{"ln -sf ../other/token ../store/token", "../other/token", profile.Hidden},
		{"mkdir ../later", "../later", profile.Writable},
		{"rmdir ../cache", "../cache", profile.ReadOnly},
	} {
		time.Sleep(2 * disk.ClockTick) // only a stamp that has settled vouches for anything
		plan()
		plan()
		s.shell(c.change)
		s.expect(plan(), c.want, c.path)
	}
}

func TestNoLayoutIsKeptThatChangedBeforeItsFolderWasFollowed(t *testing.T) {
	s := newSite(t, "", limit(profile.Hidden, "secret"), limit(profile.Hidden, ".", "**", ".env"))
	index := OpenIndex(&s.Profile)
	index.Follow()
	p := &Plan{Profile: s.Profile, Command: &s.Command, paths: resolver{}, index: index, isDir: map[string]bool{}}
	p.paths.lstat(s.path("secret"))
	s.shell("touch secret")
	s.must(p.layOut())
	if index.follower.lastLayout() != nil {
		t.Error("later commands would take the file for missing")
	}
}

func TestKeptGitSettingsSeeEachChange(t *testing.T) {
	s := newSite(t, `git init -q; git config includeIf.onbranch:release.path ../../release.ini
		git config --file ../release.ini core.hooksPath release-hooks`)
	s.Env["GIT_CONFIG_SYSTEM"] = s.path("../system.ini")
	delete(s.Env, "GIT_CONFIG_NOSYSTEM")
	for _, c := range []struct{ change, hooks string }{
		{"git config --system core.hooksPath system-hooks", "system-hooks"},
		{"git checkout -qb release", "release-hooks"},
	} {
		time.Sleep(2 * disk.ClockTick)
		s.expect(s.plan(), profile.Writable, c.hooks)
		s.shell(c.change)
		s.expect(s.plan(), profile.ReadOnly, c.hooks)
	}
}
