package admit_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"picket/internal/guard"
	"picket/internal/guard/admit"
	"picket/internal/store"
	"picket/internal/testkit/guardtest"
	"picket/internal/testkit/scantest"
)

func (r *rig) lastOf(kind string) store.Entry {
	r.Helper()
	entries := slices.DeleteFunc(r.Journal(), func(entry store.Entry) bool { return entry.Kind != kind })
	return entries[len(entries)-1]
}

func TestAFindingIsRecordedWithItsOrigin(t *testing.T) {
	r := newRig(t, "")
	s := r.Session("a")
	token := scantest.Token("npm-token")
	for want, request := range map[string]guard.Request{
		"/conf.toml":                      guardtest.Call("read", "path", "conf.toml"),
		"./login --as [SECRET:npm-token:": guardtest.Call("bash", "command", "./login --as "+token),
	} {
		request.ID = want
		texts := []admit.Text{{Text: token}}
		_, err := s.Admission().Admit(admit.Content{Route: "result", Call: request.Made(), Texts: texts})
		r.Must(err)
		r.WantIn(r.lastOf(store.KindAdmission).Source, want)
	}
}

func TestFindingsPastTheListedOnesAreCounted(t *testing.T) {
	r := newRig(t, "")
	s := r.Session("a")
	var tokens []string
	for range 60 {
		tokens = append(tokens, scantest.Token("npm-token"))
	}
	twice := strings.Repeat(strings.Join(tokens, "\n")+"\n", 2)
	r.admit(s, "result", twice)
	r.Expect(s, guardtest.Call("write", "path", "a.txt", "content", twice), guard.Run)
	placeholders := strings.Fields(*r.admit(s, "result", twice).Texts[0].Text)
	slices.Sort(placeholders)
	want := len(slices.Compact(placeholders)) // hashes may coincide
	for _, kind := range []string{store.KindAdmission, store.KindCall} {
		entry := r.lastOf(kind)
		if got := len(entry.Findings) + entry.MoreFindings; got != want {
			t.Errorf("the %s counts %d findings, want %d", kind, got, want)
		}
	}
}

func TestHostsAreRecordedUnlessMadeOfASecret(t *testing.T) {
	r := newRig(t, "")
	token := scantest.Token("npm-token")
	command := fmt.Sprintf("curl https://Docs.example/a https://docs.example/b localhost:80 https://%s.example", token)
	_, err := r.Session("a").Decide(guardtest.Call("bash", "command", command))
	r.Must(err)
	if got := r.lastOf(store.KindCall).Hosts; !slices.Equal(got, []string{"docs.example"}) {
		t.Errorf("got the hosts %q", got)
	}
}
