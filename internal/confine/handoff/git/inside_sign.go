package git

import (
	"bytes"
	"io"
	"os"
	"os/exec"
	"slices"

	"golang.org/x/sys/unix"

	"picket/internal/confine/handoff"
	"picket/internal/confine/handoff/shim"
)

// runSigner stands in for gpg and ssh-keygen. Checking a signature stays inside, as does
// signing with a key that the command has made for itself.
func runSigner(s *shim.Shim) (handoff.Reply, error) {
	args := s.Args
	if len(args) > 6 && slices.Equal(args[:5], []string{"-Y", "sign", "-n", "git", "-f"}) {
		keyText, _ := os.ReadFile(args[5]) // a hidden one is the supervisor's to read
		if !bytes.Contains(keyText, []byte("PRIVATE KEY")) {
			return signFile(args[len(args)-1], args[5], string(keyText))
		}
	}
	signsWithGPG := len(args) == 3 && args[0] == "--status-fd=2" && args[1] == "-bsau"
	if signsWithGPG && unix.Access(os.Getenv("GNUPGHOME"), unix.W_OK) != nil {
		return signInput(args[2])
	}
	s.Name = "gpg"
	if len(args) > 0 && args[0] == "-Y" {
		s.Name = "ssh-keygen"
	}
	var err error
	s.Real, err = exec.LookPath(s.Name)
	return handoff.Reply{Inside: true}, err
}

// signInput puts the commit or tag in a file, since the supervisor waits on no pipe.
func signInput(key string) (handoff.Reply, error) {
	payload, err := os.CreateTemp("", "picket-sign-")
	if err != nil {
		return handoff.Reply{}, err
	}
	defer payload.Close()
	_ = os.Remove(payload.Name())
	if _, err := io.Copy(payload, io.LimitReader(os.Stdin, maxPayload+1)); err != nil {
		return handoff.Reply{}, err
	}
	if _, err := payload.Seek(0, io.SeekStart); err != nil {
		return handoff.Reply{}, err
	}
	return send([]shim.File{as(payload, stdin)}, forGPG, key)
}

func signFile(path, key, keyText string) (handoff.Reply, error) {
	payload, err := os.Open(path)
	if err != nil {
		return handoff.Reply{}, err
	}
	defer payload.Close()
	signature, err := os.Create(path + ".sig")
	if err != nil {
		return handoff.Reply{}, err
	}
	defer signature.Close()
	return send([]shim.File{as(payload, stdin), as(signature, stdout)}, forSSHKey, key, keyText)
}
