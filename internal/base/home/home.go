// Package home says where Picket keeps a user's files. Start with [Find].
package home

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"

	"picket/internal/base/hint"
)

// Dirs are absolute paths. Config and State are one folder under PICKET_HOME.
type Dirs struct {
	User   string // the user's home folder
	Config string // holds the user's picket.toml
	State  string // holds everything that Picket writes, and its socket
}

// Find reads the folders from the environment. The extension's connection
// finds the state folder by the same steps.
func Find(getenv func(string) string) (Dirs, error) {
	user := getenv("HOME")
	if !filepath.IsAbs(user) {
		return Dirs{}, hint.Errorf("HOME is %q, not an absolute path", user).With("set HOME to your home folder")
	}
	user = filepath.Clean(user)
	if all := getenv("PICKET_HOME"); all != "" {
		if !filepath.IsAbs(all) {
			return Dirs{}, hint.Errorf("PICKET_HOME is %q, not an absolute path", all).
				With("give the full path, so that every agent finds the same folder")
		}
		return Dirs{User: user, Config: filepath.Clean(all), State: filepath.Clean(all)}, nil
	}
	xdg := func(name, fallback string) string {
		if dir := getenv(name); filepath.IsAbs(dir) {
			return filepath.Join(dir, "picket")
		}
		return filepath.Join(user, fallback, "picket")
	}
	return Dirs{
		User:   user,
		Config: xdg("XDG_CONFIG_HOME", ".config"),
		State:  xdg("XDG_STATE_HOME", ".local/state"),
	}, nil
}

// Policy is the user's picket.toml.
func (d Dirs) Policy() string { return filepath.Join(d.Config, "picket.toml") }

// Socket is where the daemon listens. It is not in XDG_RUNTIME_DIR, which
// differs between a desktop, ssh and cron and would give one user two daemons.
func (d Dirs) Socket() string { return filepath.Join(d.State, "picket.sock") }

// PiAgent is Pi's agent folder.
func (d Dirs) PiAgent(getenv func(string) string) string {
	dir := cmp.Or(getenv("PI_CODING_AGENT_DIR"), "~/.pi/agent")
	if dir == "~" || len(dir) > 1 && dir[:2] == "~/" {
		return filepath.Join(d.User, dir[1:])
	}
	return dir
}

// MakeState creates the state folder, and makes sure that only its owner can
// enter it.
func (d Dirs) MakeState() error {
	if err := os.MkdirAll(d.State, 0o700); err != nil {
		return hint.Errorf("cannot create Picket's state folder: %w", err).
			With("set PICKET_HOME to a folder that you can write")
	}
	info, err := os.Stat(d.State)
	if err != nil {
		return err
	}
	if owner := info.Sys().(*syscall.Stat_t).Uid; int(owner) != os.Geteuid() {
		return hint.Errorf("%s belongs to user %d", d.State, owner).With("set PICKET_HOME to a folder of your own")
	}
	if info.Mode().Perm()&0o077 == 0 {
		return nil
	}
	// Closing a folder such as /tmp would shut out everyone else who uses it.
	if isShared(d.State) {
		return hint.Errorf("%s is shared with other users", d.State).With("set PICKET_HOME to a folder of Picket's own")
	}
	return os.Chmod(d.State, info.Mode().Perm()&0o700)
}

func isShared(dir string) bool {
	info, err := os.Stat(dir)
	return err == nil && info.Mode()&os.ModeSticky != 0
}

// Project returns the git work tree around cwd, else cwd itself, with symbolic
// links resolved. A folder such as /tmp is no work tree: any user can put a .git
// there, and Codex's sandbox does.
func Project(cwd string) string {
	if resolved, err := filepath.EvalSymlinks(cwd); err == nil {
		cwd = resolved
	}
	for dir := cwd; ; dir = filepath.Dir(dir) {
		if _, err := os.Lstat(filepath.Join(dir, ".git")); err == nil && !isShared(dir) {
			return dir
		}
		if dir == filepath.Dir(dir) {
			return cwd
		}
	}
}

// WriteFile replaces a file in one step, so that no reader sees half of it.
// Missing folders are created with a matching mode.
func WriteFile(path string, data []byte, mode os.FileMode) error {
	if err := os.MkdirAll(filepath.Dir(path), mode|mode>>2&0o111); err != nil {
		return err
	}
	temp, err := os.CreateTemp(filepath.Dir(path), ".picket-*")
	if err != nil {
		return err
	}
	defer os.Remove(temp.Name())
	_, err = temp.Write(data)
	if err := cmp.Or(err, temp.Chmod(mode), temp.Sync(), temp.Close()); err != nil {
		return fmt.Errorf("cannot write %s: %w", path, err)
	}
	return os.Rename(temp.Name(), path)
}

// Shorten writes a path below the user's home folder with ~/, for a person to read.
func (d Dirs) Shorten(path string) string {
	if rest, ok := strings.CutPrefix(path, d.User+"/"); ok && d.User != "" {
		return "~/" + rest
	}
	return path
}
