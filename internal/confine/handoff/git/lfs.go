package git

import (
	"encoding/json"
	"fmt"
	"net/url"
	"strings"

	"picket/internal/confine/handoff"
	"picket/internal/confine/handoff/git/forward"
)

// serveLFS is like serveHTTP, for all the remotes that one run of Git LFS uses.
func (r *request) serveLFS(key string) (handoff.Reply, error) {
	return handoff.Reply{}, r.serveUntilEnd(&forward.LFS{Key: key, Open: r.openLFS, Describe: r.Ticket.Describe})
}

func (r *request) openLFS(address string, uploads bool) (forward.Endpoint, error) {
	if err := r.loadSettings(); err != nil {
		return forward.Endpoint{}, err
	}
	if parsed, ok := parseHTTP(address); ok {
		return r.openLFSOverHTTP(parsed, uploads)
	}
	if parsed, ok := parseSSH(address); ok {
		return r.openLFSOverSSH(parsed, uploads)
	}
	return forward.Endpoint{}, errMalformed
}

// reachLFS also has the guard hear of an upload to a remote that is allowed already, since no push may follow.
func (r *request) reachLFS(d destination) error {
	to, err := r.reach(d)
	if err != nil || !d.pushes {
		return err
	}
	question := to.pushQuestion()
	question.Further = true
	return r.judgeInProject(question)
}

// openLFSOverHTTP leaves a download from a stranger to the client, unless git has been allowed to log in there.
func (r *request) openLFSOverHTTP(address *url.URL, uploads bool) (endpoint forward.Endpoint, err error) {
	d := httpDestination(address, uploads)
	endpoint.Href = bareName(d.address) + ".git/info/lfs"
	_, isKnown := d.among(append(r.memory().allowed(false), r.settings.remotes(false)...))
	if !uploads && !isKnown {
		return endpoint, nil
	}
	if err := r.reachLFS(d); err != nil {
		return endpoint, err
	}
	endpoint.Access, err = r.httpAccess(address)
	return endpoint, err
}

// openLFSOverSSH has the server say where its API is, and give a token for it.
func (r *request) openLFSOverSSH(address sshAddress, uploads bool) (endpoint forward.Endpoint, err error) {
	if err := r.reachLFS(sshDestination(address, uploads)); err != nil {
		return endpoint, err
	}
	operation := "download"
	if uploads {
		operation = "upload"
	}
	command, err := r.sshCommand(address, "git-lfs-authenticate "+quote(address.path)+" "+operation)
	if err != nil {
		return endpoint, err
	}
	answer, err := output(command)
	if err != nil {
		return endpoint, fmt.Errorf("%s gives no login for Git LFS: %w", address.host, err)
	}
	_ = json.NewDecoder(strings.NewReader(answer)).Decode(&endpoint.Link) // the address is then missing
	api, ok := parseHTTP(endpoint.Href)
	if !ok {
		return endpoint, fmt.Errorf("%s names no address for Git LFS", address.host)
	}
	endpoint.Access, err = r.httpAccess(api)
	if err == nil {
		endpoint.Access.Login = func() (*forward.Login, error) { return nil, nil }
	}
	return endpoint, err
}
