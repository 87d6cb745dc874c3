// Package appafile turns an appa.toml and its includes into a flow policy.
// Call [Read], then [Compile]. An unknown key or value is an error that begins
// file:line:column. What Picket does not support is named in [Policy.Warnings]
// and refuses the calls that need it; nothing is ignored.
package appafile

import (
	"fmt"
	"maps"
	"path/filepath"
	"slices"

	"picket/internal/compat/appa/external"
	"picket/internal/compat/appa/flow"
	"picket/internal/core/label"
)

// Policy is a compiled appa.toml.
type Policy struct {
	Flow      *flow.Policy
	Externals *external.Config
	Source    Source
	// Warnings name what Picket will not do, and Notes what may surprise the
	// policy's author. Each begins file:line:column.
	Warnings, Notes []string
}

// ReachesOut reports whether the policy binds a command or a URL.
func (p *Policy) ReachesOut() bool {
	return slices.ContainsFunc(slices.Collect(maps.Values(p.Externals.Bindings)), external.Binding.ReachesOut)
}

// Programs lists the paths that the policy's commands name, whether or not they exist.
func (p *Policy) Programs() []string {
	var paths []string
	for _, binding := range p.Externals.Bindings {
		for _, word := range binding.Command {
			if !filepath.IsAbs(word) {
				word = filepath.Join(binding.Dir, word)
			}
			paths = append(paths, word)
		}
	}
	slices.Sort(paths)
	return slices.Compact(paths)
}

type compiler struct {
	*Policy
	files      []*file
	root       *file
	bound      map[external.Key]place
	annotators map[string]*flow.Annotator
}

// Compile checks a source and composes its files.
func Compile(source Source) (*Policy, error) {
	c := &compiler{
		Policy: &Policy{
			Source:    source,
			Externals: &external.Config{Bindings: map[external.Key]external.Binding{}},
			Flow: &flow.Policy{
				Rules:               map[string][]*flow.Rule{},
				Confined:            map[string]bool{},
				ProviderRun:         map[string]bool{},
				Unsupported:         map[string]string{},
				RequiresBeforeDelta: source.Options.RequiresBeforeDelta,
			},
		},
		bound:      map[external.Key]place{},
		annotators: map[string]*flow.Annotator{},
	}
	for _, text := range source.Files {
		f, err := parse(text)
		if err != nil {
			return nil, err
		}
		c.files = append(c.files, f)
	}
	c.root = c.files[0]
	for _, step := range []func() error{
		c.checkFiles, c.readChain, c.readExternals, c.readDirectory, c.readAnnotators, c.readTools,
		c.readDeployment, c.readAuthorities, c.readSanitizers, c.defaultAnnotatorLimits, c.checkPlans, c.checkText,
	} {
		if err := step(); err != nil {
			return nil, err
		}
	}
	return c.Policy, nil
}

func (c *compiler) note(at place, format string, args ...any) {
	c.Notes = append(c.Notes, at.String()+": "+fmt.Sprintf(format, args...))
}

func (c *compiler) warn(at place, format string, args ...any) {
	c.Warnings = append(c.Warnings, at.String()+": "+fmt.Sprintf(format, args...))
}

func sortedKeys[V any](m map[string]V) []string { return slices.Sorted(maps.Keys(m)) }

// rootOnlyKeys are those that an included file cannot set.
var rootOnlyKeys = []string{
	"include", "server_aliases", "aliases.mcp", "aliases.host", "reporting", "file_tracking", "bundle",
	"policy.trust_chain", "policy.audience", "policy.boundary", "policy.limits",
	"policy.deployment.starting_label", "policy.deployment.context_control", "policy.deployment.dispatch",
	"policy.deployment.assumed_tools", "policy.deployment.provider_run_tools", "policy.deployment.provider_surfaces",
	"policy.deployment.binding", "policy.deployment.hint",
	"externals.timeout_ms", "externals.max_body_bytes", "externals.review_timeout_ms",
	"externals.claude_code", "externals.llm",
}

func (c *compiler) checkFiles() error {
	for _, f := range c.files {
		if f.Policy.Version != 2 {
			return f.at("policy", "version").errorf("policy.version must be 2").
				With("start the file with [policy] and version = 2")
		}
		key, at := f.at().firstWritten(rootOnlyKeys...)
		if key != "" && f != c.root {
			return at.errorf("an included file cannot set %s", key).With("move it to %s", c.root.Name)
		}
	}
	if c.root.Reporting.AgentYell {
		c.warn(c.root.at("reporting", "agent_yell"), "agent_yell is not supported: Picket sends no reports")
	}
	return nil
}

func (c *compiler) readChain() error {
	c.Flow.Chain = label.DefaultChain()
	at := c.root.at("policy", "trust_chain")
	if at.written() {
		chain := c.root.Policy.TrustChain
		if len(chain) == 0 || len(chain) > 256 {
			return at.errorf("trust_chain needs 1 to 256 names").With("list the ranks, lowest first")
		}
		if err := checkNames(at, chain); err != nil {
			return err
		}
		c.Flow.Chain = chain
	}
	c.Flow.Vocabulary.Ranks = c.Flow.Chain
	return nil
}

func checkNames(at place, names []string) error {
	seen := map[string]bool{}
	for i, name := range names {
		if name == "" || seen[name] {
			return at.at(i).errorf("the name %q is empty or repeated", name).With("name each once")
		}
		seen[name] = true
	}
	return nil
}
