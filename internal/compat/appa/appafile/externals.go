package appafile

import (
	"cmp"
	"math"
	"path/filepath"
	"strings"
	"time"

	"picket/internal/compat/appa/external"
	"picket/internal/compat/appa/flow"
	"picket/internal/core/label"
)

const kindRecorder = "recorder"

func (c *compiler) readExternals() error {
	if err := c.readLimits(); err != nil {
		return err
	}
	c.Flow.Directory.Sources = map[string]flow.Source{}
	for _, f := range c.files {
		for _, section := range f.Externals.sections() {
			if err := c.readSection(f, section); err != nil {
				return err
			}
		}
	}
	return c.checkLookups()
}

func (c *compiler) readLimits() error {
	written := c.root.Externals
	timeout, timeoutErr := c.readLimit("timeout_ms", written.TimeoutMS, 5000)
	reviewTimeout, reviewErr := c.readLimit("review_timeout_ms", written.ReviewTimeoutMS, 600_000)
	maxBody, bodyErr := c.readLimit("max_body_bytes", written.MaxBodyBytes, 65536)
	c.Externals.Timeout = time.Duration(timeout) * time.Millisecond
	c.Externals.ReviewTimeout = time.Duration(reviewTimeout) * time.Millisecond
	c.Externals.MaxBody = maxBody
	return cmp.Or(timeoutErr, reviewErr, bodyErr)
}

func (c *compiler) readLimit(key string, written *int, fallback int) (int, error) {
	if written == nil {
		return fallback, nil
	}
	if *written <= 0 {
		return 0, c.root.at("externals", key).errorf("%s must be above zero", key).
			With("leave it out to get %d", fallback)
	}
	return min(*written, math.MaxInt32), nil
}

// section is one table of bindings under [externals].
type section struct {
	key, kind string
	bindings  map[string]bindingTable
	forbidden []string // the keys of a binding that this kind does not take
}

func (t externalsTable) sections() []section {
	audienceKeysAnd := func(more ...string) []string {
		return append([]string{"readers", "selectors", "lookup"}, more...)
	}
	return []section{
		{"authorities", flow.KindAuthority, t.Authorities, audienceKeysAnd("hint")},
		{"sanitizers", flow.KindSanitizer, t.Sanitizers, audienceKeysAnd("hint")},
		{"annotators", flow.KindAnnotation, t.Annotators, audienceKeysAnd("hint", "builtin", "uses")},
		{"context", flow.KindContext, t.Context, audienceKeysAnd("builtin", "uses")},
		{"audience", flow.KindAudience, t.Audience, []string{"builtin", "uses", "hint"}},
		{"recorders", kindRecorder, t.Recorders, audienceKeysAnd("hint")},
	}
}

func (c *compiler) readSection(f *file, s section) error {
	for _, name := range sortedKeys(s.bindings) {
		at := f.at("externals", s.key, name)
		key, keyAt := at.firstWritten(s.forbidden...)
		if key != "" {
			return keyAt.errorf("externals.%s does not take %s", s.key, key).With("remove it")
		}
		if err := c.bind(at, external.Key{Kind: s.kind, Name: name}, s.bindings[name]); err != nil {
			return err
		}
	}
	return nil
}

func (c *compiler) bind(at place, key external.Key, table bindingTable) error {
	if earlier, taken := c.bound[key]; taken {
		return at.errorf("%s is bound twice", key.Name).With("it is also bound at %s", earlier)
	}
	if err := table.check(at); err != nil {
		return err
	}
	c.bound[key] = at
	table.Builtin = cmp.Or(table.Builtin, table.Uses)
	c.Externals.Bindings[key] = external.Binding{
		URL: table.URL, Command: table.Command, Builtin: table.Builtin, Readers: table.Readers,
		TokenEnv: table.TokenEnv, Dir: filepath.Dir(at.file.Path),
	}
	if table.Builtin != "" && !external.Supports(key.Kind, table.Builtin) {
		_, written := at.firstWritten("builtin", "uses")
		c.warn(written, "builtin %q of %s is not supported: calls that need it are refused", table.Builtin, key.Name)
	}
	switch key.Kind {
	case flow.KindContext:
		c.Flow.Context = append(c.Flow.Context, key.Name)
	case flow.KindAudience:
		return c.readSource(at, key.Name, table)
	}
	return nil
}

func (b bindingTable) check(at place) error {
	hasCommand := len(b.Command) > 0 && b.Command[0] != ""
	emptyCommand := b.Command != nil && !hasCommand
	ways := 0
	for _, set := range []bool{b.URL != "", hasCommand, b.Builtin != "", b.Uses != "", at.at("readers").written()} {
		if set {
			ways++
		}
	}
	if ways != 1 || emptyCommand {
		return at.errorf("a binding needs exactly one of url, command, builtin and readers").
			With(`for example: command = ["./check"]`)
	}
	if err := b.checkTokenEnv(at.at("token_env")); err != nil {
		return err
	}
	if b.URL != "" {
		return at.at("url").wrap(external.CheckURL(b.URL))
	}
	return nil
}

func (b bindingTable) checkTokenEnv(at place) error {
	if !at.written() {
		return nil
	}
	const providerPrefix = "APPA_PROVIDER_"
	ofProvider := strings.HasPrefix(b.TokenEnv, providerPrefix)
	fitsURL := strings.HasPrefix(b.TokenEnv, "APPA_") && !ofProvider
	fitsCommand := b.Command != nil && ofProvider
	switch {
	case b.URL != "" && !fitsURL:
		return at.errorf("the token_env of a url must start with APPA_ but not %s", providerPrefix).
			With("rename the variable")
	case b.URL == "" && !fitsCommand:
		return at.errorf("token_env goes with a url, or with a command if it starts with %s", providerPrefix).
			With("rename or remove it")
	}
	return nil
}

func (c *compiler) readSource(at place, name string, table bindingTable) error {
	source := flow.Source{Lookup: table.Lookup}
	for i, selector := range table.Selectors {
		at := at.at("selectors", i)
		if strings.Contains("/"+selector.Template+"/", "//") || strings.Contains("/"+selector.Template, "/$") {
			return at.errorf("a template needs segments that are not empty and do not start with $").
				With(`for example: template = "team/<id>"`)
		}
		if err := at.at("feeds").oneOf(selector.Feeds, "self", "internal"); err != nil {
			return err
		}
		template := flow.Template{Pattern: selector.Template, Feeds: label.ParseLevel(selector.Feeds)}
		source.Templates = append(source.Templates, template)
	}
	c.Flow.Directory.Sources[name] = source
	return nil
}

func (c *compiler) checkLookups() error {
	sources := c.Flow.Directory.Sources
	targets := map[string]bool{}
	for _, name := range sortedKeys(sources) {
		lookup := sources[name].Lookup
		target, bound := sources[lookup]
		validTarget := bound && target.Lookup == ""
		if lookup != "" && !validTarget {
			return c.bound[external.Key{Kind: flow.KindAudience, Name: name}].at("lookup").
				errorf("lookup must name another audience entry that has no lookup itself").
				With("bind [externals.audience.%s]", lookup)
		}
		targets[lookup] = true
	}
	for _, name := range sortedKeys(sources) {
		at := c.bound[external.Key{Kind: flow.KindAudience, Name: name}].at("readers")
		if at.written() && (!targets[name] || len(sources[name].Templates) > 0) {
			return at.errorf("readers is only for the target of a lookup, which has no selectors").
				With("set lookup = %q on a provider", name)
		}
	}
	return nil
}
