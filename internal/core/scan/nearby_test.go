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
	const draws = 60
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

// Text that is cut anywhere must still be scanned, and leave no findings behind.
func TestDamagedContexts(t *testing.T) {
	s, r := newScanner(t, scan.Config{}), seeded()
	all := contexts(t)
	for range 5000 {
		var text strings.Builder
		for range 1 + r.IntN(3) {
			part, _ := all[r.IntN(len(all))].draw(r)
			start := r.IntN(len(part)) * r.IntN(2)
			end := len(part) - r.IntN(len(part)-start)*r.IntN(2)
			text.WriteString(part[start:end] + []string{"", " ", "\n"}[r.IntN(3)])
		}
		redact(t, s, text.String())
	}
}

func TestChecksumsOfPodsPass(t *testing.T) {
	lock := context{template: "SPEC CHECKSUMS:\n  OnePassword: ‹hex:40›\n  Auth: ‹hex:40›\n  SecretKey: ‹hex:40›\n"}
	settings := context{template: "app:\n  client_id: ‹hex:40›\n  client_secret: «hex:40»\n"}
	for _, c := range []context{lock, settings} {
		text, secrets := c.draw(seeded())
		if _, findings := redact(t, newScanner(t, scan.Config{}), text); !isRight(text, secrets, findings) {
			t.Errorf("in %q found %q, want %q", text, values(text, findings), secrets)
		}
	}
}

func TestEveryRowOfALongTableIsHidden(t *testing.T) {
	table := context{template: "id,password\n" + strings.Repeat("1,«hex:32»\n2,\n", 2000)}
	text, secrets := table.draw(seeded())
	s := newScanner(t, scan.Config{})
	if _, findings := redact(t, s, text); len(findings) != len(secrets) {
		t.Errorf("found %d of %d", len(findings), len(secrets))
	}
	if n := s.Releasable(text); n != 0 {
		t.Errorf("a stream is parted from its header after %d bytes", n)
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
