package e2e

import (
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"

	"picket/internal/egress"
	"picket/internal/serve/daemon"
	"picket/internal/testkit/agenttest"
)

const mib = 1 << 20

// capped runs a command with 1 GiB of data and a minute of processor time at most.
func (w world) capped(argv ...string) []string {
	return append([]string{w.Need("prlimit", "install util-linux"), "--data=1073741824", "--cpu=60"}, argv...)
}

// padded is head and tail with filler between them, of exactly that size.
func padded(head, filler, tail string, size int) string {
	room := size - len(head) - len(tail)
	return head + strings.Repeat(filler, room/len(filler)) + strings.Repeat("x", room%len(filler)) + tail
}

func (w world) wantRefusal(err error, told string) {
	w.tb.Helper()
	w.wantIn(fmt.Sprint(err), told)
}

func TestLimitOnAnEvent(t *testing.T) {
	w := newWorld(t, agenttest.Config{})
	w.MustRun(w.capped("picket", "serve", "--detach")...)
	pid := w.daemonPID()
	for _, event := range [][2]string{
		{`{"id":1,"op":"admit","params":{"route":"result","texts":[{"text":"`, `"}]}}`},
		{`{"id":1,"op":"call","params":{"tool":{"name":"write"},"input":{"path":"big.txt","content":"`, `"}}}`},
	} {
		line := func(size int) []byte { return []byte(padded(event[0], `a line of text\n`, event[1], size) + "\n") }
		w.must(w.session("s").exchange(line(64*mib), nil))
		w.wantRefusal(w.session("s").exchange(line(64*mib+1), nil), "limit of 64 MiB")
	}
	if w.daemonPID() != pid {
		t.Error("the daemon did not survive")
	}
}

func TestLimitOnAModelRequest(t *testing.T) {
	k := withEgress(newWorld(t, agenttest.Config{}))
	k.upstream = serve(k.world, func(_ http.ResponseWriter, r *http.Request) { _, _ = io.Copy(io.Discard, r.Body) })
	k.configure("", "key_file = '~/keys/model'")
	k.MustRun(k.capped("picket", "serve", "--detach")...)
	c := k.session("s")
	sign := func(size int) (request caught, signed daemon.SignResult) {
		request.uri = "/scripted-openai-completions/chat/completions"
		request.body = padded(`{"text":"`, `a line of text\n`, `"}`, size)
		target := egress.ModelRequest{Method: http.MethodPost, URL: "http://" + k.listen + request.uri}
		params := daemon.SignParams{ModelRequest: target}
		for ; params.Keep < size; params.Keep += len(params.Add) {
			end := min(params.Keep+16*mib, size)
			params.Add = []byte(request.body[params.Keep:end])
			params.More = end < size
			k.must(c.do("sign", params, &signed))
		}
		request.receipt = signed.Receipt
		return request, signed
	}
	largest, _ := sign(64 * mib)
	k.wantIn(k.send(largest), "200 ")
	_, refused := sign(64*mib + 1)
	k.wantIn(refused.Refusal, "64 MiB")
}

// checked is the answer of `picket check --json` to a shell command.
func (w world) checked(command string) string {
	w.tb.Helper()
	call := object{"tool": "bash", "input": object{"command": command}}
	outcome := w.Pipe(agenttest.JSON(call), w.capped("picket", "check", "--json")...)
	return outcome.Stdout + outcome.Stderr
}

func TestLimitsOnAShellCommand(t *testing.T) {
	w := newWorld(t, agenttest.Config{})
	heredoc := func(size int) string { return padded("cat >notes <<'END'\n", "a line of text\n", "\nEND", size) }
	w.wantIn(w.checked(heredoc(mib)), `"verdict":"allow"`)
	w.wantIn(w.checked(heredoc(mib+1)), `"verdict":"never"`, "1 MiB")
	for _, pair := range [][2]string{{"( ", " )"}, {"echo $(", ")"}, {"{ ", "; }"}, {"if true; then ", "; fi"}} {
		nested := func(depth int) string {
			return strings.Repeat(pair[0], depth) + "ls" + strings.Repeat(pair[1], depth)
		}
		w.wantIn(w.checked(nested(200)), `"verdict":"allow"`)
		w.wantIn(w.checked(nested(201)), `"verdict":"ask"`, "limit of 200")
		w.wantIn(w.checked(nested(mib/20)), `"verdict":"ask"`, "limit of 200")
	}
}

func TestLimitOnAPolicyFile(t *testing.T) {
	w := newWorld(t, agenttest.Config{})
	var rules strings.Builder
	for n := 0; rules.Len() < 4*mib-200; n++ {
		fmt.Fprintf(&rules, "[[rule]]\nid = 'rule-%d'\nverdict = 'never'\nrun = ['program%[1]d --flag']\n", n)
	}
	w.SetPolicy(padded(rules.String()+"#", " ", "\n", 4*mib))
	w.wantIn(w.checked("program7 --flag"), `"verdict":"never"`, "rule-7")
	w.SetPolicy(padded(rules.String()+"#", " ", "\n", 4*mib+1))
	w.wantIn(w.checked("ls"), "4 MiB")
}

func TestLimitOnJSONNesting(t *testing.T) {
	w := newWorld(t, agenttest.Config{})
	w.MustRun(w.capped("picket", "serve", "--detach")...)
	nested := func(depth int) []byte {
		lists := strings.Repeat("[", depth-2) + strings.Repeat("]", depth-2)
		return []byte(`{"id":1,"op":"call","params":{"tool":{"name":"deep"},"input":` + lists + "}}\n")
	}
	c := w.session("s")
	w.must(c.exchange(nested(200), nil))
	for _, depth := range []int{201, 30 * mib} {
		w.wantRefusal(c.exchange(nested(depth), nil), "limit of 200")
	}
}
