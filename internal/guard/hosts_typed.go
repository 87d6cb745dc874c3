package guard

import (
	"slices"
	"strings"

	"picket/internal/base/lazy"
	"picket/internal/confine/profile"
	"picket/internal/core/action"
	"picket/internal/core/call"
	"picket/internal/core/program"
	"picket/internal/core/shell"
	"picket/internal/guard/state"
)

// A URL that the person typed may be fetched as typed. Nothing else may go to its
// host, so the call must have no way to add to the request or to make another.

// maxTyped bounds the URLs that a session remembers. The latest stay.
const maxTyped = 200

var (
	urlInText = lazy.NewRegexp("(?i)https?://[^\\s<>\"'`]+")
	// attachedFile is how Pi puts a file into a prompt.
	attachedFile = lazy.NewRegexp(`(?s)<file name=.*</file>`)
)

// Typed notes the URLs in a prompt that the person typed. It stores only their digests.
func (s *Session) Typed(prompt string) error {
	if s.parent != "" {
		return nil // a model wrote a subagent's prompt
	}
	prompt = attachedFile.Compiled().ReplaceAllString(prompt, " ")
	urls := urlInText.Compiled().FindAllString(prompt, maxTyped/2)
	if urls == nil {
		return nil
	}
	tx := s.begin()
	defer tx.end()
	digests, _, err := state.TypedURLs.Get(s.guard.Store, s.id)
	if err != nil {
		return err
	}
	for _, url := range urls {
		withoutPunctuation := strings.TrimRight(url, ".,;:!?)]}*")
		digests = append(digests, s.urlDigest(url), s.urlDigest(withoutPunctuation))
	}
	digests = slices.Compact(digests)
	digests = digests[max(0, len(digests)-maxTyped):]
	tx.write(state.TypedURLs.Put(s.id, digests, s.guard.Now()))
	return tx.commit()
}

// urlDigest leaves out the fragment, which is never sent, and a final slash.
func (s *Session) urlDigest(url string) string {
	sent, _, _ := strings.Cut(url, "#")
	return s.guard.Digest([]byte(strings.TrimSuffix(sent, "/")))
}

// typedHosts returns the hosts that the call reaches, if it does nothing on the network but fetch typed URLs.
func (c *Case) typedHosts() (hosts []string, err error) {
	digests, _, err := state.TypedURLs.Get(c.session.guard.Store, c.session.Root())
	if digests == nil || err != nil {
		return nil, err
	}
	for _, url := range c.plainFetches() {
		if !slices.Contains(digests, c.session.urlDigest(url)) {
			return nil, nil
		}
		hosts = append(hosts, action.CanonicalHost(action.WebHost(url)))
	}
	return hosts, nil
}

// plainFetches returns the URLs that the call fetches, or nil if it could send anything else.
func (c *Case) plainFetches() []string {
	if connection := c.Request.Connection; connection != nil {
		return c.fetchesOfCommand(connection.Command, c.commandActions())
	}
	switch op := c.Op.(type) {
	case call.Shell:
		return c.fetchesOfCommand(op.Command, c.Actions)
	case call.Fetch:
		return op.URLs
	}
	return fetchesOfTool(c.Args)
}

func (c *Case) fetchesOfCommand(text string, actions []action.Action) (urls []string) {
	if !c.runsOnlyPlainPrograms(text) {
		return nil
	}
	for _, a := range actions {
		isSocket := a.Kind == action.Connect && !a.Traits.Has(action.Web)
		if !a.Specific() || a.Traits.Has(action.Upload) || isSocket {
			return nil
		}
		if a.Command == nil || onlyPassesText(a.Command.Name) {
			continue
		}
		fetched := fetchesOfRun(a.Command)
		if fetched == nil {
			return nil
		}
		urls = append(urls, fetched...)
	}
	return urls
}

// runsOnlyPlainPrograms reports whether a command can only fetch and pass text on, with programs
// that no confined command can have put there.
func (c *Case) runsOnlyPlainPrograms(text string) bool {
	names := shell.LiteralPrograms(text)
	if names == nil {
		return false
	}
	env := c.situation().Env
	widest := profile.Widest(c.Policy, env)
	slices.Sort(names)
	for _, name := range slices.Compact(names) {
		if plainOptions(name) == nil && !onlyPassesText(name) {
			return false
		}
		_, shadowed := widest.Program(name, env.Vars["PATH"])
		if shadowed {
			return false
		}
	}
	return true
}

// plainOptions lists those of a program that put nothing into its request.
func plainOptions(name string) []string {
	switch name {
	case "curl":
		return []string{
			"-s", "--silent", "-S", "--show-error", "-L", "--location", "-f", "--fail", "-i", "--include",
			"-I", "--head", "-v", "--verbose", "-o", "--output", "-O", "--remote-name",
			"-m", "--max-time", "--connect-timeout", "--retry", "--compressed",
		}
	case "wget":
		return []string{
			"-q", "--quiet", "-nv", "-O", "--output-document", "-P", "--directory-prefix", "-T", "--timeout",
		}
	}
	return nil
}

func fetchesOfRun(command *program.Command) (urls []string) {
	plain := plainOptions(command.Name)
	addsToRequest := func(o program.Option) bool { return !slices.Contains(plain, o.Name) }
	if plain == nil || slices.ContainsFunc(command.Options, addsToRequest) {
		return nil
	}
	for _, operand := range command.Operands {
		urls = append(urls, operand.Text)
	}
	return urls
}

// fetchesOfTool passes over the arguments that say how to show a page. Any other text counts as a URL.
func fetchesOfTool(input any) (urls []string) {
	args, _ := input.(map[string]any)
	for name, value := range args {
		if slices.Contains([]string{"prompt", "format"}, name) {
			continue
		}
		values, isList := value.([]any)
		if !isList {
			values = []any{value}
		}
		for _, one := range values {
			switch one := one.(type) {
			case string:
				urls = append(urls, one)
			case map[string]any, []any:
				return nil
			}
		}
	}
	return urls
}
