package agenttest

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"

	"github.com/go-json-experiment/json"
)

// A Format is a provider's wire format, under Pi's name for it.
type Format string

// The formats that the provider speaks.
const (
	OpenAIChat      Format = "openai-completions"
	OpenAIResponses Format = "openai-responses"
	Anthropic       Format = "anthropic-messages"
	Google          Format = "google-generative-ai"
)

// Formats lists every format.
func Formats() []Format { return []Format{OpenAIChat, OpenAIResponses, Anthropic, Google} }

// A Provider is a scripted model on loopback. It tells the format of a request
// by its path, and records every request. Like the real ones, it refuses a
// request that breaks their rules for sending reasoning back.
type Provider struct {
	// URL is the base URL for all formats.
	URL    string
	server *httptest.Server

	mu       sync.Mutex
	script   Script
	requests []Request
	answers  answers
	faults   []error
}

// NewProvider starts a provider that says [Done] until it is given a script.
func NewProvider() *Provider {
	p := &Provider{script: Steps()}
	p.server = httptest.NewServer(http.HandlerFunc(p.serve))
	p.URL = p.server.URL
	return p
}

// Close hangs up on any open request and stops the provider.
func (p *Provider) Close() {
	p.server.CloseClientConnections()
	p.server.Close()
}

// Follow replaces the script.
func (p *Provider) Follow(script Script) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.script = script
}

// Play replaces the script with a list of steps.
func (p *Provider) Play(replies ...Reply) { p.Follow(Steps(replies...)) }

// Requests returns the requests so far, oldest first.
func (p *Provider) Requests() []Request {
	p.mu.Lock()
	defer p.mu.Unlock()
	return slices.Clone(p.requests)
}

// Results returns the tool results in the latest request of the session whose
// first user message contains task. An empty task matches any session.
func (p *Provider) Results(task string) []string {
	for _, r := range slices.Backward(p.Requests()) {
		if strings.Contains(r.Task(), task) {
			return r.Results
		}
	}
	return nil
}

// record notes the request, and returns its number and the current script.
func (p *Provider) record(r Request) (int, Script) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.requests = append(p.requests, r)
	return len(p.requests), p.script
}

// check holds the request to the rules for reasoning, and notes a fault.
func (p *Provider) check(r Request, number int) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	err := p.answers.check(r)
	if err != nil {
		p.faults = append(p.faults, fmt.Errorf("the provider refused request %d (%s): %w", number, r.Format, err))
	}
	return err
}

func (p *Provider) remember(a answer) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.answers = append(p.answers, a)
}

// TakeFaults returns and forgets the breaches of the rules for reasoning. Any
// that are left at its end fail the test of a [World].
func (p *Provider) TakeFaults() error {
	p.mu.Lock()
	defer p.mu.Unlock()
	err := errors.Join(p.faults...)
	p.faults = nil
	return err
}

func route(path string) (Format, func(*stream)) {
	switch {
	case strings.HasSuffix(path, "/chat/completions"):
		return OpenAIChat, (*stream).openAIChat
	case strings.HasSuffix(path, "/responses"):
		return OpenAIResponses, (*stream).openAIResponses
	case strings.HasSuffix(path, "/messages"):
		return Anthropic, (*stream).anthropic
	case strings.HasSuffix(path, ":streamGenerateContent"):
		return Google, (*stream).google
	}
	return "", nil
}

func (p *Provider) serve(w http.ResponseWriter, r *http.Request) {
	body, err := io.ReadAll(r.Body)
	format, write := route(r.URL.Path)
	request := Request{Format: format, Path: r.URL.RequestURI(), Header: r.Header, Body: string(body)}
	if err == nil {
		err = request.readConversation()
	}
	number, script := p.record(request)
	if err == nil {
		err = p.check(request, number)
	}
	switch {
	case write == nil:
		refuse(w, http.StatusNotFound, "no format is served at "+r.URL.Path)
	case err != nil:
		refuse(w, http.StatusBadRequest, err.Error())
	default:
		reply := script(request)
		if reply.Status != 0 {
			refuse(w, reply.Status, reply.Error)
			return
		}
		p.remember(answer{Reply: reply, request: request, number: number})
		w.Header().Set("Content-Type", "text/event-stream")
		write(&stream{Reply: reply, ctx: r.Context(), w: w, number: number})
	}
}

func refuse(w http.ResponseWriter, status int, message string) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	fmt.Fprint(w, JSON(failure(status, message)))
}

// failure is an error body that the clients of all four formats can read.
func failure(status int, message string) Object {
	return Object{"type": "error", "error": Object{"type": "invalid_request_error", "code": status, "message": message}}
}

// JSON encodes a value that the caller knows to be encodable.
func JSON(value any) string {
	data, err := json.Marshal(value, json.Deterministic(true))
	if err != nil {
		panic(err)
	}
	return string(data)
}
