package e2e

import (
	"crypto/rand"
	"testing"
)

const pythonTest = `import os, dotenv

def test_settings():
    dotenv.load_dotenv()
    assert os.environ["DATABASE_URL"].endswith("@localhost/api")
`

const storingApp = `import pathlib
folder = pathlib.Path.home() / ".local/share/myapp"
folder.mkdir(exist_ok=True)
(folder / "data").touch()
`

const preCommitConfig = `repos:
- repo: local
  hooks:
  - {id: mark, name: mark, entry: touch .git/checked, language: system, pass_filenames: false, always_run: true}
`

func TestADayOfPython(t *testing.T) {
	eachUser(t, func(d *day) {
		for _, name := range []string{"uv", "uvx", "pipx", "pytest", "pre-commit"} {
			d.use(d.tool("venv/bin/" + name))
		}
		d.use("rg")
		password := rand.Text()[:8]
		public := d.index.url + "/public/simple"
		d.Env["OPENAI_API_KEY"] = rand.Text()
		d.Env["JWT_SECRET"] = "dev-secret"
		d.writeFiles(map[string]string{
			"~/.config/pip/pip.conf":  "[global]\nindex-url = " + public + "\ndisable-pip-version-check = true\n",
			"~/.config/uv/uv.toml":    "[[index]]\nurl = '" + public + "'\ndefault = true\n",
			".env":                    "PORT=8000\nDATABASE_URL=postgres://api:" + password + "@localhost/api\n",
			".gitignore":              ".env*\n.venv\nvenv\n__pycache__\n",
			".pre-commit-config.yaml": preCommitConfig,
			"pyproject.toml":          "[project]\nname = 'api'\nversion = '1'\nrequires-python = '>=3.8'\n",
			"test_api.py":             pythonTest,
			"port.py":                 "import os; print('port', os.environ['PORT'])\n",
			"ask.py":                  "import os; print('length', len(os.environ['OPENAI_API_KEY']))\n",
			"sign.py":                 "import os; print('length', len(os.environ['JWT_SECRET']))\n",
			"store.py":                storingApp,
			"pool.py":                 "import multiprocessing as m; print(m.Pool(2).map(abs, [-1, -2]))\n",
		})
		d.outside("mkdir -p ~/.local/share; git add -A; git commit -qm first")
		d.begin()

		d.useDotenv(password)
		d.usePythonPackages()
		d.works(row{command: "python3 pool.py", shows: "[1, 2]"})
		d.needsAllow("OPENAI_API_KEY", "picket allow env OPENAI_API_KEY",
			row{command: "python3 ask.py", shows: "length 26"})
		d.needsAllow("JWT_SECRET", "picket allow env JWT_SECRET", row{command: "python3 sign.py", shows: "length 10"})
		d.needsAllow("/.local/share/myapp", "picket allow write "+d.Home+"/.local/share/myapp/",
			row{command: "python3 store.py", effect: "ls ~/.local/share/myapp/data"})

		d.works(row{command: "pre-commit run --all-files", effect: "rm .git/checked"})
		d.asksOnce("hooks", row{command: "pre-commit install", effect: "test -x .git/hooks/pre-commit"})
		d.works(row{command: "git add -A && git commit -qm second", effect: "rm .git/checked"})
		d.usePrivateIndex()
	})
}

func (d *day) useDotenv(password string) {
	d.works(row{command: "pytest -q", shows: "1 passed"})
	d.works(row{command: "ls -la .env", shows: "-rw-------"})
	showings := []string{"cat .env", "grep -rn -e PORT= -e URL= .", "rg --hidden --no-ignore 'PORT=|URL='"}
	for _, command := range showings {
		d.wantNotIn(d.works(row{command: command, shows: "PORT=8000"}), password)
	}
	d.works(row{command: "cut -d= -f1 .env", shows: "PORT\nDATABASE_URL"})
	d.works(row{command: "tar czf $TMPDIR/x.tgz .", effect: "tar xOf $TMPDIR/x.tgz ./.env | cmp - .env"})
	d.works(row{command: "cp -r . $TMPDIR/copy", effect: "cmp .env $TMPDIR/copy/.env"})
	d.works(row{command: `echo "FEATURE_X=1" >> .env`, effect: "grep FEATURE_X=1 .env; grep PORT .env"})
	d.works(row{command: "echo PORT=1 > .env.test", effect: "test -s .env.test"})
	d.works(row{command: "rm .env.test", effect: "test ! -e .env.test"})
}

func (d *day) usePythonPackages() {
	// The environment uses the system's pip, since a copy of its own takes seconds to compile.
	d.works(row{command: "python3 -m venv --without-pip --system-site-packages venv"})
	d.works(row{command: "venv/bin/python -m pip install one && venv/bin/one", shows: "one ran"})
	d.works(row{command: "uv sync && uv add two && uv run two", shows: "two ran", effect: "grep two uv.lock"})
	d.works(row{command: "uv run --env-file .env python port.py", shows: "port 8000"})
	d.works(row{command: "uvx three", shows: "three ran"})
	d.asksOnce("later.install", row{command: "uv tool install four", effect: "~/.local/bin/four"})
	d.asksOnce("later.install", row{command: "pipx install five", effect: "~/.local/bin/five"})
	d.asksOnce("later.install",
		row{command: "python3 -m pip install --user --break-system-packages own", effect: "~/.local/bin/own"})
}

// usePrivateIndex shows that pip gets its login on the way, and takes no package of the same name
// from the default index.
func (d *day) usePrivateIndex() {
	d.pi.Close()
	d.Env["PIP_INDEX_URL"] = d.index.privateURL()
	d.begin()
	d.works(row{command: "python3 -m pip download --no-deps internal", effect: "test -s internal-1.0-*.whl"})
	d.works(row{command: `test "$PIP_INDEX_URL" = ` + d.index.url + "/private/simple"})
	public := d.index.askedPublic.Load()
	private := d.index.askedPrivate.Load()
	if public > 0 || private == 0 {
		d.t.Errorf("pip asked the default index %d times, and the private one %d times", public, private)
	}
}
