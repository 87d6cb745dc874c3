package setup

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"io/fs"
	"path"

	"github.com/evanw/esbuild/pkg/api"

	"picket/pi"
)

// bundle joins one of the extension's entry files with all that it imports. Pi
// resolves and compiles each module at every start, which one file spares it.
func bundle(entry string) ([]byte, error) {
	const embedded = "picket"
	result := api.Build(api.BuildOptions{
		EntryPoints:   []string{"./" + entry},
		AbsWorkingDir: "/",
		Bundle:        true,
		Format:        api.FormatESModule,
		Platform:      api.PlatformNode,
		Plugins: []api.Plugin{{Name: embedded, Setup: func(build api.PluginBuild) {
			build.OnResolve(api.OnResolveOptions{Filter: "."}, func(args api.OnResolveArgs) (api.OnResolveResult, error) {
				if args.Path[0] != '.' {
					return api.OnResolveResult{Path: args.Path, External: true}, nil
				}
				return api.OnResolveResult{Path: path.Join(path.Dir(args.Importer), args.Path), Namespace: embedded}, nil
			})
			build.OnLoad(api.OnLoadOptions{Filter: "."}, func(args api.OnLoadArgs) (api.OnLoadResult, error) {
				source, err := pi.Files.ReadFile(args.Path)
				return api.OnLoadResult{Contents: new(string(source)), Loader: api.LoaderTS}, err
			})
		}}},
	})
	if len(result.Errors) > 0 {
		return nil, fmt.Errorf("%s: %s", entry, result.Errors[0].Text)
	}
	return result.OutputFiles[0].Contents, nil
}

// A seal is a bundle's first line. It finds a damaged or outdated bundle far
// sooner than bundling again would. It has no key, so it finds no forgery.
type sealer struct{ source []byte }

func newSealer() (sealer, error) {
	digest := sha256.New()
	err := fs.WalkDir(pi.Files, ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		content, err := pi.Files.ReadFile(name)
		fmt.Fprintf(digest, "%s %d\n", name, len(content))
		digest.Write(content)
		return err
	})
	return sealer{digest.Sum(nil)}, err
}

func (s sealer) seal(code []byte) []byte {
	return fmt.Appendf(nil, "// Made by picket: %x %x\n%s", s.source, sha256.Sum256(code), code)
}

func (s sealer) intact(file []byte) bool {
	_, code, _ := bytes.Cut(file, []byte("\n"))
	return bytes.Equal(file, s.seal(code))
}
