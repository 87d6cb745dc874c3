package home

import (
	"os"
	"strings"
)

// Environment returns the variables of this process, by name.
func Environment() map[string]string {
	env := map[string]string{}
	for _, pair := range os.Environ() {
		name, value, _ := strings.Cut(pair, "=")
		env[name] = value
	}
	return env
}
