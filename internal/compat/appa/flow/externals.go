package flow

import (
	"fmt"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// The kinds of [Request].
const (
	KindAuthority  = "authority"
	KindSanitizer  = "sanitizer"
	KindAnnotation = "annotation"
	KindAudience   = "audience"
	KindContext    = "context"
)

// Request is one question to an external. It never holds a label or history.
type Request struct {
	Kind        string         `json:"kind"`
	Name        string         `json:"name"`
	Declaration map[string]any `json:"declaration"`
	Artifact    map[string]any `json:"artifact"`
}

// Externals reaches the components that a policy binds. It must be safe for
// concurrent use.
type Externals interface {
	// Consult returns the reply's answer. An error means no answer.
	Consult(Request) (jsontext.Value, error)
	// Ready reports why a component could never answer, without asking it.
	Ready(kind, name string) error
}

func consult(externals Externals, request Request, answer any) error {
	raw, err := externals.Consult(request)
	if err != nil {
		return fmt.Errorf("%s %s gave no answer: %w", noun(request.Kind), request.Name, err)
	}
	// The decoder's error may quote the answer, which the model must not see.
	if json.Unmarshal(raw, answer, json.RejectUnknownMembers(true)) != nil {
		return fmt.Errorf("%s %s gave an answer of the wrong shape", noun(request.Kind), request.Name)
	}
	return nil
}

func noun(kind string) string {
	switch kind {
	case KindAnnotation:
		return "annotator"
	case KindAudience:
		return "audience source"
	}
	return kind
}

// declare starts a declaration with the component's hint, if it has one.
func declare(hint string, fields map[string]any) map[string]any {
	if hint != "" {
		fields["hint"] = hint
	}
	return fields
}
