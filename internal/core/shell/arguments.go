package shell

import (
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"picket/internal/core/action"
	"picket/internal/core/call"
	"picket/internal/core/program"
)

// maxGuesses bounds the paths and addresses that are judged for one call of an unknown tool.
const maxGuesses = 5_000

// guesser finds paths and addresses in the arguments of a tool that Picket does
// not know. An argument's key says how ready it is to take the value for one.
type guesser struct {
	*analyzer
	mayWrite bool
	seen     map[argument]bool
}

// argument is a text among a tool's arguments.
type argument struct {
	text    string
	meaning meaning
	// remote says that the arguments around it name a repository, a bucket or a request.
	remote bool
}

func (a *analyzer) guessArguments(arguments any, mayWrite bool) {
	g := guesser{analyzer: a, mayWrite: mayWrite, seen: map[argument]bool{}}
	g.walk(arguments, argument{}, 0)
}

// walk visits decoded JSON. The items of a list mean what the list's key does.
func (g *guesser) walk(value any, arg argument, depth int) {
	if depth > maxDepth {
		g.limit(fmt.Sprintf("the arguments are nested deeper than the limit of %d", maxDepth))
		return
	}
	switch value := value.(type) {
	case string:
		arg.text = strings.TrimSpace(value)
		if inner, ok := embeddedJSON(arg); ok {
			g.walk(inner, arg, depth+1)
		} else {
			g.argument(arg)
		}
	case []any:
		for _, item := range value {
			g.walk(item, arg, depth+1)
		}
	case map[string]any:
		g.object(value, arg, depth+1)
	}
}

// embeddedJSON decodes arguments that are passed on as text, as a proxy for other tools takes them.
func embeddedJSON(arg argument) (value any, ok bool) {
	if arg.meaning == meansProse || !hasAnyPrefix(arg.text, "{", "[") {
		return nil, false
	}
	err := json.Unmarshal([]byte(arg.text), &value, jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
	return value, err == nil
}

func (g *guesser) object(fields map[string]any, outer argument, depth int) {
	remote := outer.remote || namesRemotePlace(fields)
	for _, key := range slices.Sorted(maps.Keys(fields)) {
		if outer.meaning.isPath() && strings.ContainsAny(key, "./") { // files: {PATH: TEXT}
			g.walk(key, outer, depth)
		}
		g.walk(fields[key], argument{meaning: meaningOf(key), remote: remote}, depth)
	}
}

func (g *guesser) argument(arg argument) {
	if arg.meaning == meansProse || arg.text == "" {
		return
	}
	switch {
	case hasFileScheme(arg.text):
		g.once(arg, func() { g.file(action.FileURLPath(arg.text), arg) })
	case isAddress(arg.text, arg.meaning):
		g.once(arg, func() { g.address(arg.text) })
	case arg.meaning.isPath():
		g.once(arg, func() { g.file(arg.text, arg) })
	case looksLikePath(arg.text):
		g.once(arg, func() {
			if g.isLocalFile(arg.text) { // and not a route or a repository's name
				g.file(arg.text, arg)
			}
		})
	}
}

// once follows an argument, unless an equal one came before or the limit is met.
func (g *guesser) once(arg argument, follow func()) {
	if g.seen[arg] {
		return
	}
	if len(g.seen) >= maxGuesses {
		g.limit(fmt.Sprintf("the arguments name more than the limit of %d paths and addresses", maxGuesses))
		return
	}
	g.seen[arg] = true
	follow()
}

// address records a connection with no direction, since nothing says which way the data goes.
func (g *guesser) address(text string) {
	host := action.HostOf(text)
	if hasWebScheme(text) {
		if action.SchemeLength(text) > 0 && host != action.WebHost(text) { // a browser and curl disagree
			g.connect(host, action.Guessed, program.Span{})
		}
		host = action.WebHost(text)
	}
	g.connect(host, action.Guessed, program.Span{})
}

func (g *guesser) file(text string, arg argument) {
	name := g.locate(text)
	cleaned := path.Clean(name)
	if len(cleaned) > action.MaxPath || strings.Contains(cleaned, "\n") {
		return
	}
	spellings := call.Path{name}
	if g.Real(cleaned) != g.Real(name) { // the tool may take ".." before a symlink
		spellings = append(spellings, cleaned)
	}
	// Anyone can add a key that suggests a remote place, so a file that is here counts regardless.
	isElsewhere := arg.remote && !g.isLocalFile(text)
	if !isElsewhere {
		g.toolFile(action.Read, spellings, action.Guessed, "")
	}
	isTarget := g.mayWrite && arg.meaning != meansSource
	if isTarget && g.couldWrite(cleaned) {
		g.toolFile(action.Write, spellings, action.Guessed, "")
	}
}

// couldWrite tells a file from a route such as /api/users, whose first folder
// does not exist, and from the project or a folder around it, where a tool merely works.
func (g *guesser) couldWrite(name string) bool {
	top, _, _ := strings.Cut(name[1:], "/")
	return !g.Within(g.Project, name) && (g.isOwn(name) || g.Exists("/"+top))
}

func (g *guesser) isOwn(name string) bool { return g.Within(name, g.Home) || g.Within(name, g.Project) }

// locate makes a path absolute.
func (g *guesser) locate(text string) string {
	return absolute(g.Cwd, g.homeExpanded(strings.TrimPrefix(text, "@")))
}

// isLocalFile reports whether a text that need not be a path names a file on
// this machine: one that exists, or one that is spelt out as the user's own.
func (g *guesser) isLocalFile(text string) bool {
	name := g.locate(text)
	if isRooted(text) && g.isOwn(path.Clean(name)) {
		return true
	}
	return g.Exists(name) || g.Exists(path.Clean(name))
}

// looksLikePath asks for a folder in the text, so that a word such as .env stays a word.
func looksLikePath(text string) bool {
	if !strings.Contains(text, "/") || strings.Contains(text, "\n") {
		return false
	}
	return isRooted(text) || !strings.Contains(text, " ")
}

// isRooted reports whether a path says where it starts.
func isRooted(text string) bool {
	first, _, _ := strings.Cut(text, "/")
	return slices.Contains([]string{"", "~", ".", "..", "$HOME", "${HOME}"}, first)
}

func hasFileScheme(text string) bool { return hasPrefixFold(text, "file:/") }

func hasWebScheme(text string) bool {
	return hasPrefixFold(text, "http:") || hasPrefixFold(text, "https:")
}

// isAddress reports whether the whole of a text is something to connect to.
func isAddress(text string, m meaning) bool {
	if hasWebScheme(text) {
		return m == meansAddress || !strings.ContainsAny(text, " \n")
	}
	n := action.SchemeLength(text)
	if n == 0 {
		isExpected := m == meansAddress || m == meansHost
		return isExpected && isHostName(action.HostOf(text), m)
	}
	scheme := strings.ToLower(strings.TrimSuffix(text[:n], "://"))
	return slices.Contains(networkSchemes, scheme)
}

// networkSchemes leaves out the many schemes, such as s3 or memory, whose first part is no host.
var networkSchemes = []string{
	"ws", "wss", "ftp", "ftps", "sftp", "ssh", "git", "git+ssh", "git+https", "tcp", "udp", "smtp",
	"postgres", "postgresql", "mysql", "mongodb", "mongodb+srv", "redis",
}

func isHostName(host string, m meaning) bool {
	if host == "" || hasAnyPrefix(host, ".", "~", "$") || strings.ContainsAny(host, " \n") {
		return false
	}
	isUnmistakable := strings.ContainsAny(host, ".:") || host == "localhost"
	return m == meansHost || isUnmistakable
}
