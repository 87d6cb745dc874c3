package early

import "syscall"

// These stand in for io, strings and a JSON encoder, which may not be imported.

// readAll returns what it has read, even with an error.
func readAll(fd, limit int) ([]byte, error) {
	data := make([]byte, 0, 4096)
	for len(data) < limit {
		if len(data) == cap(data) {
			data = append(data, 0)[:len(data)]
		}
		switch n, err := syscall.Read(fd, data[len(data):cap(data)]); {
		case err == syscall.EINTR: //nolint:errorlint // errors may not be imported
		case err != nil || n == 0:
			return data, err
		default:
			data = data[:len(data)+n]
		}
	}
	return data, syscall.EFBIG
}

func writeAll(fd int, data []byte) error {
	for len(data) > 0 {
		n, err := syscall.Write(fd, data)
		if err != nil && err != syscall.EINTR { //nolint:errorlint // errors may not be imported
			return err
		}
		data = data[max(n, 0):]
	}
	return nil
}

// after returns what follows the first separator.
func after(text string, separator byte) string {
	for i := range len(text) {
		if text[i] == separator {
			return text[i+1:]
		}
	}
	return ""
}

// appendNumber takes none below zero.
func appendNumber(to []byte, number int) []byte {
	if number >= 10 {
		to = appendNumber(to, number/10)
	}
	return append(to, byte('0'+number%10))
}

// quote appends text as a JSON string.
func quote(to []byte, text string) []byte {
	const hex = "0123456789abcdef"
	to = append(to, '"')
	for i := range len(text) {
		switch c := text[i]; {
		case c == '"' || c == '\\':
			to = append(to, '\\', c)
		case c < ' ':
			to = append(to, '\\', 'u', '0', '0', hex[c>>4], hex[c&0xf])
		default:
			to = append(to, c)
		}
	}
	return append(to, '"')
}
