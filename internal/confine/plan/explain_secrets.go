package plan

import (
	"slices"
	"strings"
	"unicode"
)

// saysNoLogin is what package clients say when they lack a login.
var saysNoLogin = []string{
	"e401", "_401", "401 ", "got 401", "- 401", "unauthorized", "user for ", "withheld-by-picket", "no token found",
	"eneedauth",
}

// saysNoPackage may mean the same, unless logins are added on the way.
var saysNoPackage = []string{
	"e403", "_403", "403 ", "no matching distribution", "could not find a version", "network was disabled",
	"network connectivity is disabled",
}

// clients lists the package clients, each with the start of its variables and a part of its settings' path.
var clients = []struct{ command, variable, file string }{
	{"uv", "UV_", "uv.toml"},
	{"pip", "PIP_", "pip.conf"},
	{"npm", "NPM_", ".npmrc"},
	{"npx", "NPM_", ".npmrc"},
	{"yarn", "YARN_", ".yarnrc"},
	{"bun", "BUN_", ".bunfig.toml"},
	{"cargo", "CARGO_", ".cargo/"},
	{"go ", "GOPROXY", "go/env"},
	{"mvn", "MAVEN_", ".m2/"},
	{"gradle", "ORG_GRADLE_", "gradle.properties"},
}

// causeInSecrets looks for a withheld variable or login behind a failure.
func (p *Plan) causeInSecrets(output string, failed bool) cause {
	if says(output, saysNoLogin...) || !p.Command.LoginsAreAdded && says(output, saysNoPackage...) {
		if found := p.causeInLogins(); found.what != "" {
			return found
		}
	}
	if !failed {
		return cause{}
	}
	isSeparator := func(r rune) bool { return r != '_' && !unicode.IsLetter(r) && !unicode.IsDigit(r) }
	words := strings.FieldsFunc(output+" "+strings.Join(p.Command.Argv, " "), isSeparator)
	for _, name := range p.Withheld {
		if slices.Contains(words, name) {
			return withheldVariable(name)
		}
	}
	return cause{}
}

// causeInLogins goes by the client that the command names. A script may run any.
func (p *Plan) causeInLogins() cause {
	var inScript cause
	for _, client := range clients {
		found := p.loginOf(client.variable, client.file)
		if found.what == "" {
			continue
		}
		if p.commandMentions(client.command) {
			return found
		}
		if inScript.what == "" {
			inScript = found
		}
	}
	return inScript
}

func (p *Plan) loginOf(variable, file string) cause {
	for _, name := range p.Withheld {
		if strings.HasPrefix(strings.ToUpper(name), variable) {
			return withheldVariable(name)
		}
	}
	for _, c := range p.Copies {
		if strings.Contains(c.Name, file) {
			return cause{what: "it sees " + c.Name + " without the logins in it"}
		}
	}
	return cause{}
}

func withheldVariable(name string) cause {
	return cause{what: "the secret in the variable " + name + " is withheld from it", allow: []string{"env", name}}
}
