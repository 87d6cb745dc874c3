package hook

import (
	"fmt"
	"path/filepath"
	"regexp"
	"strings"
	"sync"

	"picket/internal/base/disk"
	"picket/internal/base/display"
	"picket/internal/guard/admit"
)

// mention matches @name and @"a name", for which Claude Code attaches the file with no call.
var mention = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(?:^|\s)@(?:"([^"#]+)|([^\s#]*[^\s#[:punct:]]))`) })

const (
	maxMentions    = 100
	maxMentionSize = 1 << 20 // Claude Code attaches less
)

// admitPrompt drops a prompt that holds a finding, since neither agent lets a hook change one.
func (x exchange) admitPrompt() (*Reply, error) {
	content := admit.Content{Route: "prompt", Fixed: true, Texts: []admit.Text{{Text: x.Prompt}}}
	var names []string
	if x.agent == ClaudeCode {
		for _, match := range mention().FindAllStringSubmatch(x.Prompt, maxMentions) {
			name := match[1] + match[2]
			if text, err := disk.ReadRegular(x.resolve(name), maxMentionSize); err == nil {
				names, content.Texts = append(names, name), append(content.Texts, admit.Text{Text: text})
			}
		}
	}
	admission, err := x.session.Admission().Admit(content)
	if err != nil {
		return nil, err
	}
	for i, text := range admission.Texts {
		switch {
		case text.Withheld == "":
		case i == 0:
			return dropPrompt(x.agent, text.Withheld+" The prompt was not sent. Take that out, or name the file or variable that holds it."), nil
		default:
			return dropPrompt(x.agent, fmt.Sprintf("%s The prompt was not sent, since it attaches %s. Name the file without the @, and it is read with placeholders.", text.Withheld, display.Line(names[i-1]))), nil
		}
	}
	return nil, nil
}

func (x exchange) resolve(name string) string {
	if rest, ok := strings.CutPrefix(name, "~/"); ok {
		return filepath.Join(x.env["HOME"], rest)
	}
	if filepath.IsAbs(name) {
		return name
	}
	return filepath.Join(x.Cwd, name)
}

func dropPrompt(agent, reason string) *Reply {
	reply := block(reason)
	if agent == ClaudeCode {
		reply.Specific = &specific{Event: prompted, HidePrompt: true}
	}
	return reply
}
