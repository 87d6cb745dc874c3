package runner

import (
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"picket/internal/base/home"
	"picket/internal/confine/hosts"
	"picket/internal/confine/profile"
	"picket/internal/policy"
	"picket/internal/testkit/nettest"
)

// The machines of the tests' internet.
const (
	goodAddress  = "192.0.2.10"
	evilAddress  = "192.0.2.66"
	deadAddress  = "192.0.2.99" // nothing listens there
	ownAddress   = "10.1.1.1"
	linkLocal    = "169.254.7.7"
	picketsPort  = 7001
	controlsPort = 7002
)

var addressesByName = map[string][]string{
	"good.example":        {goodAddress},
	"other.example":       {goodAddress},
	"mirror.corp.example": {goodAddress},
	"half.example":        {deadAddress, goodAddress},
	"evil.example":        {evilAddress},
	"metadata.example":    {linkLocal},
	"own.example":         {ownAddress},
	"rebound.example":     {"127.0.0.1"},
}

// internet is a rig in a network that holds only the test's servers.
type internet struct {
	*rig
	*nettest.Internet
}

// newInternet moves the calling goroutine into that network for good.
func newInternet(r *rig) *internet {
	if _, obstacle := best().Filtering(); obstacle != nil {
		r.lacks(obstacle.Error())
	}
	n := &internet{r, nettest.Enter(r.TB, nettest.Config{
		LookUp: func(name string) []string { return addressesByName[name] },
		Search: "corp.example",
		Hosts:  goodAddress + " listed.example\n127.0.0.1 alias.example\n",
		Routes: []string{linkLocal},
	})}
	n.ServeUDP(evilAddress + ":53")
	for _, address := range []string{goodAddress + ":80", evilAddress + ":80", linkLocal + ":80"} {
		n.Serve(address, n.greet(address))
	}
	return n
}

func (n *internet) configure(commands string) {
	ip := exec.Command("ip", "-batch", "-")
	ip.Stdin = strings.NewReader(commands + "\n")
	n.must(ip.Run())
}

// addInterface adds "near", which has only an IPv6 address.
func (n *internet) addInterface() {
	n.configure("link add near type veth peer far\nlink set near up\nlink set far up")
	n.configure("address add fd00::1/64 dev near nodad")
}

func (n *internet) wantNoneOf(unwanted ...string) {
	n.Helper()
	arrived := n.Take()
	for _, text := range unwanted {
		if strings.Contains(arrived, text) {
			n.Errorf("%q got out:\n%.1000s", text, arrived)
		}
	}
}

func (n *internet) greet(address string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) { fmt.Fprintln(w, "hello from", address) }
}

// serveProxy starts a proxy of the user's, which wants a login and answers for every target itself.
func (n *internet) serveProxy(address string) {
	n.Serve(address, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Proxy-Authorization") == "" {
			w.WriteHeader(http.StatusProxyAuthRequired)
			return
		}
		n.Note("proxy " + r.Method + " " + r.Host)
		if r.Method != http.MethodConnect {
			fmt.Fprintln(w, "hello by proxy")
			return
		}
		conn, rest, err := http.NewResponseController(w).Hijack()
		if err != nil {
			return
		}
		defer conn.Close()
		fmt.Fprint(conn, "HTTP/1.1 200 OK\r\n\r\ntunnel\n")
		_, _ = io.Copy(conn, rest)
	}))
}

// filtered is a session whose commands are filtered, and whose guard allows some hosts.
type filtered struct {
	*client
	allowed      []string
	forDownloads string   // a further host
	asked        []string // each host and port
}

func (n *internet) filteredSession(allowed ...string) *filtered {
	return &filtered{client: n.session(), allowed: allowed}
}

func (s *filtered) beginFiltered(script string) {
	dirs, err := home.Find(func(name string) string { return s.env[name] })
	s.must(err)
	current := policy.Load(policy.Where{Dirs: dirs, Cwd: s.dir, Project: s.project})
	filled, err := profile.Build(current, current.Env(s.dir, s.project, s.env), "workspace")
	s.must(err)
	filled.Filter = &profile.Filter{Barred: []int{picketsPort}, Judged: []int{controlsPort}}
	s.last++
	command := &Command{Argv: []string{"bash", "-ec", script}, Dir: s.dir, Env: s.env, Profile: *filled}
	s.send(request{ID: s.last, Run: command})
}

// runs returns the output and the note of a script that must succeed.
func (s *filtered) runs(script string) string {
	s.Helper()
	s.beginFiltered(script)
	var output string
	for {
		e := s.next()
		output += string(e.Data)
		s.answerQuestion(e)
		if e.Exit == nil {
			continue
		}
		if *e.Exit != 0 {
			s.Errorf("%s: exit status %d\n%s%s", script, *e.Exit, output, e.Note)
		}
		return output + e.Note
	}
}

func (s *filtered) answerQuestion(e event) {
	if e.HandOff != nil {
		s.send(request{ID: e.ID, Verdict: &verdict{Question: e.Question, Allowed: true}})
	}
	if e.Connection == nil {
		return
	}
	s.asked = append(s.asked, e.Connection.Address())
	v := &verdict{Question: e.Question, Reason: "Nobody allowed " + e.Connection.Host + "."}
	if slices.Contains(s.allowed, e.Connection.Host) {
		v = &verdict{Question: e.Question, Allowed: true, Reach: hosts.Everything}
	}
	if e.Connection.Host == s.forDownloads && e.Connection.Upload == "" {
		v = &verdict{Question: e.Question, Allowed: true, Reach: hosts.Downloads}
	}
	s.send(request{ID: e.ID, Verdict: v})
}

func (s *filtered) wantAsked(wanted ...string) {
	s.Helper()
	if !slices.Equal(s.asked, wanted) {
		s.Errorf("the guard was asked about %q, want %q", s.asked, wanted)
	}
	s.asked = nil
}

// within has a way to start a command work in this network, though it uses a thread of its own.
func (n *internet) within(start func(*exec.Cmd) error) func(*exec.Cmd) error {
	namespaces := fmt.Sprintf("/proc/%d/task/%d/ns/", os.Getpid(), unix.Gettid())
	return func(c *exec.Cmd) error {
		enter := []string{"nsenter", "--net=" + namespaces + "net", "--mount=" + namespaces + "mnt", "--wdns=" + n.dir}
		if n.uid != 0 {
			enter = append(enter, fmt.Sprint("--setuid=", n.uid), fmt.Sprint("--setgid=", n.uid))
		}
		c.Args = append(enter, c.Args...)
		c.Path, c.Err = exec.LookPath("nsenter")
		c.SysProcAttr.Credential = nil
		return start(c)
	}
}
