package home

import (
	"os"
	"strings"
)

// Environment returns the variables of this process, by name.
func Environment() map[string]string { return Variables(os.Environ()) }

// Variables returns pairs of the form NAME=VALUE, by name.
func Variables(pairs []string) map[string]string {
	env := make(map[string]string, len(pairs))
	for _, pair := range pairs {
		name, value, _ := strings.Cut(pair, "=")
		env[name] = value
	}
	return env
}
