package programs

import (
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"picket/internal/base/hint"
	"picket/internal/base/lazy"
	"picket/internal/confine/handoff"
	"picket/internal/confine/plan"
	"picket/internal/confine/profile"
)

// cloudFiles are the local files that a cloud client's arguments may name.
type cloudFiles struct {
	args     []string // with paths in the working folder made relative
	inputs   []string // relative paths that exist
	folders  []string // relative folders in which it may make a file
	uncopied []string // paths for which no copy can stand in
}

var (
	// pathSeparator parts a path from what may stand around it, as in --body=x, @x, file://x or {"a": "x"}.
	pathSeparator = lazy.NewRegexp(`fileb?://|[=@,"'{}\[\]\s]`)
	pathPrefix    = lazy.NewRegexp(`^(--[\w-]+=)?(fileb?://|@)?`)
	bucketURL     = lazy.NewRegexp(`^(s3|gs)://`)
	streamFiles   = []string{"/dev/stdin", "/dev/stdout", "/dev/null"}
	// expanded matches a path that the client would expand: a home, a variable, or a glob from the root.
	expanded = lazy.NewRegexp(`^~|^\$\{?[A-Za-z_]|^/[^/]*[*?]`)
	// fileVariable matches a variable in the name of a file to load.
	fileVariable = lazy.NewRegexp(`(fileb?://|(^|=)@)[^,]*\$`)
)

func findCloudFiles(view *plan.Plan, dir string, args []string) (*cloudFiles, error) {
	files := &cloudFiles{}
	inDir := regexp.MustCompile(`^(fileb?://|@|--[\w-]+=)?` + regexp.QuoteMeta(dir) + `/+`)
	for i, arg := range args {
		arg = inDir.ReplaceAllString(arg, "${1}./")
		files.args = append(files.args, arg)
		if fileVariable.MatchString(arg) {
			files.uncopied = append(files.uncopied, arg)
		}
		isService := i == 0 && !strings.ContainsAny(arg, "/.~=@")
		// What is downloaded to the working folder is copied there afterwards.
		followsBucket := i > 0 && bucketURL.MatchString(args[i-1])
		isTarget := followsBucket && filepath.Clean(arg) == "." && !mirrors(args)
		if isService || isTarget {
			continue
		}
		pieces := pathSeparator.Compiled().Split(arg, -1)
		for _, piece := range append(pieces, pathPrefix.Compiled().ReplaceAllString(arg, "")) {
			if piece == "" || slices.Contains(streamFiles, piece) {
				continue
			}
			if err := files.add(view, dir, piece); err != nil {
				return nil, err
			}
		}
	}
	if files.removesInputs() {
		files.uncopied = append(files.uncopied, files.inputs...)
	}
	slices.Sort(files.inputs)
	files.inputs = slices.Compact(files.inputs)
	files.uncopied = slices.Compact(files.uncopied)
	return files, nil
}

// removesInputs reports whether the client may delete local files, which would leave the originals in place.
func (f *cloudFiles) removesInputs() bool {
	remote := slices.IndexFunc(f.args, bucketURL.MatchString)
	local := slices.IndexFunc(f.args, func(arg string) bool { return slices.Contains(f.inputs, filepath.Clean(arg)) })
	if remote < local {
		return mirrors(f.args)
	}
	return local >= 0 && slices.Contains(f.args, "mv")
}

func mirrors(args []string) bool {
	return slices.ContainsFunc(args, func(arg string) bool { return strings.HasPrefix(arg, "--del") })
}

func (f *cloudFiles) add(view *plan.Plan, dir, piece string) error {
	path := piece
	if !filepath.IsAbs(piece) {
		path = filepath.Join(dir, piece)
	}
	target, err := filepath.EvalSymlinks(path)
	exists := err == nil
	if exists && view.Access(target) == profile.Hidden {
		return hint.Errorf("%.200s is hidden from the sandbox, so no program that is handed off gets it", piece).
			With("%s", runOutside)
	}
	climbs := slices.Contains(strings.Split(piece, "/"), "..")
	switch {
	case climbs, expanded.MatchString(piece), filepath.IsAbs(piece) && mayBeOnDisk(piece):
		f.uncopied = append(f.uncopied, piece)
	case filepath.IsAbs(piece):
	case exists && strings.HasPrefix(filepath.Clean(piece), "."):
		// A version manager would read its settings from such a copy.
		f.uncopied = append(f.uncopied, piece)
	case exists:
		f.inputs = append(f.inputs, filepath.Clean(piece))
	case strings.Contains(piece, "/") && isFolder(filepath.Dir(path)) && filepath.Dir(path) != dir:
		f.folders = append(f.folders, filepath.Dir(filepath.Clean(piece)))
	}
	return nil
}

// mayBeOnDisk tells a path from a name such as /aws/lambda/app, or /dev/app/password.
func mayBeOnDisk(path string) bool {
	parts := strings.Split(filepath.Clean(path), "/")
	top := "/" + parts[1]
	if top == "/dev" && len(parts) > 2 {
		top += "/" + parts[2]
	}
	_, err := os.Lstat(top)
	return err == nil
}

func isFolder(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}

// runOnCopies has files copied in and out by sandboxes that hold no login, so that the kernel decides what they get.
func runOnCopies(c *handoff.Call, launch handoff.Launch, files *cloudFiles) (handoff.Reply, error) {
	p, err := newPrivate(c)
	if err != nil {
		return handoff.Reply{}, err
	}
	defer p.close()
	for _, folder := range files.folders {
		if err := os.MkdirAll(filepath.Join(p.scratch(), folder), 0o777); err != nil {
			return handoff.Reply{}, err
		}
	}
	if err := copyFiles(c, p, c.Dir, "-RL", files.inputs, p.scratch()); err != nil {
		return handoff.Reply{}, err
	}
	before := stampFiles(p.scratch())
	launch.Dir = p.scratch()
	launch.Uncovered.Write = append(launch.Uncovered.Write, p.scratch())
	reply, err := run(c, launch)
	if err != nil {
		return reply, err
	}
	var written []string
	for name, stamp := range stampFiles(p.scratch()) {
		if before[name] != stamp {
			written = append(written, name)
		}
	}
	return reply, copyFiles(c, p, p.scratch(), "-P", written, c.Dir)
}

// stampFiles maps the relative path of each file in a folder to its size and time.
func stampFiles(folder string) map[string][2]int64 {
	stamps := map[string][2]int64{}
	_ = fs.WalkDir(os.DirFS(folder), ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		if info, err := entry.Info(); err == nil && !info.IsDir() {
			stamps[name] = [2]int64{info.Size(), info.ModTime().UnixNano()}
		}
		return nil
	})
	return stamps
}

func copyFiles(c *handoff.Call, p *private, from, links string, names []string, to string) error {
	const batch = 500
	for some := range slices.Chunk(names, batch) {
		argv := append([]string{"cp", links, "--parents", "--preserve=timestamps", "-t", to, "--"}, some...)
		status, err := c.Run(handoff.Launch{Argv: argv, Dir: from, Files: c.Files, Uncovered: p.uncovered()})
		if err != nil {
			return err
		}
		if status != 0 {
			return hint.Errorf("the sandbox does not allow all the files that %s was to read or write", c.Program.Name).
				With("%s", runOutside)
		}
	}
	return nil
}
