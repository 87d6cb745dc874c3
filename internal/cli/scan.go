package cli

import (
	"bufio"
	"fmt"
	"io"
	"os"
	"strings"
	"unicode/utf8"

	"github.com/spf13/cobra"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"picket/internal/base/bulk"
	"picket/internal/base/display"
	"picket/internal/base/hint"
	"picket/internal/base/home"
	"picket/internal/base/strictjson"
	"picket/internal/core/scan"
	"picket/internal/policy"
)

const (
	standardInput = "-"
	leastMapped   = 256 << 10
	byteOrderMark = "\ufeff"

	denialNotice = "[Picket withheld this text: the detector %s denies it. " +
		"A value that is no secret can be listed in `allow` under [admission] in picket.toml.]\n"
)

func scanCommand() *cobra.Command {
	var run scanRun
	command := &cobra.Command{
		Use:   "scan [FILE...]",
		Short: "Find the secrets in files or standard input",
		Long: `Lists the secrets that Picket finds in each file, or in standard input: one finding per line, never its
value. It uses the detectors and known values of a session in this folder, and needs no daemon. A
finding makes the exit status 1. With --redact it prints the redacted text instead, and a finding does not
count as a failure.`,
		Example: `  picket scan config.yaml
  git diff | picket scan --json
  kubectl logs api | picket scan --redact`,
		RunE: func(_ *cobra.Command, names []string) (err error) {
			if run.scanner, err = scannerHere(); err != nil {
				return err
			}
			if len(names) == 0 {
				names = []string{standardInput}
			}
			var status exitStatus
			for _, name := range names {
				found, err := run.scan(name)
				if err != nil {
					printError(err)
					status = errCouldNotRun
				} else if found && !run.redact {
					status = max(status, errFound)
				}
			}
			if status != 0 {
				return status
			}
			return nil
		},
	}
	command.Flags().BoolVar(&run.redact, "redact", false, "print the text with placeholders for its secrets")
	command.Flags().BoolVar(&run.asJSON, "json", false, "print JSON lines")
	return command
}

// scannerHere uses the user's own key, so that placeholders are those of history and the journal.
func scannerHere() (*scan.Scanner, error) {
	where, err := here()
	if err != nil {
		return nil, err
	}
	db, err := openStore(where.Dirs)
	if err != nil {
		return nil, err
	}
	defer db.Close()
	return scannerFor(where, db.Key("placeholder"))
}

// scannerFor refuses a broken file with no last good version, as its detectors would be missing.
func scannerFor(where policy.Where, key []byte) (*scan.Scanner, error) {
	current := policy.Load(where)
	for _, file := range current.Files {
		if file.State == policy.Broken {
			return nil, fmt.Errorf("%s", file.Problem)
		}
		if file.State == policy.Stale {
			warn("%s. Its last good version stays in force.", file.Problem)
		}
		if len(file.Ignored) > 0 && file.State == policy.Untrusted {
			warn("%s applies only where it tightens, until `picket trust`", file.Path)
		}
	}
	base, err := current.Scanner(key)
	if err != nil {
		return nil, err
	}
	known := policy.WatchKnown(where.Project, where.Cwd, home.Environment())
	scanner := known.Scanner(base)
	for _, err := range known.Unread() {
		warn("some values may not be known: %v", err)
	}
	return scanner, nil
}

type scanRun struct {
	scanner        *scan.Scanner
	redact, asJSON bool
}

type placedFinding struct {
	File        string       `json:"file"`
	Line        int          `json:"line"`
	Column      int          `json:"column"`
	Detector    string       `json:"detector"`
	Outcome     scan.Outcome `json:"outcome"`
	Placeholder string       `json:"placeholder"`
}

type admittedFile struct {
	File     string          `json:"file"`
	Text     string          `json:"text"`
	Denied   bool            `json:"denied"`
	Findings []placedFinding `json:"findings"`
}

func (r *scanRun) scan(name string) (found bool, err error) {
	err = r.withInput(name, func(raw string) (err error) {
		found, err = r.scanText(name, raw)
		return err
	})
	return found, err
}

func (r *scanRun) scanText(name, raw string) (found bool, err error) {
	admitted, err := r.admit(raw)
	if err != nil {
		return false, fmt.Errorf("%s: %w", name, err)
	}
	found = len(admitted.Findings) > 0
	placed := placeFindings(name, admitted.Scanned, admitted.Findings)
	if !r.redact {
		return found, r.list(placed)
	}
	text := admitted.Redacted()
	denial, denied := scan.Denied(admitted.Findings)
	if denied {
		text = fmt.Sprintf(denialNotice, denial.Detector)
	}
	if r.asJSON {
		return found, printJSON(admittedFile{name, strings.TrimPrefix(text, byteOrderMark), denied, placed})
	}
	if !found {
		text = raw
	}
	_, err = io.WriteString(os.Stdout, text)
	return found, err
}

// admit takes a session's path. Text that is marked as UTF-16 is decoded, so that it can
// be printed, unless that hides findings: a program may have appended UTF-8 to it.
func (r *scanRun) admit(raw string) (scan.Admitted, error) {
	asItIs, err := r.scanner.Admit(scan.Input{Text: raw})
	isUTF16 := strings.HasPrefix(raw, "\xff\xfe") || strings.HasPrefix(raw, "\xfe\xff")
	if err != nil || !isUTF16 {
		return asItIs, err
	}
	text, _, err := transform.String(unicode.BOMOverride(transform.Nop), raw)
	if err != nil {
		return scan.Admitted{}, err
	}
	decoded, err := r.scanner.Admit(scan.Input{Text: text})
	if err == nil && len(decoded.Findings) < len(asItIs.Findings) {
		return asItIs, nil
	}
	return decoded, err
}

// withInput calls use with the text of a file, or of standard input.
func (r *scanRun) withInput(name string, use func(text string) error) error {
	file := os.Stdin
	if name != standardInput {
		var err error
		if file, err = os.Open(name); err != nil {
			return err
		}
		defer file.Close()
	}
	info, err := file.Stat()
	if err != nil {
		return err
	}
	if info.IsDir() {
		return hint.Errorf("%s is a folder", name).
			With("name its files, as in `git ls-files -z | xargs -0 picket scan`")
	}
	size := int(min(info.Size(), strictjson.MaxSize+1))
	worthMapping := leastMapped <= size && size <= strictjson.MaxSize
	if worthMapping && !r.redact && name != standardInput {
		mapped, err := withMapped(file, size, use)
		if mapped {
			return err
		}
	}
	text, err := bulk.Read(io.LimitReader(file, strictjson.MaxSize+1), size)
	if err != nil {
		return err
	}
	if len(text) > strictjson.MaxSize {
		return hint.Errorf("%s is larger than the limit of %d MiB", name, strictjson.MaxSize>>20).
			With("scan it in parts, as made by `split -C 60m`")
	}
	return use(text)
}

// placeFindings counts lines and characters from 1.
func placeFindings(name, text string, findings []scan.Finding) []placedFinding {
	placed := make([]placedFinding, len(findings))
	line := 1
	column := 1
	done := len(text) - len(strings.TrimPrefix(text, byteOrderMark))
	for i, f := range findings {
		passed := text[min(done, f.Start):f.Start]
		if last := strings.LastIndexByte(passed, '\n'); last >= 0 {
			line += strings.Count(passed, "\n")
			column = 1
			passed = passed[last+1:]
		}
		column += utf8.RuneCountInString(passed)
		done = f.Start
		placed[i] = placedFinding{name, line, column, f.Detector, f.Outcome, f.Placeholder}
	}
	return placed
}

func (r *scanRun) list(findings []placedFinding) error {
	out := bufio.NewWriter(os.Stdout) // which keeps its first error for Flush
	for _, f := range findings {
		if !r.asJSON {
			line := fmt.Sprintf("%s:%d:%d: %s %s %s", f.File, f.Line, f.Column, f.Detector, f.Outcome, f.Placeholder)
			fmt.Fprintln(out, display.Line(line))
			continue
		}
		line, err := strictjson.Marshal(f)
		if err != nil {
			return err
		}
		fmt.Fprintf(out, "%s\n", line)
	}
	return out.Flush()
}
