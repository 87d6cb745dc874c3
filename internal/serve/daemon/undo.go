package daemon

import (
	"path/filepath"
	"time"

	"picket/internal/base/hint"
	"picket/internal/undo"
)

// checkpointPatience leaves time to answer within the five seconds that Pi waits.
const checkpointPatience = 3 * time.Second

// UndoParams are those of the operation undo. Paths are bytes, since they need not be UTF-8.
type UndoParams struct {
	Do      string   `json:"do"`            // status, list, sessions, plan or restore
	Cwd     []byte   `json:"cwd,omitempty"` // without it, the connection's session and its calls are meant
	ID      int64    `json:"id,omitzero"`
	Session bool     `json:"session,omitzero"`
	Of      string   `json:"of,omitempty"` // the session that is meant, if not the latest
	Paths   [][]byte `json:"paths,omitempty"`
	Diff    bool     `json:"diff,omitzero"`
	Token   string   `json:"token,omitempty"` // of the plan that the person has agreed to
}

// UndoResult answers undo with the field that its Do asks for.
type UndoResult struct {
	Project  string        `json:"project,omitempty"`
	Status   undo.Status   `json:"status,omitzero"`
	History  []undo.Record `json:"history,omitempty"`
	Sessions []undo.Work   `json:"sessions,omitempty"`
	Plan     *undo.Plan    `json:"plan,omitzero"`
	Text     string        `json:"text,omitempty"` // the plan in words
	ID       int64         `json:"id,omitzero"`    // of the undo that was carried out
}

func (c *connection) undo(params UndoParams) (result UndoResult, err error) {
	cwd := string(params.Cwd)
	selection := undo.Selection{ID: params.ID, Session: params.Session, Of: params.Of}
	for _, path := range params.Paths {
		selection.Paths = append(selection.Paths, string(path))
	}
	isInDialog := cwd == "" && c.session != nil
	if isInDialog {
		cwd = c.session.Project()
		selection.Of = c.session.Root()
	}
	if !filepath.IsAbs(cwd) {
		return result, hint.Errorf("the folder %q is not an absolute path", cwd).With("send the full path")
	}
	g := c.server.guard
	if params.Do == "status" {
		return UndoResult{Status: g.UndoStatus(cwd)}, nil
	}
	err = g.WithCheckpoints(cwd, func(project *undo.Project) (err error) {
		result.Project = project.Name()
		switch params.Do {
		case "list":
			result.History, err = project.History()
		case "sessions":
			result.Sessions, err = project.WorkBySession()
		case "plan":
			result.Plan = new(undo.Plan)
			*result.Plan, err = project.Plan(selection, params.Diff)
			result.Text = result.Plan.Describe(isInDialog)
		case "restore":
			result.ID, err = g.Restore(project, selection, params.Token)
		default:
			err = hint.Errorf("undo cannot %q", params.Do).With("send status, list, sessions, plan or restore")
		}
		return err
	})
	return result, err
}
