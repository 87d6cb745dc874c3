package shell

import (
	"cmp"
	"path"
	"strings"

	"picket/internal/core/action"
	"picket/internal/core/program"
)

func (v *invocation) url(w word) {
	isFile := len(w.Text) > len("file:") && hasPrefixFold(w.Text, "file:")
	switch {
	case isFile && v.Has("--upload-file"):
		v.write(w.With(action.FileURLPath(w.Text)), access{})
	case isFile:
		v.read(w.With(action.FileURLPath(w.Text)), access{})
	case v.Has("--unix-socket"):
		v.reach("localhost", w.Span)
	default:
		v.reach(action.HostOf(w.Text), w.Span)
	}
}

// download works out the files that curl and wget name after their addresses,
// and the options that send a request somewhere else.
func (v *invocation) download() {
	method, _ := v.ValueOf("--request")
	v.downloadRequests(method.Text)
	if !isOneOf(strings.ToUpper(method.Text), "", "GET", "HEAD") {
		v.Modes |= program.Upload
	}
	isQuery := v.Has("--get") && !v.Has("--request", "--upload-file", "--form") // the data goes into the address
	if isQuery {
		v.Modes &^= program.Upload
	}
	for _, o := range v.Options {
		if o.Row != nil && o.Row.Modes.Has(program.Upload) && !isQuery {
			v.sent = true
		}
		name, isFile := strings.CutPrefix(o.Value.Text, "@")
		if isFile && o.Name == "--header" {
			v.sent = true
			v.read(o.Value.With(name), access{})
		}
	}
	if v.Has("--resolve", "--connect-to", "--config", "--input-file") {
		v.reach("", v.whole)
	}
	wgetNamesFiles := v.Name == "wget" && !v.Has("--output-document", "--spider")
	if wgetNamesFiles || v.Has("--remote-name") {
		dir, _ := v.ValueOf("--directory-prefix")
		for _, o := range v.Operands {
			address, _, _ := strings.Cut(o.Text, "?")
			v.write(o.With(cmp.Or(dir.Text, ".")+"/"+path.Base(address)), access{})
		}
	}
}

// httpie takes [METHOD] URL [ITEM...], where an item may name a file to send.
func (v *invocation) httpie() {
	words := v.OperandWords()
	method := ""
	if len(words) > 1 && isMethod(words[0].Text) {
		method = words[0].Text
		words = words[1:]
	}
	if len(words) == 0 {
		return
	}
	v.sent = v.io.in != ""
	for _, item := range words[1:] {
		v.requestData(item, true)
	}
	if strings.HasPrefix(words[0].Text, ":") {
		words[0].Text = "localhost"
	}
	v.request(method, words[0].Text, program.Texts(words[1:]))
	v.url(words[0])
}

func isMethod(text string) bool {
	isCapitals := strings.Trim(text, "ABCDEFGHIJKLMNOPQRSTUVWXYZ") == ""
	return isCapitals || isOneOf(text, "get", "post", "put", "patch", "delete")
}

// requestData follows text that goes into a request, and may name a file to send.
func (v *invocation) requestData(w word, isForm bool) {
	name, attaches := attachedFile(w.Text, isForm)
	if attaches || !v.Has("--get") {
		v.sent = true
	}
	if attaches {
		v.read(w.With(name), access{})
	}
}

// attachedFile finds the file in curl's "@file", "name@file", "name=@file" and "name=<file".
func attachedFile(text string, form bool) (string, bool) {
	i := strings.IndexAny(text, "@=")
	switch {
	case i < 0 || strings.ContainsAny(text[:i], "{\" "):
		return "", false
	case text[i] == '@':
		return text[i+1:], true
	case form && (strings.HasPrefix(text[i:], "=@") || strings.HasPrefix(text[i:], "=<")):
		name, _, _ := strings.Cut(text[i+2:], ";")
		return strings.Trim(name, `"`), true
	}
	return "", false
}
