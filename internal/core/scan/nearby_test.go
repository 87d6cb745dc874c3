package scan_test

import (
	"flag"
	"math/rand/v2"
	"os"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"picket/internal/core/scan"
)

var contextsFlag = flag.String("contexts", "testdata/contexts.txt", "file of texts with the places of secrets marked")

// A context is a text with places for random values; testdata/contexts.txt explains the marks.
type context struct{ kind, template string }

func contexts(t testing.TB) []context {
	t.Helper()
	file, err := os.ReadFile(*contextsFlag)
	if err != nil {
		t.Fatal(err)
	}
	var all []context
	kind := ""
	for line := range strings.Lines(string(file)) {
		line = strings.TrimSuffix(line, "\n")
		if heading, ok := strings.CutPrefix(line, "## "); ok {
			kind = heading
		} else if kind != "" && line != "" {
			all = append(all, context{kind, strings.NewReplacer("⏎", "\n", "⇥", "\t").Replace(line)})
		}
	}
	if len(all) == 0 {
		t.Fatal("no contexts in " + *contextsFlag)
	}
	return all
}

var place = regexp.MustCompile(`[«‹](\w+):(\d+)[»›]`)

// draw fills the places, and returns the values that must be hidden.
func (c context) draw(r *rand.Rand) (text string, secrets []string) {
	const digits, letters = "0123456789", "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"
	alphabets := map[string]string{
		"hex": digits + "abcdef", "letters": letters, "alnum": letters + digits, "base64": letters + digits + "+/",
	}
	text = place.ReplaceAllStringFunc(c.template, func(mark string) string {
		parts := place.FindStringSubmatch(mark)
		alphabet := alphabets[parts[1]]
		length, _ := strconv.Atoi(parts[2])
		value := make([]byte, length)
		for i := range value {
			value[i] = alphabet[r.IntN(len(alphabet))]
		}
		if strings.HasPrefix(mark, "«") {
			secrets = append(secrets, string(value))
		}
		return string(value)
	})
	return text, secrets
}

// isRight reports whether each secret is hidden whole, or a text without any passes unchanged.
func isRight(text string, secrets []string, findings []scan.Finding) bool {
	hidden := strings.Join(values(text, findings), "\n")
	for _, secret := range secrets {
		if !strings.Contains(hidden, secret) {
			return false
		}
	}
	return len(secrets) > 0 || len(findings) == 0
}

func TestContexts(t *testing.T) {
	const draws = 100
	s, r := newScanner(t, scan.Config{}), seeded()
	all, wrong := contexts(t), 0
	for _, c := range all {
		misses, missed := 0, ""
		for i := range draws {
			text, secrets := c.draw(r)
			if i%2 == 1 {
				text = strings.ReplaceAll(text+"\n", "\n", "\r\n")
			}
			if _, findings := redact(t, s, text); !isRight(text, secrets, findings) {
				misses, missed = misses+1, text
			}
		}
		// Now and then a random value reads as words.
		if misses > draws/20 {
			t.Errorf("%s: %d of %d wrong, such as %q", c.kind, misses, draws, missed)
		}
		wrong += misses
	}
	share := 100 * float64(wrong) / float64(draws*len(all))
	if t.Logf("%.2f%% right in %d contexts", 100-share, len(all)); share > 0.5 {
		t.Errorf("%.2f%% wrong", share)
	}
}

func TestContextsInAStream(t *testing.T) {
	s, r := newScanner(t, scan.Config{}), seeded()
	all := contexts(t)
	for _, c := range all {
		text, _ := c.draw(r)
		other, _ := all[r.IntN(len(all))].draw(r)
		checkChunkings(t, s, text+"\n"+other+"\n")
	}
}
