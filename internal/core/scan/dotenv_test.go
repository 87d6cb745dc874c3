package scan_test

import (
	"fmt"
	"regexp"
	"strings"
	"testing"

	"picket/internal/core/scan"
)

// In these files, what stands between « and » must be masked, and nothing else.
const markedDotenv = `# Settings for the shop
PORT=3000
DEBUG=true # for now
NODE_ENV=development
API_URL=https://api.example.test/v1
REDIS_URL="redis://localhost:6379/0"
EMPTY=
TIMEOUT_MS=30000
DB_PASSWORD=«pw1»
export SMTP_PASS = '«a b#c»' # the relay
PIN=«123»
DOOR=«4711»
ADMIN_PASSWORD=«test»
DATABASE_URL=«postgres://app:app@db/shop»
ALERTS=«https://chat.example.test/T01/B02/x9Yz»
SUFFIXED=«ab #cd»
GLUED=«"ab"cd»
# OLD_PASSWORD=«pw0»
#OLDER="«pw-1»"
# the former password: «swordfish»
MODE=test # was TOKEN=«t0k»
CERT="«first»
«PORT=1»
«xy»"
# RETIRED="«one»
# «two»"
«a stray line»
`

var (
	marks        = strings.NewReplacer("«", "", "»", "")
	markedValue  = regexp.MustCompile(`«[^»]*»`)
	anyHashedOne = regexp.MustCompile(`\[SECRET:[a-z-]+:[0-9a-f]{6}\]`)
)

func maskDotenv(t *testing.T, file, shown string) string {
	t.Helper()
	isDotenv := func(path string) bool { return strings.HasSuffix(path, ".env") }
	source := scan.NewDotenvSource([]string{file}, isDotenv)
	admitted, err := newScanner(t, scan.Config{}).Admit(scan.Input{Text: shown, Sources: []*scan.Source{source}})
	if err != nil {
		t.Fatal(err)
	}
	return admitted.Redacted()
}

func wantMasked(t *testing.T, file, marked string) {
	t.Helper()
	masked := maskDotenv(t, file, marks.Replace(marked))
	got := anyHashedOne.ReplaceAllString(masked, "…")
	if want := markedValue.ReplaceAllString(marked, "…"); got != want {
		t.Errorf("got\n%s\nwant\n%s", got, want)
	}
	if again := maskDotenv(t, file, masked); again != masked {
		t.Errorf("a second pass changed\n%s\nto\n%s", masked, again)
	}
}

func TestADotenvValueIsMaskedWhateverStandsBeforeItsLine(t *testing.T) {
	file := marks.Replace(markedDotenv)
	wantMasked(t, file, markedDotenv)
	windows := "\ufeff" + strings.ReplaceAll(markedDotenv, "\n", "\r\n")
	wantMasked(t, marks.Replace(windows), windows)
	for _, prefix := range []string{"", "7:", "7-", "     7\t", "> ", "+", "      1 ", "copy:7: "} {
		for line := range strings.Lines(markedDotenv) {
			wantMasked(t, file, prefix+line)
		}
	}
}

func TestADotenvValueIsMaskedWhenCutOrRunOn(t *testing.T) {
	long := strings.Repeat("word ", 200)
	file := "NOTE=" + long + "\nKEY=\"one\ntwo=2\"\nLAST=pw1"
	wantMasked(t, file, "NOTE=«"+long[:39]+"»... [truncated]")
	wantMasked(t, file, "LAST=«pw1»next file")
	wantMasked(t, file, "no line breakLAST=«pw1»")
	wantMasked(t, file, "NOTE\nKEY\n«two»\nLAST\n")
	wantMasked(t, file, "pw1 and one are words, and LAST=other\n")
}

func TestASearchOrADiffSaysWhichLinesAreADotenvFiles(t *testing.T) {
	wantMasked(t, "", "a-1-b/.env:3:A=«x»\n.env-4- B=«y»\n.env:C=«z»\n.env:12\nmain.py:3:A=x\n")
	wantMasked(t, "", `--- a/.env
+++ b/.env
@@ -5,2 +5,2 @@ FIRST=«one»
 PORT=80
-LAST=«old»
+LAST=«new»
diff --git a/Makefile b/Makefile
--- a/Makefile
+++ b/Makefile
@@ -1 +1 @@
+CC=gcc
`)
}

func TestAStreamHoldsTheDiffOfADotenvFile(t *testing.T) {
	source := scan.NewDotenvSource(nil, func(path string) bool { return path == "a/.env" })
	input := scan.Input{Text: "before\n--- a/.env\n+++ b/.env\n", Sources: []*scan.Source{source}, Partial: true}
	if admitted, err := newScanner(t, scan.Config{}).Admit(input); err != nil || admitted.Scanned != "before\n" {
		t.Errorf("released %q, %v", admitted.Scanned, err)
	}
}

func TestAMaskedDotenvFileIsWrittenBackWhole(t *testing.T) {
	file := marks.Replace(markedDotenv)
	scanner := newScanner(t, scan.Config{}).ForDotenv()
	got, moved, err := scanner.RestoreWrite(file, maskDotenv(t, file, file)+"X=1\n", func(string) bool { return true })
	if got != file+"X=1\n" || moved != nil || err != nil {
		t.Errorf("got %q, moved %q, %v", got, moved, err)
	}
}

func TestAChangeThatUncoversADotenvValueIsNoticed(t *testing.T) {
	for after, want := range map[string]bool{
		"# 4711\n": true, "PORT=4711\n": true, "# DOOR=4711\n": false, "GATE=4711\n": false, "": false,
	} {
		if got := scan.UncoversDotenv("DOOR=4711\n", after, ""); got != want {
			t.Errorf("%q: got %v", after, got)
		}
	}
}

func TestManyDotenvValuesAreMaskedWithinTheBudget(t *testing.T) {
	var file strings.Builder
	for i := range 5000 {
		fmt.Fprintf(&file, "NAME_%d=value-%d\n", i, i)
	}
	if masked := maskDotenv(t, file.String(), file.String()); strings.Contains(masked, "=value") {
		t.Error("a value shows")
	}
}
