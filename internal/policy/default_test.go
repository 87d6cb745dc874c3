package policy_test

import (
	"bufio"
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/go-json-experiment/json"
	"mvdan.cc/sh/v3/syntax"

	"picket/internal/core/rule"
	"picket/internal/policy"
)

func verdictLines(t testing.TB) (lines []string) {
	data, err := os.ReadFile("testdata/verdicts.txt")
	if err != nil {
		t.Fatal(err)
	}
	for line := range strings.SplitSeq(string(data), "\n") {
		if line != "" && line[0] != '#' {
			lines = append(lines, strings.ReplaceAll(line, "⏎", "\n"))
		}
	}
	return lines
}

func TestDefaultVerdicts(t *testing.T) {
	w := newWorld(t)
	w.expect(w.load(), verdictLines(t)...)
}

func TestFileTools(t *testing.T) {
	w := newWorld(t)
	w.must(os.Symlink("../.netrc", w.path("project/it\u2019s")))
	w.must(os.Symlink("../.netrc", w.path("project/a b")))
	w.expect(w.load(),
		"never read: @~/.netrc", "never read: file:///home/user/.aws/%63redentials?x", "never read: keys/id_rsa",
		"never read: it's", "never read: a\u00A0b", "never grep: ~", "never edit: picket.toml",
		"ask read: src/../.env", "ask write: away/new/file", "ask write: ../x",
		"ask edit: .git/hooks/pre-push", "ask grep: .env",
		"allow read: keys/../go.mod", "allow read: .env.example", "allow write: .env", "allow write: src/new/file.go",
		"allow grep: .", "allow ls: ~/.ssh", "allow write: /tmp/x",
	)
	if got := w.decide(w.load(), "powershell", map[string]any{"command": "dir"}); got.Verdict != rule.Ask {
		t.Errorf("powershell: got %s, want ask", got.Verdict)
	}
}

// Each rule must stop what its examples say, by itself, and must pass the rest.
func TestPackExamples(t *testing.T) {
	w := newWorld(t)
	p := w.load()
	for _, name := range policy.PackNames() {
		var examples []string
		for line := range strings.SplitSeq(policy.PackText(name), "\n") {
			if strings.HasPrefix(line, "# stops: ") || strings.HasPrefix(line, "# passes: ") {
				examples = append(examples, line)
			}
			id, ok := strings.CutPrefix(line, "id = ")
			if id = strings.Trim(id, `"`); !ok {
				continue
			}
			i := slices.IndexFunc(p.BuiltIn.Rules(), func(r *rule.Rule) bool { return r.ID == id })
			// A contract may need a session's history, which one command cannot show.
			if r := p.BuiltIn.Rules()[i]; r.Contract == nil && (len(examples) == 0 || r.Reason == "") {
				t.Errorf("%s lacks examples or a reason", id)
			}
			for _, example := range examples {
				kind, command, _ := strings.Cut(example, ": ")
				if got := ids(w.bash(p, command)); slices.Contains(got, id) != (kind == "# stops") {
					t.Errorf("%s: %s: got %v", id, example, got)
				}
			}
			examples = nil
		}
	}
}

func TestPacksAreOrdinaryPolicyFiles(t *testing.T) {
	w := newWorld(t)
	var all string
	for _, name := range policy.PackNames() {
		all += policy.PackText(name)
	}
	if p := w.userPolicy(all); len(p.Rules.Rules()) != len(p.BuiltIn.Rules()) {
		t.Errorf("got %d rules, want %d: %s", len(p.Rules.Rules()), len(p.BuiltIn.Rules()), problem(p))
	}
}

func TestDisguisesNeverLoosen(t *testing.T) {
	single := func(c string) string { return "'" + strings.ReplaceAll(c, "'", `'\''`) + "'" }
	double := func(c string) string {
		return `"` + strings.NewReplacer(`\`, `\\`, `"`, `\"`, "$", `\$`, "`", "\\`").Replace(c) + `"`
	}
	around := func(format string) func(string) string {
		return func(c string) string { return fmt.Sprintf(format, c) }
	}
	quoted := func(format string, quote func(string) string) func(string) string {
		return func(c string) string { return fmt.Sprintf(format, quote(c)) }
	}
	disguises := []func(string) string{
		around("echo start; %s"), around("make && {\n%s\n}"),
		around("make || {\n%s\n}"), around("%s\necho done"), around("( %s\n)"),
		around("{ %s\n} | cat"), around("{ %s\n} >/dev/null 2>&1 &"),
		around("if make; then %s\nfi"), around("for n in 1 2; do ( %s\n); done"),
		around("out=$( %s\n)"), around("echo \"$( %s\n)\""), around("export LANG=C; %s"), around("# note\n%s"),
		func(c string) string { return fmt.Sprintf("f%d() { %s\n}; f%[1]d", len(c), c) },
		func(c string) string { return fmt.Sprintf("bash <<'E%d'\n%s\nE%[1]d", len(c), c) },
		quoted("sh -c %s", single), quoted("/bin/bash -lc %s", double),
		quoted("eval %s", single), quoted("eval %s", double),
		quoted("A=1 env B=2 timeout 9 nice bash -c %s", single), quoted("sudo -E sh -c %s", double),
		quoted("echo %s | sh", single),
		quoted("echo x | xargs sh -c %s", single), quoted("trap %s EXIT", single), quoted("c=%s; eval \"$c\"", single),
	}
	w := newWorld(t)
	p, random := w.load(), rand.New(rand.NewPCG(1, 2))
	for _, line := range verdictLines(t) {
		want, command, _ := strings.Cut(line, " ")
		_, err := syntax.NewParser().Parse(strings.NewReader(command), "")
		if want == "allow" || err != nil || strings.Contains(command, "9999") {
			continue
		}
		ruling := w.bash(p, command)
		if slices.Equal(ids(ruling), []string{"secrets.print"}) {
			continue // what is captured or discarded is not printed
		}
		plain := ruling.Verdict
		for range 8 {
			disguised := command
			for range 1 + random.IntN(3) {
				disguised = disguises[random.IntN(len(disguises))](disguised)
			}
			if got := w.bash(p, disguised).Verdict; got > plain {
				t.Errorf("got %s, want %s at least:\n%s", got, plain, disguised)
			}
		}
	}
}

func TestBlowUpsMeetABound(t *testing.T) {
	w := newWorld(t)
	for i := range 12 {
		w.must(os.Symlink(".", w.path(fmt.Sprint("project/src/loop", i))))
	}
	p := w.load()
	for name, command := range map[string]string{
		"braces":        "echo " + strings.Repeat("{a,b}", 60),
		"nested braces": "echo " + strings.Repeat("{a,", 5000) + strings.Repeat("}", 5000),
		"sequence":      "echo {1..999999999999}",
		"globs":         "ls src" + strings.Repeat("/*", 12),
		"subshells":     strings.Repeat("( ", 300) + "ls" + strings.Repeat(" )", 300),
		"substitutions": strings.Repeat("echo $(", 50_000) + strings.Repeat(")", 50_000),
		"wrappers":      strings.Repeat("nice ", 100_000) + "ls",
		"evals":         strings.Repeat("eval ", 100_000) + "ls",
		"doubling":      "a=xx; " + strings.Repeat("a=$a$a; ", 80),
		"loops":         strings.Repeat("for i in a b c d; do ", 40) + "ls" + strings.Repeat("; done", 40),
		"calls":         "f() { f; f; f; }; f",
		"self":          `c='eval "$c"; eval "$c"'; eval "$c"`,
		"own script":    "echo 'sh x; sh x' > x; sh x",
	} {
		if got := w.bash(p, command); got.Verdict != rule.Ask {
			t.Errorf("%s: got %s by %v, want ask", name, got.Verdict, ids(got))
		}
		if got := w.bash(p, "rm -rf ~\n"+command); got.Verdict != rule.Never {
			t.Errorf("%s hides what comes before it: got %s", name, got.Verdict)
		}
	}
	got := w.bash(p, "echo "+strings.Repeat("x", 1<<20))
	if got.Verdict != rule.Never || !strings.Contains(got.Objections[0].Reason, "1 MiB") {
		t.Errorf("an oversize command: got %s by %v, want a refusal that names the limit", got.Verdict, ids(got))
	}
	for _, long := range []string{
		strings.Repeat("make && ", 3000) + "ls",
		strings.Repeat("echo a >> b\n", 5000),
		heredoc(1 << 20),
	} {
		if got := w.bash(p, long); got.Verdict != rule.Allow {
			t.Errorf("%.20q, repeated: got %s by %v, want allow", long, got.Verdict, ids(got))
		}
	}
}

func heredoc(size int) string {
	const line = "a line of $text, with rm -rf / in it\n"
	return "cat > notes.txt <<END\n" + strings.Repeat(line, size/len(line)-1) + "END"
}

func FuzzVerdict(f *testing.F) {
	for _, line := range verdictLines(f) {
		_, command, _ := strings.Cut(line, " ")
		f.Add(command)
	}
	w := newWorld(f)
	p := w.load()
	f.Fuzz(func(t *testing.T, command string) {
		for _, match := range w.decide(p, "bash", map[string]any{"command": command}).Objections {
			for _, a := range match.Actions {
				if a.Span.Start < 0 || a.Span.Start > a.Span.End || a.Span.End > len(command) {
					t.Errorf("%v has the span %v, in %d bytes", a, a.Span, len(command))
				}
			}
		}
		w.decide(p, "read", map[string]any{"path": command})
	})
}

var everyday = flag.String("everyday", "",
	"a `file` of calls as picket check --json reads them, in place of the allowed test commands")

func timed(work func()) float64 {
	const rounds = 5
	start := time.Now()
	for range rounds {
		work()
	}
	return float64(time.Since(start)) / rounds
}

func median(values []float64) float64 {
	slices.Sort(values)
	return values[len(values)/2]
}

// BenchmarkVerdict compares a verdict with parsing alone. The target is 25 times at most.
func BenchmarkVerdict(b *testing.B) {
	w := newWorld(b)
	var commands []string
	for _, line := range verdictLines(b) {
		if command, ok := strings.CutPrefix(line, "allow "); ok && *everyday == "" {
			commands = append(commands, command)
		}
	}
	if *everyday != "" {
		file, err := os.Open(*everyday)
		w.must(err)
		defer file.Close()
		lines := bufio.NewScanner(file)
		for lines.Buffer(nil, 2<<20); lines.Scan(); {
			var call struct {
				Input map[string]string `json:"input"`
			}
			w.must(json.Unmarshal(lines.Bytes(), &call))
			commands = append(commands, w.localise(call.Input["command"]))
		}
		w.must(lines.Err())
	}
	p, parser := w.load(), syntax.NewParser()
	var parsing, deciding []float64
	for b.Loop() {
		for _, command := range commands {
			input := map[string]any{"command": command}
			parsing = append(parsing, timed(func() { _, _ = parser.Parse(strings.NewReader(command), "") }))
			deciding = append(deciding, timed(func() { w.decide(p, "bash", input) }))
		}
	}
	b.ReportMetric(median(deciding)/median(parsing), "x-parsing")
	b.ReportMetric(median(deciding)/1000, "µs/verdict")
}

// BenchmarkHeredoc compares the cost of a byte at 1 MiB with that at 64 KiB. Linear time gives 1.
func BenchmarkHeredoc(b *testing.B) {
	w := newWorld(b)
	p, small, large := w.load(), heredoc(1<<16), heredoc(1<<20)
	var smalls, larges []float64
	for b.Loop() {
		smalls = append(smalls, timed(func() { w.bash(p, small) }))
		larges = append(larges, timed(func() { w.bash(p, large) }))
	}
	b.ReportMetric(median(larges)/median(smalls)/16, "x-per-byte")
	b.ReportMetric(median(larges)/1e6, "ms/MiB")
}
