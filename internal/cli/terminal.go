package cli

import (
	"bufio"
	"fmt"
	"math"
	"os"
	"strings"
	"unicode/utf8"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"picket/internal/base/display"
	"picket/internal/base/hint"
	"picket/internal/base/strictjson"
)

// Everything that Picket prints about itself goes through this file: errors on
// standard error behind the program's name, colour only on a terminal, and no
// byte of outside text that a terminal would obey.

func printError(err error) {
	warn("%v", err)
	if repair := hint.Of(err); repair != "" {
		warn("hint: %s", repair)
	}
}

func warn(format string, args ...any) {
	fmt.Fprintln(os.Stderr, "picket: "+display.Block(strings.TrimSpace(fmt.Sprintf(format, args...)), ""))
}

func usageError(command *cobra.Command, err error) error {
	oneLine := strings.Join(strings.Fields(err.Error()), " ")
	return hint.Errorf("%s", oneLine).With("see `%s --help`", command.CommandPath())
}

// say prints one line of text that may come from anywhere.
func say(format string, args ...any) { fmt.Println(display.Line(fmt.Sprintf(format, args...))) }

// sayWrapped is [say] for prose that starts at a column. On a terminal it breaks
// between words, and indents the lines after the first.
func sayWrapped(column int, text string) {
	const hangingIndent = 2
	printWrapped(column, hangingIndent, text)
}

// printWrapped starts each further line at the text's first word, plus hang.
func printWrapped(column, hang int, text string) {
	width, _, err := term.GetSize(int(os.Stdout.Fd()))
	if err != nil || width == 0 {
		width = math.MaxInt
	}
	text = display.Line(text)
	words := strings.TrimLeft(text, " ")
	fmt.Print(strings.TrimSuffix(text, words))
	column += len(text) - len(words)
	margin := column + hang
	for i, word := range strings.Split(words, " ") {
		size := utf8.RuneCountInString(word)
		switch {
		case i == 0:
		case column+1+size > width:
			fmt.Print("\n", strings.Repeat(" ", margin))
			column = margin
		default:
			fmt.Print(" ")
			column++
		}
		fmt.Print(word)
		column += size
	}
	fmt.Println()
}

// printJSON prints one value on one line.
func printJSON(value any) error {
	line, err := strictjson.Marshal(value)
	if err == nil {
		_, err = os.Stdout.Write(append(line, '\n'))
	}
	return err
}

type colour string

const (
	red    colour = "31"
	green  colour = "32"
	yellow colour = "33"
	bold   colour = "1"
	dim    colour = "2"
	plain  colour = "0"
)

// paint makes text safe, as [say] does, and colours it on a terminal.
func paint(c colour, text string) string {
	text = display.Line(text)
	if c == plain || !showsColour() {
		return text
	}
	return "\x1b[" + string(c) + "m" + text + "\x1b[0m"
}

func showsColour() bool {
	return os.Getenv("NO_COLOR") == "" && os.Getenv("TERM") != "dumb" && isTerminal(os.Stdout)
}

// colourOf gives verdicts, outcomes and results of checks their colour.
func colourOf(word string) colour {
	switch strings.TrimSpace(word) {
	case "allow", "run", "ok":
		return green
	case "ask", "warn":
		return yellow
	case "never", "block", "fail":
		return red
	}
	return plain
}

func isTerminal(file *os.File) bool { return term.IsTerminal(int(file.Fd())) }

// confirm asks a question to which anything but yes is no.
func confirm(question string) bool {
	return isYes(prompt(bufio.NewReader(os.Stdin), question+" [y/N]"))
}

func isYes(answer string) bool { return answer == "y" || answer == "yes" }

// prompt returns the answer in lower case. The end of the input is an empty one.
func prompt(input *bufio.Reader, question string) string {
	fmt.Print(question, " ")
	answer, _ := input.ReadString('\n')
	if !isTerminal(os.Stdin) {
		fmt.Println()
	}
	return strings.ToLower(strings.TrimSpace(answer))
}
