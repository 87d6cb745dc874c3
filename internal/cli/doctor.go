package cli

import (
	"fmt"

	"github.com/spf13/cobra"

	"picket/internal/base/hint"
	"picket/internal/cli/doctor"
)

func doctorCommand() *cobra.Command {
	var asJSON, live, onlyPrint bool
	var model string
	command := &cobra.Command{
		Use:   "doctor",
		Short: "Prove that the guard fires, and list what is not covered",
		Long: `Loads the policy, verifies the journal, and starts your own Pi with a stand-in model that calls a
forbidden tool. For an agent with hooks it reads the settings, and tries the hook that those name.
A table shows which of the five promises hold for each agent in this folder.

No model request is made, unless --live is given: that also tries a [[provider]] end to end, with a few
short requests to a real model. The exit status is 1 if a check fails.`,
		Example: `  picket doctor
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

func printReport(report *doctor.Report) {
	for _, check := range report.Checks {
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
	const row = "%-13s%-8s%-11s%-8s%-9s%s\n"
	fmt.Printf("\n"+row, "", "rules", "admission", "flow", "sandbox", "egress")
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
