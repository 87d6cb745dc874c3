package cli

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"picket/internal/agent"
	"picket/internal/agent/all"
	"picket/internal/agent/transcript"
	"picket/internal/base/hint"
	"picket/internal/base/home"
	"picket/internal/base/strictjson"
	"picket/internal/core/call"
	"picket/internal/core/rule"
	"picket/internal/core/scan"
	"picket/internal/guard"
)

// maxOpening is how many entries of a file are searched for its agent and its folder.
const maxOpening = 200

// A replay is one session file on its way through the audit.
type replay struct {
	*auditor
	path    string
	opening []transcript.Entry // held until the replay starts
	agent   agent.Historian    // nil if the format is unknown
	cwd     string
	scanner *scan.Scanner // set at the start
	session *guard.Session
	seen    map[string]bool // the ids of its calls
}

func (a *auditor) readFile(path string) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	text, err := transcript.Unpack(path, io.TeeReader(file, progressWriter{a.progress}))
	if err != nil {
		return err
	}
	r := &replay{auditor: a, path: path, seen: map[string]bool{}}
	defer r.close()
	for entry, err := range transcript.Read(text) {
		if err != nil {
			return errors.Join(r.finish(), err)
		}
		entry.Path = path
		if err := r.add(entry); err != nil {
			return err
		}
	}
	return r.finish()
}

func (r *replay) add(entry transcript.Entry) error {
	if r.scanner != nil {
		r.examine(entry)
		return nil
	}
	r.opening = append(r.opening, entry)
	r.identify(entry)
	if r.cwd == "" && len(r.opening) < maxOpening {
		return nil
	}
	return r.start()
}

func (r *replay) identify(entry transcript.Entry) {
	for _, historian := range all.OfKind[agent.Historian]() {
		cwd, wrote := historian.Wrote(entry)
		if wrote && (r.agent == nil || r.agent == historian) {
			r.agent = historian
			r.cwd = cwd
		}
	}
}

func (r *replay) finish() error {
	if len(r.opening) == 0 {
		return nil
	}
	if r.scanner == nil {
		if err := r.start(); err != nil {
			return err
		}
	}
	if r.agent == nil {
		return hint.Errorf("this is no session of an agent that Picket knows, so no call in it was judged").
			With("if an agent has changed its format, upgrade Picket")
	}
	return nil
}

// start takes the policy of the session's own folder, or of the current one for a file that names none.
func (r *replay) start() (err error) {
	where := r.where
	if filepath.IsAbs(r.cwd) {
		where.Cwd = r.cwd
		where.Project = home.Project(r.cwd)
	}
	r.cwd = where.Cwd
	if r.scanners[r.cwd] == nil {
		r.scanners[r.cwd], err = scannerFor(where, r.guard.Store.Key("placeholder"))
		if err != nil {
			return err
		}
	}
	r.scanner = r.scanners[r.cwd]
	if r.agent != nil {
		opening := guard.Opening{
			Agent: "audit", Session: rand.Text(), Cwd: r.cwd, PiAgent: where.PiAgent, Env: home.Environment(),
		}
		r.session, err = r.guard.Open(opening, agent.ForGuard(r.agent))
		if err != nil {
			return err
		}
		r.report.Sessions++
	}
	for _, entry := range r.opening {
		r.examine(entry)
	}
	return nil
}

func (r *replay) close() {
	if r.session != nil {
		r.session.Close()
	}
}

func (r *replay) examine(entry transcript.Entry) {
	if entry.Damaged {
		r.report.DamagedLines++
	}
	for _, step := range []func(transcript.Entry) error{r.scanEntry, r.judgeCalls} {
		if err := step(entry); err != nil {
			failure := fmt.Sprintf("%s:%d: %s", r.path, entry.Line, hint.Text(err))
			r.report.Failures = append(r.report.Failures, failure)
		}
	}
}

func (r *replay) scanEntry(entry transcript.Entry) error {
	here := auditPlace{r.path, entry.Line}
	for name, text := range entry.Texts() {
		admitted, err := r.scanner.Admit(scan.Input{Text: text, Name: name})
		if err != nil {
			return err
		}
		for _, f := range admitted.Findings {
			found := admitted.Scanned[f.Start:f.End]
			value := r.byValue[found]
			if value == nil {
				value = &auditedValue{Detector: f.Detector}
				r.byValue[strings.Clone(found)] = value
				r.report.Values = append(r.report.Values, value)
			}
			if n := len(value.Places); n == 0 || value.Places[n-1] != here {
				value.Places = append(value.Places, here)
			}
		}
	}
	return nil
}

func (r *replay) judgeCalls(entry transcript.Entry) error {
	if r.agent == nil {
		return nil
	}
	for position, past := range r.agent.PastCalls(entry) {
		if past.ID != "" && r.seen[past.ID] {
			continue
		}
		r.seen[past.ID] = true
		// The call did run, and what it read bears on the calls after it.
		decision, err := rehearse(r.session, guard.Request{Use: past.Use, Cwd: r.folderOf(past)}, guard.Once)
		if err != nil {
			return err
		}
		if r.isCopy(past, position) {
			continue
		}
		r.report.Calls++
		if decision.Verdict != rule.Allow {
			r.report.Stopped = append(r.report.Stopped, auditedCall{
				auditPlace{r.path, entry.Line}, past.Tool.Name, r.subjectOf(past.Use),
				decision.Verdict, answerTo(decision).Rules,
			})
		}
	}
	return nil
}

func (r *replay) folderOf(past agent.PastCall) string {
	if filepath.IsAbs(past.Cwd) {
		return past.Cwd
	}
	return filepath.Join(r.cwd, past.Cwd)
}

// isCopy reports whether the call was counted in another session. The arguments
// count too, since some providers number each session's calls from one.
func (r *replay) isCopy(past agent.PastCall, position int) bool {
	if past.Stamp == "" {
		return false
	}
	input, _ := strictjson.Marshal(past.Input) // it came from JSON
	key := r.guard.Digest(fmt.Append(nil, past.Stamp, " ", position), input)
	counted := r.counted[key]
	r.counted[key] = true
	return counted
}

// subjectOf returns a call's command or path, if that can be admitted.
func (r *replay) subjectOf(past call.Use) string {
	args, _ := past.Input.(map[string]any)
	names := []string{"command", "path", "file_path", "url"}
	i := slices.IndexFunc(names, func(name string) bool { return args[name] != nil })
	if i < 0 {
		return ""
	}
	text, _ := args[names[i]].(string)
	admitted, err := r.scanner.Admit(scan.Input{Text: text})
	if _, denied := scan.Denied(admitted.Findings); denied || err != nil {
		return ""
	}
	// Placeholders under the audit's throw-away key would match none that the user sees elsewhere.
	var subject strings.Builder
	done := 0
	for _, f := range admitted.Findings {
		subject.WriteString(admitted.Scanned[done:f.Start] + "[" + f.Detector + "]")
		done = f.End
	}
	return subject.String() + admitted.Scanned[done:]
}
