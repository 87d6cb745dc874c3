package linux

import (
	"os"
	"path/filepath"
	"strings"

	"picket/internal/base/hint"
)

// obstacles are the kernel's settings that keep bubblewrap from making a user namespace.
var obstacles = []struct {
	setting, value, cause, repair string
}{
	{
		"user/max_user_namespaces", "0",
		"user namespaces are turned off",
		"run `sudo sysctl user.max_user_namespaces=16384`, and keep that in /etc/sysctl.d",
	},
	{
		"kernel/unprivileged_userns_clone", "0",
		"only root may make user namespaces",
		"run `sudo sysctl kernel.unprivileged_userns_clone=1`, and keep that in /etc/sysctl.d",
	},
	{
		"kernel/apparmor_restrict_unprivileged_userns", "1",
		"AppArmor lets only programs with a profile use user namespaces",
		"give bubblewrap its profile: `sudo apt install apparmor-profiles && " +
			"sudo cp /usr/share/apparmor/extra-profiles/bwrap-userns-restrict /etc/apparmor.d/ && " +
			"sudo apparmor_parser -r /etc/apparmor.d/bwrap-userns-restrict`",
	},
}

// withObstacle adds the setting that explains why bubblewrap made no namespace, if one does, and its repair.
func withObstacle(failure error, settings string) error {
	for _, obstacle := range obstacles {
		value, _ := os.ReadFile(filepath.Join(settings, obstacle.setting)) // most kernels lack some
		if strings.TrimSpace(string(value)) == obstacle.value {
			return hint.Errorf("%w: %s", failure, obstacle.cause).With("%s", obstacle.repair)
		}
	}
	return failure
}
