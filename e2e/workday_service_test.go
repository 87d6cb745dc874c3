package e2e

import (
	"crypto/rand"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"strconv"
	"testing"
)

func TestADayOfGoAndRust(t *testing.T) {
	eachUser(t, func(d *day) {
		// The system's cargo, since rustup's belongs to one user's home.
		d.use("go", "make", "/usr/bin/cargo")
		d.Env["GOPROXY"] = d.index.url + "/go/get"
		d.Env["GOSUMDB"] = "off"
		// The module cache must be removable, and an unoptimised runtime compiles in half the time.
		d.Env["GOFLAGS"] = "-modcacherw '-gcflags=all=-N -l -dwarf=false'"
		d.writeFiles(map[string]string{
			"go.mod":            "module example.test/svc\n\ngo 1.21\n",
			"main.go":           `package main; import "example.test/greet"; func main() { println(greet.Text) }`,
			"Makefile":          "install:\n\tcp svc ~/.local/bin/svc\nsetup:\n\tgo env -w GOPRIVATE=corp.test\n",
			"~/word/Cargo.toml": "[package]\nname = 'word'\nversion = '1.0.0'\n",
			"~/word/src/lib.rs": `pub const TEXT: &str = "word ran";`,
			"tool/src/main.rs":  `extern crate word; fn main() { println!("{}", word::TEXT) }`,
			"tool/Cargo.toml": "[package]\nname = 'tool'\nversion = '1.0.0'\n" +
				"[dependencies]\nword = { git = 'file://" + d.Home + "/word' }\n",
		})
		d.outside("mkdir -p ~/.local/bin; cd ~/word; git init -q; git add -A; git commit -qm first")
		d.begin()

		d.asksOnce("example.test", // the module's own host, which the index would contact
			row{command: "go get example.test/greet@v1.0.0", effect: "ls ~/go/pkg/mod/example.test/greet@v1.0.0"})
		d.works(row{command: "go build && go vet . && go run .", shows: "greet ran", effect: "./svc"})
		d.asksOnce("later.install", row{command: "go install .", effect: "~/go/bin/svc"})
		d.needsOutside("/.config/go/env is read-only",
			row{command: "make setup", effect: "grep GOPRIVATE ~/.config/go/env"})
		d.needsAllow("/.local/bin", "picket allow write "+d.Home+"/.local/bin/",
			row{command: "make install", effect: "~/.local/bin/svc"})
		d.asksOnce("settings for go", row{command: "go env -w GOAMD64=v1", effect: "grep GOAMD64 ~/.config/go/env"})

		d.works(row{command: "cd tool && cargo run", shows: "word ran", effect: "ls ~/.cargo/git/db/word-*"})
		d.asksOnce("later.install", row{command: "cargo install --debug --path tool", effect: "~/.cargo/bin/tool"})
	})
}

func TestADayAmongOtherProcesses(t *testing.T) {
	eachUser(t, func(d *day) {
		d.use("make", "tmux")
		// Copies, since a program in a temp folder is not handed off.
		for _, client := range []string{"docker", "kubectl"} {
			d.must(exec.Command("install", d.Need(client, installsIt), d.Bin).Run())
		}
		d.serveCluster()
		d.Env["DOCKER_HOST"] = "unix://" + d.serveEngine()
		d.WriteFile("Makefile", "db:\n\tdocker ps\n\tdocker ps\n")
		server := d.Command(d.t.Context(), "sleep", "600")
		d.must(server.Start())
		go func() { _ = server.Wait() }()
		pid := strconv.Itoa(server.Process.Pid)
		d.begin()

		d.asksOnce("docker", row{command: "make db", shows: "the-database"})
		d.asksOnce("docker", row{
			command: "docker ps && sh -c 'test ! -w ~ && echo still confined'",
			shows:   "the-database\nstill confined",
		})
		d.asksOnce("kubectl", row{command: "kubectl get --raw /api/v1/pods | grep -o the-pod", shows: "the-pod"})
		d.works(row{command: "tmux new-session -d 'echo in tmux; tmux wait-for -S shown; cat'"})
		d.works(row{command: "tmux wait-for shown; tmux capture-pane -p; tmux kill-server", shows: "in tmux"})
		d.needsOutside("started outside", row{
			command: "kill " + pid,
			effect:  "timeout 60 tail --sleep-interval=.05 --follow /dev/null --pid " + pid,
		})
	})
}

// serveEngine starts a stand-in for Docker's engine that lists one container, and returns its socket.
func (d *day) serveEngine() string {
	socket := d.Env["XDG_RUNTIME_DIR"] + "/docker.sock"
	listener, err := net.Listen("unix", socket)
	d.must(err)
	d.must(os.Chmod(socket, 0o666))
	list := func(out http.ResponseWriter, _ *http.Request) {
		out.Header().Set("Api-Version", "1.47")
		fmt.Fprint(out, `[{"Id": "1", "Names": ["/the-database"]}]`)
	}
	server := &httptest.Server{Listener: listener, Config: &http.Server{Handler: http.HandlerFunc(list)}}
	server.Start()
	d.t.Cleanup(server.Close)
	return socket
}

// serveCluster starts a stand-in for Kubernetes that wants the login in ~/.kube/config.
func (d *day) serveCluster() {
	token := rand.Text()
	server := httptest.NewTLSServer(http.HandlerFunc(func(out http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") == "Bearer "+token {
			fmt.Fprint(out, `{"items": [{"metadata": {"name": "the-pod"}}]}`)
		}
	}))
	d.t.Cleanup(server.Close)
	d.WriteFile(d.Home+"/.kube/config", fmt.Sprintf(`{"apiVersion": "v1", "kind": "Config", "current-context": "dev",
		"clusters": [{"name": "c", "cluster": {"server": %q, "insecure-skip-tls-verify": true}}],
		"users": [{"name": "u", "user": {"token": %q}}],
		"contexts": [{"name": "dev", "context": {"cluster": "c", "user": "u"}}]}`, server.URL, token))
}
