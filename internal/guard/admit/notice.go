package admit

import (
	"fmt"

	"picket/internal/base/display"
	"picket/internal/core/scan"
)

// howToAllow ends each refusal that a finding has caused, since a detector can be wrong.
const howToAllow = "If the value is no secret, the user can list it in `allow` under [admission] in picket.toml"

func notice(cause string) string { return fmt.Sprintf("[Picket withheld this: %s.]", cause) }

// findingNotice stands in for a text that is withheld for what a detector found in it.
func findingNotice(cause string) string { return notice(cause + ". " + howToAllow) }

// MaxNameLength bounds a name in the journal, in bytes.
const MaxNameLength = 256

// Name admits a name for the journal, since the model may have made it up.
func Name(scanner *scan.Scanner, name string) string {
	name, _, err := scanner.Redact(name)
	if err != nil {
		return notice("it could not be scanned")
	}
	return display.Clip(name, MaxNameLength, 1)
}
