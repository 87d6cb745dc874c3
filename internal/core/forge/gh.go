package forge

import (
	"cmp"
	"net/url"
	"slices"
	"strings"

	"picket/internal/base/lazy"
	"picket/internal/core/action"
	"picket/internal/core/hole"
	"picket/internal/core/program"
)

// These match gh's subcommand words, with a space after each.
var (
	everydayVerb = lazy.NewRegexp(`^((pr|issue|discussion) (create|new|comment|edit|review|merge|close|reopen|ready` +
		`|lock|unlock|pin|unpin|delete|transfer|revert|update-branch)|release (create|new|upload|edit|delete\S*)` +
		`|label (create|edit|delete|clone)|workflow run|run (rerun|cancel|delete)|cache delete|repo sync) `)
	administrativeVerb = lazy.NewRegexp(`^((secret|variable) (set|delete|remove)|(ssh-key|gpg-key) (add|delete)` +
		`|repo (create|new|fork|edit|rename|archive|unarchive|delete|(deploy-key|autolink) (add|create|new|delete))` +
		`|workflow (enable|disable)) `)
	gistVerb = lazy.NewRegexp(`^gist (create|new|edit|rename|delete) `)
)

func ghWrite(c *program.Command, defaultRepository func() string) (write Write, writes bool) {
	words := slices.Concat(c.Subcommands, program.Texts(c.OperandWords()))
	line := strings.Join(words, " ") + " "
	administrative := administrativeVerb.Compiled().FindString(line)
	switch {
	case c.Has("--help", "--dry-run"):
		return write, false
	case len(words) > 1 && words[0] == "api":
		return apiWrite(c, words[1])
	case gistVerb.MatchString(line):
		return Write{Elsewhere: aGist}, true
	case administrative != "":
		write.Administers = "gh " + strings.TrimSpace(administrative)
	case !everydayVerb.MatchString(line):
		return write, false
	}
	option, _ := c.ValueOf("--repo")
	write.To = parseGhRepository(cmp.Or(repositoryOperand(c, words), option.Text, defaultRepository()))
	return write, true
}

var (
	// takesRepository matches the verbs whose operand is the repository that they change.
	takesRepository = lazy.NewRegexp(`^(edit|archive|unarchive|delete|sync)$`)
	itemAddress     = lazy.NewRegexp(`^https?://[^/]+/[^/]+/[^/]+/(pull|issues|discussions)/\d+`)
)

func repositoryOperand(c *program.Command, words []string) string {
	const afterVerb = 2
	if len(words) <= afterVerb {
		return ""
	}
	operand := words[afterVerb]
	isDoubtful := slices.ContainsFunc(c.Operands, func(o program.Operand) bool {
		return o.Doubtful && o.Text == operand
	})
	switch {
	case words[0] == "repo" && takesRepository.MatchString(words[1]) && !isDoubtful:
		return operand
	case words[1] == "transfer":
		return words[len(words)-1]
	case itemAddress.MatchString(operand):
		return operand
	}
	return ""
}

// parseGhRepository reads OWNER/NAME, HOST/OWNER/NAME or an address. It is zero for what is not known yet.
func parseGhRepository(text string) Repository {
	isAddress := action.SchemeLength(text) > 0 || strings.HasPrefix(text, "git@")
	if repository, ok := ParseAddress(text); ok && isAddress {
		text = repository.String()
	}
	parts := strings.Split(text, "/")
	var repository Repository
	switch {
	case len(parts) == 2:
		repository = At("", text)
	case len(parts) > 2:
		repository = At(parts[0], parts[1]+"/"+parts[2])
	}
	return ifKnown(repository)
}

// ifKnown also leaves out gh's own {owner} and :owner, which stand for the current repository.
func ifKnown(repository Repository) Repository {
	if hole.In(repository.String()) || strings.ContainsAny(repository.Path, "{:") {
		return Repository{}
	}
	return repository
}

func apiWrite(c *program.Command, endpoint string) (Write, bool) {
	if endpoint == "graphql" {
		return graphQLWrite(c)
	}
	method := "GET"
	if c.Has("--field", "--raw-field", "--input") {
		method = "POST"
	}
	given, _ := c.ValueOf("--method")
	hostname, _ := c.ValueOf("--hostname")
	host := hostname.Text
	urlPath, _, _ := strings.Cut("/"+strings.TrimPrefix(endpoint, "/"), "?")
	if action.SchemeLength(endpoint) > 0 {
		parsed, err := url.Parse(endpoint)
		if err != nil {
			return Write{}, false
		}
		host = WebHost(parsed.Host)
		urlPath = parsed.Path
	}
	write, writes := ReadREST(cmp.Or(given.Text, method), host, urlPath)
	write.To = ifKnown(write.To)
	if hole.In(urlPath) && !administrativePart.MatchString(urlPath) {
		write.Administers = "" // the hole may hold slashes
	}
	return write, writes && !hole.In(given.Text) && !IsGraphQL(urlPath)
}

var administrativePart = lazy.NewRegexp(`/(\w*keys|secrets|variables|collaborators|hooks|protection|transfer)(/|$)`)

// WebHost returns the host of the repositories whose API lies at a host.
func WebHost(apiHost string) string {
	return strings.TrimPrefix(strings.TrimPrefix(strings.ToLower(apiHost), "api."), "uploads.")
}

// graphQLWrite sees only the names of mutations. Where their nodes lie is found out when they are sent.
func graphQLWrite(c *program.Command) (write Write, writes bool) {
	for _, field := range slices.Concat(c.ValuesOf("--raw-field"), c.ValuesOf("--field")) {
		query, isQuery := strings.CutPrefix(field.Text, "query=")
		if !isQuery {
			continue
		}
		mutations, _ := ReadGraphQL(hole.Fill(query, "x"), nil)
		for _, mutation := range mutations {
			write.Administers = cmp.Or(write.Administers, mutation.Administers())
			writes = true
		}
	}
	return write, writes
}

// HostOf returns the host that a run of gh is given in an address or a repository's name, or "".
func HostOf(run *action.Action) string {
	if !Runs(run, "gh") {
		return ""
	}
	c := run.Command
	words := slices.Concat(c.Subcommands, program.Texts(c.OperandWords()))
	if len(words) > 1 && words[0] == "api" && action.SchemeLength(words[1]) > 0 {
		host := action.CanonicalHost(action.HostOf(words[1]))
		return ifKnown(Repository{Host: host}).Host
	}
	option, _ := c.ValueOf("--repo")
	return parseGhRepository(cmp.Or(repositoryOperand(c, words), option.Text)).Host
}
