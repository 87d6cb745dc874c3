package cli

import (
	"bufio"
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"unicode/utf8"

	"picket/internal/agent/setup"
	"picket/internal/base/display"
	"picket/internal/base/home"
)

// planView shows what init or uninstall is about to change: a line for each file, or each change in full.
type planView struct {
	dirs   home.Dirs
	inFull bool
}

func (v planView) show(plan *setup.Plan) {
	if len(plan.Steps) == 0 {
		say("There is nothing to change.")
		return
	}
	say("Picket will change %s:", display.Count(len(v.filesOf(plan)), "file"))
	v.list(plan)
}

func (v planView) list(plan *setup.Plan) {
	files := v.filesOf(plan)
	const widestColumn = 28 // a longer name would push every line past the screen's edge
	width := 0
	for _, file := range files {
		width = max(width, min(len(v.dirs.Shorten(file)), widestColumn))
	}
	for _, file := range files {
		steps := slices.DeleteFunc(slices.Clone(plan.Steps), func(step setup.Step) bool { return step.Path != file })
		name := display.Line(fmt.Sprintf("  %-*s  ", width, v.dirs.Shorten(file)))
		fmt.Print(name)
		sayWrapped(utf8.RuneCountInString(name), describeSteps(steps))
		if !v.inFull {
			continue
		}
		for _, step := range steps {
			for line := range strings.Lines(step.Shown) {
				fmt.Println(paint(dim, "    "+strings.TrimSuffix(line, "\n")))
			}
		}
	}
}

// confirm takes anything but yes for no, but for d, which shows the changes in full and asks again.
func (v planView) confirm(plan *setup.Plan, question string) bool {
	input := bufio.NewReader(os.Stdin)
	hasDetails := slices.ContainsFunc(plan.Steps, func(step setup.Step) bool { return step.Shown != "" })
	if hasDetails && !v.inFull {
		answer := prompt(input, question+" [y/N, or d for the details]")
		if answer != "d" {
			return isYes(answer)
		}
		v.inFull = true
		v.list(plan)
	}
	return isYes(prompt(input, question+" [y/N]"))
}

// confirmOffer names the files in the question itself.
func (v planView) confirmOffer(plan *setup.Plan) bool {
	if v.inFull {
		v.list(plan)
	}
	var names []string
	for _, file := range v.filesOf(plan) {
		names = append(names, filepath.Base(file))
	}
	return v.confirm(plan, "Change its "+display.Join(names, "and")+"?")
}

// filesOf leaves the files in Picket's own folder to the details, unless nothing else changes.
func (v planView) filesOf(plan *setup.Plan) (files []string) {
	for _, step := range plan.Steps {
		if !slices.Contains(files, step.Path) {
			files = append(files, step.Path)
		}
	}
	isOwn := func(file string) bool { return strings.HasPrefix(file, v.dirs.State+"/") }
	others := slices.DeleteFunc(slices.Clone(files), isOwn)
	if v.inFull || len(others) == 0 {
		return files
	}
	return others
}

// describeSteps sums up the steps for one file, and says a verb that they share only once.
func describeSteps(steps []setup.Step) string {
	if steps[len(steps)-1].After == nil {
		return "remove"
	}
	var parts []string
	for i, step := range steps {
		does := cmp.Or(step.Does, "edit")
		if i > 0 && strings.HasPrefix(steps[i-1].Does, "add ") {
			does = strings.TrimPrefix(does, "add ")
		}
		parts = append(parts, does)
	}
	return strings.Join(slices.Compact(parts), ", ")
}
