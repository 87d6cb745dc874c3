package downloads

import (
	"bytes"
	"compress/gzip"
	"io"
	"net/http"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json"

	"picket/internal/base/lazy"
)

// maxQueryBytes bounds a query, before and after it is unpacked.
const maxQueryBytes = 16 << 20

var (
	// gitLine is what a fetch may say: objects, references and capabilities.
	gitLine = lazy.NewRegexp(`^(?:(?:want|have|shallow|deepen[\w-]*|filter|ref-prefix|want-ref) [ -~]{1,400}` +
		`|command=(?:ls-refs|fetch|bundle-uri)|(?:agent|session-id|object-format)=[ -~]{1,100}|[a-z-]{1,20})\n?$`)
	npmName    = lazy.NewRegexp(`^[\w@./~!*()'-]{1,214}$`)
	npmVersion = lazy.NewRegexp(`^[\w.+-]{1,100}$`)
)

// readQuery returns the body of a POST that only asks, as git's fetch and npm's audit do. The request keeps its body.
func readQuery(r *http.Request) (query string, isQuery bool) {
	fits := queryForm(r.URL.Path)
	if r.Method != http.MethodPost || fits == nil {
		return "", false
	}
	sent, err := io.ReadAll(io.LimitReader(r.Body, maxQueryBytes+1))
	r.Body = io.NopCloser(io.MultiReader(bytes.NewReader(sent), r.Body))
	if err != nil || len(sent) > maxQueryBytes {
		return "", false
	}
	if r.Header.Get("Content-Encoding") == "gzip" {
		sent = unpack(sent)
	}
	return string(sent), len(sent) > 0 && fits(sent)
}

// unpack returns nil for what is broken or too large.
func unpack(packed []byte) []byte {
	reader, err := gzip.NewReader(bytes.NewReader(packed))
	if err != nil {
		return nil
	}
	plain, err := io.ReadAll(io.LimitReader(reader, maxQueryBytes+1))
	if err != nil || len(plain) > maxQueryBytes {
		return nil
	}
	return plain
}

// queryForm returns the test of a body that is sent to a path, or nil.
func queryForm(path string) func([]byte) bool {
	_, npmPath, _ := strings.Cut(path, "/-/npm/v1/security/")
	switch {
	case strings.HasSuffix(path, "/git-upload-pack"):
		return isGitFetch
	case strings.HasSuffix(path, "/info/lfs/objects/batch"):
		return isLFSDownload
	case npmPath == "advisories/bulk":
		return isBulkAudit
	case npmPath == "audits" || npmPath == "audits/quick":
		return isTreeAudit
	}
	return nil
}

func isGitFetch(body []byte) bool {
	const lengthDigits = 4
	for len(body) >= lengthDigits {
		length, err := strconv.ParseUint(string(body[:lengthDigits]), 16, 16)
		end := max(int(length), lengthDigits) // the shortest lengths are marks
		if err != nil || end > len(body) {
			return false
		}
		if end > lengthDigits && !gitLine.Compiled().Match(body[lengthDigits:end]) {
			return false
		}
		body = body[end:]
	}
	return len(body) == 0
}

func isLFSDownload(body []byte) bool {
	var batch struct {
		Operation string `json:"operation"`
	}
	return json.Unmarshal(body, &batch) == nil && batch.Operation == "download"
}

func isBulkAudit(body []byte) bool {
	var versions map[string][]string
	if json.Unmarshal(body, &versions) != nil {
		return false
	}
	for name, list := range versions {
		for _, version := range list {
			if !npmVersion.MatchString(version) {
				return false
			}
		}
		if !npmName.MatchString(name) {
			return false
		}
	}
	return true
}

func isTreeAudit(body []byte) bool {
	var tree struct {
		Dependencies map[string]struct{} `json:"dependencies"`
	}
	return json.Unmarshal(body, &tree) == nil && tree.Dependencies != nil
}
