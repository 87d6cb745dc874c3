package flow

import (
	"slices"
	"strings"

	"picket/internal/core/label"
)

// AttestSchema names the sanitizer that the engine itself implements.
const AttestSchema = "attest-schema"

// Blocked is the attention mark that no authority can permit.
const Blocked = "blocked"

// Policy is a compiled appa.toml. It is not changed after loading.
type Policy struct {
	Chain     label.Chain
	Start     label.Label
	Directory Directory

	Rules       map[string][]*Rule // by canonical id, in order of precedence
	Wildcard    *Rule
	Authorities []*Authority
	Sanitizers  []*Sanitizer // in name order
	Context     []string     // the context providers
	Vocabulary  Vocabulary   // all that the policy names

	Confined       map[string]bool   // tools whose results the agent can hide
	ProviderRun    map[string]bool   // tools that run inside the model provider
	Unsupported    map[string]string // why a tool's calls are refused
	ContextControl bool
	PlannerCap     int

	// RequiresBeforeDelta checks requires without the call's own delta, as
	// OpenAPPA does after 0.31.
	RequiresBeforeDelta bool
}

// Rule gives the calls that it selects a contract.
type Rule struct {
	Name        string // canonical id and selector
	At          string // file:line:column
	Description string
	Selector    Selector
	Parameters  *Schema
	Contract    Contract   // may hold placeholders; beside an annotator, a floor
	Annotator   *Annotator // computes the contract, if set
	Unsupported string     // why its calls are refused, if they are
}

// Contract is what one call needs, brings in and records.
type Contract struct {
	Delta    label.Label `json:"delta,omitzero"`
	Forwards label.Label `json:"forwards,omitzero"` // data sent that is not in the arguments
	Requires Requires    `json:"requires,omitzero"`
	Effects  []string    `json:"effects,omitempty"`
	Tags     []string    `json:"tags,omitempty"`
}

// Vocabulary is a set of names that a contract may use.
type Vocabulary struct {
	Ranks, Audiences, Marks, Effects []string
}

// Annotator computes a contract for each call.
type Annotator struct {
	Name, Hint string
	Inputs     map[string]string // nil sends the whole call
	Allowed    Vocabulary
}

// Authority can approve one call despite its gaps.
type Authority struct {
	Name, Hint       string
	Tags, ExceptTags []string
	Person           bool // answers in a dialog, not through Externals

	TrustBelow      *label.Rank
	AudienceMissing *label.Audience
	Effects, Marks  []string
}

// Sanitizer rewrites data so that one half of its label changes.
type Sanitizer struct {
	Name, Hint        string
	Tags              []string
	OnInput, OnOutput bool
	OfTrust           bool // else it changes the audience
	From, To          label.Label
}

func overlap(a, b []string) bool {
	return slices.ContainsFunc(a, func(tag string) bool { return slices.Contains(b, tag) })
}

func inScope(scope, tags []string) bool { return len(scope) == 0 || overlap(scope, tags) }

// ControlTool is the canonical id of the tool that takes an offer.
const ControlTool = "appa/execute_remedy_plan"

const (
	hostPrefix      = "host/claude-code/"
	hostControlTool = "mcp__appa__execute_remedy_plan"
)

// CanonicalID maps the name that an agent uses to the id that a policy uses.
func CanonicalID(name string) (id string, ok bool) {
	if name == hostControlTool {
		return ControlTool, true
	}
	id = hostPrefix + name
	if rest, isMCP := strings.CutPrefix(name, "mcp__"); isMCP {
		server, tool, _ := strings.Cut(rest, "__")
		id = "mcp/" + server + "/" + tool
	}
	return id, ValidID(id)
}

// ValidID reports whether id is family/namespace/tool.
func ValidID(id string) bool {
	parts := strings.Split(id, "/")
	if len(parts) != 3 {
		return false
	}
	knownFamily := slices.Contains([]string{"mcp", "host", "agent"}, parts[0])
	validNamespace := validSegment(parts[1]) && !strings.Contains(parts[1], "__")
	return knownFamily && validNamespace && validSegment(parts[2])
}

func validSegment(segment string) bool {
	const allowed = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_.-"
	return segment != "" && strings.Trim(segment, allowed) == ""
}

// hostName is the inverse of [CanonicalID].
func hostName(id string) string {
	if rest, isMCP := strings.CutPrefix(id, "mcp/"); isMCP {
		return "mcp__" + strings.Replace(rest, "/", "__", 1)
	}
	return strings.TrimPrefix(id, hostPrefix)
}
