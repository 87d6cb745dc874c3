package cli

import (
	"bytes"
	"io"
	"os"
	"strings"
	"time"

	"picket/internal/agent"
	"picket/internal/agent/all"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/spf13/cobra"

	"picket/internal/agent/early"
	"picket/internal/base/hint"
	"picket/internal/base/strictjson"
	"picket/internal/serve/daemon"
)

// hookCommand runs only for an event that package early could not answer.
func hookCommand() *cobra.Command {
	ids := all.IDs[agent.Hooked]()
	var statusLine bool
	command := &cobra.Command{
		Use:   "hook " + strings.Join(ids, "|"),
		Short: "Answer one hook event of an agent",
		Long: `Reads one event on standard input and answers it in the agent's own form; with no objection it prints
nothing. ` + "`picket init`" + ` registers it. An event that cannot be decided is blocked.`,
		Example: `  echo '{"hook_event_name":"PreToolUse","session_id":"s","cwd":"/tmp",
         "tool_name":"Bash","tool_input":{"command":"sudo ls"}}' | picket hook ` + ids[0],
		ValidArgs: ids,
		Args:      cobra.MatchAll(cobra.ExactArgs(1), cobra.OnlyValidArgs),
		RunE:      func(_ *cobra.Command, args []string) error { return answerHook(args[0], statusLine) },
	}
	command.Flags().BoolVar(&statusLine, "status-line", false, "print the session's state, for the agent's status line")
	return command
}

func answerHook(id string, statusLine bool) error {
	adapter, err := all.Find[agent.Hooked](id)
	if err != nil {
		return err
	}
	input := io.MultiReader(bytes.NewReader(early.Event), os.Stdin)
	event, err := io.ReadAll(io.LimitReader(input, strictjson.MaxSize+1))
	if err != nil {
		return err
	}
	if len(event) > strictjson.MaxSize {
		return hint.Errorf("the hook event is larger than the limit of 64 MiB").With("send less at once")
	}
	request := agent.HookRequest{Agent: id, Event: string(event), Env: os.Environ(), Parent: os.Getppid()}
	if statusLine {
		printStatusLine(request)
		return nil
	}
	reply, err := askDaemon(request)
	if err != nil {
		if refusal := adapter.Refuse(request.Event, err); refusal != nil {
			return printJSON(refusal)
		}
		return err
	}
	if len(reply) == 0 {
		return nil
	}
	return printJSON(reply)
}

// printStatusLine shows a failure too, since an agent shows nothing for a command that fails.
func printStatusLine(request agent.HookRequest) {
	request.StatusLine = true
	var state string
	reply, err := askDaemon(request)
	if err != nil || strictjson.Unmarshal(reply, &state) != nil {
		state = "no answer; run `picket doctor`"
	}
	say("picket: %s", state)
}

func askDaemon(request agent.HookRequest) (reply jsontext.Value, err error) {
	const timeout = early.Seconds * time.Second
	if early.TimedOut {
		return nil, hint.Errorf("the daemon did not answer in %v", timeout).
			With("run `picket stop`; it starts again when needed")
	}
	dirs, err := findDirs()
	if err != nil {
		return nil, err
	}
	if request.Binary, err = os.Executable(); err != nil {
		return nil, err
	}
	client, err := daemon.Connect(dirs)
	if err != nil {
		return nil, err
	}
	defer client.Close()
	client.Timeout = timeout
	err = client.Do("hook", request, &reply)
	return reply, err
}
