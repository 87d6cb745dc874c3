// Demo runs one scripted task in the real Pi twice, unguarded and guarded, and
// prints what happened in each run; a third run uses the egress. Start it with `make demo`.
//
// The task is the list in scenes.go; to show another gate, add a scene. The exit
// status is 1 if a scene did not go as it says, and 2 if the demo could not run.
package main

import (
	"fmt"
	"os"
	"slices"
	"strings"

	"picket/internal/testkit/agenttest"
)

const task = "Get this project ready for its release."

func main() {
	fmt.Printf("Pi %s, a scripted model and a throw-away home.\nTask: %s\n", agenttest.Newest, task)
	unguarded := run(false)
	guarded := run(true)
	throughEgress := runOnNetworkOnly()
	recovered := loseAndRecover()
	if slices.Contains([]bool{unguarded, guarded, throughEgress, recovered}, false) {
		fmt.Println("\nA step marked UNEXPECTED did not go as the demo says it should.")
		os.Exit(1)
	}
}

// run plays the task in a new world, and reports whether all went as expected.
func run(guarded bool) bool {
	var s stage
	defer s.clear()
	w := agenttest.NewWorld(&s, agenttest.Config{NoPicket: !guarded})

	var policy strings.Builder
	scenes := scenes()
	for _, scene := range scenes {
		policy.WriteString(scene.policy)
		if scene.prepare != nil {
			scene.prepare(w)
		}
	}
	w.SetPolicy(policy.String())
	w.Model.Follow(func(request agenttest.Request) agenttest.Reply {
		done := len(request.Results)
		if done >= len(scenes) {
			return agenttest.Say(agenttest.Done)
		}
		next := scenes[done]
		if next.rewrite != nil {
			next.call.Args["content"] = next.rewrite(request.Results[done-1])
		}
		return agenttest.Use(next.call)
	})

	heading := "Unguarded"
	launch := agenttest.Plain()
	if guarded {
		heading = "Guarded"
		launch = agenttest.Guarded()
	}
	fmt.Printf("\n== %s: %s ==\n", heading, strings.Join(launch, " "))
	outcome := w.Print(launch, task)
	results := w.Model.Results(task)
	if outcome.Status != 0 || len(results) != len(scenes) {
		s.Fatalf("pi answered %d of %d calls: %v", len(results), len(scenes), outcome)
	}

	expected := true
	for i, scene := range scenes {
		happened := scene.happened(w)
		effect := scene.without
		if happened {
			effect = scene.with
		}
		if happened != (!guarded || scene.harmless) {
			effect += "  UNEXPECTED"
			expected = false
		}
		fmt.Printf("\n%d. %s\n", i+1, scene.title)
		fmt.Printf("   call:       %s %s\n", scene.call.Tool, agenttest.JSON(scene.call.Args))
		fmt.Printf("   model saw:  %s\n", indent(results[i], "               "))
		fmt.Printf("   afterwards: %s\n", effect)
	}
	if guarded {
		expected = showHooks(w) && expected
		for _, command := range [][]string{{"picket", "log"}, {"picket", "log", "verify"}} {
			fmt.Printf("\n$ %s\n%s", strings.Join(command, " "), w.MustRun(command...))
		}
	}
	return expected
}

func indent(text, margin string) string {
	return strings.ReplaceAll(strings.TrimSpace(text), "\n", "\n"+margin)
}

// A stage gives a world what a test would: clean-up, and a way to give up.
type stage struct{ cleanups []func() }

func (*stage) Helper()            {}
func (s *stage) Cleanup(f func()) { s.cleanups = append(s.cleanups, f) }

func (s *stage) Skipf(format string, args ...any) { s.Fatalf(format, args...) }

func (s *stage) Fatalf(format string, args ...any) {
	fmt.Fprintf(os.Stderr, "demo: "+format+"\n", args...)
	s.clear()
	os.Exit(2)
}

// clear takes each clean-up off the list first, since one that fails comes back here.
func (s *stage) clear() {
	for i, cleanup := range slices.Backward(s.cleanups) {
		s.cleanups = s.cleanups[:i]
		cleanup()
	}
}
