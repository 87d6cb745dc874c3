package programs

import (
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"picket/internal/base/hint"
	"picket/internal/base/lazy"
	"picket/internal/confine/handoff"
	"picket/internal/confine/plan"
)

// cloudClient signs its own requests, so it must hold its login. It runs in a folder of its own, on copies of the
// files that it is given, so that no link leads it to that login. What else could do so asks each time.
type cloudClient struct {
	name string
	// read and write are its files, within the home.
	read, write []string
	// variables are its own. Those in pathVariables name further files of its.
	variables, pathVariables []string
	harmless                 []string
	// options may show the login, send it elsewhere, or run a program. Each counts when it is abbreviated too.
	options []string
	// commands matches the words that may do the same, or that read files which no argument names.
	commands *lazy.Regexp
	// everyday matches the start of the words that are known to do none of that, each with a space after it.
	everyday *lazy.Regexp
	env      map[string]string
}

func aws() *cloudClient {
	return &cloudClient{
		name:          "aws",
		read:          []string{".aws"},
		write:         []string{".aws/sso/cache", ".aws/cli/cache"},
		variables:     []string{"AWS_*"},
		pathVariables: []string{"AWS_CONFIG_FILE", "AWS_SHARED_CREDENTIALS_FILE", "AWS_WEB_IDENTITY_TOKEN_FILE"},
		harmless:      []string{"AWS_PROFILE", "AWS_REGION", "AWS_DEFAULT_REGION", "AWS_DEFAULT_OUTPUT"},
		options: []string{
			"--endpoint-url", "--debug", "--ca-bundle", "--no-verify-ssl", "--cli-input-json", "--cli-input-yaml",
			"--cli-auto-prompt",
		},
		commands: wordsIn(`configure|history|login|logout|credential-helper|update-kubeconfig|package|presign|cli-dev`,
			`get-login(-password)?|(get|generate|create)-[\w-]*(token|credentials?)|assume-r[\w-]+|create-access-key`,
			`ssh|socks|put|get|open-tunnel|start-session|execute-command|install|uninstall|register|push|upload-build`),
		everyday: lazy.NewRegexp(`^(s3 (ls|cp|sync|mv|rm|mb|rb)|[\w-]+ (help|wait|tail|invoke|scan|query|publish|` +
			`(batch-|admin-)?(describe|list|get|head|lookup|search|filter|validate|create|update|modify|delete|put` +
			`|copy|tag|untag|add|remove|attach|detach|start|stop|reboot|terminate|send|receive|change)-[\w-]+)) `),
		env: map[string]string{"AWS_PAGER": "", "AWS_CLI_AUTO_PROMPT": "off"},
	}
}

func gcloud() *cloudClient {
	return &cloudClient{
		name:          "gcloud",
		write:         []string{".config/gcloud"},
		variables:     []string{"CLOUDSDK_*", "GOOGLE_*"},
		pathVariables: []string{"CLOUDSDK_CONFIG", "GOOGLE_APPLICATION_CREDENTIALS"},
		harmless:      []string{"CLOUDSDK_CORE_PROJECT", "CLOUDSDK_COMPUTE_REGION", "CLOUDSDK_COMPUTE_ZONE"},
		options:       []string{"--flags-file", "--log-http", "--verbosity", "--read-paths-from-stdin"},
		commands: wordsIn(`auth|init|config-helper|set|unset|configurations|components|meta|interactive|feedback|info`,
			`ssh|scp|config-ssh|connect|docker|emulators|local|dev|code|proxy|get-credentials|sign-url|print-[\w-]+`,
			`deploy|submit|clone|apply|anthos|cloud-shell|[\w-]*tunnel|-[a-z]*I[a-z]*`, anyAddress,
			`(--[\w-]+=)?\^.+\^.*`), // a list with a separator of its own
		everyday: verbsIn(
			`app|artifacts|billing|builds|compute|config|container|dns|firestore|functions|iam|kms|logging|monitoring`+
				`|organizations|projects|pubsub|redis|run|scheduler|secrets|services|spanner|sql|storage|tasks`,
			`(list|get)[\w-]*|describe|read|log|access|create|update|delete|start|stop|resize|enable|disable|publish`+
				`|(add|remove)-[\w-]+|ls|cat|cp|mv|rm|rsync`),
		env: map[string]string{"CLOUDSDK_PAGER": "cat", "CLOUDSDK_CORE_DISABLE_FILE_LOGGING": "1"},
	}
}

func az() *cloudClient {
	return &cloudClient{
		name:          "az",
		write:         []string{".azure"},
		variables:     []string{"AZURE_*"},
		pathVariables: []string{"AZURE_CONFIG_DIR"},
		options:       []string{"--debug", "--endpoint", "--hostname", "--suffix"},
		commands: wordsIn(
			`login|logout|rest|invoke|config|configure|cloud|extension|alias|upgrade|interactive|feedback`,
			`get-(access-token|credentials)|ssh|bicep|install-cli|up|build|run`,
			`deploy|deployment|stack|browse|copy|sync`,
			anyAddress),
		everyday: verbsIn(
			`account|acr|ad|aks|appservice|container|containerapp|cosmosdb|disk|functionapp|group|identity`+
				`|keyvault|monitor|mysql|network|postgres|provider|redis|resource|role|sql|storage|vm|vmss|webapp`,
			`(list|show)[\w-]*|exists|wait|create|update|set|delete|(re)?start|stop|scale|tail|query|(up|down)load`),
		env: map[string]string{"AZURE_EXTENSION_USE_DYNAMIC_INSTALL": "no"},
	}
}

// anyAddress is for clients that take a resource by its URL, and may send their token there.
const anyAddress = `(?is:.*https?://.*)`

func wordsIn(lists ...string) *lazy.Regexp {
	return lazy.NewRegexp(`^(` + strings.Join(lists, "|") + `)$`)
}

func (client *cloudClient) program() handoff.Program {
	direct := []string{"--version"}
	return handoff.Program{Name: client.name, Direct: direct, Harmless: client.harmless, Serve: client.serve}
}

func (client *cloudClient) serve(c *handoff.Call) (handoff.Reply, error) {
	login, concerns := client.login(c)
	view, err := c.View()
	if err != nil {
		return handoff.Reply{}, err
	}
	files, err := findCloudFiles(view, c.Dir, c.Args)
	if err != nil {
		return handoff.Reply{}, err
	}
	for _, word := range slices.Concat(client.riskyWords(c.Args), files.uncopied) {
		reason := fmt.Sprintf("With %.200q, %s may show its login, send it elsewhere, or run a program with it.",
			word, client.name)
		concerns = append(concerns, handoff.Concern{Reason: reason, Once: true})
	}
	if err := client.checkVariables(c); err != nil {
		return handoff.Reply{}, err
	}
	runsInPlace := concerns != nil
	if unknown := client.unknownCommand(c.Args); unknown != "" && !runsInPlace {
		reason := fmt.Sprintf("Picket does not know what %s %.100q does with its login.", client.name, unknown)
		concerns = append(concerns, handoff.Concern{Reason: reason})
	}
	question := handoff.Question{Argv: c.Argv(), Leaves: true, Network: true, Hosts: hostsIn(c.Args), Uploads: true}
	if err := judge(c, question, concerns); err != nil {
		return handoff.Reply{}, err
	}
	launch := handoff.Launch{Argv: c.Argv(), Env: maps.Clone(client.env), Uncovered: login}
	launch.Network = true
	launch.Unfiltered = true
	if runsInPlace {
		return run(c, launch) // the person has approved this very call
	}
	launch.Argv = append([]string{client.name}, files.args...)
	return runOnCopies(c, launch, files)
}

// login returns the client's own files and variables. Its settings can name programs to run.
func (client *cloudClient) login(c *handoff.Call) (login handoff.Uncovered, concerns []handoff.Concern) {
	login.Variables = client.variables
	for _, name := range client.read {
		login.Read = append(login.Read, filepath.Join(c.Command.Profile.Home, name))
	}
	for _, name := range client.write {
		login.Write = append(login.Write, filepath.Join(c.Command.Profile.Home, name))
	}
	for _, name := range client.pathVariables {
		switch path := c.Command.Env[name]; {
		case path == "":
		case c.MayBePlanted(path):
			reason := fmt.Sprintf("%s names settings that a confined command can write.", name)
			concerns = append(concerns, handoff.Concern{Reason: reason, Once: true})
		case client.read == nil:
			login.Write = append(login.Write, path)
		default:
			login.Read = append(login.Read, path)
		}
	}
	return login, concerns
}

var plainSetting = lazy.NewRegexp(`^[\w.:@+ -]*$`)

// checkVariables refuses what would otherwise be dropped in silence, and send a call that was
// meant for an emulator or another account to the user's real one.
func (client *cloudClient) checkVariables(c *handoff.Call) error {
	for _, pair := range c.Claimed {
		name, value, _ := strings.Cut(pair, "=")
		_, isOurs := client.env[name]
		isTaken := slices.Contains(client.harmless, name) && plainSetting.MatchString(value)
		isChanged := plan.MatchesAny(client.variables, name) && value != c.Command.Env[name]
		if isChanged && !isTaken && !isOurs {
			return hint.Errorf("%s does not get your login while the command sets %.100s", client.name, name).
				With("leave the variable out, or call %s by its full path to run it without your login", client.name)
		}
	}
	return nil
}
