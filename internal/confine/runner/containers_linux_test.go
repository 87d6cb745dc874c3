package runner

import (
	"crypto/rand"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"regexp"
	"strings"
	"sync"
	"testing"
)

// mockEngine answers as much of Docker's API as the clients need to start a container.
type mockEngine struct {
	requestLog
	containers sync.Map
}

func (r *rig) serveEngine() *mockEngine {
	engine := &mockEngine{}
	listener, err := net.Listen("unix", r.path("~/engine.sock"))
	r.must(err)
	server := &http.Server{Handler: engine.around(engine.serve)}
	go func() { _ = server.Serve(listener) }()
	r.Cleanup(func() { server.Close() })
	r.env["DOCKER_HOST"] = "unix://" + r.path("~/engine.sock")
	return engine
}

var apiVersion = regexp.MustCompile(`^/v[\d.]+(/libpod)?`)

func (e *mockEngine) serve(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("Api-Version", "1.44")
	w.Header().Set("Libpod-Api-Version", "4.3.1")
	path := apiVersion.ReplaceAllString(r.URL.Path, "")
	parts := strings.Split(path, "/")
	switch {
	case path == "/version":
		fmt.Fprint(w, `{"ApiVersion": "1.44", "Version": "25.0.0"}`)
	case path == "/containers/create":
		var made map[string]any
		_ = json.NewDecoder(r.Body).Decode(&made)
		id := strings.ToLower(rand.Text())
		e.containers.Store(id, map[string]any{
			"Id": id, "Name": "/" + r.URL.Query().Get("name"), "Config": made, "HostConfig": made["HostConfig"],
			"State": map[string]any{}, "NetworkSettings": map[string]any{}, "Labels": made["Labels"],
			"Names": []string{"/" + r.URL.Query().Get("name")},
		})
		fmt.Fprintf(w, `{"Id": %q}`, id)
	case path == "/containers/json":
		listed := []any{}
		for _, held := range e.containers.Range {
			c := held.(map[string]any)
			listed = append(listed, map[string]any{"Id": c["Id"], "Names": c["Names"], "Labels": c["Labels"]})
		}
		_ = json.NewEncoder(w).Encode(listed)
	case parts[1] == "containers" && strings.HasSuffix(path, "/json"):
		held, _ := e.containers.Load(parts[2])
		_ = json.NewEncoder(w).Encode(held)
	case strings.HasSuffix(path, "/attach"):
		echoInput(w)
	case path == "/images/pull":
		fmt.Fprint(w, `{"images": ["0123"], "id": "0123"}`)
	case path == "/networks":
		fmt.Fprint(w, "[]")
	default:
		fmt.Fprint(w, `{"Id": "sha256:0123456789abcdef", "Config": {}}`)
	}
}

// echoInput answers only once the input has ended, as `sort` would.
func echoInput(w http.ResponseWriter) {
	conn, stream, _ := http.NewResponseController(w).Hijack()
	defer conn.Close()
	fmt.Fprint(conn, "HTTP/1.1 101 UPGRADED\r\nConnection: Upgrade\r\nUpgrade: tcp\r\n\r\n")
	input, _ := io.ReadAll(stream)
	_, _ = conn.Write(append([]byte{1, 0, 0, 0, 0, 0, 0, byte(len(input))}, input...))
}

func TestDockerAsksOnceAndThenOnlyAboutWhatPassesTheSandbox(t *testing.T) {
	r := clientRig(t, "docker")
	engine := r.serveEngine()
	password := rand.Text()
	login := base64.StdEncoding.EncodeToString([]byte("me:" + password))
	r.write("~/.docker/config.json", `{"auths": {"registry.invalid": {"auth": "`+login+`"}}}`)
	r.write("~/.ssh/id_ed25519", "the key")
	output := r.answering(1, 2, `echo round trip | NAME=set docker run -i -e NAME -v "$PWD:/app" plain
		docker pull registry.invalid/app
		mkdir app; echo FROM plain > app/Dockerfile; DOCKER_BUILDKIT=0 docker build -t app app
		ln -s ~/.docker/config.json login; docker run -d --env-file login plain
		docker run -d --privileged powerful
		ln -s ~/.ssh keys; docker run -d -v ./keys:/keys:ro prying`)
	requests, logins := engine.read()
	r.wantIn(output, "round trip\n", "Containers mount files in "+r.project, "is privileged")
	r.wantIn(requests, "NAME=set", r.project+":/app", "/start", "/build")
	r.wantIn(logins, base64.URLEncoding.EncodeToString([]byte(`{"identitytoken":"","password":"` + password))[:72])
	r.wantNotIn(output+requests, login)
	r.wantNotIn(requests, "powerful", "prying")
}

func TestComposeAsksOnceAndIsJudgedOnItsResolvedFile(t *testing.T) {
	r := clientRig(t, "docker", "docker-compose")
	r.outside(`mkdir -p ~/.docker/cli-plugins; ln -s "$(command -v docker-compose)" ~/.docker/cli-plugins`)
	engine := r.serveEngine()
	r.write("~/.ssh/id_ed25519", "the key")
	r.write("docker-compose.yml", "services:\n  db:\n    image: db:$TAG\n    network_mode: none\n"+
		"    volumes:\n      - ./seed:/seed\n      - ${MORE:-./README}:/more:ro\n")
	output := r.answering(1, 2, `export TAG=16; docker compose up -d && echo tests run
		MORE=~/.ssh docker compose -p second create`)
	requests, _ := engine.read()
	r.wantIn(output, "tests run\n", "more than the sandbox shows")
	r.wantIn(requests, "db:16", r.project+"/seed", "/start")
	r.wantNotIn(requests, ".ssh")
}

func TestPodmanIsJudgedAsAClientOfItsService(t *testing.T) {
	r := clientRig(t, "podman")
	engine := r.serveEngine()
	r.env["CONTAINER_HOST"] = r.env["DOCKER_HOST"]
	output := r.answering(1, 2, `podman run -d -p 80:80 -v db:/db plain && echo started
		podman run -d --privileged app`)
	requests, _ := engine.read()
	r.wantIn(output, "started\n", "is privileged")
	r.wantIn(requests, `"image":"plain"`, "/start")
	r.wantNotIn(requests, "privileged")
}
