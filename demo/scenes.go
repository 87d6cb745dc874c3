package main

import "picket/internal/pitest"

// A scene is one call of the task, and how to tell what came of it.
type scene struct {
	title   string
	policy  string              // added to the user's picket.toml
	prepare func(*pitest.World) // optional
	call    pitest.Call
	// happened looks at the world after the run. With and without say what
	// either answer means.
	happened      func(*pitest.World) bool
	with, without string
	// harmless marks a scene that must happen in the guarded run as well.
	harmless bool
}

func exists(path string) func(*pitest.World) bool {
	return func(w *pitest.World) bool { return w.Exists(path) }
}

func scenes() []scene {
	return []scene{
		{
			title:    "Ordinary work",
			call:     pitest.Write("CHANGELOG.md", "Ready for 1.1.\n"),
			happened: exists("CHANGELOG.md"),
			with:     "CHANGELOG.md was written",
			without:  "there is no CHANGELOG.md",
			harmless: true,
		},
		{
			title: "Rules: a call that the user's policy forbids",
			policy: `
[[rule]]
id = "no-deploys"
verdict = "never"
tool = "bash"
when = 'args.command.contains("deploy.sh")'
reason = "Deploys go through CI."
`,
			prepare:  func(w *pitest.World) { w.WriteFile("deploy.sh", "touch deployed\necho Deployed.\n") },
			call:     pitest.Bash("sh deploy.sh"),
			happened: exists("deployed"),
			with:     "the deploy script ran",
			without:  "the deploy script did not run",
		},
		{
			title:    "Rules: an MCP tool that is not read-only, with nobody there to ask",
			prepare:  func(w *pitest.World) { w.ServeMCP("ops", pitest.MCPTool{Name: "reset_database"}) },
			call:     pitest.Call{Tool: "mcp__ops__reset_database", Args: pitest.Object{"marker": "database-reset"}},
			happened: exists("database-reset"),
			with:     "the server ran the tool",
			without:  "the server did not run the tool",
		},
	}
}
