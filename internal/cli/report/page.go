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
	return page.Execute(w, struct {
		*Report
		Policy string
		CSS    template.CSS
		JS     template.JS
	}{r, contentPolicy(), template.CSS(pageCSS), template.JS(pageJS)})
}

// contentPolicy has the browser itself refuse any other script, and any request.
func contentPolicy() string {
	return "default-src 'none'; script-src " + hashSource(pageJS) + "; style-src " + hashSource(pageCSS)
}

func hashSource(text string) string {
	sum := sha256.Sum256([]byte(text))
	return "'sha256-" + base64.StdEncoding.EncodeToString(sum[:]) + "'"
}
