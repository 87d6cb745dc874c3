package report

import (
	"crypto/sha256"
	_ "embed"
	"encoding/base64"
	"html/template"
	"io"
	"slices"
)

var (
	//go:embed page.html
	pageHTML string
	//go:embed page.css
	pageCSS string
	//go:embed page.js
	pageJS string
)

// Write renders the page. Call it once.
func (r *Report) Write(w io.Writer) error {
	page, err := template.New("page").Parse(pageHTML)
	if err != nil {
		return err
	}
	r.rankInterruptions()
	for _, session := range r.Sessions {
		slices.Reverse(session.Rows)
		for i := 1; i < len(session.Rows); i++ {
			if session.Rows[i].Label == "" {
				session.Rows[i].Label = session.Rows[i-1].Label
			}
		}
	}
	// The browser itself then refuses any other script and any request.
	script, style := sha256.Sum256([]byte(pageJS)), sha256.Sum256([]byte(pageCSS))
	encode := base64.StdEncoding.EncodeToString
	return page.Execute(w, struct {
		*Report
		Policy string
		CSS    template.CSS
		JS     template.JS
	}{r, "default-src 'none'; script-src 'sha256-" + encode(script[:]) + "'; style-src 'sha256-" + encode(style[:]) + "'", template.CSS(pageCSS), template.JS(pageJS)})
}
