package rule

import (
	"crypto/sha256"
	"encoding/hex"
	"slices"
	"strings"
	"unicode"
	"unicode/utf16"

	"picket/internal/core/call"
)

// ToolPattern names tools. The zero value names every tool.
type ToolPattern struct {
	text      string
	names     []string      // exact names, if there is no wildcard
	pieces    []string      // else the text between the wildcards
	namespace string        // of the MCP server, which must own names[0]
	anyOf     []ToolPattern // in place of all the above
}

// NamePattern matches a registered name; * is the only wildcard.
func NamePattern(pattern string) ToolPattern {
	if !strings.Contains(pattern, "*") {
		return ToolPattern{text: pattern, names: []string{pattern}}
	}
	return ToolPattern{text: pattern, pieces: strings.Split(pattern, "*")}
}

// AnyPattern matches what any of patterns does.
func AnyPattern(patterns []ToolPattern) ToolPattern {
	var texts []string
	for _, pattern := range patterns {
		texts = append(texts, pattern.text)
	}
	return ToolPattern{text: strings.Join(texts, " "), anyOf: patterns}
}

const (
	maxMCPName = 64
	hashDigits = 8
)

// ServerPattern matches an MCP tool by the names that its server gives it,
// under both names that Pi may register for it.
func ServerPattern(server, tool string) ToolPattern {
	plain := mcpSpelling(call.MCPPrefix + server + "__" + tool)
	hash := sha256.Sum256([]byte(server + "\x00" + tool))
	suffixed := plain[:min(len(plain), maxMCPName-hashDigits-1)] + "_" + hex.EncodeToString(hash[:hashDigits/2])
	return ToolPattern{
		text:      server + "/" + tool,
		names:     []string{plain, suffixed},
		namespace: mcpSpelling(call.MCPPrefix + server),
	}
}

// mcpSpelling replaces UTF-16 units, not characters, as Pi does.
func mcpSpelling(name string) string {
	var spelt strings.Builder
	for _, r := range name {
		if r <= unicode.MaxASCII && (unicode.IsLetter(r) || unicode.IsDigit(r)) {
			spelt.WriteRune(r)
		} else {
			spelt.WriteString(strings.Repeat("_", utf16.RuneLen(r)))
		}
	}
	return spelt.String()
}

func (p ToolPattern) String() string { return p.text }

// Matches reports whether a rule with this pattern and verdict names the tool.
// A hash suffix cannot carry a tool past a rule that stops it, but neither does
// it inherit the permission of the tool that it collided with.
func (p ToolPattern) Matches(tool call.Tool, verdict Verdict) bool {
	if p.anyOf != nil {
		return slices.ContainsFunc(p.anyOf, func(one ToolPattern) bool { return one.Matches(tool, verdict) })
	}
	if p.namespace != "" {
		ownsPlainName := tool.Namespace == "" || mcpSpelling(tool.Namespace) == p.namespace
		return tool.Name == p.names[1] || tool.Name == p.names[0] && ownsPlainName
	}
	return p.matchesName(tool.Name) || verdict != Allow && p.matchesName(withoutHash(tool.Name))
}

func (p ToolPattern) matchesName(name string) bool {
	if p.names != nil {
		return name == p.names[0]
	}
	if p.pieces == nil {
		return true
	}
	rest, ok := strings.CutPrefix(name, p.pieces[0])
	for _, piece := range p.pieces[1 : len(p.pieces)-1] {
		if ok {
			_, rest, ok = strings.Cut(rest, piece)
		}
	}
	return ok && strings.HasSuffix(rest, p.pieces[len(p.pieces)-1])
}

func withoutHash(name string) string {
	cut := len(name) - hashDigits - 1
	if !strings.HasPrefix(name, call.MCPPrefix) || cut < len(call.MCPPrefix) {
		return name
	}
	endsInHash := name[cut] == '_' && strings.Trim(name[cut+1:], "0123456789abcdef") == ""
	if !endsInHash {
		return name
	}
	return name[:cut]
}
