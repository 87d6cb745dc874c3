package admit

import "picket/internal/core/scan"

// found is a finding with its value, which must stay in memory.
type found struct {
	*scan.Finding
	value string
}

// redact hides the findings of a text, and the parts that it has of the findings in wholes.
func redact(scanner *scan.Scanner, text Text, wholes []string) (string, []found, error) {
	var sources []*scan.Source
	for _, whole := range wholes {
		source, err := scanner.NewSource(whole)
		if err != nil {
			return "", nil, err
		}
		sources = append(sources, source)
	}
	admitted, err := scanner.Admit(scan.Input{Text: text.Text, Name: text.Key, Sources: sources})
	if err != nil {
		return "", nil, err
	}
	return admitted.Redacted(), foundValues(admitted), nil
}

func foundValues(admitted scan.Admitted) []found {
	findings := make([]found, len(admitted.Findings))
	for i, f := range admitted.Findings {
		findings[i] = found{&admitted.Findings[i], admitted.Scanned[f.Start:f.End]}
	}
	return findings
}
