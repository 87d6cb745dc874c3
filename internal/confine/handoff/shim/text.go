package shim

import "syscall"

// These stand in for errors, io, os, strconv and strings, which may not be imported.

type problem string

func (p problem) Error() string { return string(p) }

// readFile returns what it could read.
func readFile(path string) string {
	fd, err := syscall.Open(path, syscall.O_RDONLY|syscall.O_CLOEXEC, 0)
	if err != nil {
		return ""
	}
	defer syscall.Close(fd)
	var data []byte
	var chunk [512]byte // a larger one would make the stack grow, which takes longer than a read
	for {
		n, _ := syscall.Read(fd, chunk[:])
		if n <= 0 {
			return string(data)
		}
		data = append(data, chunk[:n]...)
	}
}

// Lines returns those of a file that end in a line break, or none if it cannot be read.
func Lines(path string) []string { return splitAt(readFile(path), '\n') }

func readExactly(fd, size int) ([]byte, error) {
	data := make([]byte, size)
	for rest := data; len(rest) > 0; {
		n, err := syscall.Read(fd, rest)
		if interrupted(err) {
			continue
		}
		if n <= 0 {
			return nil, problem("the session has ended")
		}
		rest = rest[n:]
	}
	return data, nil
}

func writeAll(fd int, data []byte) error {
	for len(data) > 0 {
		n, err := syscall.Write(fd, data)
		if err != nil && !interrupted(err) {
			return err
		}
		data = data[max(n, 0):]
	}
	return nil
}

func interrupted(err error) bool { return err == syscall.EINTR } //nolint:errorlint // errors may not be imported

func join(fields []string) []byte {
	var data []byte
	for _, field := range fields {
		data = append(data, field...)
		data = append(data, 0)
	}
	return data
}

func split(text string) []string { return splitAt(text, 0) }

// splitAt returns the fields that end in a terminator.
func splitAt(text string, terminator byte) []string {
	var fields []string
	start := 0
	for i := range len(text) {
		if text[i] == terminator {
			fields = append(fields, text[start:i])
			start = i + 1
		}
	}
	return fields
}

func cut(text string, separator byte) (before, after string) {
	for i := range len(text) {
		if text[i] == separator {
			return text[:i], text[i+1:]
		}
	}
	return text, ""
}

func cutLast(text string, separator byte) (before, after string) {
	for i := len(text) - 1; i >= 0; i-- {
		if text[i] == separator {
			return text[:i], text[i+1:]
		}
	}
	return "", text
}

func hasPrefix(text, prefix string) bool { return text[:min(len(text), len(prefix))] == prefix }
func hasSuffix(text, suffix string) bool { return text[max(0, len(text)-len(suffix)):] == suffix }

func contains(list []string, wanted string) bool {
	for _, item := range list {
		if item == wanted {
			return true
		}
	}
	return false
}

func formatNumber(number int) string {
	digit := string(rune('0' + number%10))
	if number < 10 {
		return digit
	}
	return formatNumber(number/10) + digit
}

func parseNumber(text string) (number int, ok bool) {
	for _, digit := range text {
		if digit < '0' || digit > '9' {
			return 0, false
		}
		number = number*10 + int(digit-'0')
	}
	return number, text != "" && len(text) < 10
}
