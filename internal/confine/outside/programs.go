package outside

import "slices"

const engineSocket = "the container engine's socket"

// needyProgram is a program that cannot do its work inside the sandbox.
type needyProgram struct {
	name   string
	needs  string   // in words for the person
	except []string // the subcommands that need nothing
}

// needyPrograms lists all of them but git, whose needs depend on its arguments.
var needyPrograms = []needyProgram{
	{name: "gh", needs: "gh's credentials", except: []string{"help", "version"}},
	{name: "kubectl", needs: "kubectl's credentials", except: []string{"help", "kustomize"}},
	{name: "oc", needs: "oc's credentials"},
	{name: "helm", needs: "helm's credentials", except: []string{"help", "version", "lint", "template"}},
	{name: "aws", needs: "aws's credentials"},
	{name: "gcloud", needs: "gcloud's credentials"},
	{name: "gsutil", needs: "gsutil's credentials"},
	{name: "az", needs: "az's credentials"},
	{name: "ssh", needs: "ssh's credentials"},
	{name: "scp", needs: "scp's credentials"},
	{name: "sftp", needs: "sftp's credentials"},
	{name: "ssh-add", needs: "ssh-add's credentials"},
	{name: "gpg", needs: "gpg's credentials"},
	{name: "docker", needs: engineSocket, except: []string{"help"}},
	{name: "docker-compose", needs: engineSocket},
	{name: "podman", needs: engineSocket, except: []string{"help"}},
	{name: "nerdctl", needs: engineSocket},
	{name: "systemctl", needs: "the service manager's socket"},
	{name: "sudo", needs: "further privileges"},
	{name: "doas", needs: "further privileges"},
}

func findNeedyProgram(name string) (needyProgram, bool) {
	i := slices.IndexFunc(needyPrograms, func(p needyProgram) bool { return p.name == name })
	if i < 0 {
		return needyProgram{}, false
	}
	return needyPrograms[i], true
}

func (p needyProgram) need(args []string) Need {
	if len(args) > 0 && slices.Contains(p.except, args[0]) {
		return Need{}
	}
	return Need{What: p.needs}
}
