package why

import (
	"path/filepath"
	"slices"
	"strings"

	"picket/internal/base/disk"
	"picket/internal/core/action"
	"picket/internal/core/program"
	"picket/internal/core/rule"
	"picket/internal/policy"
	"picket/internal/store"
)

// plan is what `picket allow` can do about an entry.
type plan struct {
	isReadable bool         // the recorded lines still load
	edit       *policy.Edit // nil if nothing is left to add
	files      []string     // those that the recorded lines open in the sandbox
	folders    []string     // likewise
	words      []string     // the kind and the value that make the same edit, if there are such
}

type planKey struct{ project, lines, downloads string }

// Edit returns the lines that an entry's causes still lack, for the entry's own project, or nil.
func (x *Explainer) Edit(entry store.Entry) *policy.Edit { return x.planFor(entry).edit }

func (x *Explainer) planFor(entry store.Entry) plan {
	lines := entry.Exception
	var downloads []string
	for _, cause := range entry.Causes {
		lines += cause.Exception
		downloads = append(downloads, cause.Downloads...)
	}
	if lines == "" || entry.Project == "" || !NeedsExplaining(entry) {
		return plan{}
	}
	key := planKey{entry.Project, lines, strings.Join(downloads, " ")}
	planned, ok := x.plans[key]
	if !ok {
		planned = makePlan(x.policyOf(entry.Project), lines, downloads)
		x.plans[key] = planned
	}
	return planned
}

func makePlan(current *policy.Policy, lines string, downloads []string) plan {
	recorded, err := current.AllowancesIn(lines)
	if err != nil {
		return plan{}
	}
	planned := plan{isReadable: true}
	var missing []rule.Allowance
	for _, a := range recorded {
		opensPath := a.Rule == "" && a.Key == rule.KeyWrite
		folder, isFolder := strings.CutSuffix(a.Value, "/**")
		if opensPath && isFolder {
			planned.folders = append(planned.folders, folder)
		} else if opensPath {
			planned.files = append(planned.files, a.Value)
		}
		if isAboutNewHost(current, a) && slices.Contains(downloads, a.Value) {
			a = rule.Allowance{Key: rule.KeyDownload, Value: a.Value}
		}
		if !current.Grants(a) && !slices.Contains(missing, a) {
			missing = append(missing, a)
		}
	}
	if missing != nil {
		planned.edit = current.EditFor(missing)
		planned.words = wordsFor(current, missing)
	}
	return planned
}

func isAboutNewHost(current *policy.Policy, a rule.Allowance) bool {
	return slices.ContainsFunc(current.BuiltIn.Rules(), func(r *rule.Rule) bool {
		return r.ID == a.Rule && r.Holds(rule.Hosts)
	})
}

// wordsFor returns nil if `picket allow KIND VALUE` would write anything else than what is wanted.
func wordsFor(current *policy.Policy, wanted []rule.Allowance) []string {
	first := wanted[0]
	kind := first.Key
	if kind == string(action.Connect) {
		kind = policy.KindHost
	}
	written, err := current.Request(kind, first.Value, nil)
	if err != nil || len(written) != len(wanted) || strings.HasPrefix(first.Value, "-") {
		return nil
	}
	if slices.ContainsFunc(written, func(a rule.Allowance) bool { return !slices.Contains(wanted, a) }) {
		return nil
	}
	return []string{kind, first.Value}
}

func (x *Explainer) stepsToEdit(entry store.Entry, p plan) []Step {
	if p.edit == nil {
		return nil
	}
	step := Step{
		Text:    "Run this. It holds in this project only, and asks before it changes your picket.toml.",
		Command: "picket allow entry " + ID(entry),
		Adds:    strings.TrimSpace(p.edit.Lines()),
	}
	if p.words != nil {
		step.Text = "Run this. It holds in this project only."
		step.Command = "picket allow " + quoteValue(p.words[0], p.words[1]) + " --project " + quotePath(p.edit.Project)
	}
	// Of a connection that was never made, nobody knows what it would have carried.
	if IsConnection(entry) && p.words != nil && p.words[0] == rule.KeyDownload {
		step.Text += " It allows downloads: if the program must also send, put `host` in place of `download`."
	}
	if slices.ContainsFunc(p.folders, x.isMissing) {
		step.Text += " The sandbox then makes the folder itself, so a `mkdir` without `-p` will say that it exists."
	}
	return []Step{step}
}

func (x *Explainer) isMissing(path string) bool {
	if rest, ok := strings.CutPrefix(path, "~/"); ok {
		path = filepath.Join(x.user.Dirs.User, rest)
	}
	return !disk.Exists(path)
}

// stepsForNewFiles makes the files that the command would have made outside the sandbox.
func (x *Explainer) stepsForNewFiles(entry store.Entry, planned plan) (steps []Step) {
	if entry.Sandbox != outside && !isFailure(entry) {
		return nil
	}
	for _, file := range planned.files {
		if !x.isMissing(file) {
			continue
		}
		command := "touch " + quotePath(file)
		if x.isMissing(filepath.Dir(file) + "/") {
			command = "mkdir -p " + quotePath(filepath.Dir(file)) + " && " + command
		}
		const text = "Make the file, since the sandbox opens only one that exists."
		steps = append(steps, Step{Text: text, Command: command})
	}
	return steps
}

func quoteValue(kind, value string) string {
	if kind == rule.KeyWrite {
		return kind + " " + quotePath(strings.TrimSuffix(value, "**"))
	}
	return program.Quote([]string{kind, value})
}

// quotePath leaves a leading ~/ to the shell.
func quotePath(path string) string {
	if rest, ok := strings.CutPrefix(path, "~/"); ok {
		return "~/" + program.Quote([]string{rest})
	}
	return program.Quote([]string{path})
}
