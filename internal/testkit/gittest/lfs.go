package gittest

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os"
	"path"
	"path/filepath"
)

// serveLFS answers a request that has the login. Its links hold that login too, as those of real servers can.
func (f *Forge) serveLFS(w http.ResponseWriter, r *http.Request) {
	name := path.Base(r.URL.Path)
	stored := filepath.Join(f.Root, "lfs-"+name)
	switch {
	case r.Method == http.MethodPut:
		content, _ := io.ReadAll(r.Body)
		_ = os.WriteFile(stored, content, 0o600) // the download shows a failure
	case r.Method == http.MethodGet:
		http.ServeFile(w, r, stored)
	case name == "batch":
		var batch struct {
			Operation string           `json:"operation"`
			Objects   []map[string]any `json:"objects"`
		}
		_ = json.NewDecoder(r.Body).Decode(&batch)
		for _, object := range batch.Objects {
			href := fmt.Sprint("https://", r.Host, path.Dir(r.URL.Path), "/", object["oid"])
			object["actions"] = map[string]any{batch.Operation: f.lfsLink(href)}
		}
		w.Header().Set("Content-Type", "application/vnd.git-lfs+json")
		_ = json.NewEncoder(w).Encode(batch)
	default:
		http.NotFound(w, r)
	}
}

func (f *Forge) lfsLink(href string) map[string]any {
	login := "Basic " + base64.StdEncoding.EncodeToString([]byte("dev:"+f.Token))
	return map[string]any{"href": href, "header": map[string]string{"Authorization": login}}
}

// AuthenticateLFS has the ssh server send Git LFS to own.git at the address from [Forge.ServeHTTPS].
func (f *Forge) AuthenticateLFS(address string) {
	link, err := json.Marshal(f.lfsLink(address + "/own.git/info/lfs"))
	f.must(err)
	script := "#!/bin/sh\necho '" + string(link) + "'\n"
	f.must(os.WriteFile(filepath.Join(f.Root, "git-lfs-authenticate"), []byte(script), 0o700))
}
