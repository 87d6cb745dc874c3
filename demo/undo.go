package main

import (
	"fmt"
	"strings"

	"picket/internal/testkit/agenttest"
)

// loseAndRecover has the model lose work in a way that no rule stops, and the person
// get it back. It reports whether all went as expected.
func loseAndRecover() bool {
	var s stage
	defer s.clear()
	w := agenttest.NewWorld(&s, agenttest.Config{})
	const draft = "Three days of writing.\n"
	w.WriteFile("drafts/announcement.md", draft)
	w.WriteFile(".env", "MODE=staging\n")
	w.WriteFile("tidy.sh", "rm -rf drafts .env\n")

	fmt.Println("\n== Undo: a script deletes work that git does not hold ==")
	pi := w.RPC(agenttest.Guarded())
	pi.Try(agenttest.Bash("sh tidy.sh"))
	notice := pi.Notices()
	wasLost := !w.Exists("drafts") && !w.Exists(".env") && strings.Contains(notice, "picket undo")
	fmt.Printf("\n   call:       bash sh tidy.sh\n   you saw:    %s\n", indent(notice, "               "))
	fmt.Printf("\n$ picket undo --yes\n%s", w.MustRun("picket", "undo", "--yes"))

	isBack := w.Exists(".env") && w.Exists("drafts") && w.ReadFile("drafts/announcement.md") == draft
	if !wasLost || !isBack {
		fmt.Println("\n   afterwards: the work was not lost and brought back  UNEXPECTED")
		return false
	}
	fmt.Println("\n   afterwards: the draft and .env are back")
	return true
}
