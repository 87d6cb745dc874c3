package server

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"unicode/utf8"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"picket/internal/base/bulk"
	"picket/internal/base/hint"
	"picket/internal/base/strictjson"
	"picket/internal/core/receipt"
	"picket/internal/core/scan"
	"picket/internal/guard/admit"
	"picket/internal/store"
)

// submission is content that an agent on another machine wants admitted.
type submission struct {
	Agent   string `json:"agent"`
	Session string `json:"session"`
	Route   string `json:"route"` // see [admit.Content]
	Texts   texts  `json:"texts"`
}

// maxTexts bounds a submission, since even an empty text takes memory.
const maxTexts = 100_000

var (
	errManyTexts  = errors.New("too many texts")
	byteOrderMark = []byte("\ufeff")
)

type texts []admit.Text

func (all *texts) UnmarshalJSONFrom(decoder *jsontext.Decoder) error {
	if decoder.PeekKind() != '[' {
		return json.UnmarshalDecode(decoder, new([]struct{})) // for its error
	}
	_, err := decoder.ReadToken()
	for err == nil && decoder.PeekKind() != ']' {
		if len(*all) == maxTexts {
			return errManyTexts
		}
		var sent struct {
			Key  string `json:"key"`
			Text string `json:"text"`
		}
		err = json.UnmarshalDecode(decoder, &sent)
		*all = append(*all, admit.Text{Key: sent.Key, Text: sent.Text})
	}
	if err == nil {
		_, err = decoder.ReadToken()
	}
	return err
}

// admitted answers a [submission].
type admitted struct {
	Outcome scan.Outcome    `json:"outcome"` // pass, redact or deny
	Texts   []string        `json:"texts"`   // what may stand in each text's place
	Found   []receipt.Found `json:"found"`
}

// admitFor scans under this server's detectors for the named sandbox or person,
// and records what it finds before it answers.
func (s *server) admitFor(name string, sent submission) (admitted, error) {
	scanner, err := s.Receipts.ServerScanner(s.guard.UserPolicy())
	if err != nil {
		return admitted{}, err
	}
	shown, entry := admit.Standalone(scanner, cmp.Or(sent.Route, "content"), sent.Texts)
	if entry == nil {
		return admitted{Outcome: "pass", Texts: shown}, nil
	}
	entry.Agent = admit.Name(scanner, sent.Agent)
	entry.Session = admit.Name(scanner, sent.Session)
	entry.Summary += " for " + name
	if err := s.guard.Record(store.Change{Entries: []store.Entry{*entry}}); err != nil {
		return admitted{}, err
	}
	answer := admitted{Outcome: scan.Outcome(entry.Outcome), Texts: shown}
	for _, finding := range entry.Findings {
		answer.Found = append(answer.Found, receipt.Found(finding))
	}
	return answer, nil
}

func (s *server) admit(name string, _ *http.Request, body []byte) (any, error) {
	sent, err := readSubmission(body)
	if err != nil {
		return nil, err
	}
	bulk.Shed(len(body))
	answer, err := s.admitFor(name, sent)
	if err != nil {
		return nil, err
	}
	return answer, nil
}

// readSubmission refuses unknown keys, since a text under a misspelt one would pass
// unseen. Half a surrogate pair, which a JavaScript string can hold, becomes U+FFFD.
func readSubmission(body []byte) (sent submission, err error) {
	text := bytes.TrimPrefix(body, byteOrderMark)
	err = strictjson.Unmarshal(text, &sent, json.RejectUnknownMembers(true))
	if err == nil && len(sent.Texts) > 0 && utf8.Valid(body) {
		return sent, nil
	}
	cause := "The body is not JSON in UTF-8 with each key once, or has no texts."
	switch {
	case errors.Is(err, errManyTexts):
		cause = fmt.Sprintf("The body has more than %d texts.", maxTexts)
	case errors.Is(err, json.ErrUnknownName):
		cause = "The body has an unknown key."
	case errors.As(err, new(*json.SemanticError)):
		cause = "The body has a value of the wrong type."
	}
	return sent, hint.Errorf("%w", receipt.Uninspectable).
		With(`%s Send {"texts":[{"text":"..."}]}, with agent, session and route if you like.`, cause)
}
