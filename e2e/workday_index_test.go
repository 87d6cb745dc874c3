package e2e

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"compress/gzip"
	"crypto/rand"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing/fstest"

	"picket/internal/testkit/agenttest"
)

// A packageIndex serves tiny packages to pip, uv, npm, pnpm and go.
type packageIndex struct {
	url      string
	password string // of the user dev, for the Python index under /private
	// The requests for the Python package "internal", which both indexes have.
	askedPublic, askedPrivate atomic.Int32
}

// serveIndex starts an index. It is the world's proxy too, so that no client reaches another.
func (w world) serveIndex() *packageIndex {
	mux := http.NewServeMux()
	server := httptest.NewServer(mux)
	w.tb.Cleanup(server.Close)
	index := &packageIndex{url: server.URL, password: rand.Text()}
	w.Env["https_proxy"] = server.URL
	w.Env["no_proxy"] = "127.0.0.1"

	mux.HandleFunc("/{index}/simple/{name}/{$}", index.listWheels)
	mux.HandleFunc("/wheels/get/{name}/{file}", func(out http.ResponseWriter, r *http.Request) {
		_, _ = out.Write(w.zipped(wheel(r.PathValue("name"))))
	})
	mux.HandleFunc("/npm/get/{name}", index.listTarballs)
	mux.HandleFunc("/npm/get/{name}/-/{file}", func(out http.ResponseWriter, r *http.Request) {
		_, _ = out.Write(w.tarred(nodePackage(r.PathValue("name"))))
	})
	mux.Handle("/go/get/", http.StripPrefix("/go/get", http.FileServerFS(w.goProxy())))
	return index
}

func (index *packageIndex) listWheels(out http.ResponseWriter, r *http.Request) {
	name := r.PathValue("name")
	isPrivate := r.PathValue("index") == "private"
	if name == "internal" && isPrivate {
		index.askedPrivate.Add(1)
	} else if name == "internal" {
		index.askedPublic.Add(1)
	}
	if _, password, _ := r.BasicAuth(); isPrivate && password != index.password {
		http.Error(out, "log in", http.StatusUnauthorized)
		return
	}
	out.Header().Set("Content-Type", "text/html")
	fmt.Fprintf(out, `<a href="/wheels/get/%[1]s/%[1]s-1.0-py3-none-any.whl">%[1]s-1.0-py3-none-any.whl</a>`, name)
}

func (index *packageIndex) listTarballs(out http.ResponseWriter, r *http.Request) {
	name := r.PathValue("name")
	version := nodeManifest(name)
	version["dist"] = object{"tarball": index.url + r.URL.Path + "/-/" + name + "-1.0.0.tgz"}
	fmt.Fprint(out, agenttest.JSON(object{
		"name": name, "dist-tags": object{"latest": "1.0.0"}, "versions": object{"1.0.0": version},
	}))
}

// wheel is a Python package whose command prints "NAME ran".
func wheel(name string) map[string]string {
	info := name + "-1.0.dist-info/"
	return map[string]string{
		name + ".py":              "def main(): print('" + name + " ran')\n",
		info + "METADATA":         "Metadata-Version: 2.1\nName: " + name + "\nVersion: 1.0\n",
		info + "WHEEL":            "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
		info + "entry_points.txt": "[console_scripts]\n" + name + " = " + name + ":main\n",
		info + "RECORD":           name + ".py,,\n",
	}
}

func nodeManifest(name string) object {
	return object{"name": name, "version": "1.0.0", "bin": object{name: "index.js"}}
}

// nodePackage is a package whose command prints "NAME ran".
func nodePackage(name string) fs.FS {
	return textFiles(map[string]string{
		"package/package.json": agenttest.JSON(nodeManifest(name)),
		"package/index.js":     "#!/usr/bin/env node\nconsole.log('" + name + " ran')\n",
	})
}

func (w world) goProxy() fs.FS {
	const module = "example.test/greet"
	source := map[string]string{
		module + "@v1.0.0/go.mod":   "module " + module + "\n",
		module + "@v1.0.0/greet.go": "package greet\n\nconst Text = \"greet ran\"\n",
	}
	return textFiles(map[string]string{
		module + "/@v/list":        "v1.0.0\n",
		module + "/@v/v1.0.0.info": `{"Version": "v1.0.0"}`,
		module + "/@v/v1.0.0.mod":  "module " + module + "\n",
		module + "/@v/v1.0.0.zip":  string(w.zipped(source)),
	})
}

func textFiles(texts map[string]string) fs.FS {
	files := fstest.MapFS{}
	for path, text := range texts {
		files[path] = &fstest.MapFile{Data: []byte(text), Mode: 0o755}
	}
	return files
}

func (w world) zipped(files map[string]string) []byte {
	var archive bytes.Buffer
	writer := zip.NewWriter(&archive)
	// AddFS would add entries for folders, which go refuses.
	for path, text := range files {
		file, err := writer.Create(path)
		w.must(err)
		_, err = io.WriteString(file, text)
		w.must(err)
	}
	w.must(writer.Close())
	return archive.Bytes()
}

func (w world) tarred(files fs.FS) []byte {
	var archive bytes.Buffer
	compressor := gzip.NewWriter(&archive)
	writer := tar.NewWriter(compressor)
	w.must(writer.AddFS(files))
	w.must(writer.Close())
	w.must(compressor.Close())
	return archive.Bytes()
}

// privateURL is the private Python index's address, with its login.
func (index *packageIndex) privateURL() string {
	return strings.Replace(index.url, "//", "//dev:"+index.password+"@", 1) + "/private/simple"
}
