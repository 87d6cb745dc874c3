package runner

import (
	"fmt"
	"testing"
)

func TestGitsTransportSeesAChangeToAnyFileOfSettings(t *testing.T) {
	t.Parallel()
	each(t, fullBackends, func(r *rig) {
		r.env["GIT_CONFIG_SYSTEM"] = r.path("~/system")
		delete(r.env, "GIT_CONFIG_NOSYSTEM")
		r.write("~/.config/git/ignore", "")
		r.outside("git remote add origin box.test:own.git; git config --global include.path included")
		r.write("~/system", "[core]\nsshCommand = echo first >&2 && false\n")
		s := r.session()
		for i, file := range []string{"~/system", "~/.config/git/config", "~/included", ".git/config"} {
			s.answering(true, "git fetch || git fetch || git fetch")
			mark := fmt.Sprint("change-", i)
			ssh := "'echo " + mark + " >&2 && false'"
			r.outside("git config --file " + file + " core.sshCommand " + ssh)
			_, output, _ := s.answering(true, "git fetch")
			r.wantIn(output, mark)
		}
	})
}
