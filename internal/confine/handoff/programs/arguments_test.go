package programs

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"picket/internal/confine/plan"
)

func TestSSHAsksAboutEveryOptionThatIsNotHarmless(t *testing.T) {
	isRelative := func(path string) bool { return !filepath.IsAbs(path) }
	for _, c := range []struct {
		line           string
		concerns       int // besides the host
		reachesLocally bool
	}{
		{"-tq -p22 -o BatchMode=yes -oStrictHostKeyChecking=accept-new me@box ls -F", 0, false},
		{"-- box -oProxyCommand=id", 0, false},
		{"-NL 5432:localhost:5432 box", 1, false},
		{"-i /home/me/.ssh/deploy box", 1, false},
		{"-i key box", 1, true},
		{"box -oProxyCommand=id", 1, true},
		{"-oproxycommand=id -o LocalCommand=id -oKnownHostsCommand=id box", 3, true},
		{"-tA box", 1, true},
		{"-oForwardAgent=yes -X box", 2, true},
		{"-F config -E log -I lib.so -S socket box", 4, true},
		{"-R 80:localhost:80 -L 80:/run/x.sock box", 2, true},
		{"-oUserKnownHostsFile=.bashrc -oSendEnv=* box", 2, true},
		{"-l $(id) -J -oProxyCommand=id box", 2, true},
	} {
		request, err := parseSSH(strings.Fields(c.line))
		if err != nil {
			t.Fatalf("%s: %v", c.line, err)
		}
		concerns, reachesLocally := request.concerns(isRelative)
		if len(concerns) != c.concerns+1 || reachesLocally != c.reachesLocally {
			t.Errorf("%s: got %v and %v", c.line, concerns, reachesLocally)
		}
	}
}

func TestSSHRunsAsItWasUnderstood(t *testing.T) {
	request, err := parseSSH(strings.Fields("-tp 22 box -l me ls -l"))
	if err != nil || strings.Join(request.args(), " ") != "-t -p22 -lme -- box ls -l" {
		t.Fatalf("got %v, %v", request, err)
	}
	if concerns, _ := request.concerns(nil); !strings.Contains(concerns[0].Reason, "me@box -p22") {
		t.Errorf("the question leaves out where the connection goes: %v", concerns)
	}
	for _, line := range []string{"", "-p", "-Z box", "-f box", "`id`", "a;id@box", "-- -oProxyCommand=id"} {
		if _, err := parseSSH(strings.Fields(line)); err == nil {
			t.Errorf("%q is taken", line)
		}
	}
}

func TestGhsTokenGoesOnlyToItsOwnHost(t *testing.T) {
	for requested, want := range map[string]string{
		"api.github.com":             gitHub,
		"uploads.github.com":         gitHub,
		"git.corp.invalid":           "git.corp.invalid",
		"api.github.com.a.invalid":   "",
		"pages.git.corp.invalid":     "",
		"git.corp.invalid:8080":      "",
		"objects.githubcontent.test": "",
	} {
		if got := ghLoginFor([]string{"git.corp.invalid", gitHub, ""}, requested); got != want {
			t.Errorf("%s gets the token of %q, want %q", requested, got, want)
		}
	}
}

func TestCloudClientsAskAboutWhatCouldGiveTheirLoginAway(t *testing.T) {
	dir := t.TempDir()
	if err := errors.Join(os.Mkdir(dir+"/dist", 0o700), os.WriteFile(dir+"/my body", nil, 0o600)); err != nil {
		t.Fatal(err)
	}
	clients := map[string]*cloudClient{"aws": aws(), "gcloud": gcloud(), "az": az()}
	examine := func(line string) (inputs []string, asks bool) {
		words := strings.Split(line, "|")
		files, err := findCloudFiles(&plan.Plan{}, dir, words[1:])
		if err != nil {
			t.Fatal(err)
		}
		client := clients[words[0]]
		isRisky := client.riskyWords(words[1:]) != nil || client.unknownCommand(words[1:]) != ""
		return files.inputs, isRisky || files.uncopied != nil
	}
	for line, want := range map[string][]string{
		"aws|logs|tail|/aws/lambda/app":                nil,
		"aws|ssm|get-parameter|--name|/dev/app/key":    nil,
		"aws|s3|cp|s3://bucket/a|.":                    nil,
		"aws|s3|sync|" + dir + "/dist|s3://b|--delete": {"dist"},
		"aws|lambda|invoke|--payload=fileb://my body":  {"my body"},
		"aws|--region|north|--no-cli-pager|s3|ls":      nil,
		"gcloud|compute|instances|list":                nil,
		"az|vm|create|--tags|@my body":                 {"my body"},
	} {
		if inputs, asks := examine(line); asks || !slices.Equal(inputs, want) {
			t.Errorf("%s: copies %q and asks: %v", line, inputs, asks)
		}
	}
	for _, line := range []string{
		"aws|s3|ls|--endp=http://a.invalid", "aws|s3|ls|--debug", "aws|configure|list", "aws|sts|get-session-token",
		"aws|sqs|send-message|--message-body|file://~/.aws/credentials", "aws|x|y|--z|file://a$B/credentials",
		"aws|x|y|--z|Key@=file:///proc/self/environ", "aws|s3|sync|/|s3://b", "aws|s3|cp|../a|s3://b",
		"aws|s3|sync|s3://b|dist|--delete", "aws|s3|mv|dist|s3://b", "aws|cloudformation|package",
		"gcloud|auth|print_access_token", "gcloud|x|--flags_file=a", "gcloud|storage|cp|/*/.config|gs://b",
		"gcloud|storage|cp|-I|gs://b", "gcloud|x|--from-file=^X^aX/home",
		"aws|ec2|invented", "aws|--profile|s3|invented|ls", "gcloud|invented|list", "az|vm|invented",
		"az|rest", "az|keyvault|secret|show|--id|https://a.invalid/x", "az|x|--y|@~/.azure/a",
	} {
		if _, asks := examine(line); !asks {
			t.Errorf("%s goes unasked", line)
		}
	}
}
