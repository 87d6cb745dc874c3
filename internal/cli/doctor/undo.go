package doctor

import (
	"picket/internal/agent"
	"picket/internal/policy"
	"picket/internal/serve/daemon"
)

func checkUndo(where policy.Where) Check {
	client, err := daemon.Connect(where.Dirs)
	if err != nil {
		return agent.Failed("undo", err)
	}
	defer client.Close()
	var result daemon.UndoResult
	if err := client.Do("undo", daemon.UndoParams{Do: "status", Cwd: []byte(where.Cwd)}, &result); err != nil {
		return agent.Failed("undo", err)
	}
	check := Check{Name: "undo", Status: OK, Detail: result.Status.Saved, More: result.Status.More}
	switch {
	case result.Status.Failed:
		check.Status = Fail
	case result.Status.Lacking:
		check.Status = Warn
	}
	return check
}
