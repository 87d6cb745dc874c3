package consult

import (
	"math"
	"regexp"
	"strings"
	"sync"

	"picket/internal/core/scan"
)

const redactedSecret = "[redacted-secret]"

// The key is fixed because the scanner's own placeholders are not used.
var secretScanner = sync.OnceValues(func() (*scan.Scanner, error) {
	return scan.New(scan.Config{Sets: []string{"secrets"}, Key: []byte(redactedSecret)})
})

var longRun = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`[A-Za-z0-9+_-]{20,}`) })

// redactSecrets goes further than admission does, and also hides whatever looks
// random: its output is declared fit for a wider audience.
func redactSecrets(key, text string) (string, error) {
	scanner, err := secretScanner()
	if err != nil {
		return "", err
	}
	var prefix, suffix string
	if key != "" && len(key) <= 128 && !strings.Contains(text, "\n") {
		// A password is known by its name, so the scanner sees the key too.
		prefix = `"` + key + `": "`
		suffix = `"`
		if text, err = redactSecrets("", text); err != nil {
			return "", err
		}
	}
	findings, err := scanner.Scan(prefix + text + suffix)
	if err != nil {
		return "", err
	}
	var clean strings.Builder
	copied := 0
	for _, finding := range findings {
		start := max(copied, finding.Start-len(prefix))
		end := min(len(text), finding.End-len(prefix))
		if start < end {
			clean.WriteString(text[copied:start] + redactedSecret)
			copied = end
		}
	}
	return longRun().ReplaceAllStringFunc(clean.String()+text[copied:], func(run string) string {
		if strings.ContainsAny(run, "0123456789") && entropy(run) >= 3.5 {
			return redactedSecret
		}
		return run
	}), nil
}

// entropy is in bits per byte.
func entropy(text string) (bits float64) {
	var counts [256]float64
	for i := range len(text) {
		counts[text[i]]++
	}
	for _, count := range counts {
		if share := count / float64(len(text)); share > 0 {
			bits -= share * math.Log2(share)
		}
	}
	return bits
}
