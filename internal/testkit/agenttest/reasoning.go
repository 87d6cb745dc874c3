package agenttest

import (
	"errors"
	"fmt"
	"slices"
	"strings"
)

// An answer is a reply that the provider gave, with the request that it was for.
type answer struct {
	Reply
	request Request
	number  int
}

func (a answer) reasoning() string { return strings.Join(a.Reasoning, "") }

// answers holds requests to what the real APIs document about reasoning that is sent back.
type answers []answer

func (all answers) check(r Request) error {
	var own answers
	for _, a := range all {
		if a.request.Format == r.Format && (len(a.Reasoning) > 0 || a.Encrypted != "") {
			own = append(own, a)
		}
	}
	rules := map[Format][]func(Request, int) error{
		OpenAIChat:      {own.checkChatCalls, own.checkClaude},
		OpenAIResponses: {own.checkItem},
		Anthropic:       {own.checkClaude},
		Google:          {own.checkGemini},
	}
	for i := range r.messages {
		for _, rule := range rules[r.Format] {
			if err := rule(r, i); err != nil {
				return fmt.Errorf("message %d: %w", i, err)
			}
		}
	}
	return nil
}

// withID finds the answer that an item or a call is from.
func (all answers) withID(id string) (answer, bool) {
	kind, _, _ := strings.Cut(id, "_")
	for _, a := range all {
		for i := range max(len(a.Calls), 1) {
			if id == itemID(kind, a.number, i) {
				return a, true
			}
		}
	}
	return answer{}, false
}

// checkItem is OpenAI's rule: the items that keep their ids come with their reasoning item, and it with them.
func (all answers) checkItem(r Request, i int) error {
	item := r.messages[i]
	a, known := all.withID(item.ID)
	if !known || len(a.Reasoning) == 0 {
		return nil
	}
	if item.Type != "reasoning" {
		id := itemID("rs", a.number, 0)
		if !slices.ContainsFunc(r.messages[:i], func(earlier node) bool { return earlier.ID == id }) {
			return fmt.Errorf("item %s was provided without its required 'reasoning' item %s", item.ID, id)
		}
		return nil
	}
	if item.EncryptedContent != a.Signature || item.Summary == nil {
		return fmt.Errorf("item %s lacks its summary, or its encrypted content could not be verified", item.ID)
	}
	var next answer
	if i+1 < len(r.messages) {
		next, _ = all.withID(r.messages[i+1].ID)
	}
	if next.number != a.number {
		return fmt.Errorf("item %s was provided without its required following item", item.ID)
	}
	return nil
}

var errUnsignedCall = errors.New("function call is missing a thought_signature")

// checkChatCalls is Kimi's and DeepSeek's rule, and Gemini's through OpenRouter: calls come with their reasoning.
func (all answers) checkChatCalls(r Request, i int) error {
	message := r.messages[i]
	if len(message.ToolCalls) == 0 {
		return nil
	}
	a, known := all.withID(message.ToolCalls[0].ID)
	if !known || a.Signature != "" {
		return nil
	}
	if a.Encrypted == "" {
		if message.ReasoningContent == "" {
			return errors.New("reasoning_content is missing in assistant tool call message")
		}
		return nil
	}
	isSignature := func(detail node) bool { return detail.Data == a.Encrypted }
	signed := slices.ContainsFunc(message.ReasoningDetails, isSignature)
	if !signed && r.inCurrentTurn(i) {
		return errUnsignedCall
	}
	return nil
}

// checkGemini is Google's rule: a signature comes back in the part that it came in, and with
// the first call of each step of the current turn it must.
func (all answers) checkGemini(r Request, i int) error {
	parts := r.messages[i].Parts
	for _, part := range parts {
		made := func(a answer) bool { return a.Signature == part.ThoughtSignature && a.reasoning() == part.Text }
		if part.Thought && part.ThoughtSignature != "" && !slices.ContainsFunc(all, made) {
			return errors.New("corrupted thought signature")
		}
	}
	first := slices.IndexFunc(parts, func(part node) bool { return part.FunctionCall != nil })
	if first < 0 || !r.inCurrentTurn(i) {
		return nil
	}
	// Pi does not send the ids of calls to every model, so a call is known by its place and content.
	call := parts[first]
	unsigned := func(a answer) bool {
		if len(a.Calls) == 0 || len(a.request.messages) != i {
			return false
		}
		return a.Encrypted != "" && a.Encrypted != call.ThoughtSignature
	}
	signed := func(a answer) bool { return a.Encrypted != "" && a.Encrypted == call.ThoughtSignature }
	if slices.ContainsFunc(all, unsigned) && !slices.ContainsFunc(all, signed) {
		return errUnsignedCall
	}
	return nil
}

func (r Request) inCurrentTurn(i int) bool {
	return !slices.ContainsFunc(r.messages[i:], func(message node) bool {
		return message.Role == "user" && message.Content.text()+message.Parts.text() != ""
	})
}

// checkClaude is Anthropic's rule. A message's thinking comes back whole and unedited, after the
// conversation in which it was made. A message with none is accepted, also in a tool loop.
func (all answers) checkClaude(r Request, i int) error {
	blocks := r.messages[i].signedBlocks()
	if len(blocks) == 0 {
		return nil
	}
	err := errors.New("thinking blocks cannot be modified")
	for _, a := range all {
		if !slices.Equal(blocks, a.signedBlocks()) {
			continue
		}
		before := r.messages[:i]
		previous := before.lastSignedBlocks()
		chained := previous == nil || slices.Equal(previous, a.request.messages.lastSignedBlocks())
		if chained && prefix(r.system, before) == prefix(a.request.system, a.request.messages) {
			return nil
		}
		err = errors.New("the thinking block is bound to a different conversation")
	}
	return err
}

type signedBlock struct{ text, signature string }

func (a answer) signedBlocks() (blocks []signedBlock) {
	if a.Signature != "" {
		blocks = append(blocks, signedBlock{a.reasoning(), a.Signature})
	}
	if a.Encrypted != "" && a.request.Format == Anthropic {
		blocks = append(blocks, signedBlock{"", a.Encrypted})
	}
	return blocks
}

func (n node) isSigned() bool { return n.Signature != "" || n.Type == "redacted_thinking" }

func (n node) signedBlocks() (blocks []signedBlock) {
	for _, part := range slices.Concat(n.Content, n.ReasoningDetails) {
		if part.isSigned() {
			blocks = append(blocks, signedBlock{part.Thinking + part.Text, part.Signature + part.Data})
		}
	}
	return blocks
}

func (n nodes) lastSignedBlocks() []signedBlock {
	for _, message := range slices.Backward(n) {
		if blocks := message.signedBlocks(); blocks != nil {
			return blocks
		}
	}
	return nil
}

// prefix is what Claude's signature covers. Earlier thinking is no part of it.
func prefix(system, messages nodes) string {
	covered := []any{system.text()}
	for _, message := range messages {
		covered = append(covered, message.Role, message.ToolCalls)
		for _, part := range message.Content {
			if !part.isSigned() {
				covered = append(covered, part.Text, part.Input, part.Content.text())
			}
		}
	}
	return JSON(covered)
}
