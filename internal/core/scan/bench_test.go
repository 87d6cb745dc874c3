package scan_test

import (
	"flag"
	"io/fs"
	"os"
	"regexp"
	"strings"
	"testing"
	"time"

	"picket/internal/core/scan"
	"picket/internal/testkit/scantest"
)

var corpusFlag = flag.String("corpus", "", "folder of Go source to scan, such as $(go env GOROOT)/src")

type sourceFile struct{ path, text string }

// corpus returns the Go files that are neither tests nor test data.
func corpus(b *testing.B) []sourceFile {
	if *corpusFlag == "" {
		b.Skip("needs -corpus")
	}
	var files []sourceFile
	root := os.DirFS(*corpusFlag)
	err := fs.WalkDir(root, ".", func(path string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case entry.Name() == "testdata":
			return fs.SkipDir
		case entry.IsDir() || !strings.HasSuffix(path, ".go") || strings.HasSuffix(path, "_test.go"):
			return nil
		}
		text, err := fs.ReadFile(root, path)
		files = append(files, sourceFile{path, string(text)})
		return err
	})
	if err != nil || len(files) == 0 {
		b.Fatalf("%d Go files in %s: %v", len(files), *corpusFlag, err)
	}
	return files
}

func source(b *testing.B) string { return sourceOfSize(b, 20_000_000) }

// sourceOfSize returns that many bytes of the corpus, taken evenly from all of it.
func sourceOfSize(b *testing.B, size int) string {
	const step = 4
	files := corpus(b)
	var text strings.Builder
	for first := range step {
		for i := first; i < len(files) && text.Len() < size; i += step {
			text.WriteString(files[i].text)
		}
	}
	return text.String()[:min(size, text.Len())]
}

// timeScan runs the benchmark's loop and returns the time of one scan.
func timeScan(b *testing.B, s *scan.Scanner, text string) time.Duration {
	b.SetBytes(int64(len(text)))
	for b.Loop() {
		if _, err := s.Scan(text); err != nil {
			b.Fatal(err)
		}
	}
	return b.Elapsed() / time.Duration(b.N)
}

func BenchmarkSource(b *testing.B) {
	text, r := source(b), seeded()
	var known []string
	for range 50 {
		known = append(known, randomText(r, 40))
	}
	secrets := newScanner(b, scan.Config{})
	b.Run("secrets", func(b *testing.B) { timeScan(b, secrets, text) })
	b.Run("50 known values", func(b *testing.B) { timeScan(b, secrets.WithKnown(known), text) })
	b.Run("all sets", func(b *testing.B) { timeScan(b, newScanner(b, scan.Config{Sets: scan.Sets()}), text) })
}

// BenchmarkDense compares text that is all keywords with one pass of one simple expression over it.
func BenchmarkDense(b *testing.B) {
	s, plain := newScanner(b, scan.Config{}), regexp.MustCompile(`(?i)(?:key|token|secret|password)=\w{20}`)
	for _, unit := range denseUnits(seeded()) {
		b.Run(strings.ReplaceAll(unit[:min(len(unit), 12)], "/", "|"), func(b *testing.B) {
			text := strings.Repeat(unit, 1<<20/len(unit))
			start := time.Now()
			plain.FindAllStringIndex(text, -1)
			theirs := time.Since(start)
			b.ReportMetric(theirs.Seconds()/timeScan(b, s, text).Seconds(), "x-regexp")
		})
	}
}

func BenchmarkFirstScan(b *testing.B) {
	for b.Loop() {
		redact(b, newScanner(b, scan.Config{}), "the first line of a session\n")
	}
}

// BenchmarkRecall plants tokens between lines of source and counts those that are hidden whole.
func BenchmarkRecall(b *testing.B) {
	lines := strings.SplitAfter(source(b), "\n")
	s, r := newScanner(b, scan.Config{Sets: scan.Sets()}), seeded()
	planted, hidden := 0, 0
	for b.Loop() {
		for _, id := range scantest.IDs() {
			for range 200 {
				sample, at := scantest.New(r, id), r.IntN(len(lines)-10)
				before := strings.Join(lines[at:at+5], "")
				start := len(before) + strings.Index(sample.Text, sample.Value)
				_, findings := redact(b, s, before+sample.Text+"\n"+strings.Join(lines[at+5:at+10], ""))
				planted++
				for _, f := range findings {
					if f.Start <= start && start+len(sample.Value) <= f.End {
						hidden++
					}
				}
			}
		}
	}
	b.ReportMetric(float64(planted), "planted")
	b.ReportMetric(100*float64(hidden)/float64(planted), "%-hidden")
}
