package shell

import "strings"

// literal is a quoted string in code of any language, with the code around it.
type literal struct {
	text, before, after string
	backticks           bool
	start, end          int // in the code, with the quotes
}

func literals(code string) []literal {
	var found []literal
	previous := 0 // where the last literal ended
	for i := 0; i < len(code); i++ {
		c := code[i]
		if c != '"' && c != '\'' && c != '`' {
			continue
		}
		quote := code[i : i+1]
		if strings.HasPrefix(code[i+1:], quote) && strings.HasPrefix(code[i+2:], quote) {
			quote = code[i : i+3]
		}
		start := i + len(quote)
		end, closed := literalEnd(code, start, quote)
		if !closed { // an apostrophe in a comment
			i = end
			continue
		}
		next := end + len(quote)
		found = append(found, literal{
			text:      unescape(code[start:end], `'"\/`),
			before:    code[max(previous, i-stepWork):i],
			after:     code[next:min(len(code), next+stepWork)],
			backticks: c == '`',
			start:     i,
			end:       next,
		})
		previous = next
		i = next - 1
	}
	return found
}

// literalEnd returns the offset of the closing quote, or of where the search for it ended.
func literalEnd(code string, start int, quote string) (end int, closed bool) {
	spansLines := len(quote) > 1 || quote == "`"
	for end = start; end < len(code); end++ {
		switch {
		case strings.HasPrefix(code[end:], quote):
			return end, true
		case code[end] == '\n' && !spansLines:
			return end, false
		case code[end] == '\\':
			end++
		}
	}
	return end, false
}
