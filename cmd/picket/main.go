// Picket guards a coding agent. See the README, or run `picket help`.
package main

import (
	"os"

	"picket/internal/cli"
)

func main() { os.Exit(cli.Main(os.Args)) }
