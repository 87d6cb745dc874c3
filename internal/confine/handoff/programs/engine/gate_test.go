package engine

import (
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"picket/internal/confine/handoff"
	"picket/internal/confine/plan"
	"picket/internal/confine/profile"
	"picket/internal/core/action"
)

// answers stands for an engine. It knows what it holds by path, and notes what else it is sent.
type answers struct {
	held map[string]string
	sent string
}

func (a *answers) RoundTrip(r *http.Request) (*http.Response, error) {
	answer := httptest.NewRecorder()
	switch text, isHeld := a.held[r.URL.Path]; {
	case isHeld:
		_, _ = answer.WriteString(text)
	case r.Method == http.MethodGet:
		answer.WriteHeader(http.StatusNotFound)
	default:
		a.sent = r.URL.Path + " " + r.Header.Get("X-Registry-Auth")
		if r.Body != nil {
			body, _ := io.ReadAll(r.Body)
			a.sent += string(body)
		}
	}
	return answer.Result(), nil
}

// viewOfHome hides .ssh and the project's .env, and has a link from the project to the first.
func viewOfHome(t *testing.T) *plan.Plan {
	home, err := filepath.EvalSymlinks(t.TempDir())
	project := home + "/project"
	for _, folder := range []string{project, home + "/.ssh", home + "/data"} {
		err = errors.Join(err, os.Mkdir(folder, 0o700))
	}
	err = errors.Join(err, os.WriteFile(project+"/.env", nil, 0o600), os.Symlink("../.ssh", project+"/link"))
	hidden := []action.Glob{{Base: home + "/.ssh", Rest: []string{"**"}}, {Base: project + "/.env"}}
	command := &plan.Command{Dir: project, Env: map[string]string{}, Profile: profile.Profile{
		Home: home, Project: project, Writable: []string{project}, IndexDir: t.TempDir(),
		Limits: []profile.Limit{{Access: profile.Hidden, Paths: hidden}},
	}}
	view, planErr := plan.New(command, plan.OpenIndex(&command.Profile), plan.Options{})
	if err := errors.Join(err, planErr); err != nil {
		t.Fatal(err)
	}
	return view
}

// send makes a request, with ~ for the home, and refuses whatever asks.
// It returns the reasons, and what the engine got.
func send(view *plan.Plan, request string) (reasons, sent string) {
	expand := strings.NewReplacer("~", view.Home).Replace
	engine := &answers{held: map[string]string{
		"/containers/plain/json":  `{"Id": "1", "HostConfig": {"IpcMode": "private", "MaskedPaths": ["/proc/kcore"]}}`,
		"/info":                   `{"IndexServerAddress": "https://index.hub.example/v1/"}`,
		"/containers/mighty/json": `{"Id": "2", "HostConfig": {"Privileged": true}}`,
		"/containers/prying/json": expand(`{"Id": "3", "Mounts": [{"Type": "bind", "Source": "~/project/link"}]}`),
		"/volumes/keys":           expand(`{"Driver": "local", "Options": {"o": "bind", "device": "~/.ssh"}}`),
	}}
	gate := Gate{Engine: engine, View: view}
	gate.Login = func(registry string) string {
		if registry == "new.example" {
			return ""
		}
		return "login for " + registry
	}
	gate.Reach = func(registry string, _ bool) error { return errors.New("connects to " + registry) }
	gate.Fail = func(_ http.ResponseWriter, _ *http.Request, err error) { reasons += err.Error() }
	gate.Ask = func(concerns []handoff.Concern) (err error) {
		for _, concern := range concerns {
			err = errors.Join(err, errors.New(concern.Reason))
		}
		return err
	}
	parts := strings.SplitN(expand(request)+" ", " ", 3)
	gate.ServeHTTP(httptest.NewRecorder(), httptest.NewRequest(parts[0], parts[1], strings.NewReader(parts[2])))
	return reasons, engine.sent
}

func create(hostConfig string) string {
	return `POST /v1.44/containers/create {"Image": "app", "HostConfig": {` + hostConfig + `}}`
}

const createInPodman = "POST /v4.3.1/libpod/containers/create "

func TestOrdinaryRequestsPassUnasked(t *testing.T) {
	view := viewOfHome(t)
	for request, want := range map[string]string{
		create(`"Binds": ["db:/db", "/cache", "~/data:/data:ro"], "CgroupParent": ""`): "/data:ro",
		create(`"CapAdd": ["IPC_LOCK"], "SecurityOpt": ["no-new-privileges:true"]`):    "IPC_LOCK",
		createInPodman + `{"image": "app", "netns": {"nsmode": "bridge"}}`:             "bridge",
		"POST /containers/plain/start {}":                                              "/containers/1/start",
		`POST /containers/plain/exec {"Cmd": ["ls"]}`:                                  "ls",
		"POST /images/create?fromImage=library/redis":                                  "login for https://index.hub",
		"POST /images/create?fromImage=hub.example/library/redis":                      "login for https://index.hub",
		"POST /images/own.example/a/b/push":                                            "login for own.example",
		"POST /build?t=app&dockerfile=ci/Dockerfile&networkmode=default":               "/build",
		"DELETE /containers/mighty":                                                    "mighty",
	} {
		if reasons, sent := send(view, request); reasons != "" || !strings.Contains(sent, want) {
			t.Errorf("%s: asked %q and sent %q, want %q sent", request, reasons, sent, want)
		}
	}
}

func TestWhatPassesTheSandboxAsks(t *testing.T) {
	const more, inProject = "more than the sandbox shows", "Containers mount files in"
	const keysVolume = `{"Options": {"o": "bind", "device": "~/.ssh"}}`
	view := viewOfHome(t)
	for _, c := range []struct{ request, want string }{
		{create(`"Privileged": true`), "is privileged"},
		{create(`"privileged": true`), "is privileged"},
		{create(`"CapAdd": ["sys_admin"]`), "SYS_ADMIN"},
		{create(`"PidMode": "host"`), "shares processes"},
		{create(`"MaskedPaths": []`), "kernel's settings"},
		{create(`"SecurityOpt": ["seccomp=unconfined"]`), "security option"},
		{create(`"Devices": [{"PathOnHost": "/dev/sda"}]`), "devices"},
		{create(`"NetworkMode": "host"`), "network"},
		{create(`"Invented": 1`), "cannot judge"},
		{`POST /containers/create {"Binds": ["/:/host"]}`, "cannot judge"},
		{create(`"Binds": ["/:/host:ro"]`), more},
		{create(`"Binds": ["~:/home:ro"]`), more},
		{create(`"Binds": ["/proc/1/root:/host:ro"]`), more},
		{create(`"Binds": ["~/project/link:/keys:ro"]`), more},
		{create(`"Binds": ["~/project/link/../data:/data:ro"]`), "not a plain path"},
		{create(`"Binds": ["keys:/keys"]`), more},
		{create(`"Binds": ["~/data:/data"]`), "keeps read-only"},
		{create(`"Binds": ["~/project:/app:ro"]`), inProject},
		{create(`"Binds": ["~/project/src:/app"]`), inProject},
		{create(`"Mounts": [{"Type": "bind", "Source": "~/.ssh", "ReadOnly": true}]`), more},
		{create(`"Mounts": [{"Type": "volume", "VolumeOptions": {"DriverConfig": ` + keysVolume + `}}]`), more},
		{create(`"VolumesFrom": ["prying:ro"]`), more},
		{`POST /volumes/create {"DriverOpts": {"type": "ext4", "device": "/dev/sda"}}`, "/dev/sda"},
		{"POST /v4.3.1/libpod/volumes/create " + keysVolume, more},
		{createInPodman + `{"privileged": true}`, "is privileged"},
		{createInPodman + `{"pidns": {"nsmode": "host"}}`, "nsmode=host"},
		{createInPodman + `{"rootfs": "/"}`, "cannot judge"},
		{createInPodman + `{"mounts": [{"type": "tmpfs", "source": "~/.ssh", "options": ["bind"]}]}`, more},
		{"POST /v4.3.1/libpod/images/app/push?destination=dir:/etc", "itself is to open"},
		{"POST /images/create?fromSrc=/etc/backup.tar", "itself is to open"},
		{"POST /images/create?fromImage=new.example/data", "connects to new.example"},
		{"POST /v4.3.1/libpod/images/app/push?destination=new.example/app", "connects to new.example"},
		{"GET /distribution/new.example/data/json", "connects to new.example"},
		{create(`"Binds": ["~/project/src:/app"], "RestartPolicy": {"Name": "always"}`), "restarts by itself"},
		{`POST /containers/prying/update {"RestartPolicy": {"Name": "always"}}`, "restarts by itself"},
		{"POST /build?volume=/:/host", "A build sets"},
		{"POST /build?networkmode=host", "A build sets"},
		{"POST /containers/prying/start", more},
		{"GET /containers/prying/archive?path=/keys", more},
		{"POST /containers/mighty/exec {}", "is privileged"},
		{`POST /containers/plain/exec {"Privileged": true}`, "is privileged"},
		{"POST /containers/unknown/start", "no such container"},
		{"POST /plugins/pull", "may reach past"},
		{"POST /services/create {}", "may reach past"},
		{"POST /images/../containers/create {}", "plain form"},
		{"POST /containers/create {", "not readable"},
	} {
		if reasons, sent := send(view, c.request); sent != "" || !strings.Contains(reasons, c.want) {
			t.Errorf("%s: asked %q and sent %q, want it stopped for %q", c.request, reasons, sent, c.want)
		}
	}
}

func TestAFieldThatIsGivenTwiceReachesTheEngineOnce(t *testing.T) {
	_, sent := send(viewOfHome(t), `POST /containers/create {"HostConfig": {"Invented": 1}, "HostConfig": {}}`)
	if sent != `/containers/create {"HostConfig":{}}` {
		t.Errorf("sent %q", sent)
	}
}

func TestTheEngineGetsTheRealPathOfAMount(t *testing.T) {
	view := viewOfHome(t)
	if err := os.Symlink("../data", view.Project+"/shared"); err != nil {
		t.Fatal(err)
	}
	for _, request := range []string{
		create(`"Binds": ["~/project/shared:/data:ro"]`),
		create(`"Mounts": [{"Type": "bind", "Source": "~/project/shared", "ReadOnly": true}]`),
		createInPodman + `{"mounts": [{"type": "bind", "source": "~/project/shared", "options": ["ro"]}]}`,
	} {
		if reasons, sent := send(view, request); !strings.Contains(sent, view.Home+"/data") {
			t.Errorf("%s: asked %q and sent %q", request, reasons, sent)
		}
	}
}

type engineFunc func(*http.Request) (*http.Response, error)

func (f engineFunc) RoundTrip(r *http.Request) (*http.Response, error) { return f(r) }

func TestAContainerWhoseMountIsReplacedAsItStartsIsKilled(t *testing.T) {
	for script, want := range map[string]string{
		"touch src/new other; mkdir missing":                "/containers/1/start",
		"mv src was; ln -s ../.ssh src":                     "/containers/1/kill",
		"mv src was; ln -s ../.ssh src; rm src; mv was src": "/containers/1/kill",
	} {
		view := viewOfHome(t)
		if err := os.Mkdir(view.Project+"/src", 0o700); err != nil {
			t.Fatal(err)
		}
		const held = `{"Id": "1", "Mounts": [{"Type": "bind", "Source": "~/src"},
			{"Type": "bind", "Source": "~/missing"}]}`
		engine := &answers{held: map[string]string{"/containers/app/json": strings.ReplaceAll(held, "~", view.Project)}}
		gate := Gate{View: view, Ask: func([]handoff.Concern) error { return nil }}
		gate.Fail = func(http.ResponseWriter, *http.Request, error) {}
		gate.Engine = engineFunc(func(r *http.Request) (*http.Response, error) {
			if strings.HasSuffix(r.URL.Path, "/start") {
				if err := exec.Command("sh", "-ec", `cd "$0"; `+script, view.Project).Run(); err != nil {
					t.Error(err)
				}
			}
			return engine.RoundTrip(r)
		})
		gate.ServeHTTP(httptest.NewRecorder(), httptest.NewRequest(http.MethodPost, "/containers/app/start", nil))
		if strings.TrimSpace(engine.sent) != want {
			t.Errorf("%s: the engine last got %q, want %q", script, engine.sent, want)
		}
	}
}
