package guard

import (
	"cmp"
	"slices"

	"picket/internal/core/receipt"
	"picket/internal/core/scan"
	"picket/internal/store"
)

// Submission is content that an agent on another machine wants admitted.
type Submission struct {
	Agent   string `json:"agent"`
	Session string `json:"session"`
	Route   string `json:"route"` // see [Content]
	Texts   []struct {
		Key  string `json:"key"` // see [Text]
		Text string `json:"text"`
	} `json:"texts"`
}

// Submitted answers a [Submission].
type Submitted struct {
	Outcome scan.Outcome    `json:"outcome"` // pass, redact or deny
	Texts   []string        `json:"texts"`   // what may stand in each text's place
	Found   []receipt.Found `json:"found"`
}

// AdmitFor scans under this server's detectors for the named sandbox or person,
// and records what it finds before it answers.
func (g *Guard) AdmitFor(name string, submission Submission) (Submitted, error) {
	scanner, err := g.serverScanner(g.UserPolicy())
	if err != nil {
		return Submitted{}, err
	}
	answer, count := Submitted{Outcome: "pass"}, 0
	entry := store.Entry{Kind: store.KindAdmission, Outcome: string(scan.Redact)}
	for _, text := range submission.Texts {
		admitted, findings := admitText(scanner, Text{Key: text.Key, Text: text.Text}, nil)
		redacted := cmp.Or(admitted.Text, &text.Text)
		answer.Texts = append(answer.Texts, cmp.Or(admitted.Withheld, *redacted))
		if admitted.Withheld != "" {
			entry.Outcome = string(scan.Deny)
		}
		count += len(findings)
		for _, f := range findings {
			if listed := (receipt.Found{Detector: f.Detector, Placeholder: f.Placeholder}); len(answer.Found) < maxListedFindings && !slices.Contains(answer.Found, listed) {
				answer.Found, entry.Findings = append(answer.Found, listed), append(entry.Findings, store.Finding(listed))
			}
		}
	}
	if count == 0 {
		return answer, nil
	}
	answer.Outcome = scan.Outcome(entry.Outcome)
	entry.Agent, entry.Session = journalName(scanner, submission.Agent), journalName(scanner, submission.Session)
	entry.Summary = summarise(journalName(scanner, cmp.Or(submission.Route, "content")), count, entry) + " for " + name
	if err := g.Record(store.Change{Entries: []store.Entry{entry}}); err != nil {
		return Submitted{}, err
	}
	return answer, nil
}
