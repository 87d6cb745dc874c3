// Package shim is the confined side of a hand-off. The picket binary is a shim
// when it is started through a link in a folder of shims.
//
// The usual cases end in init, before the rest of the program is initialised.
// What is left stands in [Active], for handoff.RunShim. Go initialises the first
// ready package in the order of import paths, so importing anything but syscall
// and runtime would let nearly all the others go first.
package shim

import "syscall"

const (
	// FolderPrefix begins the name of a folder of shims. Beside each link NAME, a file .NAME describes it.
	FolderPrefix = "picket-shims-"
	// Entry is the link through which a program enters a sandbox: its arguments are the folder
	// that was judged, the program's path, and the program's own arguments, from its name on.
	Entry = "picket-enter"
	// Refused is the exit status of a hand-off that did not run, as a shell gives for a program that it may not start.
	Refused = 126
)

// Description is the content of the file beside a link.
type Description struct {
	Real      string   // the installed program's path; empty if the shim stands for none
	HasInside bool     // the program has code of its own to run in the shim
	AsksFirst []string // first arguments, or [Any], with which that code runs only if the supervisor replies Inside
	Direct    []string // first arguments with which the real program runs at once
}

// Any stands for all first arguments.
const Any = "*"

// Encode returns the file's content.
func (d Description) Encode() []byte {
	inside := flag(d.HasInside)
	for _, word := range d.AsksFirst {
		inside += " " + word
	}
	return join(append([]string{d.Real, inside}, d.Direct...))
}

func parseDescription(fields []string) Description {
	inside := splitAt(fields[1]+" ", ' ')
	return Description{Real: fields[0], HasInside: inside[0] != "", AsksFirst: inside[1:], Direct: fields[2:]}
}

// Shim is one start of a shim.
type Shim struct {
	Description
	Name string
	Args []string // without the name
	// Pending is the hand-off that init began, if its program is still running.
	Pending *Conn
	// Granted holds the variables with which the supervisor has let the real program start, when it was asked first.
	Granted []string
	// Child is the real program, if init has started it with those.
	Child *Child
}

// Child runs while the rest of this binary is initialised. Its renames wait until then.
type Child struct {
	PID     int
	Renames int // see [Subscribe]
}

// Active is nil unless this process is a shim.
var Active *Shim

func init() {
	argv := split(readFile("/proc/self/cmdline"))
	if len(argv) == 0 {
		return
	}
	if _, name := cutLast(argv[0], '/'); name == Entry && len(argv) > 3 {
		enter(argv[1], argv[2], argv[3:])
	}
	Active = find(argv)
	if Active != nil {
		Active.begin()
	}
}

func find(argv []string) *Shim {
	folder, name := cutLast(argv[0], '/')
	if name == "picket" {
		return nil
	}
	folders := []string{folder}
	if folder == "" {
		searchPath, _ := syscall.Getenv("PATH")
		folders = splitAt(searchPath+":", ':')
	}
	for _, folder := range folders {
		if _, base := cutLast(folder, '/'); !hasPrefix(base, FolderPrefix) {
			continue
		}
		if fields := split(readFile(folder + "/." + name)); len(fields) >= 2 {
			return &Shim{Description: parseDescription(fields), Name: name, Args: argv[1:]}
		}
	}
	return nil
}

// begin returns only if there is more to do than this package can.
func (s *Shim) begin() {
	if s.Real != "" && (s.beginsWith(s.Direct) || Ticket() == "") {
		s.Finish(Reply{Inside: true}, nil) // without a ticket, a build has kept the shim's path and now runs outside
	}
	if s.HasInside && !s.beginsWith(s.AsksFirst) {
		return
	}
	conn, err := Send(s.Name, s.Args, s.files())
	if err != nil {
		s.Finish(Reply{}, err)
	}
	reply, ended, err := conn.Next()
	if err == nil && !ended && conn.repliesSoon() {
		reply, ended, err = conn.Next()
	}
	if reply.Inside && s.HasInside {
		conn.Close()
		s.Granted = reply.Env
		s.startChild()
		return
	}
	if err != nil || ended {
		s.Finish(reply, err)
	}
	s.Pending = conn
}

func (s *Shim) beginsWith(words []string) bool {
	return contains(words, Any) || len(s.Args) > 0 && contains(words, s.Args[0])
}

// files lists the streams, and the files that a shell's <(...) has put among the arguments.
func (s *Shim) files() []File {
	files := Streams()
	for _, arg := range s.Args {
		folder, name := cutLast(arg, '/')
		fd, isNumber := parseNumber(name)
		isNamed := isNumber && hasSuffix(folder, "/dev/fd") && fd > syscall.Stderr
		var status syscall.Stat_t
		if isNamed && syscall.Fstat(fd, &status) == nil {
			files = append(files, File{Own: fd, As: fd})
		}
	}
	return files
}

// Finish does what a reply says, and does not return.
func (s *Shim) Finish(reply Reply, err error) {
	switch {
	case err != nil:
		fail(s.Name + " could not be handed off, so it did not run or was ended: " + err.Error())
	case reply.Inside:
		err := syscall.Exec(s.Real, append([]string{s.Name}, s.Args...), withVariables(reply.Env))
		fail("cannot start " + s.Name + ": " + err.Error())
	case reply.Message != "":
		say(reply.Message)
	}
	syscall.Exit(reply.Status)
}

func withVariables(pairs []string) []string {
	for _, pair := range pairs {
		name, value := cut(pair, '=')
		_ = syscall.Setenv(name, value) // the supervisor chose them
	}
	return syscall.Environ()
}

// enter makes sure that no link has taken the folder's place since it was judged.
func enter(folder, program string, argv []string) {
	actual, _ := syscall.Getwd()
	if actual != folder {
		fail("the folder " + folder + " was moved, so " + argv[0] + " did not run")
	}
	err := syscall.Exec(program, argv, syscall.Environ())
	fail("cannot start " + program + ": " + err.Error())
}

func say(text string) { _ = writeAll(syscall.Stderr, []byte("picket: "+text+"\n")) }

func fail(text string) {
	say(text)
	syscall.Exit(Refused)
}
