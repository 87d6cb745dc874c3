package claudeshell

import "syscall"

// LeaveWire gives a hook or an MCP server the provider's own address, since it may not trust the
// wire's certificate. Picket's hook keeps the wire's, which it checks.
func LeaveWire(script string) {
	const variable = "ANTHROPIC_BASE_URL"
	link, _ := syscall.Getenv(variable)
	upstream := upstreamOf(link)
	if upstream != "" && !hasSuffix(script, hookArguments) {
		_ = syscall.Setenv(variable, upstream) // the name is valid
	}
}

// upstreamOf reads a base URL as package wire spells it. It returns nothing for any other.
func upstreamOf(link string) string {
	const start, end = "https://127.0.0.1:", "/~"
	if len(link) < len(start) || link[:len(start)] != start || !hasSuffix(link, end) {
		return ""
	}
	var fields [8]string // the scheme, nothing, the host, "picket", the seal, the agent, the terms, a scheme
	rest := link[:len(link)-len(end)]
	for i := range fields {
		fields[i], rest = cutAtSlash(rest)
	}
	if fields[3] != "picket" || rest == "" {
		return ""
	}
	return fields[7] + "://" + rest
}

func cutAtSlash(text string) (before, after string) {
	for i := range len(text) {
		if text[i] == '/' {
			return text[:i], text[i+1:]
		}
	}
	return text, ""
}
