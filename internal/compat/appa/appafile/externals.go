package appafile

import (
	"cmp"
	"path/filepath"
	"strings"
	"time"

	"picket/internal/compat/appa/external"
	"picket/internal/compat/appa/flow"
	"picket/internal/core/label"
)

const kindRecorder = "recorder"

func (c *compiler) readExternals() error {
	var timeout, reviewTimeout int
	written := c.root.Externals
	for _, limit := range []struct {
		key      string
		written  *int
		fallback int
		into     *int
	}{
		{"timeout_ms", written.TimeoutMS, 5000, &timeout},
		{"review_timeout_ms", written.ReviewTimeoutMS, 600_000, &reviewTimeout},
		{"max_body_bytes", written.MaxBodyBytes, 65536, &c.Externals.MaxBody},
	} {
		if *limit.into = limit.fallback; limit.written != nil {
			*limit.into = min(*limit.written, 1<<31-1)
		}
		if *limit.into <= 0 {
			return c.root.at("externals", limit.key).errorf("%s must be above zero", limit.key).With("leave it out to get %d", limit.fallback)
		}
	}
	c.Externals.Timeout = time.Duration(timeout) * time.Millisecond
	c.Externals.ReviewTimeout = time.Duration(reviewTimeout) * time.Millisecond

	c.Flow.Directory.Sources = map[string]flow.Source{}
	for _, f := range c.files {
		for _, section := range []struct {
			key, kind string
			bindings  map[string]bindingTable
			foreign   []string
		}{
			{"authorities", flow.KindAuthority, f.Externals.Authorities, []string{"readers", "selectors", "lookup", "hint"}},
			{"sanitizers", flow.KindSanitizer, f.Externals.Sanitizers, []string{"readers", "selectors", "lookup", "hint"}},
			{"annotators", flow.KindAnnotation, f.Externals.Annotators, []string{"readers", "selectors", "lookup", "hint", "builtin", "uses"}},
			{"context", flow.KindContext, f.Externals.Context, []string{"readers", "selectors", "lookup", "builtin", "uses"}},
			{"audience", flow.KindAudience, f.Externals.Audience, []string{"builtin", "uses", "hint"}},
			{"recorders", kindRecorder, f.Externals.Recorders, []string{"readers", "selectors", "lookup", "hint"}},
		} {
			for _, name := range sortedKeys(section.bindings) {
				at := f.at("externals", section.key, name)
				if key, at := at.firstWritten(section.foreign...); key != "" {
					return at.errorf("externals.%s does not take %s", section.key, key).With("remove it")
				}
				if err := c.bind(at, external.Key{Kind: section.kind, Name: name}, section.bindings[name]); err != nil {
					return err
				}
			}
		}
	}
	return c.checkLookups()
}

func (c *compiler) bind(at place, key external.Key, table bindingTable) error {
	if earlier, taken := c.bound[key]; taken {
		return at.errorf("%s is bound twice", key.Name).With("it is also bound at %s", earlier)
	}
	if err := table.check(at); err != nil {
		return err
	}
	c.bound[key], table.Builtin = at, cmp.Or(table.Builtin, table.Uses)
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
	ways := 0
	for _, set := range []bool{b.URL != "", len(b.Command) > 0 && b.Command[0] != "", b.Builtin != "", b.Uses != "", at.at("readers").written()} {
		if set {
			ways++
		}
	}
	const providerPrefix = "APPA_PROVIDER_"
	token := at.at("token_env")
	switch {
	case ways != 1 || b.Command != nil && (len(b.Command) == 0 || b.Command[0] == ""):
		return at.errorf("a binding needs exactly one of url, command, builtin and readers").With(`for example: command = ["./check"]`)
	case token.written() && b.URL != "" && (!strings.HasPrefix(b.TokenEnv, "APPA_") || strings.HasPrefix(b.TokenEnv, providerPrefix)):
		return token.errorf("the token_env of a url must start with APPA_ but not %s", providerPrefix).With("rename the variable")
	case token.written() && b.URL == "" && (b.Command == nil || !strings.HasPrefix(b.TokenEnv, providerPrefix)):
		return token.errorf("token_env goes with a url, or with a command if it starts with %s", providerPrefix).With("rename or remove it")
	case b.URL != "":
		return at.at("url").wrap(external.CheckURL(b.URL))
	}
	return nil
}

func (c *compiler) readSource(at place, name string, table bindingTable) error {
	source := flow.Source{Lookup: table.Lookup}
	for i, selector := range table.Selectors {
		at := at.at("selectors", i)
		if strings.Contains("/"+selector.Template+"/", "//") || strings.Contains("/"+selector.Template, "/$") {
			return at.errorf("a template needs segments that are not empty and do not start with $").With(`for example: template = "team/<id>"`)
		}
		if err := at.at("feeds").oneOf(selector.Feeds, "self", "internal"); err != nil {
			return err
		}
		source.Templates = append(source.Templates, flow.Template{Pattern: selector.Template, Feeds: label.ParseLevel(selector.Feeds)})
	}
	c.Flow.Directory.Sources[name] = source
	return nil
}

func (c *compiler) checkLookups() error {
	sources := c.Flow.Directory.Sources
	targets := map[string]bool{}
	for _, name := range sortedKeys(sources) {
		lookup := sources[name].Lookup
		if target, bound := sources[lookup]; lookup != "" && (!bound || target.Lookup != "") {
			return c.bound[external.Key{Kind: flow.KindAudience, Name: name}].at("lookup").
				errorf("lookup must name another audience entry that has no lookup itself").With("bind [externals.audience.%s]", lookup)
		}
		targets[lookup] = true
	}
	for _, name := range sortedKeys(sources) {
		at := c.bound[external.Key{Kind: flow.KindAudience, Name: name}].at("readers")
		if at.written() && (!targets[name] || len(sources[name].Templates) > 0) {
			return at.errorf("readers is only for the target of a lookup, which has no selectors").With("set lookup = %q on a provider", name)
		}
	}
	return nil
}
