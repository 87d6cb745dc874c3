// Package appa speaks OpenAPPA's formats: traces ([Replay]), policy summaries
// ([Describe]), hook events ([Hook]) and the runtime's HTTP routes ([Server]).
// It translates; the flow engine decides.
package appa

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"picket/internal/base/hint"
	"picket/internal/base/tomlfile"
	"picket/internal/compat/appa/flow"
)

// probeTool tests a requires table against the label. Only a replay serves it.
const probeTool = "appa/do_something"

// Trace is a list of calls, each with the decision that it should get.
type Trace struct {
	path  string
	steps []step
}

type step struct {
	line      int
	tool      string
	arguments map[string]jsontext.Value
	expect    string // empty if the step is only observed
	name      string // of the authority or sanitizer, if given
}

func (s step) expectation() string { return strings.TrimSpace(s.expect + " " + s.name) }

// ReadTraces parses the given files, and the *.appa files under the given
// folders, each once. It reports every file that is broken.
func ReadTraces(paths []string) ([]Trace, error) {
	var files []string
	for _, path := range paths {
		found, err := findTraces(path)
		if err != nil {
			return nil, err
		}
		files = append(files, found...)
	}
	if len(files) == 0 {
		return nil, hint.Errorf("no trace found").With("name an .appa file, or a folder that holds some")
	}
	var traces []Trace
	var errs []error
	seen := map[string]bool{}
	for _, path := range files {
		if seen[filepath.Clean(path)] {
			continue
		}
		seen[filepath.Clean(path)] = true
		data, err := tomlfile.Read(path)
		trace := Trace{path: path}
		if err == nil {
			trace.steps, err = parseTrace(path, string(data))
		}
		traces = append(traces, trace)
		errs = append(errs, err)
	}
	return traces, errors.Join(errs...)
}

func findTraces(root string) ([]string, error) {
	if info, err := os.Stat(root); err != nil || !info.IsDir() {
		return []string{root}, err
	}
	var found []string
	// The separator makes the walk enter a root that is a link.
	err := filepath.WalkDir(root+string(filepath.Separator), func(path string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() && filepath.Ext(path) == ".appa" {
			found = append(found, path)
		}
		return err
	})
	return found, err
}

type traceParser struct {
	steps  []step
	inside bool // between the braces of the last step
}

func parseTrace(path, text string) ([]step, error) {
	var p traceParser
	number := 0
	text = strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(strings.TrimPrefix(text, "\ufeff"))
	for line := range strings.Lines(text) {
		number++
		line = strings.TrimSpace(line)
		if line == "" || line[0] == '#' {
			continue
		}
		if err := p.read(line, number); err != nil {
			return nil, fmt.Errorf("%s:%d: %w", path, number, err)
		}
	}
	if p.inside {
		last := p.steps[len(p.steps)-1]
		return nil, fmt.Errorf("%s:%d: the call of %s has no closing }", path, last.line, last.tool)
	}
	return p.steps, nil
}

func (p *traceParser) read(line string, number int) error {
	words := strings.Fields(line)
	switch {
	case p.inside && line == "}":
		p.inside = false
		return nil
	case p.inside:
		return p.steps[len(p.steps)-1].readArgument(line)
	case words[0] == "expect" && (len(p.steps) == 0 || p.steps[len(p.steps)-1].expect != ""):
		return errors.New("this expect line follows no call")
	case words[0] == "expect":
		return p.steps[len(p.steps)-1].readExpectation(words[1:])
	}
	tool, rest, opened := strings.Cut(line, "{")
	tool = strings.TrimSpace(tool)
	rest = strings.TrimSpace(rest)
	switch {
	case !opened || rest != "" && rest != "}":
		return errors.New("a step starts with a tool and {, or {} for no arguments; arguments go on lines of their own")
	case tool == flow.ControlTool:
		return errors.New("a trace cannot call the control tool; replay takes the offers itself")
	case !flow.ValidID(tool) && tool != probeTool:
		return fmt.Errorf("%.80q is not a canonical tool id, such as host/claude-code/Bash or mcp/server/tool", tool)
	}
	p.steps = append(p.steps, step{line: number, tool: tool, arguments: map[string]jsontext.Value{}})
	p.inside = rest == ""
	return nil
}

func (s *step) readArgument(line string) error {
	key, value, found := strings.Cut(line, ":")
	key = strings.TrimSpace(key)
	switch {
	case !found || !isArgumentName(key):
		return errors.New("expected key: value, or } alone on its line")
	case s.arguments[key] != nil:
		return fmt.Errorf("argument %s is repeated", key)
	case !jsontext.Value(value).IsValid():
		return fmt.Errorf("the value of %s must be one JSON value, in straight quotes if it is a string, "+
			"with no comma or comment after it", key)
	}
	s.arguments[key] = jsontext.Value(value)
	return nil
}

func isArgumentName(key string) bool {
	const first = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz_"
	const rest = first + "0123456789.-"
	return key != "" && strings.Contains(first, key[:1]) && strings.Trim(key, rest) == ""
}

func (s *step) readExpectation(words []string) error {
	named := len(words) > 0 && (words[0] == "authority" || words[0] == "sanitizer")
	plain := len(words) == 1 && slices.Contains([]string{"allow", "deny", "withhold"}, words[0])
	if !plain && (!named || len(words) > 2) {
		return errors.New("expect takes allow, deny, withhold, authority [name] or sanitizer [name]")
	}
	s.expect = words[0]
	s.name = strings.Join(words[1:], "")
	return nil
}

func (s step) call() flow.Call {
	arguments, _ := json.Marshal(s.arguments) // each value was checked
	return flow.Call{Tool: s.tool, Arguments: arguments}
}
