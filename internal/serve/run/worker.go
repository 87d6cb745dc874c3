package run

import (
	"crypto/rand"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"syscall"
	"unicode/utf8"

	"picket/internal/agent/pi"
	"picket/internal/base/display"
	"picket/internal/base/hint"
	"picket/internal/base/home"
	"picket/internal/confine/place"
	"picket/internal/confine/runner"
	"picket/internal/core/program"
	"picket/internal/guard"
	"picket/internal/serve/daemon"
	"picket/internal/store"
)

// caller is one `picket run`, whether in this process or another.
type caller struct {
	runner.Caller
	profile  string
	argv     []string
	dir      string
	env      map[string]string
	terminal terminal
}

func (c *caller) tell(text string) {
	fmt.Fprintln(c.Files[syscall.Stderr], "picket: "+display.Block(strings.TrimSpace(text), ""))
}

// worker has commands decided, and runs them one after another.
type worker struct {
	guards guards
	series runner.Series
}

func (w *worker) run(c *caller) (int, error) {
	dirs, err := home.Find(os.Getenv)
	if err != nil {
		return 0, err
	}
	err = dirs.MakeState()
	if errors.Is(err, syscall.EROFS) {
		return 0, hint.Errorf("%w", err).With("inside the sandbox, leave `picket run` out: sandboxes do not nest")
	}
	if err != nil {
		return 0, err
	}
	w.guards.dirs = dirs
	c.Tell = c.tell
	s := &session{guards: &w.guards, caller: c, command: program.Quote(c.argv)}
	s.opening = guard.Opening{
		Agent:   "run",
		Session: rand.Text(),
		Cwd:     c.dir,
		PiAgent: dirs.PiAgent(func(name string) string { return c.env[name] }),
		Env:     c.env,
	}
	defer s.close()
	decide := s.place
	// A host is quicker than the daemon, but cannot open a store in PostgreSQL.
	if w.series.Keeps && s.open() == nil {
		decide = s.placeHere
	}
	direct := place.Direct{Always: true, Profile: c.profile}
	placed, err := decide(daemon.PlaceParams{Direct: direct, Command: s.command})
	if err != nil {
		return 0, err
	}
	if placed.Confinement == nil {
		return 0, hint.Errorf("the daemon gave the command no profile, so it did not run").
			With("restart `picket serve` from this binary")
	}
	confined := &runner.Command{Argv: c.argv, Dir: c.dir, Env: c.env, Profile: *placed.Confinement.Profile}
	confined.ByPerson = true
	judges := runner.Judges{HandOff: s.judgeHandOff, Connection: s.judgeConnection, Failure: s.recordFailure}
	return w.series.Run(confined, c.Caller, judges)
}

func (w *worker) close() {
	w.series.Close()
	w.guards.close()
}

// place asks the daemon, unless its profile could hide other paths than
// the command must be kept from. It starts no daemon: one that took this command's
// folders would hold every later session to the policy in them.
func (s *session) place(params daemon.PlaceParams) (daemon.Placed, error) {
	dirs := s.guards.dirs
	if !survivesJSON(s.caller) {
		return s.placeHere(params)
	}
	client, err := daemon.ConnectIfRunning(dirs)
	if err != nil {
		return s.placeHere(params)
	}
	defer client.Close()
	sharesFolders := client.Hello.Home == dirs.User && client.Hello.Policy == dirs.Policy()
	if !sharesFolders {
		return s.placeHere(params)
	}
	var placed daemon.Placed
	if err := client.Do("open", s.opening, nil); err != nil {
		return placed, err
	}
	err = client.Do("place", params, &placed)
	s.warnOf(client.Notices, client.Warnings)
	return placed, err
}

// survivesJSON reports whether all that a profile is made from is UTF-8.
func survivesJSON(c *caller) bool {
	texts := []string{c.dir, home.Project(c.dir)}
	texts = slices.AppendSeq(texts, maps.Keys(c.env))
	texts = slices.AppendSeq(texts, maps.Values(c.env))
	return !slices.ContainsFunc(texts, func(text string) bool { return !utf8.ValidString(text) })
}

// placeHere takes the daemon's path in this process, with the same journal.
func (s *session) placeHere(params daemon.PlaceParams) (daemon.Placed, error) {
	if err := s.open(); err != nil {
		return daemon.Placed{}, err
	}
	placed, err := daemon.Place(s.session, params)
	brief := s.session.Brief()
	s.warnOf(brief.Notices, brief.Warnings)
	return placed, err
}

// warnOf is due after a failure too, whose cause may be a policy that does not load.
func (s *session) warnOf(notices, warnings []string) {
	for _, text := range slices.Concat(notices, warnings) {
		s.caller.tell(text)
	}
}

// guards opens the sessions of a process's runs.
type guards struct {
	dirs  home.Dirs
	guard *guard.Guard // made for the first
	// latest keeps alive what sessions share for as long as one of them lives, such as the project's dotenv files.
	latest *guard.Session
}

func (g *guards) open(opening guard.Opening) (*guard.Session, error) {
	if g.guard != nil && !g.guard.Store.IsStillChosen() {
		g.close()
	}
	if g.guard == nil {
		db, err := store.OpenChosen(g.dirs.State)
		if err != nil {
			return nil, err
		}
		g.guard = guard.New(guard.Config{Dirs: g.dirs, Store: db})
	}
	opened, err := g.guard.Open(opening, guard.Adapter{Codec: pi.Codec{}})
	if err == nil {
		g.latest = opened
	}
	return opened, err
}

func (g *guards) close() {
	if g.guard != nil {
		g.guard.Store.Close()
		g.guard = nil
	}
}
