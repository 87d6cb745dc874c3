package undo

import (
	"fmt"
	"slices"
	"strings"

	"picket/internal/base/display"
)

// Describe puts a plan into words that are safe in a terminal. A brief one fits a dialog.
func (p Plan) Describe(brief bool) string {
	maxSteps := 20
	maxItems := 200
	if brief {
		maxSteps = 3
		maxItems = 8
	}
	var steps []string
	for _, step := range slices.Backward(p.Steps) {
		steps = append(steps, fmt.Sprintf("%d  %s", step.ID, display.Clip(step.Summary, 100, 1)))
	}
	lines := slices.Concat(
		section("Takes back:", steps, maxSteps),
		section("Will:", DescribeItems(p.Items), maxItems),
		section("Stays as it is:", p.describeConflicts(), maxItems),
		p.Notes,
	)
	if len(p.Items)+len(p.Conflicts) == 0 {
		lines = append(lines, "There is nothing to take back.")
	}
	return display.Block(strings.Join(lines, "\n"), "")
}

func section(heading string, rows []string, limit int) []string {
	if len(rows) == 0 {
		return nil
	}
	lines := []string{heading}
	for _, row := range rows[:min(len(rows), limit)] {
		lines = append(lines, "  "+display.Line(row))
	}
	if len(rows) > limit {
		lines = append(lines, fmt.Sprintf("  … and %d more", len(rows)-limit))
	}
	return lines
}

func (p Plan) describeConflicts() (rows []string) {
	for _, conflict := range p.Conflicts {
		rows = append(rows, conflict.Path+": "+conflict.What)
	}
	return rows
}

// DescribeItems gives each a row, but only counts git's objects and logs.
func DescribeItems(items []Item) (rows []string) {
	counted := 0
	for _, item := range items {
		if item.Git && (strings.Contains(item.Path, "/objects/") || strings.Contains(item.Path, "/logs/")) {
			counted++
		} else {
			rows = append(rows, fmt.Sprintf("%-10s %s", item.What, item.Path))
		}
	}
	if counted > 0 {
		rows = append(rows, fmt.Sprintf("%-10s %d of git's objects and logs", "", counted))
	}
	return rows
}
