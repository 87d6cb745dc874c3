package admit

import (
	"slices"
	"strings"

	"picket/internal/base/display"
	"picket/internal/base/strictjson"
	"picket/internal/core/action"
	"picket/internal/core/call"
	"picket/internal/core/scan"
)

// What the journal keeps of the places that a call dealt with.
const (
	maxOriginChars = 200
	maxOriginLines = 3
	maxHosts       = 20
)

// originOf names the file, command or address whose content a call brings in.
func (s *Session) originOf(scanner *scan.Scanner, request *Call) string {
	op, _ := s.config.Analyze(*request)
	origin, _, err := redact(scanner, Text{Text: operandOf(op)}, nil)
	if err != nil {
		return ""
	}
	return display.Clip(origin, maxOriginChars, maxOriginLines)
}

func operandOf(op call.Op) string {
	var spellings call.Path
	switch op := op.(type) {
	case call.Shell:
		return op.Command
	case call.Fetch:
		return strings.Join(op.URLs, " ")
	case call.Read:
		spellings = op.Path
	case call.Search:
		spellings = op.Path
	case call.Edit:
		spellings = op.Path
	case call.Write:
		spellings = op.Path
	}
	if len(spellings) == 0 {
		return ""
	}
	return spellings[0]
}

// Hosts lists the other machines to which the actions are certain to connect.
func (a *Arguments) Hosts(actions []action.Action) (hosts []string) {
	const uncertain = action.Unresolved | action.Guessed | action.DryRun | action.Local
	for i := range actions {
		act := &actions[i]
		if act.Kind != action.Connect || act.Traits&uncertain != 0 {
			continue
		}
		if len(hosts) < maxHosts && !slices.Contains(hosts, act.Host) && a.mayName(act) {
			hosts = append(hosts, act.Host)
		}
	}
	return hosts
}

// mayName is false for a host that could be made of a secret. A host is in lower case, where no detector would know it.
func (a *Arguments) mayName(connection *action.Action) bool {
	if connection.Host == "" {
		return false
	}
	shows := false
	strictjson.MapStrings(a.admitted, func(_, text string) string {
		shows = shows || strings.Contains(strings.ToLower(text), connection.Host)
		return text
	})
	return shows || connection.Traits.Has(action.Known) && a.Clean()
}
