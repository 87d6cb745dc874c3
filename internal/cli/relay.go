package cli

import (
	"fmt"
	"os"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/spf13/cobra"

	"picket/internal/base/strictjson"
	"picket/internal/serve/daemon"
)

// relayCommand lets the extension reach the daemon from Pi's synchronous code.
func relayCommand() *cobra.Command {
	return &cobra.Command{
		Use:    "relay",
		Short:  "Pass one admission from standard input to the daemon, and print the answer",
		Hidden: true,
		Args:   cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			params, err := strictjson.NewLines(os.Stdin).Next()
			if err != nil {
				return fmt.Errorf("cannot read the content: %w", err)
			}
			dirs, err := findDirs()
			if err != nil {
				return err
			}
			client, err := daemon.Connect(dirs)
			if err != nil {
				return err
			}
			defer client.Close()
			var admission jsontext.Value
			if err := client.Do("relay", jsontext.Value(params), &admission); err != nil {
				return err
			}
			return printJSON(admission)
		},
	}
}
