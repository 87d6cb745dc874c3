package known

import (
	"cmp"
	"os"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"
)

func (s *Settings) readPip() {
	u := s.user
	files := []string{
		"/etc/xdg/pip/pip.conf", "/etc/pip.conf", u.inHome(".pip/pip.conf"), u.inConfig("pip/pip.conf"),
		u.path("PIP_CONFIG_FILE"),
	}
	settings := map[string]string{}
	for _, file := range files {
		if u.env["PIP_CONFIG_FILE"] != os.DevNull {
			parsePipConf(u.read(file), settings)
		}
	}
	setting := func(key string) string {
		return cmp.Or(u.env["PIP_"+strings.ToUpper(strings.ReplaceAll(key, "-", "_"))], settings[key])
	}
	for _, key := range []string{"index-url", "extra-index-url", "find-links"} {
		s.addAll(Python, strings.Fields(setting(key)))
	}
	if setting("index-url") != "" {
		s.replaced = append(s.replaced, "python3")
	}
	s.addRoots(setting("cert"))
	s.addProxy(setting("proxy"))
	s.addUnverified(strings.Fields(setting("trusted-host"))...)
}

func (s *Settings) addAll(kind Kind, addresses []string) {
	for _, address := range addresses {
		s.add(kind, address)
	}
}

// parsePipConf reads Python's kind of INI, in which an indented line continues a value.
func parsePipConf(text string, settings map[string]string) {
	key := ""
	for line := range strings.Lines(text) {
		content := strings.TrimSpace(line)
		end := strings.IndexAny(content, "=:")
		isIndented := line[0] == ' ' || line[0] == '\t'
		isSetting := end > 0 && !strings.HasPrefix(content[end:], "://")
		continues := isIndented && key != ""
		switch {
		case content == "" || isComment(content):
		case content[0] == '[':
			key = ""
		case isSetting && (!continues || content[end] == '='):
			key = strings.ReplaceAll(strings.ToLower(strings.TrimSpace(content[:end])), "_", "-")
			settings[key] = strings.TrimSpace(content[end+1:])
		case key != "":
			settings[key] += " " + content
		}
	}
}

// uvIndexes stand at the top of uv.toml, and again under [pip].
type uvIndexes struct {
	Index []struct {
		Name, URL string
		Default   bool
	}
	IndexURL      string   `toml:"index-url"`
	ExtraIndexURL []string `toml:"extra-index-url"`
	FindLinks     []string `toml:"find-links"`
}

type uvSettings struct {
	uvIndexes
	Pip          uvIndexes
	InsecureHost []string `toml:"allow-insecure-host"`
}

func (s *Settings) readUV() {
	u := s.user
	for _, variable := range []string{"UV_DEFAULT_INDEX", "UV_INDEX_URL"} {
		if u.env[variable] != "" {
			s.addUVVariable(u.env[variable])
			s.replaced = append(s.replaced, "uv")
		}
	}
	s.addUVVariable(u.env["UV_INDEX"] + " " + u.env["UV_EXTRA_INDEX_URL"])
	s.addAll(Python, strings.Split(u.env["UV_FIND_LINKS"], ","))
	s.addUnverified(strings.Fields(u.env["UV_INSECURE_HOST"])...)
	for _, file := range []string{u.path("UV_CONFIG_FILE", u.inConfig("uv/uv.toml")), "/etc/uv/uv.toml"} {
		var settings uvSettings
		if !u.readTOML(file, &settings) {
			continue
		}
		s.addUVIndexes(settings.uvIndexes)
		s.addUVIndexes(settings.Pip)
		s.addUnverified(settings.InsecureHost...)
		if settings.IndexURL != "" {
			s.replaced = append(s.replaced, "uv")
		}
	}
}

func (u user) readTOML(file string, settings any) bool {
	text := u.read(file)
	return text != "" && toml.Unmarshal([]byte(text), settings) == nil
}

// addUVVariable reads a list of URL or NAME=URL.
func (s *Settings) addUVVariable(list string) {
	for entry := range strings.FieldsSeq(list) {
		name, address, isNamed := strings.Cut(entry, "=")
		if isNamed && !strings.Contains(name, "/") {
			s.addUVIndex(name, address)
		} else {
			s.add(Python, entry)
		}
	}
}

func (s *Settings) addUVIndexes(settings uvIndexes) {
	for _, index := range settings.Index {
		s.addUVIndex(index.Name, index.URL)
		if index.Default {
			s.replaced = append(s.replaced, "uv")
		}
	}
	s.addAll(Python, slices.Concat([]string{settings.IndexURL}, settings.ExtraIndexURL, settings.FindLinks))
}

func (s *Settings) addUVIndex(name, address string) {
	index := s.add(Python, address)
	prefix := "UV_INDEX_" + inVariable(name)
	if password := s.user.env[prefix+"_PASSWORD"]; password != "" {
		index.setPassword(s.user.env[prefix+"_USERNAME"], password)
		s.LoginVariables = append(s.LoginVariables, prefix+"_PASSWORD")
	}
}

// inVariable spells the name of an index as a part of a variable's.
func inVariable(name string) string {
	return strings.ToUpper(strings.NewReplacer("-", "_", ".", "_").Replace(name))
}

// pipsDefault also finds the pip that venv would install, where the system has none of its own.
const pipsDefault = `
import glob, os, sys
sys.path += glob.glob(os.path.dirname(os.__file__) + "/ensurepip/_bundled/pip-*.whl")
sys.path += glob.glob("/usr/share/python-wheels/pip-*.whl")
from pip._internal.models.index import PyPI
print(PyPI.simple_url, "https://" + PyPI.file_storage_domain)
`

func askPip(c *client) []string {
	return strings.Fields(c.run(nil, "-I", "-B", "-c", pipsDefault).output)
}

func askUV(c *client) []string {
	_, about, _ := strings.Cut(c.run(nil, "pip", "install", "--help").output, "--index-url")
	return firstAddress(about)
}
