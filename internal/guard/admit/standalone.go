package admit

import (
	"cmp"

	"picket/internal/base/bulk"
	"picket/internal/core/scan"
	"picket/internal/store"
)

// MaxRemoteFindings bounds what a server finds in one go for another machine, since each finding takes memory.
const MaxRemoteFindings = 100_000

// Standalone admits texts that belong to no session here. It returns what may
// stand in each text's place and, if anything was found, the entry to record first.
func Standalone(scanner *scan.Scanner, route string, texts []Text) (shown []string, _ *store.Entry) {
	entry := store.Entry{Kind: store.KindAdmission, Outcome: string(scan.Redact)}
	count := 0
	distinct := map[store.Finding]bool{}
	admit := func(text Text) Admitted {
		text.maxFindings = MaxRemoteFindings
		admitted, findings := admitText(scanner, text, nil)
		count += len(findings)
		for _, f := range findings {
			distinct[f.listed()] = true
			entry.Findings = withListed(entry.Findings, f)
		}
		return admitted
	}
	for _, text := range texts {
		var admitted Admitted
		if len(text.Text) > bulk.Huge {
			admitted, _ = inPieces(text, admit, func() error { return nil }) // only that function could fail
		} else {
			admitted = admit(text)
		}
		redacted := cmp.Or(admitted.Text, &text.Text)
		shown = append(shown, cmp.Or(admitted.Withheld, *redacted))
		if admitted.Withheld != "" {
			entry.Outcome = string(scan.Deny)
		}
	}
	if count == 0 {
		return shown, nil
	}
	entry.Summary = summary(Name(scanner, route), count, entry)
	entry.MoreFindings = len(distinct) - len(entry.Findings)
	return shown, &entry
}
