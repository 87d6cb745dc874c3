package tomlfile_test

import (
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"picket/internal/base/hint"
	"picket/internal/base/tomlfile"
)

type document struct {
	Name  string `toml:"name"`
	Items []struct {
		ID    string         `toml:"id"`
		Tags  []string       `toml:"tags"`
		Sizes map[string]int `toml:"sizes"`
	} `toml:"item"`
}

func TestErrorsHavePlaceAndHint(t *testing.T) {
	for text, want := range map[string]string{
		`namx = "x"`:                     `f.toml:1:1: unknown key "namx" (did you mean "name"?)`,
		"[[item]]\n[[item]]\n  ID = 'x'": `f.toml:3:3: unknown key "ID" (case matters: write "id")`,
		"colour = 1":                     `f.toml:1:1: unknown key "colour" (use one of: item, name)`,
		"[item]\nid = 'x'": `f.toml:1:2: item must be a list, not a table ` +
			`(start each one with [[item]]`,
		"[[item]]\ntags = ['é', 2]":                `f.toml:2:14: tags must be a string, not a whole number`,
		"[[item]]\n[item.sizes]\nbig = 'x'":        `f.toml:3:1: big must be a whole number, not a string`,
		"item = [{id = 'a'}, {id = 'b', tag = 1}]": `f.toml:1:32: unknown key "tag"`,
		"\ufeffname = 'a'\r\nname = 'b'\r\n":       `f.toml:2:1: `,
		"name = “a”":                               `f.toml:1:8: unexpected character U+201C '“'`,
		"name = 'é'\u00a0# x":                      `f.toml:1:11: unexpected invisible character U+00A0`,
		"\xff\xfen\x00":                            `f.toml:1:1: not UTF-8`,
	} {
		_, err := tomlfile.Decode("f.toml", []byte(text), new(document))
		if err == nil || !strings.HasPrefix(hint.Text(err), want) || hint.Of(err) == "" {
			t.Errorf("%q: got %v (%s), want %s", text, err, hint.Of(err), want)
		}
	}
}

func TestByteOrderMarkAndCRLF(t *testing.T) {
	var got document
	file, err := tomlfile.Decode("f.toml", []byte("\ufeffname = 'a'\r\n[[item]]\r\nid = 'b'"), &got)
	if err != nil {
		t.Fatal(err)
	}
	if got.Name != "a" || got.Items[0].ID != "b" {
		t.Errorf("got %+v", got)
	}
	if at := file.At("item", 0, "tags"); at != "f.toml:2:3" {
		t.Errorf("a missing key stands at %s, want its table's place", at)
	}
}

func TestReadRefuses(t *testing.T) {
	large, pipe := filepath.Join(t.TempDir(), "large"), filepath.Join(t.TempDir(), "pipe")
	if err := os.WriteFile(large, make([]byte, tomlfile.MaxSize+1), 0o600); err != nil {
		t.Fatal(err)
	}
	if err := syscall.Mkfifo(pipe, 0o600); err != nil {
		t.Fatal(err)
	}
	for path, want := range map[string]string{large: "4 MiB", pipe: "not a regular file"} {
		if _, err := tomlfile.Read(path); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
