package agenttest

import (
	"context"
	"strings"
	"sync/atomic"
)

// Object is a JSON object.
type Object = map[string]any

// A Call is a tool call that the model makes.
type Call struct {
	Tool string
	Args Object
	// Only the format [OpenAIResponses] has these: a tool's group, and free text in place of Args.
	Namespace, Text string
}

// Bash is a call of Pi's shell tool.
func Bash(command string) Call { return Call{Tool: "bash", Args: Object{"command": command}} }

// Write is a call of Pi's write tool.
func Write(path, content string) Call {
	return Call{Tool: "write", Args: Object{"path": path, "content": content}}
}

// Read is a call of Pi's read tool.
func Read(path string) Call { return Call{Tool: "read", Args: Object{"path": path}} }

// A Reply is one answer of the model: reasoning, then text, then calls.
type Reply struct {
	// Reasoning and Text are streamed in exactly these chunks.
	Reasoning, Text []string
	// Signature signs the reasoning. Google's format needs it to be base64.
	// In [OpenAIChat] it makes the reply Claude's, through OpenRouter.
	Signature string
	// Encrypted is reasoning that only the provider can read: Anthropic's redacted
	// block, or Gemini's signature of the first call, which in [OpenAIChat] comes
	// through OpenRouter. With neither of the two, a reply in that format is Kimi's.
	Encrypted string
	// Calls are made in parallel.
	Calls []Call
	// Pause, if set, runs before each chunk of reasoning or text, and holds the
	// chunk back until it returns. The context ends when Pi hangs up.
	Pause func(ctx context.Context, chunk string)
	// Error, if set, ends the stream with this message after the text.
	Error string
	// Status, if set, refuses the request with this HTTP status and Error.
	Status int
}

// Say is a reply of text in the given chunks.
func Say(chunks ...string) Reply { return Reply{Text: chunks} }

// Use is a reply that makes the given calls in parallel.
func Use(calls ...Call) Reply { return Reply{Calls: calls} }

// A Script decides the reply to a request. It may be called concurrently.
type Script func(Request) Reply

// Done is what the model says once a list of steps has run out.
const Done = "All done."

// Steps gives its replies one per request, and then says [Done].
func Steps(replies ...Reply) Script {
	var served atomic.Int64
	return func(Request) Reply {
		if n := int(served.Add(1)); n <= len(replies) {
			return replies[n-1]
		}
		return Say(Done)
	}
}

// ByTask lets several sessions, such as a parent and its subagents, share one
// provider. A request goes to the script whose key is in its first user
// message; no key may contain another. Other requests get [Done].
func ByTask(scripts map[string]Script) Script {
	return func(r Request) Reply {
		for task, script := range scripts {
			if strings.Contains(r.Task(), task) {
				return script(r)
			}
		}
		return Say(Done)
	}
}
