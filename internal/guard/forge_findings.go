package guard

import (
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"picket/internal/base/display"
	"picket/internal/confine/plan"
	"picket/internal/core/action"
	"picket/internal/core/forge"
	"picket/internal/core/rule"
	"picket/internal/core/scan"
)

const (
	sentRule = "admission.sent"
	// maxNamedFindings keeps a dialog readable. The others share one objection.
	maxNamedFindings = 5
	// maxForeseen bounds the bytes that are read before a command runs. Its hand-offs see all that it sends.
	maxForeseen = 4 << 20
)

// forgeGate asks before git or gh sends a finding, and keeps the list of the remotes that agents add.
type forgeGate struct{ *Session }

func (g forgeGate) Hear(c *Case) (opinion Opinion, err error) {
	if c.Ruling.Verdict == rule.Never {
		return opinion, nil
	}
	if c.projectRemotes != nil {
		opinion.Stage = c.projectRemotes.stage
	}
	texts := c.sentTexts()
	if texts == nil {
		return opinion, nil
	}
	scanner, err := g.admission.Scanner()
	if err == nil {
		opinion.Objections = c.objectToFindings(scanner, texts)
	}
	return opinion, err
}

func (c *Case) sentTexts() (texts []forge.Text) {
	if c.isFurther() {
		return c.Request.HandOff.Texts
	}
	for i := range c.Actions {
		if run := &c.Actions[i]; forge.Runs(run, "gh") {
			texts = append(texts, forge.Text{Name: "gh's arguments", Text: strings.Join(run.Argv, "\n")})
		}
	}
	if c.Request.HandOff != nil {
		return texts
	}
	for _, write := range c.forgeWrites {
		if forge.Runs(write.run, "gh") {
			texts = append(texts, c.inputsOf(write.run)...)
		} else {
			texts = append(texts, c.commitsOf(write.run)...)
		}
	}
	return texts
}

// inputsOf returns the files that a gh names, and the command itself if that may hold its standard input.
func (c *Case) inputsOf(run *action.Action) (texts []forge.Text) {
	readsInput := func(arg string) bool { return arg == "-" || strings.HasSuffix(arg, "=@-") }
	if slices.ContainsFunc(run.Argv, readsInput) {
		texts = append(texts, forge.Text{Name: "gh's input", Text: c.text()})
	}
	for _, a := range c.Actions {
		isWithin := run.Span.Start <= a.Span.Start && a.Span.End <= run.Span.End
		if a.Kind != action.Read || !isWithin || c.writesPath(a.Path) {
			continue
		}
		if file, err := plan.OpenPlainFile(a.Path, os.O_RDONLY); err == nil {
			content, _ := io.ReadAll(io.LimitReader(file, maxForeseen))
			file.Close()
			texts = append(texts, forge.Text{Name: a.Path, Text: string(content)})
		}
	}
	return texts
}

func (c *Case) writesPath(path string) bool {
	writes := func(a action.Action) bool { return a.Kind == action.Write && a.Path == path }
	return slices.ContainsFunc(c.Actions, writes)
}

// keepsCommits lists the subcommands that leave the commits there are on their branch.
var keepsCommits = []string{"push", "add", "status", "diff", "log", "fetch", "commit", "tag", "remote"}

// commitsOf passes over a command that may first rewrite them, as one does that takes a finding out.
func (c *Case) commitsOf(run *action.Action) []forge.Text {
	mayRewrite := func(a action.Action) bool {
		if !forge.Runs(&a, "git") || len(a.Argv) < 2 {
			return false
		}
		return !slices.Contains(keepsCommits, a.Argv[1]) || slices.Contains(a.Argv, "--amend")
	}
	push, _ := forge.PushOf(run)
	if push.Sources == nil || !run.InProject || slices.ContainsFunc(c.Actions, mayRewrite) {
		return nil
	}
	git, ok := c.remotes().git()
	repo := c.remotes().repoAround(run.Dir)
	if !ok || repo == nil {
		return nil
	}
	return git.Unpushed(repo, maxForeseen, push.Sources...)
}

// objectToFindings goes by each value, so that a yes holds for it wherever it is met again.
func (c *Case) objectToFindings(scanner *scan.Scanner, texts []forge.Text) []rule.Objection {
	var objections []rule.Objection
	seen := map[string]bool{}
	add := func(value, reason string) {
		digest := sentRule + c.session.guard.Digest([]byte(value))
		if !seen[digest] {
			objections = append(objections, objectToSending(digest, reason))
		}
		seen[digest] = true
	}
	for _, text := range texts {
		admitted, err := scanner.Admit(scan.Input{Text: text.Text})
		if err == nil && admitted.Findings == nil {
			continue
		}
		name := display.Clip(c.arguments.Hide(text.Name), maxTargetChars, 1)
		if err != nil {
			add(text.Text, fmt.Sprintf("This sends %s, which could not be scanned for secrets.", name))
		}
		for _, f := range admitted.Findings {
			const reason = "This sends %s, in which the detector %s has found something."
			add(admitted.Scanned[f.Start:f.End], fmt.Sprintf(reason, name, f.Detector))
		}
	}
	return c.foldFindings(objections)
}

func objectToSending(digest, reason string) rule.Objection {
	const repair = " What is sent cannot be taken back. Take the value out first, from every commit that has it."
	objection := rule.Object(sentRule, rule.Ask, reason+repair)
	objection.Digest = digest
	objection.Covers = "sending these same values with git or gh"
	objection.General = true
	return objection
}

func (c *Case) foldFindings(objections []rule.Objection) []rule.Objection {
	if len(objections) <= maxNamedFindings {
		return objections
	}
	var digests []byte
	for _, objection := range objections[maxNamedFindings:] {
		digests = append(digests, objection.Digest...)
	}
	reason := "This sends " + display.Count(len(objections)-maxNamedFindings, "further finding") + "."
	return append(objections[:maxNamedFindings], objectToSending(sentRule+c.session.guard.Digest(digests), reason))
}
