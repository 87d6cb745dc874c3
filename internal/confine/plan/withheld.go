package plan

import (
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"picket/internal/base/hint"
	"picket/internal/confine/profile"
	"picket/internal/confine/withhold"
	"picket/internal/core/action"
)

// Copy is what a command sees in place of a hidden file of settings.
type Copy struct {
	Path string // real
	Name string // by which its client knows it
	Text string
}

// withholdSecrets fills in the command's variables, and what it sees of its package clients' settings.
func (p *Plan) withholdSecrets() {
	p.Withheld = withhold.Names(p.Command.Env, p.KeepEnv, p.HideEnv)
	p.Env = withhold.Variables(p.Command.Env, p.Withheld, p.Command.LoginsAreAdded)
	maps.Copy(p.Env, p.Command.Provided)
	var settings string
	for i, limit := range p.Limits {
		if !limit.HoldsSettings {
			continue
		}
		p.Limits = slices.Clone(p.Limits)
		for _, glob := range limit.Paths {
			for _, name := range Expand(glob.Base, glob.Rest...) {
				settings += p.showSettings(&p.Limits[i], name)
			}
		}
	}
	for _, name := range p.Command.Emptied {
		t := p.paths.resolve(name)
		isFile := t.exists && !t.dir
		if isFile && !p.redirected(t) && p.isHiddenByAnother(name) {
			p.Copies = append(p.Copies, Copy{Path: t.path, Name: name})
		}
	}
	if p.Withheld != nil {
		p.fillReferences(settings + p.textOf(".npmrc") + p.textOf(".yarnrc.yml"))
		withhold.StopFallBackFrom(p.Env, p.requirements(), p.Withheld)
	}
}

// requirements joins pip's usual files in the project's folder and the command's.
func (p *Plan) requirements() (text string) {
	for _, folder := range slices.Compact([]string{p.Project, p.paths.resolve(p.Command.Dir).path}) {
		files := slices.Concat(Expand(folder, "*requirements*.txt"), Expand(folder, "requirements", "*.txt"))
		for _, file := range files {
			text += p.textOf(file) + "\n"
		}
	}
	return text
}

// showSettings uncovers a file that holds no login, and has a copy stand in for one that does. It returns the text.
func (p *Plan) showSettings(limit *profile.Limit, name string) string {
	t := p.paths.resolve(name)
	isFile := t.exists && !t.dir
	if !isFile || p.redirected(t) || limit.Excepts(name) {
		return ""
	}
	if p.isHiddenByAnother(name) || p.isHiddenByAnother(t.path) {
		return ""
	}
	original, err := readPlainFile(t.path)
	if err != nil {
		return ""
	}
	text, err := withhold.Settings(string(original))
	switch {
	case err != nil:
		return ""
	case text == string(original):
		limit.Except = append(slices.Clip(limit.Except), action.Glob{Base: name})
	default:
		p.Copies = append(p.Copies, Copy{Path: t.path, Name: name, Text: text})
		if !p.Command.LoginsAreAdded {
			withhold.StopFallBack(p.Env, name, string(original))
		}
	}
	return text
}

func (p *Plan) isHiddenByAnother(path string) bool {
	return slices.ContainsFunc(p.Limits, func(limit profile.Limit) bool {
		if limit.Access != profile.Hidden || limit.HoldsSettings {
			return false
		}
		names := func(glob action.Glob) bool { return profile.Names(glob, path) }
		return slices.ContainsFunc(limit.Paths, names) && !limit.Excepts(path)
	})
}

// fillReferences gives a value to each withheld variable that the settings name.
// With one missing, pnpm drops the whole file, and so its registry.
func (p *Plan) fillReferences(settings string) {
	for _, name := range p.Withheld {
		if _, isSet := p.Env[name]; !isSet && strings.Contains(settings, "${"+name+"}") {
			p.Env[name] = "withheld"
		}
	}
}

// LeadToCopies is for a back end that cannot put a copy in a file's place. It needs a scratch folder.
func (p *Plan) LeadToCopies() error {
	for _, c := range p.Copies {
		variable := withhold.SettingsVariable(c.Name)
		if variable == "" {
			continue
		}
		file, err := os.CreateTemp(p.Env["TMPDIR"], "*-"+filepath.Base(c.Name))
		if err == nil {
			_, err = file.WriteString(c.Text)
			file.Close()
		}
		if err != nil {
			return hint.Errorf("cannot copy %s without its logins: %w", c.Name, err).
				With("make room in the temp folder")
		}
		p.Env[variable] = file.Name()
	}
	return nil
}

// Untold reports, once for each set of withheld variables in a project, that the person has yet to hear of them.
func (p *Plan) Untold() bool {
	if p.Withheld == nil {
		return false
	}
	return createEmpty(filepath.Join(p.IndexDir, "told-"+digest(p.Project, p.Withheld))) == nil
}
