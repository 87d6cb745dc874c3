package early

import "syscall"

var arguments []string

// Arguments is the command line. It is empty where there is no /proc.
func Arguments() []string {
	if arguments != nil {
		return arguments
	}
	file, err := syscall.Open("/proc/self/cmdline", syscall.O_RDONLY, 0)
	if err != nil {
		return nil
	}
	defer syscall.Close(file)
	line, _ := readAll(file, 1<<30)
	start := 0
	for i, c := range line {
		if c == 0 {
			arguments = append(arguments, string(line[start:i]))
			start = i + 1
		}
	}
	return arguments
}

// path is kept off the stack, since growing that takes longer than the relay.
var path [4096]byte

// Executable is the path of the binary, or empty.
func Executable() string {
	length, err := syscall.Readlink("/proc/self/exe", path[:])
	if err != nil {
		return ""
	}
	return string(path[:length])
}

// Number writes one that is not below zero.
func Number(number int) string { return string(appendNumber(nil, number)) }
