package runner

import (
	"crypto/rand"
	"os"
	"strings"
	"testing"
)

func TestPicketRunSaysWhyACommandFailed(t *testing.T) {
	r := newRig(t, os.Geteuid(), best())
	r.env["SERVICE_TOKEN"] = "a-token"
	r.inside("workspace", "true") // the person hears of the variable once
	for script, want := range map[string]string{
		"mkdir ~/data":         "`picket allow write " + r.home + "/data/` allows it.",
		"git init ~/other":     "`picket allow write " + r.home + "/other/` allows it.",
		": ${SERVICE_TOKEN:?}": "`picket allow env SERVICE_TOKEN` allows it.",
	} {
		output, _ := r.run(r.confined("workspace", script)...)
		r.wantIn(output, want)
	}
	output, _ := r.run(r.confined("workspace", "echo 1; echo 2 >&2; echo 3; false")...)
	if output != "1\n2\n3\n" {
		t.Errorf("a failure of its own gave %q", output)
	}
	r.wantIn(r.outside(r.picket+` run yes 2>&1 | head -1; echo ${PIPESTATUS[0]}`), "y\n141\n")

	atTerminal := r.succeeds("python3", "-c", "import pty, sys; pty.spawn(sys.argv[1:])",
		r.picket, "run", "sh", "-c", "test -t 2 && exit 3")
	r.wantIn(atTerminal, "profile workspace", "does not get SERVICE_TOKEN")
}

func TestPicketRunAddsAWorktreeBesideTheProject(t *testing.T) {
	r := newRig(t, os.Geteuid(), best())
	r.succeeds(r.picket, "run", "git", "worktree", "add", "../fix")
	r.outside("test -e ../fix/README")

	const script = "git worktree add -b next ../next; touch ../next/built"
	allow := "picket allow write " + r.home + "/next/"
	r.refuses(script, "a command of its own", "`"+allow+"`")
	r.refuses("/usr/bin/git worktree add --detach ../next", "`"+allow+"`")
	r.outside(r.picket + strings.TrimPrefix(allow, "picket"))
	r.inside("workspace", script)
}

func TestPicketRunOpensItsFoldersToAnInstall(t *testing.T) {
	r := newRig(t, os.Geteuid(), best())
	r.write("~/bin/go", "#!/bin/sh\ntouch ~/go/bin/tool\n")
	r.succeeds(r.picket, "run", "go", "install", ".")
	for _, argv := range []string{"go build", "sh -c go\tinstall"} {
		if _, status := r.run(append([]string{r.picket, "run"}, strings.Split(argv, " ")...)...); status == 0 {
			t.Errorf("%s may write the folder of tools", argv)
		}
	}
}

func TestPicketRunRecordsNoValueOfADotenvFile(t *testing.T) {
	r := newRig(t, os.Geteuid(), best())
	value := "k7Q" + rand.Text()[:9]
	r.write("services/api/.env", "API_SECRET="+value+"\n")
	r.succeeds(r.picket, "run", "true", value)
	if journal := r.succeeds(r.picket, "log"); strings.Contains(journal, value) || !strings.Contains(journal, "true") {
		t.Errorf("the journal holds\n%s", journal)
	}
}
