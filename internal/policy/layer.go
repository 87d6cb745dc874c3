package policy

import (
	"cmp"
	"fmt"

	"picket/internal/base/tomlfile"
)

// document is a picket.toml as written.
type document struct {
	settingKeys
	ruleKeys
	narrowingKeys
	allowKeys
	admissionKeys
	appaKeys
	sandboxKeys
	egressKeys
	undoKeys
}

// layer is one picket.toml on its way into a policy.
type layer struct {
	document
	*tomlfile.File
	where     Where
	report    *File
	project   bool
	untrusted bool // it may only tighten, and may put no text before the model or the user
}

func (p *Policy) readTOML(where Where, path string, project bool) {
	p.read(path, tomlApplier(where, path, project))
}

func tomlApplier(where Where, path string, project bool) applier {
	return func(next *Policy, file *File, data []byte) (err error) {
		l := &layer{where: where, report: file, project: project}
		l.untrusted = project && !ReadTrust(where).Covers(path, data)
		if l.untrusted {
			file.State = Untrusted
		}
		if l.File, err = tomlfile.Decode(path, data, &l.document); err != nil {
			return err
		}
		sections := []func(*Policy) error{
			l.applySettings, l.applyRules, l.applyDisable, l.applyExceptions, l.applyAllows,
			l.applyAdmission, l.applyAppa, l.applySandbox, l.applyEgress, l.applyUndo,
		}
		l.doubtSandboxFolders(next)
		return applyEach(next, sections...)
	}
}

// applyEach returns the first error. It goes on past one, for the sake of a last
// good version that no longer fits in some part.
func applyEach[Target any](target Target, sections ...func(Target) error) (first error) {
	for _, section := range sections {
		first = cmp.Or(first, section(target))
	}
	return first
}

// ignore notes that what is written at path had no effect. It says nothing if
// nothing is written there.
func (l *layer) ignore(what string, path ...any) {
	if l.Has(path...) {
		l.report.Ignored = append(l.report.Ignored, fmt.Sprintf("%s: %s", l.At(path...), what))
	}
}
