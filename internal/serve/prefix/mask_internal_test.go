package prefix

import (
	"strings"
	"testing"
	"time"
)

func TestOutputIsMaskedWholeOrNotAtAll(t *testing.T) {
	const wait, check = "(wait)", "(check)"
	huge := strings.Repeat("x", maxMaskedSize)
	for _, test := range []struct {
		name         string
		steps        []string
		early, whole string // what the agent has at the check, and in the end
	}{
		{"a quick command", []string{"a sec", "ret", check}, "", "a [hidden]"},
		{"clean output", []string{"one ", wait, "two ", wait, check, "secret"}, "one two ", "one two [hidden]"},
		{"a secret waits for the end", []string{"secret", wait, " more", check}, "", "[hidden] more"},
		{"but not for ever", []string{"secret", wait, wait, check, " secret"}, "[hidden]", "[hidden] [hidden]"},
		{"a server goes on", []string{"secret", wait, wait, " up", wait, wait, check}, "[hidden] up", "[hidden] up"},
		{"a masked secret grows", []string{"secret", wait, wait, "+tail", wait, wait, check, "."},
			"[hidden]longer]", "[hidden]longer]."},
		{"too much after a secret", []string{"secret", wait, wait, " up", wait, wait, " secret", huge, check},
			"[hidden] up [hidden]" + huge, "[hidden] up [hidden]" + huge},
		{"a part has gone", []string{"sec", wait, check, "ret secret"}, "sec", "secret secret"},
		{"too much", []string{"secret", huge, check}, "secret" + huge, "secret" + huge},
	} {
		var agent strings.Builder
		var due func()
		output := maskedOutput{
			to:          &agent,
			holdsSecret: func(text string) bool { return strings.Contains(text, "secret") },
			mask:        strings.NewReplacer("secret+tail", "[longer]", "secret", "[hidden]").Replace,
			after:       func(_ time.Duration, run func()) { due = run },
		}
		early := ""
		for _, step := range test.steps {
			switch step {
			case wait:
				due()
			case check:
				early = agent.String()
			default:
				_, _ = output.Write([]byte(step))
			}
		}
		output.finish()
		due() // a timer that comes late adds nothing
		if early != test.early || agent.String() != test.whole {
			t.Errorf("%s: got %.40q, and then %.40q", test.name, early, agent.String())
		}
	}
}
