package programs

import (
	"bytes"
	"encoding/base64"
	"io"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"picket/internal/base/hint"
	"picket/internal/base/strictjson"
	"picket/internal/confine/handoff"
	"picket/internal/confine/handoff/git"
	"picket/internal/core/forge"
)

// maxGhBody bounds the text that one request may send. Of a binary file, only the start is scanned.
const maxGhBody = 32 << 20

// judge has the guard hear where a request goes, what it writes and what it holds.
// host is that of the login, or empty for a stranger's.
func (g *ghGate) judge(r *http.Request, host string) error {
	body, err := peekBody(r)
	if err != nil {
		return err
	}
	g.mutex.Lock()
	defer g.mutex.Unlock()
	batch := handoff.Batch{Question: handoff.Question{Argv: g.call.Argv()}, Judge: g.call.Judge}
	texts := []string{headerText(r.Header), bodyText(body)}
	if !g.wasRedirected(r) {
		texts = append(texts, addressText(r.URL))
		if err := g.describe(&batch.Question, r, host, body); err != nil {
			return err
		}
	}
	for _, text := range forge.Split("a request of gh's", strings.Join(texts, "\n")) {
		if err := batch.Add(text); err != nil {
			return err
		}
	}
	return batch.Flush()
}

func (g *ghGate) describe(question *handoff.Question, r *http.Request, host string, body []byte) (err error) {
	if host == "" {
		question.Hosts = []string{r.Host}
		return nil
	}
	write, writes := forge.ReadREST(r.Method, host, r.URL.Path)
	switch {
	case !writes:
		return nil
	case forge.IsGraphQL(r.URL.Path):
		question.Writes, err = g.graphQLWrites(r, host, body)
	default:
		question.Writes = []forge.Write{write}
	}
	if err == nil && question.Writes != nil {
		question.Remotes, err = git.OwnRepositories(g.call)
	}
	return err
}

// peekBody returns what is to be judged of a request's body, and leaves all of it to be sent.
func peekBody(r *http.Request) ([]byte, error) {
	body, err := io.ReadAll(io.LimitReader(r.Body, maxGhBody+1))
	if err != nil {
		return nil, err
	}
	r.Body = io.NopCloser(io.MultiReader(bytes.NewReader(body), r.Body))
	start := body[:min(len(body), forge.MaxText)]
	switch {
	case r.Header.Get("Content-Encoding") != "":
		return nil, hint.Errorf("a compressed request cannot be judged").With("leave the header Content-Encoding out")
	case bytes.IndexByte(start, 0) >= 0:
		return start, nil
	case len(body) > maxGhBody:
		return nil, hint.Errorf("gh may send at most %d MiB of text at once", maxGhBody>>20).With(runOutside)
	}
	return body, nil
}

func addressText(address *url.URL) string {
	query, err := url.QueryUnescape(address.RawQuery)
	if err != nil {
		query = address.RawQuery
	}
	return address.Path + "\n" + query
}

func headerText(header http.Header) string {
	var text strings.Builder
	for _, name := range slices.Sorted(maps.Keys(header)) {
		for _, value := range header[name] {
			text.WriteString(strings.ReplaceAll(value, ghStandIn, "") + "\n")
		}
	}
	return text.String()
}

// bodyText returns the strings of a JSON body as the forge will store them, and any other body as it is.
func bodyText(body []byte) string {
	var value any
	if strictjson.Unmarshal(body, &value) != nil {
		return string(body)
	}
	var texts []string
	strictjson.MapStrings(value, func(key, text string) string {
		if key == "content" || key == "contents" { // of a file
			decoded, _ := base64.StdEncoding.DecodeString(text)
			texts = append(texts, string(decoded))
		}
		texts = append(texts, text)
		return text
	})
	slices.Sort(texts)
	return strings.Join(texts, "\n\n")
}
