package e2e

import (
	"fmt"
	"strconv"
	"testing"

	"picket/internal/testkit/agenttest"
	"picket/internal/testkit/porttest"
)

func TestADayOfNode(t *testing.T) {
	eachUser(t, func(d *day) {
		d.use("npm", "npx", "curl", d.tool("node_modules/.bin/pnpm"), d.tool("node_modules/.bin/vite"))
		manifest := object{
			"name": "web", "version": "1.0.0", "bin": object{"web": "server.js"},
			"devDependencies": object{"husky": "file:husky.tgz"},
			"scripts": object{
				"start": "node --env-file=.env server.js", "test": "node --check server.js && echo tested",
				"build": "vite build", "dev": "echo $$ > dev.pid; exec vite", "prepare": "husky",
			},
		}
		d.writeFiles(map[string]string{
			"~/.npmrc": "registry=" + d.index.url + "/npm/get/\nprefix=" + d.Home + "/.npm-global\n" +
				"audit=false\nupdate-notifier=false\n",
			".env":              "PORT=3000\nVITE_API_URL=https://api.example.test/v1\n",
			".gitignore":        ".env\nnode_modules\ndist\ndev.*\n",
			".husky/pre-commit": "touch .git/checked\n",
			"package.json":      agenttest.JSON(manifest),
			"server.js":         "#!/usr/bin/env node\nconsole.log('port ' + process.env.PORT)\n",
			"index.html":        `<script type="module" src="/main.js"></script>`,
			"main.js":           "console.log(import.meta.env.VITE_API_URL)\n",
			"docs/package.json": `{"name": "docs"}`,
		})
		d.outside("tar czf husky.tgz -C " + d.tool("node_modules") + " husky")
		d.outside("(cd docs; pnpm add one); git add -A; git commit -qm first")
		d.begin()

		d.asksOnce("hooks", row{command: "npm install | tail -3", effect: "git config core.hooksPath; ls .husky/_/h"})
		d.works(row{command: "npm install two && npx two", shows: "two ran"})
		d.works(row{command: "git add -A && git commit -qm second", effect: "rm .git/checked"})
		d.works(row{command: "npm ci && npx husky && npm test", shows: "\ntested"})
		d.works(row{command: "npm version patch", effect: "git rev-parse v1.0.1; rm .git/checked"})
		d.works(row{command: "npx --yes three", shows: "three ran"})
		d.works(row{command: "cd docs && pnpm add four", effect: "docs/node_modules/.bin/four; ! ls -d .pnpm-store"})
		d.works(row{command: "npm start", shows: "port 3000"})
		d.works(row{command: "npm run build", effect: "grep -r api.example.test/v1 dist/assets"})
		d.useDevServer()

		d.asksOnce("later.install", row{command: "npm install -g five", effect: "~/.npm-global/bin/five"})
		d.asksOnce("later.install", row{command: "npm link", effect: "~/.npm-global/bin/web"})
		d.asksOnce("settings for npm", row{command: "npm config set fund false", effect: "grep fund=false ~/.npmrc"})

		d.outside(`git checkout -qb other; echo 'touch .git/other' > .husky/pre-commit; git commit -qam hook`)
		d.asksOnce(".husky", row{command: "git checkout main", effect: "grep checked .husky/pre-commit"})
	})
}

// useDevServer starts Vite in one command, and uses and ends it in later ones.
func (d *day) useDevServer() {
	port := strconv.Itoa(porttest.Reserve(d.t).Port)
	start := "npm run dev -- --host 127.0.0.1 --strictPort --port " + port + " > dev.log 2>&1 &"
	fetch := fmt.Sprintf("curl -sS --retry 60 --retry-delay 1 --retry-connrefused http://127.0.0.1:%s/main.js", port)
	d.works(row{command: start})
	d.works(row{command: fetch + " 2>/dev/null", shows: "api.example.test/v1"})
	d.works(row{
		command: "for n in 1 2 3; do echo x > /dev/null; sleep .2; done; " + fetch,
		effect:  "grep ready dev.log; ! grep restart dev.log",
	})
	d.works(row{
		command: "kill $(cat dev.pid)",
		effect:  "timeout 60 sh -c 'while curl -s 127.0.0.1:" + port + "; do sleep .1; done'",
	})
}
