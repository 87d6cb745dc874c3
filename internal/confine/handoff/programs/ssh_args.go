package programs

import (
	"fmt"
	"slices"
	"strings"

	"picket/internal/base/hint"
	"picket/internal/base/lazy"
	"picket/internal/confine/handoff"
)

// ssh's options, by whether they take a value.
const (
	sshFlags  = "1246AaCfGgKkMNnqsTtVvXxYy"
	sshValued = "BbcDEeFIiJLlmOoPpQRSWw"
)

// sshRequest is a command line of ssh. It is run as it was understood, and not as it was written.
type sshRequest struct {
	options     []sshOption
	destination string
	command     []string
}

type sshOption struct {
	letter byte
	value  string
}

// The user's settings may put a host or a user into a command for a shell.
var sshDestination = lazy.NewRegexp(`^(ssh://)?(\w[\w.+@-]*@)?[\w:\[][\w.:\]-]*/?$`)

// parseSSH takes options after the destination too, as ssh does.
func parseSSH(args []string) (*sshRequest, error) {
	request := &sshRequest{}
	optionsEnded := false
	for len(args) > 0 {
		var err error
		word := args[0]
		switch isOption := !optionsEnded && len(word) > 1 && word[0] == '-'; {
		case isOption && word == "--":
			optionsEnded = true
			args = args[1:]
		case isOption:
			args, err = request.takeOptions(word[1:], args[1:])
		case request.destination == "" && word != "":
			request.destination = word
			args = args[1:]
		default:
			request.command = args
			args = nil
		}
		if err != nil {
			return nil, err
		}
	}
	if !sshDestination.MatchString(request.destination) {
		return nil, hint.Errorf("ssh needs a plain destination, and got %.100q", request.destination).
			With("write it as user@host")
	}
	return request, nil
}

// takeOptions reads one word of options, and returns the words that are left.
func (r *sshRequest) takeOptions(letters string, rest []string) ([]string, error) {
	for i := range len(letters) {
		letter := letters[i]
		attached := letters[i+1:]
		switch {
		case letter == 'f':
			return nil, hint.Errorf("ssh -f would outlive its hand-off").With("leave -f out, and end the line with &")
		case strings.IndexByte(sshFlags, letter) >= 0:
			r.options = append(r.options, sshOption{letter: letter})
		case strings.IndexByte(sshValued, letter) < 0:
			return nil, hint.Errorf("ssh's option -%c is not known", letter).With("%s", runOutside)
		case attached != "":
			r.options = append(r.options, sshOption{letter, attached})
			return rest, nil
		case len(rest) == 0 || rest[0] == "":
			return nil, fmt.Errorf("ssh's option -%c lacks its value", letter)
		default:
			r.options = append(r.options, sshOption{letter, rest[0]})
			return rest[1:], nil
		}
	}
	return rest, nil
}

func (r *sshRequest) args() []string {
	var args []string
	for _, option := range r.options {
		args = append(args, option.String())
	}
	return slices.Concat(args, []string{"--", r.destination}, r.command)
}

func (o sshOption) String() string { return "-" + string(o.letter) + o.value }

var (
	harmlessSSHFlag    = lazy.NewRegexp(`^-([246aCGkNnqsTtVvx]|enone|Snone|[cm][\w@.,+^-]+)$`)
	harmlessSSHSetting = lazy.NewRegexp(`(?i)^-o(` +
		`(BatchMode|ConnectTimeout|ConnectionAttempts|ServerAlive(Interval|CountMax)|TCPKeepAlive|Compression` +
		`|LogLevel|RequestTTY|IdentitiesOnly|PreferredAuthentications|(Password|Pubkey|KbdInteractive)Authentication` +
		`|NumberOfPasswordPrompts|AddressFamily|ClearAllForwardings|CheckHostIP|Control(Master|Persist)` +
		`|StrictHostKeyChecking)[ =][\w,-]+` +
		`|(Forward(Agent|X11)|PermitLocalCommand)[ =]no|(RemoteCommand|ControlPath)[ =]none` +
		`|UserKnownHostsFile[ =]/dev/null|SendEnv[ =]GIT_PROTOCOL)$`)
	// sshRoute matches what says where the connection goes, and as whom.
	sshRoute       = lazy.NewRegexp(`^-([plJ]|o(?i:Port|User|HostName)[ =])\w[\w.@:-]*$`)
	sshPortSetting = lazy.NewRegexp(`^-o(?i:Port)[ =]`)
	sshUser        = lazy.NewRegexp(`^-(l|o(?i:User)[ =])`)
	// sshTunnel matches a forwarding between TCP ports. That of a Unix socket has a path in it.
	sshTunnel = lazy.NewRegexp(`^-[LDW][\w.:\[\]-]+$`)
)

// withUser returns the destination as user@host if -l alone names the user, as it does from scp and rsync.
func (r *sshRequest) withUser() string {
	isOther := func(o sshOption) bool { return !sshUser.MatchString(o.String()) }
	users := slices.DeleteFunc(slices.Clone(r.options), isOther)
	isPlain := len(users) == 1 && users[0].letter == 'l' && sshRoute.MatchString(users[0].String())
	if !isPlain || strings.ContainsAny(r.destination, "@/") {
		return r.destination
	}
	return users[0].value + "@" + r.destination
}

// concerns gives the reasons to ask. reachesLocally says that an option may
// name a program, a file or a socket that the caller chose.
func (r *sshRequest) concerns(mayBePlanted func(string) bool) (concerns []handoff.Concern, reachesLocally bool) {
	destination := r.withUser()
	route := destination
	for _, option := range r.options {
		text := option.String()
		switch {
		case harmlessSSHFlag.MatchString(text), harmlessSSHSetting.MatchString(text):
		case option.letter == 'l' && destination != r.destination:
		case sshRoute.MatchString(text):
			route += " " + sshPortSetting.Compiled().ReplaceAllString(text, "-p")
		case sshTunnel.MatchString(text):
			reason := fmt.Sprintf("ssh opens the tunnel %s through %s.", text, destination)
			concerns = append(concerns, handoff.Concern{Reason: reason})
		case option.letter == 'i':
			reason := fmt.Sprintf("ssh logs in to %s with the key %q.", destination, option.value)
			concerns = append(concerns, handoff.Concern{Reason: reason})
			reachesLocally = reachesLocally || mayBePlanted(option.value)
		default:
			reason := fmt.Sprintf("ssh's option %q may run a program here, use a file, or lend your keys.", text)
			concerns = append(concerns, handoff.Concern{Reason: reason, Once: true})
			reachesLocally = true
		}
	}
	host := handoff.Concern{Reason: fmt.Sprintf("ssh connects to %s with your keys.", route)}
	return append([]handoff.Concern{host}, concerns...), reachesLocally
}
