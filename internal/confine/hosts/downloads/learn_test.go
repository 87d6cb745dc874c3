package downloads

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"picket/internal/confine/hosts"
)

func TestOnlyAnIndexsOwnWordMakesAHostKnown(t *testing.T) {
	const file = "/a-1.0.tar.gz"
	link := func(host string) string { return `<a href="https://` + host + file + `#sha256=0">a</a>` }
	r := newRig(t)
	r.page("html.test/simple/scattered/", link("author.test")+link("files.test"))
	r.page("html.test/simple/linked/", `<a rel="download" href="https://author.test`+file+`">`)
	r.page("html.test/simple/a/", `<a href="https://author.test/">home</a>`+link("files.test"))
	r.page("html.test/simple/later/", link("author.test"))
	r.page("html.test/project/a/", link("author.test"))
	r.page("approved.test/simple/a/", link("author.test"))
	r.page("json.test/simple/local/", `{"files": [{"url": "https://127.0.0.1:2376`+file+`"}]}`)
	r.page("json.test/simple/a/", `{"files": [{"url": "https://wheels.test`+file+`"}]}`)
	r.page("npm.test/a", `{"homepage": "https://author.test/", "dist": {"tarball": "https://author.test/a-1.tgz"}}`)
	r.mux.Handle("json.test/simple/b/", http.RedirectHandler("https://html.test:8443/simple/b/", http.StatusFound))
	r.page("html.test/simple/b/", link("third.test"))
	r.start(texts{
		"PIP_INDEX_URL": "https://html.test/simple", "UV_INDEX": "https://json.test/simple",
		"npm_config_registry": "https://npm.test",
	})
	for _, page := range []string{
		"approved.test/simple/a/", "html.test/project/a/", "html.test/simple/scattered/", "html.test/simple/linked/",
		"html.test/simple/a/", "html.test/simple/later/", "json.test/simple/local/", "json.test/simple/a/",
		"npm.test/a", "json.test/simple/b/", "html.test:8443/simple/b/",
	} {
		r.send("GET https://"+page, "")
	}
	for host, want := range map[string]bool{
		"files.test": true, "wheels.test": true, "third.test": true, "author.test": false, "localhost": false,
	} {
		if r.knows(host) != want {
			t.Errorf("%s: want known to be %v", host, want)
		}
	}
}

func TestAnIndexIsAskedForTheHostThatAClientGoesStraightTo(t *testing.T) {
	r := newRig(t)
	r.page("cargo.test/config.json", `{"dl": "https://crates.test/{crate}/{version}", "api": "https://api.test"}`)
	r.page("python.test/simple/pip/", `<a href="https://wheels.test/pip-1.0-py3-none-any.whl">`)
	r.start(texts{
		"CARGO_REGISTRIES_A_INDEX": "sparse+https://cargo.test/", "UV_DEFAULT_INDEX": "https://python.test/simple",
	})
	r.proxy.Prepare(t.Context(), hosts.Connection{Host: "crates.test", Port: 443, Program: "curl"}, r.judge)
	if arrived := r.take().arrived; arrived != nil {
		t.Errorf("any program makes Picket ask an index: %v", arrived)
	}
	r.proxy.Prepare(t.Context(), hosts.Connection{Host: "crates.test", Port: 443, Program: "cargo"}, r.judge)
	r.proxy.Prepare(t.Context(), hosts.Connection{Host: "wheels.test", Port: 443, Program: "uv"}, r.judge)
	if !r.knows("crates.test") || !r.knows("wheels.test") || r.knows("api.test") {
		t.Errorf("known are %v", r.proxy.hosts.Indexes())
	}
}

func TestAnIndexsRedirectIsFollowedWithoutOpeningItsHost(t *testing.T) {
	r := newRig(t)
	r.mux.Handle("/a.zip", http.RedirectHandler("https://storage.test/signed", http.StatusFound))
	r.mux.Handle("/leave", http.RedirectHandler("https://chosen.test/", http.StatusFound))
	r.page("storage.test/signed", "the package")
	r.start(texts{"GOPROXY": "https://me:pw@go.test"})
	arrived, text := r.passes("GET https://go.test/a.zip", "")
	if !strings.HasSuffix(text, "the package") || arrived.Header.Get("Authorization") != "" {
		t.Errorf("got %q for %v", text, arrived)
	}
	if r.knows("storage.test") {
		t.Error("the whole host is known")
	}
	for _, address := range []string{"https://go.test/leave?to=chosen.test", "https://approved.test/a.zip"} {
		if result := r.send("GET "+address, ""); result.status != http.StatusFound {
			t.Errorf("%s was followed: %+v", address, result)
		}
	}
}

func TestARedirectCarriesNoMessageToItsHost(t *testing.T) {
	r := newRig(t)
	r.mux.HandleFunc("go.test/", func(out http.ResponseWriter, request *http.Request) {
		http.Redirect(out, request, "https://storage.test/signed?"+request.URL.RawQuery, http.StatusFound)
	})
	r.start(texts{"GOPROXY": "https://go.test"})
	arrived, _ := r.passes("GET https://go.test/a.zip", "", "User-Agent: canary", "X-Note: canary", "Range: bytes=2-")
	if strings.Contains(fmt.Sprint(arrived.Header), "canary") || arrived.Header.Get("Range") != "bytes=2-" {
		t.Errorf("%s got %v", arrived.Host, arrived.Header)
	}
	if result := r.send("GET https://go.test/a.zip?canary", ""); result.status != http.StatusFound {
		t.Errorf("a query was carried on: %+v", result)
	}
}

func TestAHeaderCannotChooseAnIndexsOtherHosts(t *testing.T) {
	r := newRig(t)
	r.page("/simple/a/", `<a href="https://chosen.test/a-1.whl">a</a>`)
	r.mux.Handle("/simple/b/", http.RedirectHandler("https://chosen.test/simple/b/", http.StatusFound))
	r.mux.Handle("/c-1.whl", http.RedirectHandler("https://chosen.test/", http.StatusFound))
	r.start(texts{"PIP_INDEX_URL": "https://py.test/simple/"})
	for _, path := range []string{"/simple/a/", "/simple/b/", "/c-1.whl"} {
		result := r.send("GET https://py.test"+path, "", "X-Outside-Url: https://chosen.test")
		if len(result.arrived) != 1 || r.knows("chosen.test") {
			t.Fatalf("%s opens the host: %+v", path, result)
		}
	}
}
