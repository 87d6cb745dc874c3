package agenttest

import (
	"net/http"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
)

// A Request is one model request, as the provider received it.
type Request struct {
	Format Format
	Path   string // with the query
	Header http.Header
	Body   string

	// Prompts holds the text of each user message, and Results that of each
	// tool result, oldest first, whatever the format.
	Prompts, Results []string

	system, messages nodes
}

// Task is the first user message, which tells sessions apart.
func (r Request) Task() string {
	if len(r.Prompts) == 0 {
		return ""
	}
	return r.Prompts[0]
}

// node is the union of the four formats' messages and their parts.
type node struct {
	Role             string `json:"role"`
	Type             string `json:"type"`
	Text             string `json:"text"`
	Content          nodes  `json:"content"`
	Output           nodes  `json:"output"`
	Parts            nodes  `json:"parts"`
	FunctionResponse *struct {
		Response struct {
			Output string `json:"output"`
			Error  string `json:"error"`
		} `json:"response"`
	} `json:"functionResponse"`

	// The rest is what the rules for reasoning look at.
	ID               string `json:"id"`
	Input            any    `json:"input"`
	Thinking         string `json:"thinking"`
	Signature        string `json:"signature"`
	Data             string `json:"data"`
	EncryptedContent string `json:"encrypted_content"`
	Summary          nodes  `json:"summary"`
	ReasoningContent string `json:"reasoning_content"`
	ReasoningDetails nodes  `json:"reasoning_details"`
	ToolCalls        nodes  `json:"tool_calls"`
	Function         any    `json:"function"`
	FunctionCall     any    `json:"functionCall"`
	Thought          bool   `json:"thought"`
	ThoughtSignature string `json:"thoughtSignature"`
}

// nodes is a list of parts, which the formats also let be a bare string.
type nodes []node

func (n *nodes) UnmarshalJSON(data []byte) error {
	if data[0] != '"' {
		return json.Unmarshal(data, (*[]node)(n))
	}
	*n = nodes{{}}
	return json.Unmarshal(data, &(*n)[0].Text)
}

func (n nodes) text() string {
	var b strings.Builder
	for _, part := range n {
		b.WriteString(part.Text)
	}
	return b.String()
}

// readConversation fills Prompts and Results from Body.
func (r *Request) readConversation() error {
	var body struct {
		System   nodes `json:"system"`
		Messages nodes `json:"messages"`
		Input    nodes `json:"input"`
		Contents nodes `json:"contents"`
	}
	if err := json.Unmarshal([]byte(r.Body), &body); err != nil {
		return err
	}
	r.system = body.System
	r.messages = slices.Concat(body.Messages, body.Input, body.Contents)
	for _, message := range r.messages {
		r.readMessage(message)
	}
	return nil
}

func (r *Request) readMessage(message node) {
	switch {
	case message.Role == "tool":
		r.Results = append(r.Results, message.Content.text())
	case message.Type == "function_call_output", message.Type == "custom_tool_call_output":
		r.Results = append(r.Results, message.Output.text())
	case message.Role == "user":
		parts := slices.Concat(message.Content, message.Parts)
		for _, part := range parts {
			if part.Type == "tool_result" {
				r.Results = append(r.Results, part.Content.text())
			} else if f := part.FunctionResponse; f != nil {
				r.Results = append(r.Results, f.Response.Output+f.Response.Error)
			}
		}
		if text := parts.text(); text != "" {
			r.Prompts = append(r.Prompts, text)
		}
	}
}
