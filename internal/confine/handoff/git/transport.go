package git

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"picket/internal/confine/handoff"
	"picket/internal/confine/handoff/git/forward"
	"picket/internal/confine/handoff/git/wire"
	"picket/internal/core/forge"
)

// destination is a repository that git wants to reach.
type destination struct {
	address string // holds no password
	is      func(address string) bool
	pushes  bool
	isLocal bool
}

func (d destination) among(remotes []remote) (remote, bool) {
	i := slices.IndexFunc(remotes, func(r remote) bool { return d.is(r.address) })
	if i < 0 {
		return remote{address: d.address}, false
	}
	return remotes[i], true
}

// reach judges a connection. One to a remote that is not the project's own always asks.
func (r *request) reach(d destination) (remote, error) {
	if err := r.loadSettings(); err != nil {
		return remote{}, err
	}
	if allowed, ok := d.among(r.memory().allowed(d.pushes)); ok {
		return allowed, nil
	}
	to, isOwn := d.among(r.settings.remotes(d.pushes))
	question := handoff.Question{Argv: []string{"git", "fetch", to.word()}}
	reason := "Git would fetch from %s with your login. It is not one of the project's remotes."
	if d.pushes {
		question = to.pushQuestion()
		reason = "Git would push to %s as you. It is not one of the project's remotes."
	}
	question.Leaves = true
	question.Network = !d.isLocal
	if !isOwn && question.Writes == nil {
		question.Concerns = concern(fmt.Sprintf(reason, d.address))
	}
	if err := r.judgeInProject(question); err != nil {
		return remote{}, err
	}
	r.memory().allow(d.pushes, to)
	return to, nil
}

// pushQuestion has no writes for a folder.
func (r remote) pushQuestion() handoff.Question {
	question := handoff.Question{Argv: []string{"git", "push", r.word()}}
	repository, isOnNetwork := forge.ParseAddress(r.address)
	if isOnNetwork {
		question.Writes = []forge.Write{{To: repository}}
	}
	if isOnNetwork && r.name != "" {
		question.Remotes = []forge.Repository{repository}
	}
	return question
}

// OwnRepositories returns those that the project's remotes name, as far as its config can be believed.
func OwnRepositories(c *handoff.Call) ([]forge.Repository, error) {
	r := &request{Call: c}
	if err := r.loadSettings(); err != nil {
		return nil, err
	}
	var addresses []string
	for _, own := range slices.Concat(r.settings.remotes(false), r.settings.remotes(true)) {
		addresses = append(addresses, own.address)
	}
	return forge.ParseAddresses(addresses), nil
}

// word is how a person would name the remote.
func (r remote) word() string { return cmp.Or(r.name, r.address) }

// pushCheck judges the updates that a push really sends, since confined code need not go through the shim.
type pushCheck struct {
	*request
	answers *bufio.Reader // from the witness
}

func (r *request) newPushCheck() pushCheck {
	return pushCheck{r, bufio.NewReader(r.file(witnessFile))}
}

func (p pushCheck) check(to remote, updates []wire.Update) error {
	if updates == nil {
		return nil
	}
	var forced, deleted []string
	for _, u := range updates {
		name := strings.TrimPrefix(u.Ref, branches)
		if strings.HasPrefix(name, "-") {
			name = u.Ref // or the rules would take it for an option
		}
		switch {
		case u.Creates() && !u.Deletes(), p.fastForwards(u), p.memory().wasAnnounced(to, u):
		case u.Deletes():
			deleted = append(deleted, name)
		default:
			forced = append(forced, name)
		}
	}
	if err := p.judgePush("--force", to, forced); err != nil {
		return err
	}
	if err := p.judgePush("--delete", to, deleted); err != nil {
		return err
	}
	return p.judgeContent(to, updates)
}

func (p pushCheck) judgePush(option string, to remote, refs []string) error {
	if refs == nil {
		return nil
	}
	return p.judgeInProject(handoff.Question{Argv: append([]string{"git", "push", option, to.word()}, refs...)})
}

// pushThrough runs a program that receives a push. Its input starts only once the updates are allowed.
func (r *request) pushThrough(to remote, run func(input *os.File) (handoff.Reply, error)) (handoff.Reply, error) {
	input, feed, err := os.Pipe()
	if err != nil {
		return handoff.Reply{}, err
	}
	defer input.Close()
	refused := make(chan error, 1)
	go func() {
		defer feed.Close()
		refused <- r.passPush(to, feed)
	}()
	reply, err := run(input)
	select {
	case refusal := <-refused:
		return reply, cmp.Or(refusal, err)
	default:
		return reply, err
	}
}

func (r *request) passPush(to remote, feed io.Writer) error {
	updates, read, err := wire.ReadPush(r.file(stdin))
	if errors.Is(err, io.EOF) {
		return nil
	}
	if err != nil {
		return forward.Unreadable(err)
	}
	if err := r.newPushCheck().check(to, updates); err != nil {
		return err
	}
	if _, err := feed.Write(read); err == nil {
		_, _ = io.Copy(feed, r.file(stdin)) // the program's status says whether it had enough
	}
	return nil
}
