package cli

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestAMappedFileThatIsCutShortIsAnError(t *testing.T) {
	const size = 1 << 20
	path := filepath.Join(t.TempDir(), "app.log")
	if err := os.WriteFile(path, []byte(strings.Repeat("x", size)), 0o600); err != nil {
		t.Fatal(err)
	}
	file, err := os.Open(path)
	if err != nil {
		t.Fatal(err)
	}
	defer file.Close()
	mapped, err := withMapped(file, size, func(text string) error {
		if got := strings.Count(text, "x"); got != size {
			return fmt.Errorf("got %d bytes", got)
		}
		if err := os.Truncate(path, 0); err != nil {
			return err
		}
		return fmt.Errorf("read %d bytes of an empty file", strings.Count(text, "x"))
	})
	if !mapped || !strings.Contains(fmt.Sprint(err), "cut short") {
		t.Errorf("got %v, %v", mapped, err)
	}
}
