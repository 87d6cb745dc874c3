package scan_test

import (
	"crypto/sha256"
	"flag"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"picket/internal/core/scan"
)

var (
	goFlag     = flag.String("go-source", "", "folders of Go source, such as $(go env GOROOT)/src")
	pythonFlag = flag.String("python-packages", "", "folders of installed Python packages, such as a site-packages")
	nodeFlag   = flag.String("node-packages", "", "folders of installed Node packages, such as a node_modules")
	listFlag   = flag.Bool("list-findings", false, "print each finding in those folders, with what stands before it")
)

// BenchmarkPublishedCode counts the findings in code that is public, so that all of them count as false.
// Each flag takes a list of folders, written as in PATH.
func BenchmarkPublishedCode(b *testing.B) {
	b.Run("Go", func(b *testing.B) { countFindings(b, *goFlag, ".go") })
	b.Run("Python", func(b *testing.B) { countFindings(b, *pythonFlag, ".py") })
	b.Run("Node", func(b *testing.B) { countFindings(b, *nodeFlag, ".js", ".mjs", ".cjs", ".ts") })
}

func countFindings(b *testing.B, folders string, extensions ...string) {
	if folders == "" {
		b.Skip("needs a folder")
	}
	s := newScanner(b, scan.Config{})
	size, found := 0, 0
	for b.Loop() {
		size, found = 0, 0
		eachPublishedFile(b, folders, extensions, func(path, text string) {
			_, findings := redact(b, s, text)
			size += len(text)
			found += len(findings)
			if *listFlag {
				listFindings(path, text, findings)
			}
		})
	}
	if size == 0 {
		b.Fatalf("no %s files in %s", extensions, folders)
	}
	megabytes := float64(size) / 1e6
	b.ReportMetric(megabytes, "MB")
	b.ReportMetric(float64(found), "findings")
	b.ReportMetric(float64(found)/megabytes, "findings/MB")
}

// eachPublishedFile leaves out tests, whose made-up secrets are rightly found, and copies of a file.
func eachPublishedFile(b *testing.B, folders string, extensions []string, visit func(path, text string)) {
	testFolders := []string{"test", "tests", "testdata", "__tests__"}
	seen := map[[sha256.Size]byte]bool{}
	walk := func(path string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case entry.IsDir() && slices.Contains(testFolders, entry.Name()):
			return fs.SkipDir
		case !entry.Type().IsRegular(), !slices.Contains(extensions, filepath.Ext(path)):
			return nil
		case strings.HasSuffix(path, "_test.go"):
			return nil
		}
		text, err := os.ReadFile(path)
		sum := sha256.Sum256(text)
		if err == nil && !seen[sum] {
			seen[sum] = true
			visit(path, string(text))
		}
		return err
	}
	for _, folder := range filepath.SplitList(folders) {
		if err := filepath.WalkDir(folder, walk); err != nil {
			b.Fatal(err)
		}
	}
}

func listFindings(path, text string, findings []scan.Finding) {
	const shown = 60
	for _, f := range findings {
		line := 1 + strings.Count(text[:f.Start], "\n")
		before, value := text[max(0, f.Start-shown):f.Start], text[f.Start:min(f.End, f.Start+shown)]
		fmt.Printf("%s:%d\t%s\t%q\t%q\n", path, line, f.Detector, before, value)
	}
}
