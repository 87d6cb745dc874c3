package linux

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"picket/internal/base/hint"
)

func TestAppArmorIsNamedOnlyWhereItRestricts(t *testing.T) {
	settings := t.TempDir()
	file := filepath.Join(settings, "kernel/apparmor_restrict_unprivileged_userns")
	if err := os.Mkdir(filepath.Dir(file), 0o755); err != nil {
		t.Fatal(err)
	}
	for value, restricts := range map[string]bool{"0\n": false, "1\n": true} {
		if err := os.WriteFile(file, []byte(value), 0o644); err != nil {
			t.Fatal(err)
		}
		err := withObstacle(errors.New("setting up uid map: Permission denied"), settings)
		namesCause := strings.Contains(err.Error(), "AppArmor")
		namesRepair := strings.Contains(hint.Of(err), "bwrap-userns-restrict")
		if namesCause != restricts || namesRepair != restricts {
			t.Errorf("with %q, got %s", value, hint.Text(err))
		}
	}
}
