package main

import (
	"os"
	"path/filepath"
	"testing"
)

func TestCheckFindsAStaleBundle(t *testing.T) {
	extension := t.TempDir()
	if err := os.CopyFS(extension, os.DirFS("../../pi")); err != nil {
		t.Fatal(err)
	}
	if err := run(extension, true); err != nil {
		t.Fatalf("the committed bundles: %v", err)
	}

	if err := os.WriteFile(filepath.Join(extension, "src", "live.ts"), []byte("export default 1"), 0o600); err != nil {
		t.Fatal(err)
	}
	if err := run(extension, true); err == nil {
		t.Error("the check passes after a change to the source")
	}

	if err := run(extension, false); err != nil {
		t.Fatal(err)
	}
	if err := run(extension, true); err != nil {
		t.Errorf("after bundling again: %v", err)
	}
}
