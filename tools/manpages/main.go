// Manpages writes picket(1), from the commands' own help, and picket.toml(5),
// from the policy reference, under the folder that its argument names. Run it
// at the root of the checkout. It is a program of its own so that the picket
// binary carries no Markdown renderer.
package main

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/cpuguy83/go-md2man/v2/md2man"
	"github.com/spf13/cobra"

	"picket/internal/cli"
)

func main() {
	if len(os.Args) != 2 {
		fmt.Fprintln(os.Stderr, "usage: manpages FOLDER")
		os.Exit(2)
	}
	if err := writePages(os.Args[1]); err != nil {
		fmt.Fprintln(os.Stderr, "manpages:", err)
		os.Exit(2)
	}
}

func writePages(folder string) error {
	reference, err := readReference()
	if err != nil {
		return err
	}
	return errors.Join(
		write(filepath.Join(folder, "man1", "picket.1"), commandPage(cli.Command())),
		write(filepath.Join(folder, "man5", "picket.toml.5"), policyPage(reference)),
	)
}

// readReference joins the pages on the policy. The title of each later page becomes a section.
func readReference() (string, error) {
	var pages []string
	for _, name := range []string{"policy.md", "patterns.md", "approvals.md"} {
		page, err := os.ReadFile(filepath.Join("docs", "reference", name))
		if err != nil {
			return "", err
		}
		pages = append(pages, string(page))
	}
	return strings.Join(pages, "\n#"), nil
}

func write(path, markdown string) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	return os.WriteFile(path, md2man.Render([]byte(markdown)), 0o644)
}

const commandEnding = `
### picket completion SHELL

Print the completion script for bash, zsh or fish. With **--help**, say how to load it.
# EXIT STATUS

**0**
: Fine. Also **check --json** without *expect*, and **scan --redact**, once they have answered.

**1**
: A verdict other than allow, a finding, or a failed check.

**2**
: The command could not run.

**picket pi** and **picket run** exit as their program does. Hooks follow their agent's convention.

# ENVIRONMENT

**PICKET_HOME**
: Holds the user's policy, all state and the socket, in place of the folders below.

**PICKET_TIMEOUT_MS**
: How long Pi's extension waits for the daemon.

# FILES

**$XDG_CONFIG_HOME/picket/picket.toml**
: The user's policy; by default under ~/.config.

**picket.toml**
: A project's policy, at its root. It can only tighten until **picket trust**.

**$XDG_STATE_HOME/picket**
: The journal, keys and socket; by default under ~/.local/state.

# SEE ALSO

**picket.toml**(5), and the docs folder of Picket's source.
`

func commandPage(root *cobra.Command) string {
	var page strings.Builder
	fmt.Fprintf(&page, "PICKET 1 \"\" \"Picket %s\"\n===\n\n# NAME\n\npicket - guard a coding agent\n\n", cli.Version)
	page.WriteString("# SYNOPSIS\n\n**picket** *command* [*flags*] [*arguments*]\n\n")
	fmt.Fprintf(&page, "# DESCRIPTION\n\n%s\n\n", literal(root.Long))
	fmt.Fprintf(&page, "# EXAMPLES\n\n```\n%s\n```\n\n", root.Example)
	for _, group := range root.Groups() {
		fmt.Fprintf(&page, "# %s\n\n", strings.ToUpper(group.ID))
		elsewhere := func(c *cobra.Command) bool { return c.GroupID != group.ID }
		describe(&page, slices.DeleteFunc(slices.Clone(root.Commands()), elsewhere))
	}
	return page.String() + commandEnding
}

func describe(page *strings.Builder, commands []*cobra.Command) {
	for _, command := range commands {
		if command.Hidden {
			continue
		}
		fmt.Fprintf(page, "### %s\n\n%s.\n\n", literal(command.UseLine()), literal(command.Short))
		fmt.Fprintf(page, "%s\n\n", literal(command.Long))
		for _, block := range []string{command.LocalFlags().FlagUsagesWrapped(72), command.Example} {
			if block != "" {
				fmt.Fprintf(page, "```\n%s\n```\n\n", strings.TrimRight(block, "\n"))
			}
		}
		describe(page, command.Commands())
	}
}

// literal keeps help text from being read as Markdown.
func literal(text string) string {
	return regexp.MustCompile("[\\\\`*_<>\\[\\]#|]").ReplaceAllString(text, `\$0`)
}

func policyPage(reference string) string {
	_, body, _ := strings.Cut(reference, "\n")
	// A man page cannot follow a link, and its sections are a level higher.
	body = regexp.MustCompile(`\[([^\]]+)\]\([^)]+\)`).ReplaceAllString(body, "$1")
	asSection := func(heading string) string { return strings.ToUpper(heading[1:]) }
	body = regexp.MustCompile(`(?m)^## .*`).ReplaceAllStringFunc(body, asSection)
	body = regexp.MustCompile(`(?m)(^\|.*\n)+`).ReplaceAllStringFunc(body, asList)
	return fmt.Sprintf("PICKET.TOML 5 \"\" \"Picket %s\"\n===\n\n", cli.Version) +
		"# NAME\n\npicket.toml - Picket's policy file\n\n" +
		"# DESCRIPTION\n" + body + "\n" +
		"# SEE ALSO\n\n**picket**(1)\n"
}

// asList turns a table into a list of terms, since a table's cells would not wrap.
func asList(table string) string {
	cells := func(row string) []string { return strings.Split(strings.Trim(row, "| "), " | ") }
	rows := strings.Split(strings.TrimSpace(table), "\n")
	heads := cells(rows[0])
	var list strings.Builder
	for _, row := range rows[2:] {
		values := cells(row)
		for i := 1; i < len(values) && len(heads) > 2; i++ {
			values[i] = heads[i] + ": " + strings.TrimSuffix(values[i], ".") + "."
		}
		fmt.Fprintf(&list, "%s\n: %s\n\n", values[0], strings.Join(values[1:], " "))
	}
	return list.String()
}
