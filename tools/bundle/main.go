// Bundle joins each entry file of the Pi extension with all that it imports, and
// writes the result to pi/bundle. Pi resolves and compiles each module at every
// start, which one file spares it. Run it from the root of the checkout.
package main

import (
	"bytes"
	"flag"
	"fmt"
	"log"
	"os"
	"path/filepath"

	"github.com/evanw/esbuild/pkg/api"
)

func main() {
	log.SetFlags(0)
	check := flag.Bool("check", false, "write nothing, and fail if a bundle differs from its source")
	flag.Parse()
	if err := run("pi", *check); err != nil {
		log.Fatal(err)
	}
}

func run(extension string, check bool) error {
	folder, err := filepath.Abs(extension)
	if err != nil {
		return err
	}
	result := api.Build(api.BuildOptions{
		AbsWorkingDir: folder,
		// The extension, and the two that `picket doctor` loads beside it.
		EntryPoints: []string{"src/index.ts", "src/probe.ts", "src/live.ts"},
		Outdir:      "bundle",
		Write:       !check,
		Bundle:      true,
		Format:      api.FormatESModule,
		Platform:    api.PlatformNode,
		Packages:    api.PackagesExternal,
		// The paths in tsconfig.json would draw Pi itself into the bundle.
		TsconfigRaw: "{}",
		Banner:      map[string]string{"js": "// Code generated from pi/src by `make bundle`. DO NOT EDIT."},
		LogLevel:    api.LogLevelWarning,
	})
	if len(result.Errors) > 0 {
		return fmt.Errorf("cannot bundle the extension: %s", result.Errors[0].Text)
	}
	for _, file := range result.OutputFiles {
		present, err := os.ReadFile(file.Path)
		if err != nil || !bytes.Equal(present, file.Contents) {
			return fmt.Errorf("%s does not match its source; run `make bundle`", file.Path)
		}
	}
	return nil
}
