package place

import (
	"fmt"
	"slices"
	"strings"

	"picket/internal/base/display"
	"picket/internal/confine/gitrepo"
	"picket/internal/confine/profile"
	"picket/internal/core/action"
	"picket/internal/core/rule"
	"picket/internal/core/shell"
)

// Consent is how the person is asked whether programs may read the project's dotenv files.
type Consent interface {
	// Files returns their paths.
	Files() []string
	// Reply says what has come of the objection so far.
	Reply(rule.Objection) Reply
}

// Reply is where a [Consent] stands.
type Reply int

// The replies.
const (
	Refused Reply = iota // or there is nobody to ask
	Unasked
	Granted
)

// openDotenv opens the project's dotenv files to a command, if that needs no question.
// Whoever chooses a profile that is offline or read-only means them to be hidden.
func openDotenv(at Situation, chosen []string, limits *profile.Profile) (settled bool) {
	isOffline := networkOf(at.Policy, chosen, profile.Support{}) == closed
	if isOffline || !limits.Writes(at.Env.Project) {
		return true
	}
	if isSuspicious(at.Label) && at.Policy.Allowed(rule.KeyDotenv) == nil {
		return false
	}
	limits.OpenDotenv()
	return true
}

// chosenProfiles are those that hold a session from its start, whatever it has read since.
func chosenProfiles(at Situation) []string {
	names := at.Policy.Sandbox.Profiles(false)
	for _, pack := range at.Packs {
		names = append(names, pack.Profile)
	}
	return names
}

// settleDotenv opens them, or asks to, or leaves them hidden and says so. Only the
// question stands in the command's way: a no lets it run.
func settleDotenv(at Situation, c Call, text string, limits *profile.Profile) []rule.Objection {
	if openDotenv(at, chosenProfiles(at), limits) || at.Consent == nil {
		return nil
	}
	if onlyHandlesFiles(at, c, text, limits) {
		limits.OpenDotenv()
		return nil
	}
	objection := dotenvObjection(limits.Project)
	reply := at.Consent.Reply(objection)
	if reply == Granted {
		limits.OpenDotenv()
		return nil
	}
	hidden := slices.DeleteFunc(at.Consent.Files(), func(path string) bool { return !limits.HidesAsDotenv(path) })
	hidden = untracked(at, limits, hidden)
	// An approved read has a dialog of its own, and uncovers its file.
	if len(hidden) == 0 || slices.ContainsFunc(c.Ruling.Objections, isAboutDotenv) {
		return nil
	}
	if reply == Refused {
		const note = "The project's dotenv files (%s) were hidden from this command, since the session has read " +
			"outside text, so its result may be wrong. The user can allow them with `picket allow dotenv read`."
		limits.DotenvRefused = true
		limits.Notes = append(limits.Notes, fmt.Sprintf(note, nameSome(limits.Project, hidden)))
		return nil
	}
	limits.OpenDotenv()
	objection.Reason = fmt.Sprintf("This session has read outside text. May the project's programs still read "+
		"its dotenv files (%s)? After a no, commands run without them.", nameSome(limits.Project, hidden))
	return []rule.Objection{objection}
}

func dotenvObjection(project string) rule.Objection {
	objection := rule.Object("sandbox.dotenv", rule.Ask, "")
	objection.Digest += "\x00" + project
	objection.Covers = "commands that read the project's dotenv files"
	objection.QuietedBy = []rule.Allowance{{Key: rule.KeyDotenv, Value: rule.DotenvRead}}
	return objection
}

func isAboutDotenv(o rule.Objection) bool { return o.Rule != nil && o.Rule.Holds(rule.Dotenv) }

// onlyHandlesFiles reports whether the command runs only the system's cat, echo, rm and
// their like, in ways that show a dotenv file masked or not at all.
func onlyHandlesFiles(at Situation, c Call, text string, limits *profile.Profile) bool {
	isUnsafe := func(a action.Action) bool {
		if a.Kind == action.Read {
			return limits.HidesAsDotenv(a.Target.Real) && !a.Traits.Has(action.Masked)
		}
		if len(a.Argv) == 0 {
			return false
		}
		_, shadowed := limits.Program(a.Argv[0], at.Env.Vars["PATH"])
		return shadowed
	}
	return len(c.Actions) > 0 && shell.Expose(text, c.Actions).Plain && !slices.ContainsFunc(c.Actions, isUnsafe)
}

// untracked leaves out the files that git tracks, which are never hidden.
func untracked(at Situation, limits *profile.Profile, paths []string) []string {
	git := gitrepo.Git{Env: at.Env.Vars}
	git.Program, _ = limits.Program("git", at.Env.Vars["PATH"])
	tracked, _ := git.TrackedAmong(limits.AllTrees(), paths) // without an answer, all count
	return slices.DeleteFunc(paths, func(path string) bool { return tracked[path] != "" })
}

func nameSome(project string, paths []string) string {
	first := display.Clip(strings.TrimPrefix(slices.Min(paths), project+"/"), 80, 1)
	if len(paths) == 1 {
		return first
	}
	return fmt.Sprintf("%s and %d more", first, len(paths)-1)
}
