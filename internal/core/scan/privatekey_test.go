package scan_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"picket/internal/core/scan"
	"picket/internal/testkit/scantest"
)

// decorations are the ways in which tools and source code show the lines of a file.
func decorations() map[string]func(text string) string {
	eachLine := func(format string) func(string) string {
		return func(text string) string {
			lines := strings.Split(text, "\n")
			for i, line := range lines {
				lines[i] = fmt.Sprintf(format, i+8, line)
			}
			return strings.Join(lines, "\n")
		}
	}
	return map[string]func(string) string{
		"plain":        func(text string) string { return text },
		"CRLF":         func(text string) string { return strings.ReplaceAll(text, "\n", "\r\n") },
		"one line":     func(text string) string { return strings.ReplaceAll(text, "\n", " ") },
		"JSON":         func(text string) string { return `"` + jsonEscaped(text) + `"` },
		"JSON in JSON": func(text string) string { return jsonEscaped(`"` + jsonEscaped(text) + `"`) },
		"added":        eachLine("+%[2]s"),
		"removed":      eachLine("-%[2]s"),
		"Pi's diff":    eachLine("-%3d %s"),
		"grep":         eachLine("deploy/keys/server.pem:%d:%s"),
		"cat -n":       eachLine("%6d\t%s"),
		"YAML":         eachLine("    %[2]s"),
		"source":       eachLine(`  "%[2]s\n" +`),
	}
}

func checkHidden(t *testing.T, name, admitted string, body []string) {
	t.Helper()
	for _, line := range body {
		if strings.Contains(admitted, line) {
			t.Errorf("%s: a line of the key is left in %q", name, admitted)
			return
		}
	}
}

func TestPrivateKeysWholeAndHalved(t *testing.T) {
	s, r := newScanner(t, scan.Config{}), seeded()
	for name, decorate := range decorations() {
		lines := strings.Split(scantest.PrivateKey(r, "RSA ", 400), "\n")
		body := lines[1 : len(lines)-1]
		parts := map[string][]string{
			"whole":     lines,
			"head":      lines[:5],
			"no END":    lines[:len(lines)-1],
			"tail":      lines[5:],
			"encrypted": slices.Insert(slices.Clone(lines), 1, "Proc-Type: 4,ENCRYPTED", "DEK-Info: AES-128-CBC,0", ""),
		}
		for part, shown := range parts {
			if part == "no END" && name == "one line" {
				continue // the short last line is a word like any other
			}
			admitted, findings := redact(t, s, "before\n"+decorate(strings.Join(shown, "\n"))+"\n\nafter\n")
			checkHidden(t, name+", "+part, admitted, body)
			keepsRest := strings.HasPrefix(admitted, "before\n") && strings.HasSuffix(admitted, "\n\nafter\n")
			if len(findings) != 1 || !keepsRest {
				t.Errorf("%s, %s: got %q, want one finding and the text around it", name, part, admitted)
			}
		}
	}
}

func TestPrivateKeyBounds(t *testing.T) {
	s, r := newScanner(t, scan.Config{}), seeded()
	key := scantest.PrivateKey(r, "", 200)
	lines := strings.Split(key, "\n")
	begin, end := lines[0], lines[len(lines)-1]
	certificate := strings.ReplaceAll(scantest.PrivateKey(r, "", 200), "PRIVATE KEY", "CERTIFICATE")
	for _, marked := range []string{
		certificate + "\n«" + key + "»\n«" + key + "»\n" + certificate,
		certificate + "\n«" + strings.Join(lines[2:], "\n") + "»",
		"«" + begin + "\n" + lines[1] + "\n" + lines[2][:9] + "»",
		"«" + begin + "\n" + lines[1] + "»\ndone\n",
		"«" + strings.ReplaceAll(key, "PRIVATE KEY", "PGP PRIVATE KEY BLOCK") + "»",
		"«Private-Lines: 2\n" + lines[1] + "\n" + lines[2] + "»\nPrivate-MAC: 00\n",
		begin + "\n...\n" + end,
		`if strings.HasPrefix(text, "` + begin +
			"\") {\n\treturn parsePrivateKeyFromTheArmouredBlock\n}\nconst end = \"" + end + `"`,
	} {
		checkMarked(t, s, marked)
	}
	_, lf := redact(t, s, key)
	if _, crlf := redact(t, s, strings.ReplaceAll(key, "\n", "\r\n")); lf[0].Placeholder != crlf[0].Placeholder {
		t.Errorf("line endings change the placeholder: %v, %v", lf, crlf)
	}
}

func TestFragmentsOfAKeyFile(t *testing.T) {
	s := newScanner(t, scan.Config{})
	key := scantest.PrivateKey(seeded(), "EC ", 388)
	lines := strings.Split(key, "\n")
	whole := "# server\n" + key + "\nport = 1\n"
	for name, decorate := range decorations() {
		shown := lines[3 : len(lines)-1]
		if name == "source" || strings.Contains(name, "JSON") {
			shown = shown[:len(shown)-1] // the short line does not end a line there
		}
		admitted, _, err := redactFragment(s, whole, decorate(strings.Join(shown, "\n"))+"\n\n[Showing lines 5-9]")
		if err != nil || !strings.HasSuffix(admitted, "\n\n[Showing lines 5-9]") {
			t.Errorf("%s: got %q, %v", name, admitted, err)
		}
		checkHidden(t, name, admitted, shown)
		if again, _ := redact(t, s, admitted); again != admitted {
			t.Errorf("%s: %q is admitted again as %q", name, admitted, again)
		}
	}
	for _, c := range []struct{ fragment, before, after string }{
		{lines[2][10:17], "", ""},
		{lines[2] + "\n" + lines[3] + "\n", "", "\n"},
		{whole[2:20], "server\n", ""},
		{whole[len(whole)-14:], "", "\nport = 1\n"},
		{"4: " + lines[2][:20] + "... [truncated]", "4: ", "... [truncated]"},
	} {
		admitted, findings, err := redactFragment(s, whole, c.fragment)
		if err != nil || len(findings) != 1 || admitted != c.before+findings[0].Placeholder+c.after {
			t.Errorf("%q: got %q, %v", c.fragment, admitted, err)
		}
	}
	if admitted, _, err := redactFragment(s, whole, "port = 1\n"); admitted != "port = 1\n" || err != nil {
		t.Errorf("text outside the key: got %q, %v", admitted, err)
	}
}
