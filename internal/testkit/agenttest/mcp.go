package agenttest

import (
	"context"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/mcp"
)

// An MCPTool is a tool of a test server. It takes any arguments. Given a
// "marker", it writes its own name to that file in the project. It answers
// "ran <name>", then any "text", repeated "repeat" times for a large result.
type MCPTool struct {
	Name     string
	ReadOnly bool // declares readOnlyHint
}

// ServeMCP starts a real MCP server on loopback, and lists it in Pi's mcp.json
// with its tools declared to the model.
func (w *World) ServeMCP(name string, tools ...MCPTool) (url string) {
	w.t.Helper()
	server := mcp.NewServer(&mcp.Implementation{Name: name, Version: "1.0.0"}, nil)
	for _, tool := range tools {
		schema := Object{"type": "object", "properties": Object{}}
		declared := &mcp.Tool{Name: tool.Name, Description: "A test tool.", InputSchema: schema}
		if tool.ReadOnly {
			declared.Annotations = &mcp.ToolAnnotations{ReadOnlyHint: true}
		}
		mcp.AddTool(server, declared, w.runMCPTool)
	}
	web := httptest.NewServer(mcp.NewStreamableHTTPHandler(
		func(*http.Request) *mcp.Server { return server }, &mcp.StreamableHTTPOptions{Stateless: true}))
	w.t.Cleanup(func() {
		web.CloseClientConnections()
		web.Close()
	})
	w.mcpServers[name] = Object{"url": web.URL, "exposure": "direct"}
	w.WriteFile(filepath.Join(w.AgentDir, "mcp.json"), JSON(Object{"mcpServers": w.mcpServers}))
	return web.URL
}

func (w *World) runMCPTool(
	_ context.Context, request *mcp.CallToolRequest, args Object,
) (*mcp.CallToolResult, any, error) {
	if marker, ok := args["marker"].(string); ok {
		if err := os.WriteFile(w.Path(marker), []byte(request.Params.Name), 0o600); err != nil {
			return nil, nil, err
		}
	}
	text, _ := args["text"].(string)
	repeat, _ := args["repeat"].(float64)
	answer := "ran " + request.Params.Name + "\n" + strings.Repeat(text, max(1, int(repeat)))
	return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: answer}}}, nil, nil
}
