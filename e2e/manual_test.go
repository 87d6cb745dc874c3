package e2e

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"picket/internal/cli"
	"picket/internal/testkit/agenttest"
)

// manual returns the text of each page, by its path.
func manual(t *testing.T) map[string]string {
	paths := []string{"../README.md"}
	err := filepath.WalkDir("../docs", func(path string, _ fs.DirEntry, err error) error {
		if filepath.Ext(path) == ".md" {
			paths = append(paths, path)
		}
		return err
	})
	if err != nil || len(paths) == 1 {
		t.Fatalf("got the pages %q, %v", paths, err)
	}
	pages := map[string]string{}
	for _, path := range paths {
		text, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		pages[path] = string(text)
	}
	return pages
}

// onEachExample runs the test on every code block of a language, in a world of its own.
func onEachExample(t *testing.T, language string, test func(w world, example string)) {
	t.Parallel()
	found := 0
	fenced := regexp.MustCompile("(?ms)^ *```" + language + "\n(.*?)^ *```")
	for path, text := range manual(t) {
		for i, block := range fenced.FindAllStringSubmatch(text, -1) {
			found++
			name := fmt.Sprint(filepath.Base(path), "/", i)
			t.Run(name, func(t *testing.T) { test(newWorld(t, agenttest.Config{}), block[1]) })
		}
	}
	if found == 0 {
		t.Errorf("the manual has no %s example", language)
	}
}

func TestManualPoliciesLoad(t *testing.T) {
	onEachExample(t, "toml", func(w world, example string) {
		path := w.WriteFile(w.Home+"/example.toml", example)
		switch {
		case strings.Contains(example, "[policy]"):
			w.MustRun("picket", "appa", "describe", "--check", "--config", path)
		case strings.Contains(example, "[[openshell."): // OpenShell's file, not ours
		default:
			w.wantIn(w.MustRun("picket", "check", "--policy", path, "true"), "allow")
		}
	})
}

// A console example is commands and what they print, where ... is anything.
func TestManualSessionsRun(t *testing.T) {
	command := regexp.MustCompile(`(?m)^\$ (.*<<'END'\n(?s:.*?)\nEND\n|.*\n)`)
	keyedHash := regexp.MustCompile(`:[0-9a-f]{6}\]`)
	onEachExample(t, "console", func(w world, example string) {
		outputs := command.Split(keyedHash.ReplaceAllString(example, ":...]"), -1)[1:]
		for i, typed := range command.FindAllStringSubmatch(example, -1) {
			outcome := w.Run("bash", "-c", "exec 2>&1; "+typed[1])
			want := strings.ReplaceAll(regexp.QuoteMeta(outputs[i]), `\.\.\.`, ".*")
			if !regexp.MustCompile(`(?s)\A` + want + `\z`).MatchString(outcome.Stdout) {
				w.tb.Errorf("$ %sgot:\n%s\nwant:\n%s", typed[1], outcome.Stdout, outputs[i])
			}
		}
	})
}

func TestManualPacksAreHosted(t *testing.T) {
	onEachExample(t, "ts", func(w world, example string) {
		pack := w.WriteFile(filepath.Dir(w.installPicketPack())+"/example.ts", example)
		status := w.RPC(agenttest.Guarded("-e", pack)).Slash("/governor")
		w.wantIn(status, "Pack "+regexp.MustCompile(`id: "(.*?)"`).FindStringSubmatch(example)[1]+":")
	})
}

func TestManualNamesRealCommandsAndFlags(t *testing.T) {
	t.Parallel()
	mention := regexp.MustCompile("(?m)(?:`|^ *(?:\\$ )?)picket ([a-z][^`|#'\"\n]*)")
	found := 0
	for path, text := range manual(t) {
		for _, match := range mention.FindAllStringSubmatch(text, -1) {
			found++
			root := cli.Command()
			words := strings.Fields(match[1])
			root.InitDefaultCompletionCmd()
			root.InitDefaultHelpCmd()
			command, _, err := root.Find(words)
			if err != nil {
				t.Errorf("%s: picket %s: %v", path, match[1], err)
				continue
			}
			if end := slices.Index(words, "--"); end >= 0 {
				words = words[:end]
			}
			for _, word := range words {
				name, isFlag := strings.CutPrefix(strings.Trim(word, "[]"), "--")
				name, _, _ = strings.Cut(name, "=")
				if isFlag && name != "help" && !command.DisableFlagParsing && command.Flag(name) == nil {
					t.Errorf("%s: picket %s: no flag --%s", path, match[1], name)
				}
			}
		}
	}
	if found == 0 {
		t.Error("the manual names no command")
	}
}

func TestManualLinksLead(t *testing.T) {
	t.Parallel()
	pages := manual(t)
	for path, text := range pages {
		for _, link := range regexp.MustCompile(`\]\(([^):#]*)(?:#([^)]*))?\)`).FindAllStringSubmatch(text, -1) {
			target := path
			if link[1] != "" {
				target = filepath.Join(filepath.Dir(path), link[1])
			}
			if _, err := os.Stat(target); err != nil {
				t.Errorf("%s: %v", path, err)
			} else if link[2] != "" && !slices.Contains(anchors(pages[target]), link[2]) {
				t.Errorf("%s: %s has no heading %s", path, target, link[2])
			}
		}
	}
}

func anchors(page string) (names []string) {
	for _, heading := range regexp.MustCompile(`(?m)^#+ (.*)`).FindAllStringSubmatch(strings.ToLower(page), -1) {
		words := regexp.MustCompile(`[^\w -]`).ReplaceAllString(heading[1], "")
		names = append(names, strings.ReplaceAll(words, " ", "-"))
	}
	return names
}
