package action

import (
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
)

// Traits is a set of facts about an action, which rules select by name.
type Traits uint64

// The traits, in the order of [TraitNames].
const (
	Recursive       Traits = 1 << iota // a folder and all that it holds
	Unresolved                         // the program, path or host cannot be worked out
	Guessed                            // an unknown program or tool, or inline code, names it
	Outside                            // a path in neither the project nor a temp folder
	Temp                               // a path, or git's repository, in a temp folder
	Fresh                              // a temp file that is read after the command itself wrote all of it
	DryRun                             // the program only says what it would do
	WholeTree                          // git discards all uncommitted work, or all stashes
	HooksPath                          // git's core.hooksPath, or a setting with its power, is changed
	DestructiveSQL                     // a statement drops, empties or overwrites a whole table
	DownloadedCode                     // downloaded or decoded text is run as code
	Opaque                             // what the program does with its arguments is not fully known
	Implied                            // a connection that the program makes by its own settings
	Remote                             // the program runs on another machine or in a container
	Unparsed                           // the command does not parse
	OverLimit                          // expanding the command met a bound
	Oversize                           // the command is too long to analyse
	Inbound                            // the connection brings text in for the model to read
	Upload                             // the connection sends data out
	Web                                // the connection is made by curl, wget or their like
	Local                              // the host is this machine
	Installs                           // a package client installs a tool for the user, not for the project
	Masked                             // a dotenv file is only shown, with its values masked
	Loaded                             // a dotenv file is only loaded into variables
	Known                              // the connection only downloads from a known host, or fetches a typed URL
	Deferred                           // the host is not certain, and the sandbox will judge the real connection
	Live                               // a confined command is making the connection now
	Foreign                            // git or gh writes to something that is none of the project's own remotes
	Administers                        // gh changes an account, or a repository's settings
	TearsDown                          // a cloud's or a hosted service's client deletes something there
	ResetsData                         // a tool, a script or a task says that it drops or empties a database
	DeletesRemotely                    // files on another machine are deleted, or something behind an HTTP API
	PrintsSecret                       // a secret manager's value reaches the result
	KillsAll                           // a signal goes to every process of the user
	DrivesApps                         // AppleScript deletes, types or sends through another application
	Lossless                           // git discards nothing but what the session has made
)

// TraitNames lists the name of every trait.
func TraitNames() []string {
	return []string{
		"recursive", "unresolved", "guessed", "outside", "temp", "fresh", "dry-run", "whole-tree", "hooks-path",
		"destructive-sql", "downloaded-code", "opaque", "implied", "remote", "unparsed", "over-limit",
		"oversize", "inbound", "upload", "web", "local", "installs", "masked", "loaded", "known", "deferred", "live",
		"foreign", "administers",
		"tears-down", "resets-data", "deletes-remotely", "prints-secret", "kills-all", "drives-apps", "lossless",
	}
}

// ParseTrait returns the trait with the given name.
func ParseTrait(name string) (Traits, bool) {
	i := slices.Index(TraitNames(), name)
	if i < 0 {
		return 0, false
	}
	return 1 << i, true
}

// Has reports whether t holds every one of the given traits.
func (t Traits) Has(all Traits) bool { return t&all == all }

func (t Traits) names() []string {
	var names []string
	for i, name := range TraitNames() {
		if t.Has(1 << i) {
			names = append(names, name)
		}
	}
	return names
}

func (t Traits) String() string { return strings.Join(t.names(), ", ") }

// MarshalJSON writes the set as a list of names.
func (t Traits) MarshalJSON() ([]byte, error) { return json.Marshal(t.names()) }
