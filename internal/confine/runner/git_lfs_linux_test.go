package runner

import (
	"os"
	"testing"
)

func TestGitLFSGetsTheLoginOnTheWay(t *testing.T) {
	t.Parallel()
	for _, transport := range []string{"https", "ssh"} {
		t.Run(transport, func(t *testing.T) {
			r := newRig(t, os.Geteuid(), best())
			r.use("git-lfs")
			f := r.newForge()
			base := f.serveHTTPS()
			if transport == "ssh" {
				f.AuthenticateLFS(base)
				base = f.serveSSH()
			}
			r.outside("git lfs install; git lfs track '*.bin'; git remote add origin " + base + "/own.git")
			output := r.inside("workspace", `export GIT_TRACE=1 GIT_CURL_VERBOSE=1 LFS_DEBUG_HTTP=1
				echo large > a.bin; git add -A; git commit -qm large; git push origin main
				rm -r a.bin .git/lfs/objects; git checkout a.bin; grep -x large a.bin
				git clone `+base+`/own.git copy; grep -x large copy/a.bin`)
			r.wantNotIn(output, f.Token, "Authorization")
			r.wantNotIn(r.outside("cat .git/config"), "lfs \"http")
			r.refuses("git -c remote.other.url="+base+"/other.git lfs push --all other", notOwn)
			f.WantNoLoginAt("/other.git")
			r.outside("touch last.ini; git config -f extra.ini include.path last.ini")
			r.outside("git config include.path ../extra.ini")
			r.refuses("git lfs push --all origin", "include others", "leave `picket run` out")
		})
	}
}
