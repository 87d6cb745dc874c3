package consult

import (
	"bytes"
	"errors"
	"io"
	"regexp"
	"sync"

	"github.com/go-json-experiment/json/jsontext"

	"picket/internal/compat/appa/external"
	"picket/internal/compat/appa/flow"
)

func approval() map[string]any { return map[string]any{"ruling": flow.Approved} }

func answerLocally(binding external.Binding, request flow.Request) (map[string]any, error) {
	body, _ := request.Artifact["body"].(string)
	var err error
	switch binding.Builtin {
	case "approve":
		return approval(), nil
	case "redact-email":
		body, err = redactStrings(body, redactEmail)
		return map[string]any{"body": body}, err
	case "redact-secrets":
		body, err = redactStrings(body, redactSecrets)
		return map[string]any{"body": body}, err
	}
	member, isLookup := request.Artifact["member"].(string)
	if !isLookup {
		return nil, errors.New("a readers table answers only member lookups")
	}
	if principal, listed := binding.Readers[member]; listed {
		return map[string]any{"principal": principal}, nil
	}
	return map[string]any{"principal": nil}, nil
}

var emailPattern = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`[\pL\pN._%+-]+@[\pL\pN-]+(?:\.[\pL\pN-]+)+`)
})

func redactEmail(_, text string) (string, error) {
	return emailPattern().ReplaceAllLiteralString(text, "[redacted-email]"), nil
}

// redactStrings redacts a JSON body string by string, so that escapes neither
// hide a match nor get broken by one. Redact also gets the string's key.
func redactStrings(body string, redact func(key, text string) (string, error)) (string, error) {
	if !jsontext.Value(body).IsValid() {
		return redact("", body)
	}
	var out []byte
	decoder := jsontext.NewDecoder(bytes.NewBufferString(body))
	copied := 0
	key := ""
	for {
		container, position := decoder.StackIndex(decoder.StackDepth())
		if decoder.PeekKind() != '"' {
			_, err := decoder.ReadToken()
			if errors.Is(err, io.EOF) {
				return string(out) + body[copied:], nil
			}
			if err != nil {
				return "", err
			}
			continue
		}
		quoted, err := decoder.ReadValue()
		if err != nil {
			return "", err
		}
		text, _ := jsontext.AppendUnquote(nil, quoted) // the body is valid
		isName := container == '{' && position%2 == 0
		if isName {
			key = ""
		}
		clean, err := redact(key, string(text))
		if err != nil {
			return "", err
		}
		if clean != string(text) {
			end := int(decoder.InputOffset())
			out = append(out, body[copied:end-len(quoted)]...)
			out, err = jsontext.AppendQuote(out, clean)
			if err != nil {
				return "", err
			}
			copied = end
		}
		if isName {
			key = string(text)
		}
	}
}
