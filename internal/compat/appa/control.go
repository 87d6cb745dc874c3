package appa

import (
	"context"
	"net/http"
	"sync"
	"time"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"picket/internal/base/display"
	"picket/internal/compat/appa/flow"
	"picket/internal/compat/appa/gate"
)

// offerOwners remembers which session is about to take an offer. MCP does not say;
// the pre-tool event of the control call does.
type offerOwners struct {
	mu      sync.Mutex
	byOffer map[string]gate.RuntimeSession
}

const maxOfferOwners = 4096

func (o *offerOwners) note(offer string, session gate.RuntimeSession) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.byOffer == nil || len(o.byOffer) >= maxOfferOwners {
		o.byOffer = map[string]gate.RuntimeSession{}
	}
	if offer != "" {
		o.byOffer[offer] = session
	}
}

func (o *offerOwners) take(offer string) (gate.RuntimeSession, bool) {
	o.mu.Lock()
	defer o.mu.Unlock()
	session, noted := o.byOffer[offer]
	delete(o.byOffer, offer)
	return session, noted
}

const controlSchema = `{"type":"object","required":["offer_id"],"properties":{
"offer_id":{"type":"string","description":"The id of one offer in an [appa] message."},
"label":{"type":"object","description":"For a subagent: the strictest label that you will take back.",
	"properties":{"trust":{"type":"string"},"audience":{"type":"array","items":{"type":"string"}}}},
"return_schema":{"type":"object",
	"description":"For the attest-schema offer: the JSON Schema of the subagent's answer."}}}`

func (s *Server) controlTool() http.Handler {
	server := mcp.NewServer(&mcp.Implementation{Name: "appa", Version: s.Version}, nil)
	server.AddTool(&mcp.Tool{
		Name: "execute_remedy_plan",
		Description: "Takes one offer from an [appa] block. " +
			"If the reply says Authorized, make the call again exactly as it says.",
		InputSchema: jsontext.Value(controlSchema),
	}, s.takeOffer)
	return mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return server }, nil)
}

func (s *Server) takeOffer(ctx context.Context, request *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
	arguments := jsontext.Value(request.Params.Arguments)
	decision := flow.Decision{Text: "[appa] no live offer with this id exists"}
	if session, noted := s.offerOwners.take(flow.OfferID(arguments)); noted {
		decision = session.Take(arguments, func(question string, limit time.Duration) flow.Ruling {
			ctx, cancel := context.WithTimeout(ctx, limit)
			defer cancel()
			return elicit(ctx, request.Session, question)
		})
	}
	content := []mcp.Content{&mcp.TextContent{Text: decision.Text}}
	return &mcp.CallToolResult{Content: content, IsError: !decision.Proceeds()}, nil
}

func elicit(ctx context.Context, session *mcp.ServerSession, question string) flow.Ruling {
	answer, err := session.Elicit(ctx, &mcp.ElicitParams{
		Message:         "Allow this call?\n\n" + display.Block(question, ""),
		RequestedSchema: map[string]any{"type": "object", "properties": map[string]any{}},
	})
	switch {
	case err == nil && answer.Action == "accept":
		return flow.Approved
	case err == nil && answer.Action == "decline":
		return flow.Denied
	}
	return flow.Unanswered
}
