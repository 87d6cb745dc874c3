package git

import (
	"bytes"
	"cmp"
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"

	"picket/internal/base/hint"
	"picket/internal/base/lazy"
	"picket/internal/confine/handoff"
)

const maxPayload = 16 << 20

// signable is the start of a commit or a tag. A signature over anything else could pass for the user's word.
var signable = lazy.NewRegexp(
	`\A(tree [0-9a-f]{40,64}\n(parent [0-9a-f]{40,64}\n)*author |object [0-9a-f]{40,64}\ntype \w+\ntag )`)

func (r *request) signWithGPG(key string) (handoff.Reply, error) {
	payload, err := r.readPayload()
	if err != nil {
		return handoff.Reply{}, err
	}
	program := cmp.Or(r.settings.last("gpg.program", "gpg.openpgp.program"), "gpg")
	return r.runSigner(program, payload, "--status-fd=2", "-bsau", key)
}

// signWithSSHKey uses only the key in the user's settings: any other path would be read outside.
func (r *request) signWithSSHKey(args []string) (handoff.Reply, error) {
	output, err := r.plainFile(stdout)
	if err != nil {
		return handoff.Reply{}, err
	}
	payload, err := r.readPayload()
	if err != nil {
		return handoff.Reply{}, err
	}
	// Unlike a temp folder, this is out of a confined command's reach.
	private, err := os.MkdirTemp(r.Command.Profile.IndexDir, "signing-")
	if err != nil {
		return handoff.Reply{}, err
	}
	defer os.RemoveAll(private)
	key := r.expandHome(r.settings.last("user.signingkey"))
	literal := strings.TrimPrefix(key, "key::")
	isLiteral := literal != "" && len(args) == 2 && literal == args[1] // git has put it in a temp file
	if isLiteral {
		key = filepath.Join(private, "key.pub")
		err = os.WriteFile(key, []byte(literal), 0o600)
	} else if key != args[0] {
		err = hint.Errorf("only the key that user.signingKey names can sign").With(runOutside)
	}
	object := filepath.Join(private, "object")
	if err := cmp.Or(err, os.WriteFile(object, payload, 0o600)); err != nil {
		return handoff.Reply{}, err
	}
	program := cmp.Or(r.settings.last("gpg.ssh.program"), "ssh-keygen")
	reply, err := r.runSigner(program, nil, "-Y", "sign", "-n", "git", "-f", key, object)
	if err != nil || reply.Status != 0 {
		return reply, err
	}
	signature, err := os.ReadFile(object + ".sig")
	if err == nil {
		_, err = output.Write(signature)
	}
	return reply, err
}

func (r *request) readPayload() ([]byte, error) {
	input, err := r.plainFile(stdin)
	if err != nil {
		return nil, err
	}
	payload, err := io.ReadAll(io.LimitReader(input, maxPayload+1))
	if err != nil {
		return nil, err
	}
	if len(payload) > maxPayload || !signable.Compiled().Match(payload) {
		return nil, hint.Errorf("only a commit or a tag of up to %d MiB is signed", maxPayload>>20).With(runOutside)
	}
	question := handoff.Question{Argv: []string{"git", "commit", "--gpg-sign"}, Leaves: true}
	return payload, errors.Join(r.loadSettings(), r.judgeInProject(question))
}

func (r *request) runSigner(program string, input []byte, args ...string) (handoff.Reply, error) {
	program = r.expandHome(program)
	if err := r.checkHelpers(program); err != nil {
		return handoff.Reply{}, err
	}
	command, err := r.outside("env", append([]string{program}, args...)...)
	if err != nil {
		return handoff.Reply{}, err
	}
	command.Stdin = bytes.NewReader(input)
	command.Stdout = r.file(stdout)
	command.Stderr = r.file(stderr)
	return statusOf(command.Run())
}
