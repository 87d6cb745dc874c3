package scan_test

import (
	"strings"
	"testing"

	"picket/internal/core/scan"
	"picket/internal/testkit/scantest"
)

// Writing back what was read gives the file as it was, and asks nothing.
func FuzzWriteBackWhatWasRead(f *testing.F) {
	f.Add("a = TOKEN\r\nb = 'TOKEN' TOKEN\n[SECRET:jwt:3fa9c1]")
	f.Add("password:\n  TOKEN\nPEM\nurl = https://u:TOKEN@h/")
	s := newScanner(f, scan.Config{})
	token := scantest.New(seeded(), "npm-token").Value
	values := strings.NewReplacer("TOKEN", token, "PEM", scantest.PrivateKey(seeded(), "", 100))
	f.Fuzz(func(t *testing.T, text string) {
		file := values.Replace(text)
		read, _, err := s.Redact(file)
		if err != nil {
			return
		}
		issued := func(placeholder string) bool { return !strings.Contains(file, placeholder) }
		written, moved, err := s.RestoreWrite(file, read, issued)
		if written != file || moved != nil || err != nil {
			t.Errorf("read %q\ngot %q, %v, %v", read, written, moved, err)
		}
	})
}
