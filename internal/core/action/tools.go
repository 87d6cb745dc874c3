package action

import (
	"net/url"
	"path"
	"strings"

	"golang.org/x/text/unicode/norm"
)

// ToolPath resolves the path argument of a file tool as Pi does: by its text,
// so that ".." is taken before any symlink.
func (e *Env) ToolPath(name string) string {
	name = strings.Map(func(r rune) rune {
		if r == 0xA0 || r >= 0x2000 && r <= 0x200A || r == 0x202F || r == 0x205F || r == 0x3000 {
			return ' '
		}
		return r
	}, name)
	name = strings.TrimPrefix(name, "@")
	switch {
	case name == "~" || strings.HasPrefix(name, "~/"):
		return path.Join(e.Home, name[1:])
	case strings.HasPrefix(name, "file://"):
		return path.Clean(fileURLPath(name))
	case path.IsAbs(name):
		return path.Clean(name)
	}
	return path.Join(e.Cwd, name)
}

// fileURLPath is as lenient as the URL standard, which net/url is not.
func fileURLPath(address string) string {
	address = urlSpelling(address)
	address = strings.TrimRightFunc(address[len("file:"):], func(r rune) bool { return r <= ' ' })
	if i := strings.IndexAny(address, "?#"); i >= 0 {
		address = address[:i]
	}
	if rest, ok := strings.CutPrefix(address, "//"); ok {
		_, address, _ = strings.Cut(rest, "/")
	}
	if plain, err := url.PathUnescape(address); err == nil {
		address = plain
	}
	return "/" + address
}

// webHost reads an address as the URL standard does, where that differs from curl.
func webHost(address string) string {
	scheme, rest, _ := strings.Cut(urlSpelling(address), ":")
	return hostOf(strings.TrimSpace(scheme) + "://" + strings.TrimSpace(strings.TrimLeft(rest, "/")))
}

func urlSpelling(address string) string {
	return strings.NewReplacer("\t", "", "\n", "", "\r", "", `\`, "/").Replace(address)
}

// readFallback returns the spelling that Pi's read tool settles on when the
// file does not exist as typed.
func (a *analyzer) readFallback(name string) string {
	if a.exists(name) {
		return name
	}
	screenshot := name
	for _, half := range []string{"AM.", "PM.", "am.", "pm.", "Am.", "Pm.", "aM.", "pM."} {
		screenshot = strings.ReplaceAll(screenshot, " "+half, "\u202F"+half)
	}
	decomposed := norm.NFD.String(name)
	curly := func(s string) string { return strings.ReplaceAll(s, "'", "\u2019") }
	for _, variant := range []string{screenshot, decomposed, curly(name), curly(decomposed)} {
		if variant != name && a.exists(variant) {
			return variant
		}
	}
	return name
}

func (a *analyzer) toolFile(kind Kind, name string, traits Traits, filter string) {
	a.addTarget(kind, &target{named: name, real: a.real(name), filter: filter}, traits, Span{})
}
