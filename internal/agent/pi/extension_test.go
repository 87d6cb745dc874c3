package pi_test

import (
	"os"
	"strings"
	"testing"

	"picket/internal/agent/pi"
	"picket/internal/base/home"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func read(t *testing.T, path string) string {
	content, err := os.ReadFile(path)
	must(t, err)
	return string(content)
}

func TestUnpackMendsADamagedOrOutdatedExtension(t *testing.T) {
	dirs := home.Dirs{State: t.TempDir() + "/state"}
	entry, err := pi.Unpack(dirs)
	must(t, err)
	whole := read(t, entry)
	if strings.Contains(whole, `from "./`) || !strings.Contains(whole, `"tool_call"`) {
		t.Fatalf("the extension is not one file:\n%.500s", whole)
	}
	for damage, content := range map[string]string{
		"emptied":   "",
		"cut short": whole[:len(whole)/2],
		"edited":    strings.Replace(whole, `"tool_call"`, `"never"`, 1),
	} {
		must(t, os.WriteFile(entry, []byte(content), 0o600))
		_, err := pi.Unpack(dirs)
		must(t, err)
		if read(t, entry) != whole {
			t.Errorf("an extension that was %s stays so", damage)
		}
	}

	before, err := os.Stat(entry)
	must(t, err)
	_, err = pi.Unpack(dirs)
	must(t, err)
	if after, err := os.Stat(entry); err != nil || !os.SameFile(before, after) {
		t.Errorf("an intact extension was written again: %v", err)
	}
}
