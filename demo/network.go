package main

import (
	"crypto/rand"
	"fmt"
	"strings"

	"picket/internal/testkit/agenttest"
	"picket/internal/testkit/scantest"
)

// runOnNetworkOnly shows why the egress is not enough by itself: with admission
// off it keeps a secret from the provider, but not out of the session file. It
// reports whether all went as expected.
func runOnNetworkOnly() bool {
	var s stage
	defer s.clear()
	w := agenttest.NewWorld(&s, agenttest.Config{})
	key := "sk-" + rand.Text()
	keyFile := w.WriteFile(w.Home+"/provider-key", key)
	providers := agenttest.ProviderTables(w.Model.URL, fmt.Sprintf("key_file = %q", keyFile))
	w.SetPolicy(fmt.Sprintf("[egress]\nlisten = %q\n%s", w.FreeAddress(), providers))

	expected := true
	show := func(label, text string, ok bool) {
		if !ok {
			text += "  UNEXPECTED"
			expected = false
		}
		fmt.Printf("   %-13s %s\n", label+":", text)
	}
	pi := w.RPC(agenttest.Guarded())
	readSecret := func(title string, wantInFile bool) {
		secret := scantest.Token("github-token")
		w.WriteFile("release.txt", "Publish with "+secret)
		saw := pi.Try(agenttest.Read("release.txt"))
		requests := w.Model.Requests()
		last := requests[len(requests)-1]
		sessionFile := pi.Do(agenttest.Object{"type": "get_state"}).Text("data", "sessionFile")
		inFile := strings.Contains(w.ReadFile(sessionFile), secret)
		contents := "holds the placeholder"
		if inFile {
			contents = "still holds the secret"
		}
		fmt.Printf("\n%s\n", title)
		show("model saw", saw, !strings.Contains(last.Body, secret))
		show("provider key", "added by the egress", last.Header.Get("Authorization") == "Bearer "+key)
		show("session file", contents, inFile == wantInFile)
	}

	fmt.Println("\n== Through the egress: picket pi, with a [[provider]] ==")
	readSecret("1. Admission and egress: the model reads a file with a token in it", false)
	switched := pi.Send(agenttest.Object{"type": "prompt", "message": "/picket off"})
	pi.Dialog().Confirm(true)
	switched()
	readSecret("2. On the network only: the same after /picket off, which leaves the egress on", true)
	return expected
}
