package cli

import (
	"fmt"

	"github.com/spf13/cobra"

	"picket/internal/doctor"
)

func doctorCommand() *cobra.Command {
	var asJSON bool
	command := &cobra.Command{
		Use:   "doctor",
		Short: "Prove that the guard fires, and list what is not covered",
		Long: `Loads the policy, verifies the journal, and starts your own Pi with a stand-in model that calls a
forbidden tool. No model request is made. The exit status is 1 if a check fails.`,
		Example: `  picket doctor
  picket doctor --json`,
		Args: cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			where, err := here()
			if err != nil {
				return err
			}
			report := doctor.Examine(where)
			if asJSON {
				err = printJSON(report)
			} else {
				printReport(report)
			}
			if err == nil && !report.OK {
				return errFound
			}
			return err
		},
	}
	command.Flags().BoolVar(&asJSON, "json", false, "print the report as JSON")
	return command
}

func printReport(report *doctor.Report) {
	for _, check := range report.Checks {
		status := string(check.Status)
		fmt.Print(paint(colourOf(status), fmt.Sprintf("%-5s", status)))
		say("%s: %s", check.Name, check.Detail)
		for _, line := range check.More {
			say("       %s", line)
		}
		if check.Hint != "" {
			say("       hint: %s", check.Hint)
		}
	}
	fmt.Println("\nNot covered:")
	for _, gap := range report.NotCovered {
		say("  %s", gap)
	}
}
