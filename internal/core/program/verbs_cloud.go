package program

import (
	"path"
	"slices"
	"strings"
)

// TearsDown reports whether the command deletes something that a cloud or a hosted service holds.
func (c *Command) TearsDown() bool {
	switch {
	case c.endsInHelp():
		return false
	case c.Modes.Has(Cloud):
		return !c.Modes.Has(ownVerbs) && c.firstVerbDeletes()
	case (namesWord | localWord).has(c.Name):
		return false
	case c.Modes.Has(Tasks):
		return c.taskTearsDown()
	case c.RestRole() == RoleScript && len(c.Rest) > 0:
		return scriptTearsDown(c.Rest[0].Text, c.Rest[1:])
	case c.Known():
		return false
	case strings.Contains(c.Typed, "/"): // a script, or the program that is being written
		return scriptTearsDown(c.Name, c.Args)
	}
	return c.hasFinalVerb() || sideBySide(c.leadingWords(), resourceWord, deletesWord)
}

// scriptTearsDown reads "destroy.sh" and "teardown.sh production".
func scriptTearsDown(file string, args []Word) bool {
	name := strings.TrimSuffix(path.Base(file), path.Ext(file))
	if !mayBeVerb(name) {
		return false
	}
	words := appendWords(nil, name)
	if slices.ContainsFunc(words, sparesWord.has) {
		return false
	}
	isFinal := path.Ext(file) == ".sh" && slices.ContainsFunc(words, finalWord.has)
	if len(args) > 0 {
		words = append(words, args[0].Text)
	}
	return isFinal || sideBySide(words, liveWord, deletesWord)
}

// hasFinalVerb passes over what may be an option's value or a name in code.
func (c *Command) hasFinalVerb() bool {
	isFinal := func(o Operand) bool { return !o.Doubtful && finalWord.has(o.Text) }
	return slices.ContainsFunc(c.Operands, isFinal) && slices.ContainsFunc(c.leadingWords(), finalWord.has)
}

// leadingWords returns the words of the operands that may be subcommands.
func (c *Command) leadingWords() (words []string) {
	const leading = 3
	for _, o := range c.Operands[:min(len(c.Operands), leading)] {
		isVerb := mayBeVerb(o.Text) && !isSourceFile(o.Text)
		if !isVerb || keepsWord.has(o.Text) {
			break
		}
		words = appendWords(words, o.Text)
	}
	return words
}

// taskTearsDown reads "make tf-destroy" and "npm run remove:prod".
func (c *Command) taskTearsDown() bool {
	words := c.leadingWords()
	changesNothing := slices.ContainsFunc(words, sparesWord.has) || slices.Contains(words, "plan")
	if changesNothing || len(words) == 0 {
		return false
	}
	first := c.Operands[0].Text
	namesPackage := first == "remove" || first == "why"
	if namesPackage || namesWord.has(first) {
		return false
	}
	return slices.ContainsFunc(words, finalWord.has) || sideBySide(words, liveWord, deletesWord)
}

// steps returns the subcommands and operands that may be verbs, with "apps:destroy" as two.
func (c *Command) steps() (steps []Operand) {
	all := c.words()
	for _, o := range all[:min(len(all), maxVerbArguments)] {
		isReleaseTrack := steps == nil && (o.Text == "alpha" || o.Text == "beta")
		if isReleaseTrack || !mayBeVerb(o.Text) {
			continue
		}
		for step := range strings.SplitSeq(o.Text, ":") {
			steps = append(steps, Operand{Word: Word{Text: step}, Doubtful: o.Doubtful})
		}
	}
	return steps
}

// firstVerbDeletes reads "compute disks delete", "eks delete-cluster", "delete cluster" and "apps:destroy".
func (c *Command) firstVerbDeletes() bool {
	var before []string
	needsBareVerb := false
	for i, step := range c.steps() {
		words := appendWords(nil, step.Text)
		isService := i == 0 && c.Modes.Has(serviceFirst)
		switch {
		case step.Text == "help":
			return false
		case len(words) == 0 || isService:
		case keepsWord.has(words[0]) && !step.Doubtful:
			return false
		case groupsWord.has(words[0]) && !step.Doubtful:
			needsBareVerb = true
		case needsBareVerb && (step.Text != "delete" || step.Doubtful):
		case slices.ContainsFunc(words, deletesWord.has):
			return !minorWord.has(objectOf(words, before))
		}
		before = words
	}
	return false
}

// objectOf returns what a verb acts on: the last noun of its own argument, or else of the one before.
func objectOf(words, before []string) string {
	from := slices.Index(words, "from") // remove-tags-from-resource
	if from > 0 {
		words = words[:from]
	}
	for _, word := range slices.Backward(slices.Concat(before, words)) {
		if !deletesWord.has(word) {
			return word
		}
	}
	return ""
}

// RevealsSecret reports whether a cloud's client says by its words that it prints a token, a key or a password.
func (c *Command) RevealsSecret() bool {
	if !c.Modes.Has(Cloud) || c.endsInHelp() {
		return false
	}
	words := []string{c.Name}
	for _, step := range c.steps() {
		isName := step.Text != strings.ToLower(step.Text)
		own := appendWords(nil, step.Text)
		if isName || step.Doubtful || len(own) == 0 {
			continue
		}
		words = append(words, own...)
		for _, phrase := range verbs().reveals[words[len(words)-1]] {
			if comeInOrder(phrase, words) {
				return true
			}
		}
		if (keepsWord | deletesWord).has(own[0]) {
			break
		}
	}
	return false
}
