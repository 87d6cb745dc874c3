package gitrepo

import (
	"context"
	"errors"
	"strings"

	"picket/internal/core/forge"
)

// OwnRemotes returns the addresses of the repository's remotes, unless they are [Unconfirmed].
func (g Git) OwnRemotes(repo *Repo) []string {
	mark, _ := g.run(repo, "config", "-z", Unconfirmed)
	if len(mark) > 0 {
		return nil
	}
	return g.Addresses(repo, "")
}

// Addresses returns those of one remote, or of all if the name is empty, as git rewrites them.
func (g Git) Addresses(repo *Repo, name string) (addresses []string) {
	list, _ := g.run(repo, "remote", "--verbose")
	for line := range strings.Lines(strings.Join(list, "")) {
		fields := strings.Fields(line)
		if len(fields) > 1 && (name == "" || fields[0] == name) {
			addresses = append(addresses, fields[1])
		}
	}
	return addresses
}

// PushRemote returns the name of the remote to which a bare git push goes.
func (g Git) PushRemote(repo *Repo) string {
	branches, _ := g.run(repo, "for-each-ref", "--format=%(HEAD)%(push:remotename)%00", "refs/heads")
	for _, branch := range branches {
		name, isCurrent := strings.CutPrefix(strings.TrimSpace(branch), "*")
		if isCurrent && name != "" {
			return name
		}
	}
	return "origin"
}

// Unpushed returns what the commits of some revisions add that no remote is known to have.
// It stops after about limit bytes, and at a fault.
func (g Git) Unpushed(repo *Repo, limit int, revisions ...string) (texts []forge.Text) {
	ctx, cancel := context.WithTimeout(context.Background(), timeLimit)
	defer cancel()
	command := g.command(ctx, repo, forge.LogArguments(revisions...))
	log, err := command.StdoutPipe()
	if err != nil || command.Start() != nil {
		return nil
	}
	_ = forge.ReadLog(log, func(text forge.Text) error {
		texts = append(texts, text)
		limit -= len(text.Text)
		if limit < 0 {
			return errors.New("enough")
		}
		return nil
	})
	cancel()
	_ = command.Wait()
	return texts
}
