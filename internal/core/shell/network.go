package shell

import (
	"cmp"
	"path"
	"strings"

	"picket/internal/core/action"
	"picket/internal/core/hole"
	"picket/internal/core/program"
)

// connect records a connection. An empty host is one that cannot be worked out.
func (a *analyzer) connect(host string, traits action.Traits, span program.Span) {
	if a.remote || a.full() {
		return
	}
	switch host = action.CanonicalHost(cmp.Or(host, hole.Any)); {
	case hole.IsUnknown(host) || strings.ContainsAny(host, "{["):
		traits |= action.Unresolved
	case action.IsLocal(host):
		traits |= action.Local
	}
	a.add(action.Action{Kind: action.Connect, Host: hole.Shown(host), Traits: traits, Span: span})
}

// reach records a connection with the traits that the program's modes give it.
func (v *invocation) reach(host string, span program.Span) { v.connect(host, v.connectTraits(), span) }

func (v *invocation) connectTraits() action.Traits {
	var traits action.Traits
	if v.Modes.Has(program.Inbound) {
		traits, v.fetched = action.Inbound, true
	}
	if v.sent || v.Modes.Has(program.Upload) {
		traits |= action.Upload
	}
	if v.Modes.Has(program.Web) {
		traits |= action.Web
	}
	return traits
}

func (v *invocation) url(w word) {
	if len(w.Text) > len("file:") && strings.EqualFold(w.Text[:len("file:")], "file:") {
		if file := w.With(action.FileURLPath(w.Text)); v.Has("--upload-file") {
			v.write(file, access{})
		} else {
			v.read(file, access{})
		}
		return
	}
	if v.Has("--unix-socket") {
		w.Text = "localhost"
	}
	v.reach(action.HostOf(w.Text), w.Span)
}

// download works out the files that curl and wget name after their addresses,
// and the options that send a request somewhere else.
func (v *invocation) download() {
	if method, _ := v.ValueOf("--request"); method.Text != "" && !strings.EqualFold(method.Text, "GET") && !strings.EqualFold(method.Text, "HEAD") {
		v.Modes |= program.Upload
	}
	isQuery := v.Has("--get") && !v.Has("--request", "--upload-file", "--form") // the data goes into the address
	if isQuery {
		v.Modes &^= program.Upload
	}
	for _, o := range v.Options {
		if o.Row != nil && o.Row.Modes.Has(program.Upload) && !isQuery || o.Name == "--header" && strings.HasPrefix(o.Value.Text, "@") {
			v.sent = true
		}
		if name, ok := strings.CutPrefix(o.Value.Text, "@"); ok && o.Name == "--header" {
			v.read(o.Value.With(name), access{})
		}
	}
	if v.Has("--resolve", "--connect-to", "--config", "--input-file") {
		v.reach("", v.whole)
	}
	if v.Has("--remote-name") || v.Name == "wget" && !v.Has("--output-document", "--spider") {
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
	if len(words) > 1 && strings.Trim(words[0].Text, "ABCDEFGHIJKLMNOPQRSTUVWXYZ") == "" {
		words = words[1:]
	}
	if len(words) == 0 {
		return
	}
	v.sent = v.io.in != ""
	for _, item := range words[1:] {
		v.apply("form", item, access{})
	}
	if strings.HasPrefix(words[0].Text, ":") {
		words[0].Text = "localhost"
	}
	v.url(words[0])
}

// remoteHost returns the host of a URL or of scp's host:path.
func remoteHost(text string) (string, bool) {
	if n := action.SchemeLength(text); n > 0 {
		switch text[:n] {
		case "file://":
			return "", false
		case "s3://", "gs://":
			return "", true // a bucket's name is no host
		}
		return action.HostOf(text), true
	}
	i := strings.IndexAny(text, ":/")
	if i <= 0 || text[i] != ':' {
		return "", false
	}
	return action.HostOf(text), true
}
