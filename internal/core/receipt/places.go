package receipt

import "strings"

// A path is the keys from the body down to a value, each after a slash, without
// the positions in lists. Fields are told by their whole path, so that a tool's
// argument named "signature" is scanned like any other.
const (
	elsewhere     = "?" // any path that nothing here could name
	maxPathLength = 80
	cacheKey      = "/prompt_cache_key"
	// minMedia is less than any image, and more than most tokens.
	minMedia = 64
)

func follow(path, key string) string {
	if path == elsewhere || len(path)+len(key) >= maxPathLength || strings.Contains(key, "/") {
		return elsewhere
	}
	return path + "/" + key
}

// isArguments reports whether path holds a call's arguments as JSON in a string.
func isArguments(path string) bool {
	switch path {
	case "/messages/tool_calls/function/arguments", "/messages/function_call/arguments", "/input/arguments":
		return true
	}
	return false
}

// isWrittenByModel reports whether path holds a call's arguments or reasoning, which came from the provider.
func isWrittenByModel(path string) bool {
	switch path {
	case "/messages/content/thinking", "/input/summary/text", "/input/input":
		return true
	}
	return isArguments(path) || strings.HasPrefix(path, "/messages/content/input/")
}

// isOpaque reports whether text is a signature or media. Readable text in such a
// place, JSON included, is neither.
func isOpaque(path, text string) bool {
	switch path {
	case "/messages/reasoning_details/data", "/messages/reasoning_details/signature", "/messages/reasoning_opaque",
		"/messages/tool_calls/extra_content/google/thought_signature",
		"/input/encrypted_content", "/input/signature",
		"/input/content/encrypted_content", "/input/output/encrypted_content",
		"/messages/content/signature", "/messages/content/data",
		"/messages/content/encrypted_content", "/messages/content/content/encrypted_content",
		"/contents/parts/thoughtSignature", "/contents/parts/thought_signature":
		return isBase64(text, "-_.:")
	case "/messages/content/image_url/url", "/messages/content/file/file_data",
		"/input/content/image_url", "/input/output/image_url", "/input/content/file_data", "/input/output/file_data":
		kind, data, _ := strings.Cut(text, ";base64,")
		return strings.HasPrefix(kind, "data:") && len(kind) < minMedia && isBase64(data, "")
	case "/messages/content/input_audio/data", "/messages/content/source/data", "/messages/content/content/source/data",
		"/contents/parts/inlineData/data", "/contents/parts/inline_data/data",
		"/contents/parts/functionResponse/parts/inlineData/data":
		return len(text) >= minMedia && isBase64(text, "")
	}
	return false
}

func isBase64(text, alsoAllowed string) bool {
	return !strings.ContainsFunc(text, func(r rune) bool {
		return !isBase64Digit(r) && r != '=' && !strings.ContainsRune(alsoAllowed, r)
	})
}

func isBase64Digit(r rune) bool {
	lower := r | 0x20
	letter := 'a' <= lower && lower <= 'z'
	digitOrSlash := '/' <= r && r <= '9'
	return letter || digitOrSlash || r == '+'
}
