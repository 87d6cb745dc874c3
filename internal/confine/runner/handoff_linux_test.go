package runner

import (
	"crypto/rand"
	"testing"
)

// withGh installs a gh that runs its first argument as a script, and gives it a login.
func (r *rig) withGh() (token string) {
	if r.backend.Partial && landlockABI() < abiSockets {
		r.Skip("this kernel's Landlock leaves a command no Unix socket")
	}
	token = rand.Text()
	r.env["GH_TOKEN"] = token
	r.env["NPM_TOKEN"] = rand.Text()
	r.write("~/.config/gh/hosts.yml", "the login\n")
	r.write("~/.ssh/id_ed25519", "the key\n")
	r.write("~/bin/gh", "#!/bin/bash\neval \"$1\"\n")
	return token
}

func TestAHandedOffProgramGetsItsOwnLoginAndNoOther(t *testing.T) {
	each(t, everyBackend, func(r *rig) {
		token := r.withGh()
		output := r.inside("workspace", `
			echo "inside [$GH_TOKEN]"; cat ~/.config/gh/hosts.yml 2>/dev/null || echo hidden
			echo input | GH_REPO=a/b OTHER=set gh 'cat - ~/.config/gh/hosts.yml
				echo "gh [$GH_TOKEN] [$NPM_TOKEN] [$GH_REPO] [$OTHER]"
				cat ~/.ssh/id_ed25519 2>/dev/null || echo no key
				git -c "alias.x=!echo \"git [\$GH_TOKEN]\"; cat ~/.config/gh/hosts.yml 2>/dev/null || echo no login" x
				exit 7' || echo "status $?"`)
		r.wantIn(output, "inside []\nhidden\ninput\nthe login\ngh ["+token+"] [] [a/b] []\nno key\n",
			"git []\nno login\nstatus 7\n")
	})
}
