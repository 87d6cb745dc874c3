package hook

import (
	"fmt"

	"picket/internal/base/display"
	"picket/internal/guard/admit"
)

// Attachment is a file that goes to the model with a prompt, and with no call.
type Attachment struct{ Name, Text string }

// admitPrompt drops a prompt that holds a finding, since a hook cannot change one.
func (x Exchange) admitPrompt() (*Reply, error) {
	content := admit.Content{Route: "prompt", Fixed: true, Texts: []admit.Text{{Text: x.Prompt}}}
	attachments := x.dialect.Attachments(x)
	for _, attachment := range attachments {
		content.Texts = append(content.Texts, admit.Text{Text: attachment.Text})
	}
	admission, err := x.session.Admission().Admit(content)
	if err != nil {
		return nil, err
	}
	for i, text := range admission.Texts {
		if text.Withheld == "" {
			continue
		}
		advice := "The prompt was not sent. Take that out, or name the file or variable that holds it."
		if i > 0 {
			advice = fmt.Sprintf("The prompt was not sent, since it attaches %s. "+
				"Name the file without the @, and it is read with placeholders.", display.Line(attachments[i-1].Name))
		}
		return x.dialect.DropPrompt(text.Withheld + " " + advice), nil
	}
	return nil, x.session.Typed(x.Prompt)
}
