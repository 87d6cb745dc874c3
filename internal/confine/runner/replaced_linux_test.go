package runner

import "testing"

func TestARunningCommandSeesNoCredentialThatIsWrittenMeanwhile(t *testing.T) {
	each(t, fullBackends, func(r *rig) {
		const (
			before = `cd; rm -rf .aws .netrc .kube .ssh .pgpass; mkdir -p .kube .ssh dotfiles
				echo old | tee .git-credentials .ssh/id_a dotfiles/pgpass notes; ln -s dotfiles/pgpass .pgpass
				rm -f project/go project/seen; mkfifo project/go`
			meanwhile = `cd; replace() { echo token > new; mv new "$1"; }
				replace .git-credentials; replace dotfiles/pgpass; replace .netrc; replace .kube/config-new
				mkdir .aws; replace .aws/credentials; rm -r .ssh; mkdir .ssh; replace .ssh/id_a
				echo changed > notes; echo > project/go`
			script = `echo ready; read < go; cd
				cat .git-credentials .pgpass dotfiles/pgpass .netrc .kube/* .aws/* .ssh/* > project/seen || true
				cat notes >> project/seen; test ! -w ~ -a ! -w notes -a -L .pgpass`
			check = `test "$(cat seen)" = changed`
		)
		r.outside(before)
		run, _ := r.start(r.confined("workspace", script)...)
		r.outside(meanwhile)
		r.must(run.Wait())
		r.outside(check)

		r.outside(before)
		s := r.session()
		s.begin("workspace", script)
		s.next()
		r.outside(meanwhile)
		if output, status := s.result(); status != 0 {
			r.Errorf("exit status %d\n%s", status, output)
		}
		r.outside(check)

		// The next command sees the home folder as it is by then.
		r.outside("echo replaced > ~/new; mv ~/new ~/notes; touch ~/added")
		s.want(true, "workspace", "grep replaced ~/notes; test -e ~/added")
	})
}

func TestALimitIsPutBackOnAFileThatIsReplaced(t *testing.T) {
	each(t, fullBackends, func(r *rig) {
		r.policy("[sandbox]\nhide = ['secret', 'vault/**']")
		const (
			before = `rm -rf go done vault; mkfifo go done; mkdir vault; echo old > secret; chmod 644 secret`
			// One editor renames the new file over the old one, and another moves the old one away first.
			meanwhile = `echo token > new; mv new secret; git config user.name Other
				mv vault aside; mkdir vault; echo token > vault/key; rmdir aside; echo > go`
			script = `read < go
				isOpen() { grep -qs token secret vault/key || test -w .git/config; }
				for try in $(seq 1000); do isOpen || break; sleep .02; done
				isOpen && echo open > done || echo covered > done`
		)
		r.outside(before)
		run, _ := r.start(r.confined("workspace", "echo ready; "+script)...)
		r.wantIn(r.outside(meanwhile+"; cat done"), "covered")
		r.must(run.Wait())

		// A background process stays in its view after the session has gone on to others.
		r.outside(before)
		s := r.session()
		s.want(true, "workspace", "("+script+") &")
		r.outside("git config user.name First")
		s.want(true, "workspace", "true")
		r.wantIn(r.outside(meanwhile+"; cat done"), "covered")
	})
}
