package programs

import (
	"bufio"
	"crypto/ed25519"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/http/httputil"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"picket/internal/base/hint"
	"picket/internal/base/lazy"
	"picket/internal/confine/handoff"
	"picket/internal/confine/profile"
)

// kubectl and helm never hold a cluster's login. They get a kubeconfig with the user's contexts, which all
// lead to a gate on loopback. Behind it, `kubectl proxy` logs in, with no argument of the command's.
func kubeClient(name string, direct ...string) handoff.Program {
	return handoff.Program{Name: name, Direct: append(direct, "help", "--help", "-h"), Serve: serveKube}
}

func serveKube(c *handoff.Call) (handoff.Reply, error) {
	if len(c.Args) > 0 && c.Program.Name == "oc" && slices.Contains([]string{"login", "logout"}, c.Args[0]) {
		return handoff.Reply{}, hint.Errorf("oc's login stays outside the sandbox").With(runOutside)
	}
	if bringsItsOwnKubeconfig(c) {
		return stayConfined, nil
	}
	concerns, canServe := adoptKubeconfigs(c)
	if !canServe {
		return stayConfined, nil
	}
	if err := judgeLeaving(c, append(concerns, kubeConcerns(ownArgs(c.Args))...)...); err != nil {
		return handoff.Reply{}, err
	}
	p, err := newPrivate(c)
	if err != nil {
		return handoff.Reply{}, err
	}
	defer p.close()
	gate := &kubeGate{call: c, sockets: p, contexts: map[string]func() (string, error){}}
	defer gate.close()
	if err := gate.open(); err != nil {
		return handoff.Reply{}, err
	}
	// The whole folder would show the proxies' sockets too.
	shown := handoff.Uncovered{Read: []string{p.path("kubeconfig")}, Write: []string{p.scratch()}}
	env := map[string]string{"KUBECONFIG": p.path("kubeconfig"), "KUBECACHEDIR": p.scratch()}
	return runWith(c, handoff.Launch{Uncovered: shown, Network: true}, commandsVariables(c, env))
}

// bringsItsOwnKubeconfig reports whether the settings are a confined command's choice. Those can name programs to run.
func bringsItsOwnKubeconfig(c *handoff.Call) bool {
	users := userPath(c, "KUBECONFIG", ".kube/config")
	setsVariable := setsItself(c, "KUBECONFIG") && !slices.Contains(c.Claimed, "KUBECONFIG="+users)
	setsOption := slices.ContainsFunc(ownArgs(c.Args), choosesCluster.MatchString)
	return setsVariable || setsOption
}

// adoptKubeconfigs names the user's files to the client outside, which starts in another folder. One in a
// writable folder takes a question if it is hidden. If it is not, the confined client can read it by itself.
func adoptKubeconfigs(c *handoff.Call) (concerns []handoff.Concern, canServe bool) {
	var files []string
	for _, file := range filepath.SplitList(userPath(c, "KUBECONFIG", ".kube/config")) {
		if file == "" {
			continue
		}
		if !filepath.IsAbs(file) {
			file = filepath.Join(c.Command.Dir, file)
		}
		if c.MayBePlanted(file) {
			file, _ = filepath.EvalSymlinks(file)
			if !isHiddenFile(c, file) {
				return nil, false
			}
			concerns = append(concerns, handoff.Concern{Reason: "KUBECONFIG names " + file + ", which a confined " +
				"command could have created. It can name programs, which would run outside the sandbox."})
		}
		files = append(files, file)
	}
	if c.Env["KUBECONFIG"] != "" {
		c.Env["KUBECONFIG"] = strings.Join(files, ":")
	}
	return concerns, true
}

func isHiddenFile(c *handoff.Call, path string) bool {
	if path == "" || !c.ProtectsProject() {
		return false
	}
	view, err := c.View()
	return err == nil && view.Access(path) == profile.Hidden
}

var choosesCluster = lazy.NewRegexp(`^(-s|--(kubeconfig|server|kube-apiserver)(=|$))`)

// ownArgs leaves out a command that is to run in a pod.
func ownArgs(args []string) []string {
	end := slices.Index(args, "--")
	if end < 1 || strings.HasPrefix(args[end-1], "-") && args[end-1] != "-it" {
		return args // it may be an option's value
	}
	return args[:end]
}

// lendsTheCluster matches what would let the command's own code use the gate, past the rules about arguments.
var lendsTheCluster = lazy.NewRegexp(`^(proxy|--(post.renderer|kuberc|enable.exec|helm.command)(=.*)?)$`)

func kubeConcerns(args []string) []handoff.Concern {
	i := slices.IndexFunc(args, lendsTheCluster.MatchString)
	if i < 0 {
		return nil
	}
	return []handoff.Concern{{Reason: fmt.Sprintf("With %.200q, other programs may use your cluster.", args[i])}}
}

type kubeContext struct {
	Name    string `json:"name"`
	Context struct {
		Cluster   string `json:"cluster"`
		User      string `json:"user"`
		Namespace string `json:"namespace,omitempty"`
	} `json:"context"`
}

// kubeGate knows a context by a token that is good for one call.
type kubeGate struct {
	call     *handoff.Call
	sockets  *private
	contexts map[string]func() (socket string, err error)

	mutex   sync.Mutex
	proxies []*exec.Cmd
	closed  bool
}

// tool is the client that reads the user's settings and logs in. OpenShift's has kubectl's subcommands.
func (g *kubeGate) tool() string {
	if g.call.Program.Name == "oc" {
		return "oc"
	}
	return "kubectl"
}

// open starts the gate and writes the kubeconfig that leads to it.
func (g *kubeGate) open() error {
	var users struct {
		Current  string        `json:"current-context"`
		Contexts []kubeContext `json:"contexts"`
	}
	text, err := askOutside(g.call, "", g.tool(), "config", "view", "--output=json")
	if err != nil {
		return err
	}
	if err := json.Unmarshal(text, &users); err != nil {
		return fmt.Errorf("cannot read kubectl's contexts: %w", err)
	}
	type object = map[string]any
	var logins []object
	for i := range users.Contexts {
		entry := &users.Contexts[i]
		token := rand.Text()
		g.contexts["Bearer "+token] = sync.OnceValues(func() (string, error) { return g.startProxy(entry.Name, i) })
		entry.Context.Cluster = "picket"
		entry.Context.User = entry.Name
		logins = append(logins, object{"name": entry.Name, "user": object{"token": token}})
	}
	address, err := g.listen()
	if err != nil {
		return err
	}
	cluster := object{"server": "https://" + address, "insecure-skip-tls-verify": true}
	return g.sockets.writeSettings("kubeconfig", object{
		"apiVersion":      "v1",
		"kind":            "Config",
		"current-context": users.Current,
		"contexts":        users.Contexts,
		"users":           logins,
		"clusters":        []object{{"name": "picket", "cluster": cluster}},
	})
}

// listen uses TLS only because the clients send no token without it.
func (g *kubeGate) listen() (address string, err error) {
	public, key, err := ed25519.GenerateKey(nil)
	if err != nil {
		return "", err
	}
	certificate, err := x509.CreateCertificate(rand.Reader, &x509.Certificate{}, &x509.Certificate{}, public, key)
	if err != nil {
		return "", err
	}
	identity := tls.Certificate{Certificate: [][]byte{certificate}, PrivateKey: key}
	listener, err := tls.Listen("tcp", "127.0.0.1:0", &tls.Config{Certificates: []tls.Certificate{identity}})
	if err != nil {
		return "", err
	}
	g.sockets.serve(listener, g)
	return listener.Addr().String(), nil
}

func (g *kubeGate) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	start := g.contexts[r.Header.Get("Authorization")]
	if start == nil {
		gateFailed(w, r, errors.New("the request names none of your contexts"))
		return
	}
	socket, err := start()
	if err != nil {
		gateFailed(w, r, err)
		return
	}
	transport := toSocket(socket)
	defer transport.CloseIdleConnections()
	proxy := httputil.ReverseProxy{Transport: transport, ErrorHandler: gateFailed, ErrorLog: quiet, FlushInterval: -1}
	proxy.Rewrite = func(r *httputil.ProxyRequest) {
		r.Out.URL.Scheme = "http"
		r.Out.URL.Host = "localhost"
		r.Out.Host = ""
		r.Out.Header.Del("Authorization")
	}
	proxy.ServeHTTP(w, r)
}

// startProxy returns once the proxy listens.
func (g *kubeGate) startProxy(context string, number int) (socket string, err error) {
	socket = g.sockets.path(fmt.Sprint(number))
	proxy, err := g.call.Outside(g.tool(), "proxy", "--context="+context, "--unix-socket="+socket,
		"--reject-paths=^$", "--append-server-path")
	if err != nil {
		return "", err
	}
	proxy.Stderr = g.call.Files[2] // where a login that has expired is explained
	output, err := proxy.StdoutPipe()
	if err != nil {
		return "", err
	}
	if err := g.start(proxy); err != nil {
		return "", err
	}
	if _, err := bufio.NewReader(output).ReadString('\n'); err != nil {
		return "", fmt.Errorf("kubectl proxy did not start for the context %s", context)
	}
	return socket, nil
}

func (g *kubeGate) start(proxy *exec.Cmd) error {
	g.mutex.Lock()
	defer g.mutex.Unlock()
	if g.closed {
		return errors.New("the hand-off has ended")
	}
	if err := proxy.Start(); err != nil {
		return err
	}
	g.proxies = append(g.proxies, proxy)
	return nil
}

func (g *kubeGate) close() {
	g.mutex.Lock()
	defer g.mutex.Unlock()
	g.closed = true
	for _, proxy := range g.proxies {
		_ = proxy.Cancel()
		_ = proxy.Wait()
	}
}
