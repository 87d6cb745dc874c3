package e2e

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"compress/gzip"
	"crypto/rand"
	"crypto/sha1"
	"crypto/sha256"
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

// A packageIndex serves tiny packages to pip, uv, npm, pnpm, go, cargo and Maven.
type packageIndex struct {
	http.Handler
	url      string
	files    string // the address of its wheels and crates, if that is another host's
	password string // of the user dev, for the Python index under /private
	// The requests for the Python package "internal", which both indexes have.
	askedPublic, askedPrivate atomic.Int32
}

// serveIndex starts an index on loopback. The world's proxy leads nowhere, so that no client reaches another.
func (w world) serveIndex() *packageIndex {
	index := w.newIndex()
	server := httptest.NewServer(index)
	w.tb.Cleanup(server.Close)
	index.url = server.URL
	deadEnd := httptest.NewServer(http.NotFoundHandler())
	w.tb.Cleanup(deadEnd.Close)
	w.Env["https_proxy"] = deadEnd.URL
	w.Env["no_proxy"] = "127.0.0.1"
	return index
}

func (w world) newIndex() *packageIndex {
	mux := http.NewServeMux()
	index := &packageIndex{Handler: mux, password: rand.Text()}
	mux.HandleFunc("/{index}/simple/{name}/{$}", index.listWheels)
	mux.HandleFunc("/wheels/get/{name}/{file}", func(out http.ResponseWriter, r *http.Request) {
		_, _ = out.Write(w.zipped(wheel(r.PathValue("name"))))
	})
	mux.HandleFunc("/npm/get/{name}", listTarballs)
	mux.HandleFunc("/npm/get/{name}/-/{file}", func(out http.ResponseWriter, r *http.Request) {
		_, _ = out.Write(w.tarred(nodePackage(r.PathValue("name"))))
	})
	mux.Handle("/go/get/", http.StripPrefix("/go/get", http.FileServerFS(w.goProxy())))
	w.serveCrate(mux, index)
	mux.HandleFunc("/maven/get/", w.serveArtifact)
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
	file := name + "-1.0-py3-none-any.whl"
	fmt.Fprintf(out, `<a href="%s/wheels/get/%s/%s">%[3]s</a>`, index.files, name, file)
}

func listTarballs(out http.ResponseWriter, r *http.Request) {
	name := r.PathValue("name")
	version := nodeManifest(name)
	page := "http://" + r.Host + r.RequestURI
	if r.TLS != nil {
		page = "https://" + r.Host + r.RequestURI
	}
	version["dist"] = object{"tarball": page + "/-/" + name + "-1.0.0.tgz"}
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

// serveCrate serves the crate "word". Its index wants a token from cargo if it has seen one.
func (w world) serveCrate(mux *http.ServeMux, index *packageIndex) {
	crate := w.tarred(textFiles(map[string]string{
		"word-1.0.0/Cargo.toml": "[package]\nname = 'word'\nversion = '1.0.0'\n",
		"word-1.0.0/src/lib.rs": "",
	}))
	mux.HandleFunc("/cargo/get/config.json", func(out http.ResponseWriter, r *http.Request) {
		isPrivate := r.Header.Get("Authorization") != ""
		fmt.Fprint(out, agenttest.JSON(object{"dl": index.files + "/crates/get", "auth-required": isPrivate}))
	})
	mux.HandleFunc("/cargo/get/wo/rd/word", func(out http.ResponseWriter, _ *http.Request) {
		const entry = `{"name": "word", "vers": "1.0.0", "deps": [], "features": {}, "cksum": "%x"}`
		fmt.Fprintf(out, entry, sha256.Sum256(crate))
	})
	mux.HandleFunc("/crates/get/word/1.0.0/download", func(out http.ResponseWriter, _ *http.Request) {
		_, _ = out.Write(crate)
	})
}

// serveArtifact has an empty jar under any name, since Maven adds some of its own choosing.
func (w world) serveArtifact(out http.ResponseWriter, r *http.Request) {
	file, wantsSum := strings.CutSuffix(r.URL.Path, ".sha1")
	content := w.zipped(map[string]string{"empty": ""})
	if strings.HasSuffix(file, ".pom") {
		content = []byte(mavenProject("lib", ""))
	}
	if wantsSum {
		content = fmt.Appendf(nil, "%x", sha1.Sum(content))
	}
	_, _ = out.Write(content)
}

func mavenProject(name, more string) string {
	return "<project><modelVersion>4.0.0</modelVersion>" + mavenName(name) + more + "</project>"
}

func mavenName(name string) string {
	return "<groupId>example</groupId><artifactId>" + name + "</artifactId><version>1</version>"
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
