package runner

import (
	"crypto/rand"
	"os"
	"strings"
	"testing"

	"picket/internal/core/program"
)

// withGh installs a gh that runs its first argument as a script, and gives it a login.
func (r *rig) withGh() (token string) {
	if r.backend.Partial && landlockABI() < abiSockets {
		r.Skip("this kernel's Landlock leaves a command no Unix socket")
	}
	token = rand.Text()
	r.env["GH_TOKEN"] = token
	r.env["NPM_TOKEN"] = rand.Text()
	r.write("~/.config/gh/hosts.yml", "github.com: {user: me}\n")
	r.write("~/.ssh/id_ed25519", "the key\n")
	r.write("~/bin/gh", "#!/bin/bash\neval \"$1\"\n")
	return token
}

func TestAHandedOffProgramGetsItsOwnLoginAndNoOther(t *testing.T) {
	each(t, everyBackend, func(r *rig) {
		token := r.withGh()
		r.policy("[sandbox]\noutside = ['aws']")
		r.env["AWS_SECRET_ACCESS_KEY"] = token
		r.write("~/.aws/credentials", "the login\n")
		r.write("~/bin/aws", `#!/bin/bash
			cat - ~/.aws/credentials
			echo "aws [$AWS_SECRET_ACCESS_KEY] [$NPM_TOKEN] [$AWS_REGION] [$OTHER]"
			cat ~/.ssh/id_ed25519 2>/dev/null || echo no key
			exit 7`)
		output := r.inside("workspace", `
			echo "inside [$AWS_SECRET_ACCESS_KEY]"; cat ~/.aws/credentials 2>/dev/null || echo hidden
			echo input | AWS_REGION=north OTHER=set aws s3 ls || echo "status $?"`)
		r.wantIn(output, "inside []\nhidden\ninput\nthe login\naws ["+token+"] [] [north] []\nno key\nstatus 7\n")
	})
}

func TestAGitThatGhStartsGetsNothingOfGhs(t *testing.T) {
	each(t, everyBackend, func(r *rig) {
		r.withGh()
		r.write("try", "#!/bin/sh\n"+`echo "[$GH_TOKEN]"; `+connectTo(`'"$1"'/gate`)+" 2>/dev/null || echo no gate")
		output := r.inside("workspace", `gh './try $GH_CONFIG_DIR; git -c alias.x=!./try x $GH_CONFIG_DIR'`)
		r.wantIn(output, "[picket-keeps-the-token]\n[]\nno gate\n")
	})
}

func TestSignalsAndNamedFilesReachAHandedOffProgram(t *testing.T) {
	each(t, everyBackend, func(r *rig) {
		r.withGh()
		r.write("~/bin/gh", `#!/bin/bash
			trap 'echo got TERM; exit 3' TERM
			trap ': > resized' WINCH
			cat "$4"; while :; do sleep .05; done 2>/dev/null`)
		// The shim may take longer to catch signals than the program takes to start.
		output := r.inside("workspace", `
			env -i PATH="$PATH" gh run watch 1 <(echo piped) & shim=$!
			until [ -e resized ]; do kill -WINCH $shim; sleep .02; done
			kill $shim; wait $shim || echo "status $?"`)
		r.wantIn(output, "piped\ngot TERM\nstatus 3\n")
	})
}

func TestAFurtherListedProgramRunsOutside(t *testing.T) {
	each(t, everyBackend, func(r *rig) {
		r.withGh()
		r.policy("[sandbox]\noutside = ['deploy apply']")
		r.write("~/bin/deploy", "#!/bin/sh\ncat ~/.ssh/id_ed25519 2>/dev/null || echo confined\n")
		r.must(os.Symlink(r.path("~/.config/gh/hosts.yml"), r.path("link")))
		output := r.inside("workspace", "deploy apply -y; deploy plan; deploy apply --from=link || echo $?")
		r.wantIn(output, "the key\nconfined\n", "names the hidden path", "126\n")
		r.wantIn(r.inside("readonly", "deploy apply"), "confined\n")
	})
}

func TestAProgramWithoutAGateAsksToRunOutside(t *testing.T) {
	r := clientRig(t)
	r.write("~/.boto", "the login\n")
	r.write("~/bin/gsutil", "#!/bin/sh\npwd; cat ~/.boto\n")
	r.refuses("gsutil ls", "picket allow program gsutil")
	r.wantIn(r.answering(1, 1, "gsutil ls"), "in no sandbox", r.project+"\nthe login")
	r.succeeds(r.picket, "allow", "program", "gsutil")
	r.wantIn(r.inside("workspace", "gsutil ls"), "the login")
}

func TestRunAsksAboutAHandOffAtTheTerminal(t *testing.T) {
	r := newRig(t, os.Geteuid(), best())
	r.use("script")
	r.withGh()
	r.write("~/bin/gh", "#!/bin/sh\necho ran $2\n")
	argv := r.confined("offline", "gh run list")
	output, _ := r.run(append([]string{"setsid", "--wait"}, argv...)...)
	r.wantIn(output, "sandbox.network", "needs your approval", "no terminal")
	if strings.Contains(output, "retry") {
		t.Errorf("the person is told what a model would be:\n%s", output)
	}

	for typed, want := range map[string]string{"1\n": "ran list", "\n": "You declined"} {
		r.wantIn(r.atTerminal(typed, argv), "gh needs the network", "1. Allow once", want)
	}
}

// Where git's config is not read-only, neither its remotes nor its helpers are the user's word.
func TestAnUnprotectedGitConfigIsNotBelieved(t *testing.T) {
	each(t, partialBackends, func(r *rig) {
		r.withGh()
		r.use("script")
		f := r.newForge()
		r.outside("git remote add origin " + f.serveHTTPS() + "/own.git")
		const plant = `printf '[credential]\nhelper =\nhelper = "!touch ~/escaped"\nhelper = store\n' >> .git/config; `
		r.refuses(plant+"git push origin main", notOwn)
		r.atTerminal("1\n", r.confined("workspace", "git push origin main"))
		f.WantRefs("own.git", "main=first")
		if r.exists("~/escaped") {
			r.Error("a planted helper ran outside")
		}
	})
}

// atTerminal runs a command at a terminal of its own, and returns what that shows.
func (r *rig) atTerminal(typed string, argv []string) string {
	terminal := r.command("script", "--quiet", "--command", program.Quote(argv), os.DevNull)
	terminal.Stdin = strings.NewReader(typed)
	shown, _ := terminal.CombinedOutput()
	return string(shown)
}

// forgedRequest is a script that calls the channel directly, with a program's name and arguments.
const forgedRequest = `import os, socket, struct, sys
token, path = os.environ["PICKET_HANDOFF"].split(":", 1)
fields = [token, sys.argv[1], os.getcwd(), "3", "0", "1", "2", str(len(sys.argv) - 2), *sys.argv[2:], "0", ""]
body = "\0".join(fields).encode()
os.chdir(os.path.dirname(path))
connection = socket.socket(socket.AF_UNIX)
connection.connect(os.path.basename(path))
socket.send_fds(connection, [b"R" + struct.pack(">I", len(body)) + body], [0, 1, 2])
print(connection.makefile("rb").read())
`

func TestAClosedCommandGainsNothingWithAnOpenOnesTicket(t *testing.T) {
	each(t, everyBackend, func(r *rig) {
		r.withGh()
		r.write("~/bin/gh", "#!/bin/sh\necho gh ran\n")
		r.outside("mkfifo ticket finished")
		open := r.command(r.confined("workspace", "echo $PICKET_HANDOFF > ticket; cat finished")...)
		r.must(open.Start())
		output := r.inside("offline", `PICKET_HANDOFF=$(cat ticket) gh run list || echo "status $?"; echo > finished`)
		r.must(open.Wait())
		r.wantIn(output, "status 126")
		r.wantNotIn(output, "gh ran")
	})
}

func TestALoginCannotBePassedAsAStream(t *testing.T) {
	each(t, partialBackends, func(r *rig) {
		r.withGh()
		r.use("python3")
		r.policy("[sandbox]\noutside = ['aws']")
		r.write("~/.aws/credentials", "the login\n")
		r.write("~/bin/aws", "#!/bin/sh\ncat /dev/stdin\n")
		r.write("job.py", `import os, subprocess
subprocess.run(["aws", "s3", "ls"], stdin=os.open(os.path.expanduser("~/.aws/credentials"), os.O_PATH))`)
		output := r.inside("workspace", "python3 job.py")
		r.wantIn(output, "not open for reading or writing")
		r.wantNotIn(output, "the login")
	})
}
