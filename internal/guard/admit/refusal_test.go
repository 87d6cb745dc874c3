package admit_test

import (
	"strings"
	"testing"

	"picket/internal/guard"
	"picket/internal/guard/admit"
	"picket/internal/testkit/guardtest"
	"picket/internal/testkit/scantest"
)

func TestRefusalsForFindingsNameTheAllowList(t *testing.T) {
	r := newRig(t, "[[detector]]\nid = 'ticket'\npattern = 'TKT-\\d+'\noutcome = 'deny'\n")
	s := r.Session("a")
	token := scantest.Token("npm-token")
	placeholder := *r.admit(s, "result", token).Texts[0].Text
	fixed, err := s.Admission().Admit(admit.Content{Route: "prompt", Fixed: true, Texts: []admit.Text{{Text: token}}})
	r.Must(err)
	for cause, refusal := range map[string]string{
		"a placeholder": r.Expect(s, guardtest.Call("bash",
			"command", "echo '"+placeholder+"'"), guard.Block).Reason,
		"a denied argument": r.Expect(s, guardtest.Call("bash", "command", "echo TKT-1"), guard.Block).Reason,
		"a denied result":   r.admit(s, "result", "TKT-1").Texts[0].Withheld,
		"a fixed prompt":    fixed.Texts[0].Withheld,
	} {
		if !strings.Contains(refusal, "`allow` under [admission]") {
			t.Errorf("the refusal for %s names no setting: %q", cause, refusal)
		}
	}
}
