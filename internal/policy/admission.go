package policy

import (
	"bytes"
	"errors"
	"regexp"
	"slices"
	"sync/atomic"

	"picket/internal/base/hint"
	"picket/internal/core/scan"
)

// Admission is what the policy says about content. The zero value is the default.
type Admission struct {
	HoldMessages bool // stream = false: nothing of a message is shown until all of it is admitted
	RefuseImages bool // images = "refuse"; images that pass are not scanned

	sets          []string // nil until a file chooses
	detectors     []scan.Detector
	allowValues   []string
	allowPatterns []string
	scanner       atomic.Value // of keyedScanner; set only once the policy is loaded

	openShellScanner atomic.Value // likewise
}

type keyedScanner struct {
	key     []byte
	scanner *scan.Scanner
}

// Sets returns the built-in sets of detectors that are in force.
func (a *Admission) Sets() []string {
	if a.sets == nil {
		return []string{"secrets"}
	}
	return a.sets
}

// Scanner returns the policy's scanner, which is built once for a key.
func (p *Policy) Scanner(key []byte) (*scan.Scanner, error) {
	if p.Egress.Direct() {
		return p.OpenShellScanner(key)
	}
	return p.scannerWith(nil, key, &p.Admission.scanner)
}

// OpenShellScanner also finds what OpenShell's placeholders for keys are known by,
// since OpenShell cuts off every request that has one in its body.
func (p *Policy) OpenShellScanner(key []byte) (*scan.Scanner, error) {
	const id = "openshell-marker"
	markers := []scan.Marker{{ID: id, Text: "openshell:resolve:env:"}, {ID: id, Text: "OPENSHELL-RESOLVE-ENV-"}}
	return p.scannerWith(markers, key, &p.Admission.openShellScanner)
}

func (p *Policy) scannerWith(markers []scan.Marker, key []byte, cache *atomic.Value) (*scan.Scanner, error) {
	a := &p.Admission
	if cached, ok := cache.Load().(keyedScanner); ok && bytes.Equal(cached.key, key) {
		return cached.scanner, nil
	}
	scanner, err := scan.New(scan.Config{
		Sets: a.Sets(), Disable: p.Disabled, Detectors: a.detectors, Markers: markers,
		AllowValues: a.allowValues, AllowPatterns: a.allowPatterns, Key: key,
	})
	if err == nil {
		cache.Store(keyedScanner{slices.Clone(key), scanner})
	}
	return scanner, err
}

type admissionKeys struct {
	Detectors []writtenDetector `toml:"detector"`
	Admission struct {
		Sets          []string `toml:"detectors"`
		AllowValues   []string `toml:"allow"`
		AllowPatterns []string `toml:"allow_patterns"`
		Stream        *bool    `toml:"stream"`
		Images        *string  `toml:"images"`
	} `toml:"admission"`
}

type writtenDetector struct {
	ID          string       `toml:"id"`
	Pattern     string       `toml:"pattern"`
	Outcome     scan.Outcome `toml:"outcome"`
	Placeholder string       `toml:"placeholder"`
}

func (l *layer) applyAdmission(p *Policy) error {
	return applyEach(&p.Admission, l.applyDetectors, l.applySets, l.applyAllowLists, l.applyDelivery)
}

func (l *layer) applyDetectors(a *Admission) error {
	taken := map[string]bool{}
	for _, id := range scan.BuiltinIDs() {
		taken[id] = true
	}
	for _, d := range a.detectors {
		taken[d.ID] = true
	}
	for i, written := range l.Detectors {
		d := scan.Detector(written)
		if fault, ok := errors.AsType[*scan.FieldError](d.Check()); ok {
			return l.Errorf([]any{"detector", i, fault.Key}, "%w", fault.Err)
		}
		if taken[d.ID] {
			return l.Errorf([]any{"detector", i, "id"}, "there is already a detector %q", d.ID).
				With("give each detector its own id")
		}
		taken[d.ID] = true
		if l.untrusted {
			l.ignore("a detector", "detector", i)
		} else {
			a.detectors = append(a.detectors, d)
		}
	}
	return nil
}

func (l *layer) applySets(a *Admission) error {
	if !l.Has("admission", "detectors") {
		return nil
	}
	chosen := []string{}
	for i, set := range l.Admission.Sets {
		if !slices.Contains(scan.Sets(), set) {
			return l.Errorf([]any{"admission", "detectors", i}, "there is no set of detectors %q", set).
				With("%s", hint.Choose(set, scan.Sets()))
		}
		chosen = append(chosen, set)
	}
	if l.untrusted && slices.ContainsFunc(a.Sets(), func(set string) bool { return !slices.Contains(chosen, set) }) {
		l.ignore("leaving out a set of detectors", "admission", "detectors")
		chosen = append(chosen, a.Sets()...)
	}
	slices.Sort(chosen)
	a.sets = slices.Compact(chosen)
	return nil
}

func (l *layer) applyAllowLists(a *Admission) error {
	for i, pattern := range l.Admission.AllowPatterns {
		if _, err := regexp.Compile(pattern); err != nil {
			return l.Errorf([]any{"admission", "allow_patterns", i}, "%w", err).
				With("write a regular expression in RE2 syntax, in single quotes")
		}
	}
	if l.untrusted {
		l.ignore("allowed values", "admission", "allow")
		l.ignore("allowed patterns", "admission", "allow_patterns")
		return nil
	}
	a.allowValues = append(a.allowValues, l.Admission.AllowValues...)
	a.allowPatterns = append(a.allowPatterns, l.Admission.AllowPatterns...)
	return nil
}

func (l *layer) applyDelivery(a *Admission) error {
	set := func(strict *bool, chosen bool, key string) {
		if l.untrusted && *strict && !chosen {
			l.ignore("a looser setting", "admission", key)
			return
		}
		*strict = chosen
	}
	if stream := l.Admission.Stream; stream != nil {
		set(&a.HoldMessages, !*stream, "stream")
	}
	if images := l.Admission.Images; images != nil {
		choices := []string{"pass", "refuse"}
		if !slices.Contains(choices, *images) {
			return l.Errorf([]any{"admission", "images"}, "images cannot be %q", *images).
				With("%s", hint.Choose(*images, choices))
		}
		set(&a.RefuseImages, *images == "refuse", "images")
	}
	return nil
}
