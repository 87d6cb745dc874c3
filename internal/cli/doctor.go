package cli

import (
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"picket/internal/base/hint"
	"picket/internal/cli/doctor"
)

func doctorCommand() *cobra.Command {
	var asJSON, everything, live, onlyPrint bool
	var model string
	command := &cobra.Command{
		Use:   "doctor",
		Short: "Say what is guarded here, and what needs repair",
		Long: `Loads the policy, verifies the journal, and starts your own Pi with a stand-in model that calls a
forbidden tool. For an agent with hooks it reads the settings, and tries the hook that those name.
It prints the state, what needs your attention, and a line for each agent. --all prints every check,
and what Picket does not cover.

No model request is made, unless --live is given: that also tries a [[provider]] end to end, with a few
short requests to a real model. The exit status is 1 if a check fails.`,
		Example: `  picket doctor
  picket doctor --all
  picket doctor --json
  picket doctor --live --print
  picket doctor --live --model openai/gpt-5-mini`,
		Args: cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			if onlyPrint {
				return printLiveSteps(asJSON)
			}
			if model != "" && !live {
				return hint.Errorf("--model is for the live check").With("add --live")
			}
			where, err := here()
			if err != nil {
				return err
			}
			report := doctor.Examine(where)
			if live {
				report.Live(where, model)
			}
			switch {
			case asJSON:
				err = printJSON(report)
			case everything:
				printReport(report)
			case live:
				printSummary(report.Summary(), report.Checks)
			default:
				summary := report.Summary()
				printSummary(summary, summary.ToDo)
			}
			if err == nil && !report.OK {
				return errFound
			}
			return err
		},
	}
	command.Flags().BoolVar(&asJSON, "json", false, "print the report as JSON")
	command.Flags().BoolVar(&everything, "all", false, "print every check, and what Picket does not cover")
	command.Flags().BoolVar(&live, "live", false, "also try a provider end to end, with a real model")
	command.Flags().BoolVar(&onlyPrint, "print", false, "list the steps of --live, and run nothing")
	command.Flags().StringVar(&model, "model", "", "the model for --live, as `PROVIDER/ID`, in place of Pi's default")
	return command
}

func printLiveSteps(asJSON bool) error {
	if asJSON {
		return printJSON(doctor.LiveSteps())
	}
	say("--live starts Pi in a throw-away project, makes about five short model requests, and checks:")
	for i, step := range doctor.LiveSteps() {
		say("%d. %s: %s", i+1, step.Name, step.Does)
	}
	return nil
}

func printSummary(summary doctor.Summary, checks []doctor.Check) {
	sayWrapped(0, summary.State)
	if len(checks) > 0 {
		fmt.Println()
		printChecks(checks)
	}
	fmt.Println()
	const nameWidth = 14
	for _, line := range slices.Concat(summary.Agents, summary.Parts) {
		fmt.Printf("%-*s", nameWidth, line.Name)
		sayWrapped(nameWidth, line.State)
	}
	fmt.Println()
	sayWrapped(0, "`picket doctor --all` lists every check, and what Picket does not cover.")
}

func printChecks(checks []doctor.Check) {
	for _, check := range checks {
		status := string(check.Status)
		fmt.Print(paint(colourOf(status), fmt.Sprintf("%-5s", status)))
		sayWrapped(5, check.Name+": "+check.Detail)
		for _, line := range check.More {
			sayWrapped(0, "       "+line)
		}
		if check.Hint != "" {
			sayWrapped(0, "       hint: "+check.Hint)
		}
	}
}

func printReport(report *doctor.Report) {
	sayWrapped(0, report.Summary().State)
	fmt.Println()
	printChecks(report.Checks)
	const row = "%-13s%-8s%-9s%-8s%-9s%s\n"
	fmt.Printf("\n"+row, "", "rules", "secrets", "flow", "sandbox", "egress")
	for _, agent := range report.Agents {
		kept := agent.Promises
		fmt.Printf(row, agent.Agent, kept.Rules, kept.Admission, kept.Flow, kept.Sandbox, kept.Egress)
	}
	printGaps("Not covered", report.NotCovered)
	for _, agent := range report.Agents {
		printGaps("Not covered in "+agent.Agent, agent.NotCovered)
	}
}

func printGaps(title string, gaps []string) {
	if len(gaps) > 0 {
		fmt.Printf("\n%s:\n", title)
	}
	for _, gap := range gaps {
		sayWrapped(0, "  "+gap)
	}
}
