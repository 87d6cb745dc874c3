package agenttest

import (
	"context"
	"fmt"
	"net/http"
	"strings"
)

// The usage that every reply reports.
const inputTokens, outputTokens = 10, 5

// A stream writes one reply as server-sent events. Write errors are ignored:
// they mean that Pi hung up, which a test sees by other means.
type stream struct {
	Reply
	ctx    context.Context
	w      http.ResponseWriter
	number int // of the request, to keep ids unique
}

func (s *stream) data(text string) {
	fmt.Fprintf(s.w, "data: %s\n\n", text)
	_ = http.NewResponseController(s.w).Flush()
}

func (s *stream) event(name string, fields Object) {
	fields["type"] = name
	fmt.Fprintf(s.w, "event: %s\n", name)
	s.data(JSON(fields))
}

func (s *stream) each(chunks []string, send func(chunk string)) {
	for _, chunk := range chunks {
		if s.Pause != nil {
			s.Pause(s.ctx, chunk)
		}
		send(chunk)
	}
}

func (s *stream) id(kind string, index int) string {
	return itemID(kind, s.number, index)
}

func itemID(kind string, request, index int) string {
	return fmt.Sprintf("%s_%d_%d", kind, request, index)
}

// stopReason picks the format's word for why the reply ends.
func (s *stream) stopReason(finished, calling string) string {
	if len(s.Calls) > 0 {
		return calling
	}
	return finished
}

// argumentChunks cuts a call's arguments in two, as providers stream them.
func argumentChunks(call Call) []string {
	text := []rune(JSON(call.Args))
	return []string{string(text[:len(text)/2]), string(text[len(text)/2:])}
}

func (s *stream) reasoningField() string {
	if s.Signature == "" && s.Encrypted == "" {
		return "reasoning_content"
	}
	return "reasoning"
}

// reasoningDetails is what OpenRouter adds to a reply.
func (s *stream) reasoningDetails() []Object {
	const claude, gemini = "anthropic-claude-v1", "google-gemini-v1"
	text := strings.Join(s.Reasoning, "")
	switch {
	case s.Signature != "":
		return []Object{{"type": "reasoning.text", "format": claude, "text": text, "signature": s.Signature}}
	case s.Encrypted != "":
		return []Object{
			{"type": "reasoning.text", "format": gemini, "text": text},
			{"type": "reasoning.encrypted", "format": gemini, "id": s.id("call", 0), "data": s.Encrypted},
		}
	}
	return nil
}

func (s *stream) openAIChat() {
	send := func(choice Object, usage any) {
		choice["index"] = 0
		s.data(JSON(Object{
			"id": s.id("chat", 0), "object": "chat.completion.chunk", "choices": []Object{choice}, "usage": usage,
		}))
	}
	delta := func(key string, value any) { send(Object{"delta": Object{key: value}}, nil) }

	delta("role", "assistant")
	s.each(s.Reasoning, func(chunk string) { delta(s.reasoningField(), chunk) })
	if details := s.reasoningDetails(); details != nil {
		delta("reasoning_details", details)
	}
	s.each(s.Text, func(chunk string) { delta("content", chunk) })
	if s.Error != "" {
		s.data(JSON(failure(http.StatusBadRequest, s.Error)))
		return
	}
	for i, call := range s.Calls {
		function := Object{"name": call.Tool}
		delta("tool_calls", []Object{{"index": i, "id": s.id("call", i), "type": "function", "function": function}})
		for _, chunk := range argumentChunks(call) {
			delta("tool_calls", []Object{{"index": i, "function": Object{"arguments": chunk}}})
		}
	}
	send(Object{"delta": Object{}, "finish_reason": s.stopReason("stop", "tool_calls")},
		Object{"prompt_tokens": inputTokens, "completion_tokens": outputTokens})
	s.data("[DONE]")
}

func (s *stream) openAIResponses() {
	var output []Object
	delta := func(kind string) func(string) {
		return func(chunk string) {
			s.event("response."+kind+".delta", Object{"output_index": len(output), "delta": chunk})
		}
	}
	open := func(item Object) Object {
		s.event("response.output_item.added", Object{"output_index": len(output), "item": item})
		return item
	}
	finish := func(item Object) {
		s.event("response.output_item.done", Object{"output_index": len(output), "item": item})
		output = append(output, item)
	}

	s.event("response.created", Object{"response": Object{"id": s.id("resp", 0)}})
	if len(s.Reasoning) > 0 {
		item := open(Object{"type": "reasoning", "id": s.id("rs", 0), "summary": []Object{}})
		part := Object{"type": "summary_text", "text": ""}
		s.event("response.reasoning_summary_part.added", Object{"output_index": len(output), "part": part})
		s.each(s.Reasoning, delta("reasoning_summary_text"))
		item["summary"] = []Object{{"type": "summary_text", "text": strings.Join(s.Reasoning, "")}}
		item["encrypted_content"] = s.Signature
		finish(item)
	}
	if len(s.Text) > 0 {
		item := open(Object{"type": "message", "id": s.id("msg", 0), "role": "assistant", "content": []Object{}})
		part := Object{"type": "output_text", "text": ""}
		s.event("response.content_part.added", Object{"output_index": len(output), "part": part})
		s.each(s.Text, delta("output_text"))
		item["content"] = []Object{{"type": "output_text", "text": strings.Join(s.Text, "")}}
		finish(item)
	}
	if s.Error != "" {
		failure := Object{"code": "invalid_prompt", "message": s.Error}
		s.event("response.failed", Object{"response": Object{"status": "failed", "error": failure}})
		return
	}
	for i, call := range s.Calls {
		if call.Text != "" {
			finish(open(Object{
				"type": "custom_tool_call", "call_id": s.id("call", i), "name": call.Tool, "input": call.Text,
			}))
			continue
		}
		item := open(Object{
			"type": "function_call", "id": s.id("fc", i), "call_id": s.id("call", i),
			"name": call.Tool, "arguments": "",
		})
		if call.Namespace != "" {
			item["namespace"] = call.Namespace
		}
		for _, chunk := range argumentChunks(call) {
			delta("function_call_arguments")(chunk)
		}
		item["arguments"] = JSON(call.Args)
		finish(item)
	}
	s.event("response.completed", Object{"response": Object{
		"id": s.id("resp", 0), "status": "completed", "output": output,
		"usage": Object{
			"input_tokens":  inputTokens,
			"output_tokens": outputTokens,
			"total_tokens":  inputTokens + outputTokens,
		},
	}})
}

func (s *stream) anthropic() {
	index := 0
	delta := func(kind, key string) func(string) {
		return func(chunk string) {
			s.event("content_block_delta", Object{"index": index, "delta": Object{"type": kind, key: chunk}})
		}
	}
	open := func(block Object) { s.event("content_block_start", Object{"index": index, "content_block": block}) }
	finish := func() {
		s.event("content_block_stop", Object{"index": index})
		index++
	}

	s.event("message_start", Object{"message": Object{
		"id": s.id("msg", 0), "type": "message", "role": "assistant", "model": modelID, "content": []Object{},
		"usage": Object{"input_tokens": inputTokens, "output_tokens": 0},
	}})
	if len(s.Reasoning) > 0 {
		open(Object{"type": "thinking", "thinking": ""})
		s.each(s.Reasoning, delta("thinking_delta", "thinking"))
		delta("signature_delta", "signature")(s.Signature)
		finish()
	}
	if s.Encrypted != "" {
		open(Object{"type": "redacted_thinking", "data": s.Encrypted})
		finish()
	}
	if len(s.Text) > 0 {
		open(Object{"type": "text", "text": ""})
		s.each(s.Text, delta("text_delta", "text"))
		finish()
	}
	if s.Error != "" {
		s.event("error", failure(http.StatusBadRequest, s.Error))
		return
	}
	for i, call := range s.Calls {
		open(Object{"type": "tool_use", "id": s.id("call", i), "name": call.Tool, "input": Object{}})
		for _, chunk := range argumentChunks(call) {
			delta("input_json_delta", "partial_json")(chunk)
		}
		finish()
	}
	s.event("message_delta", Object{
		"delta": Object{"stop_reason": s.stopReason("end_turn", "tool_use")},
		"usage": Object{"output_tokens": outputTokens},
	})
	s.event("message_stop", Object{})
}

func (s *stream) google() {
	part := func(part Object) {
		s.data(JSON(Object{"candidates": []Object{{"content": Object{"role": "model", "parts": []Object{part}}}}}))
	}

	s.each(s.Reasoning, func(chunk string) {
		part(Object{"text": chunk, "thought": true, "thoughtSignature": s.Signature})
	})
	s.each(s.Text, func(chunk string) { part(Object{"text": chunk}) })
	if s.Error != "" {
		// Google breaks off a stream with a bare JSON body, not with an event.
		fmt.Fprint(s.w, JSON(failure(http.StatusBadRequest, s.Error)))
		return
	}
	for i, call := range s.Calls {
		fields := Object{"functionCall": Object{"id": s.id("call", i), "name": call.Tool, "args": call.Args}}
		if i == 0 && s.Encrypted != "" {
			fields["thoughtSignature"] = s.Encrypted
		}
		part(fields)
	}
	s.data(JSON(Object{
		"candidates": []Object{{"finishReason": "STOP"}},
		"usageMetadata": Object{
			"promptTokenCount":     inputTokens,
			"candidatesTokenCount": outputTokens,
			"totalTokenCount":      inputTokens + outputTokens,
		},
	}))
}
