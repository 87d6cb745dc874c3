package appafile

import (
	"picket/internal/compat/appa/flow"
	"picket/internal/core/label"
)

// document is one file as it is written.
type document struct {
	Include       []string            `toml:"include"`
	Policy        policyTable         `toml:"policy"`
	Externals     externalsTable      `toml:"externals"`
	ServerAliases map[string][]string `toml:"server_aliases"`
	Aliases       struct {
		MCP  map[string][]string                 `toml:"mcp"`
		Host map[string][]string                 `toml:"host"`
		Tool map[string]map[string][]aliasTarget `toml:"tool"`
	} `toml:"aliases"`
	Reporting struct {
		AgentYell bool `toml:"agent_yell"`
	} `toml:"reporting"`
	FileTracking struct {
		InitialTrust    string `toml:"initial_trust"`
		InitialAudience string `toml:"initial_audience"`
	} `toml:"file_tracking"`
	Bundle struct {
		Files []string `toml:"files"`
	} `toml:"bundle"`
}

type aliasTarget struct {
	Name     string            `toml:"name"`
	Args     map[string]string `toml:"args"`
	Confined bool              `toml:"confined"`
}

type policyTable struct {
	Version    int              `toml:"version"`
	TrustChain []string         `toml:"trust_chain"`
	Tool       []toolTable      `toml:"tool"`
	Annotator  []annotatorTable `toml:"annotator"`
	Sanitizer  []sanitizerTable `toml:"sanitizer"`
	Authority  []authorityTable `toml:"authority"`
	Audience   struct {
		Self     []string `toml:"self"`
		Internal []string `toml:"internal"`
		Group    map[string]struct {
			Within string   `toml:"within"`
			From   []string `toml:"from"`
		} `toml:"group"`
	} `toml:"audience"`
	Deployment struct {
		StartingLabel    fixedLabel        `toml:"starting_label"`
		ContextControl   bool              `toml:"context_control"`
		ConfinedResults  []string          `toml:"confined_results"`
		Dispatch         string            `toml:"dispatch"`
		AssumedTools     []string          `toml:"assumed_tools"`
		ProviderRunTools []string          `toml:"provider_run_tools"`
		ProviderSurfaces map[string]string `toml:"provider_surfaces"`
		Binding          string            `toml:"binding"`
		Hint             string            `toml:"hint"`
	} `toml:"deployment"`
	Boundary fixedLabel `toml:"boundary"`
	Limits   struct {
		PlannerCap *int `toml:"planner_cap"`
	} `toml:"limits"`
}

// fixedLabel is a label whose audience may also be the bare string "public".
type fixedLabel struct {
	Trust    *string `toml:"trust"`
	Audience any     `toml:"audience"`
}

type toolTable struct {
	Name        string         `toml:"name"`
	Server      string         `toml:"server"`
	Description string         `toml:"description"`
	Parameters  map[string]any `toml:"parameters"`
	Tags        []string       `toml:"tags"`
	Delta       label.Written  `toml:"delta"`
	Forwards    label.Written  `toml:"forwards"`
	Requires    flow.Wanted    `toml:"requires"`
	Effects     []string       `toml:"effects"`
	Annotator   string         `toml:"annotator"`
	Recorder    string         `toml:"recorder"`
}

type annotatorTable struct {
	Name      string            `toml:"name"`
	Hint      string            `toml:"hint"`
	Builtin   string            `toml:"builtin"`
	Inputs    map[string]string `toml:"inputs"`
	Ranks     *[]string         `toml:"ranks"`
	Audiences *[]string         `toml:"audiences"`
	Marks     *[]string         `toml:"marks"`
	Effects   *[]string         `toml:"effects"`
}

type sanitizerTable struct {
	Name    string   `toml:"name"`
	Hint    string   `toml:"hint"`
	Builtin string   `toml:"builtin"`
	On      []string `toml:"on"`
	Tags    []string `toml:"tags"`
	Permits struct {
		Audience *struct {
			From []string `toml:"from"`
			To   []string `toml:"to"`
		} `toml:"audience"`
		Trust *struct {
			From string `toml:"from"`
			To   string `toml:"to"`
		} `toml:"trust"`
	} `toml:"permits"`
}

type authorityTable struct {
	Name       string   `toml:"name"`
	Hint       string   `toml:"hint"`
	Tags       []string `toml:"tags"`
	ExceptTags []string `toml:"except_tags"`
	Permits    struct {
		TrustBelow        *string   `toml:"trust_below"`
		AudienceMissing   *[]string `toml:"audience_missing"`
		EffectsContaining []string  `toml:"effects_containing"`
		Attention         []string  `toml:"attention"`
	} `toml:"permits"`
}

type externalsTable struct {
	TimeoutMS       *int `toml:"timeout_ms"`
	MaxBodyBytes    *int `toml:"max_body_bytes"`
	ReviewTimeoutMS *int `toml:"review_timeout_ms"`

	Authorities map[string]bindingTable `toml:"authorities"`
	Sanitizers  map[string]bindingTable `toml:"sanitizers"`
	Annotators  map[string]bindingTable `toml:"annotators"`
	Context     map[string]bindingTable `toml:"context"`
	Audience    map[string]bindingTable `toml:"audience"`
	Recorders   map[string]bindingTable `toml:"recorders"`

	// The model builtins are not supported, but their settings must load.
	ClaudeCode struct {
		modelLimits
		Command string `toml:"command"`
		Model   string `toml:"model"`
	} `toml:"claude_code"`
	LLM struct {
		modelLimits
		Provider string `toml:"provider"`
		Model    string `toml:"model"`
		URL      string `toml:"url"`
		TokenEnv string `toml:"token_env"`
	} `toml:"llm"`
	Jev struct {
		modelLimits
		TokenEnv string `toml:"token_env"`
	} `toml:"jev"`
}

type modelLimits struct {
	TimeoutMS     int `toml:"timeout_ms"`
	MaxConcurrent int `toml:"max_concurrent"`
}

type bindingTable struct {
	URL       string            `toml:"url"`
	Command   []string          `toml:"command"`
	Builtin   string            `toml:"builtin"`
	Uses      string            `toml:"uses"` // a later spelling of builtin
	Readers   map[string]string `toml:"readers"`
	TokenEnv  string            `toml:"token_env"`
	Hint      string            `toml:"hint"`
	Lookup    string            `toml:"lookup"`
	Selectors []struct {
		Template string `toml:"template"`
		Feeds    string `toml:"feeds"`
	} `toml:"selectors"`
}
