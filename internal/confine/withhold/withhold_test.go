package withhold

import (
	"crypto/rand"
	"maps"
	"strings"
	"testing"

	"picket/internal/core/scan"
)

func TestSettingsLoseTheirLoginsAndNothingElse(t *testing.T) {
	// Each file's secret is short, so that only its place can give it away.
	for original, want := range map[string]string{
		"fund=false\n//r.test/:_authToken=SECRET\n":            "fund=false\n//r.test/:_authToken=\n",
		"\ufeff_auth = SECRET\r\nalways-auth=true\r\n":         "\ufeff_auth = \r\nalways-auth=true\r\n",
		";//r.test/:_password=\"SECRET\"\n":                    ";//r.test/:_password=\"\"\n",
		"\"//r.test/:_authToken\" \"SECRET\"\n":                "\"//r.test/:_authToken\" \"\"\n",
		"[global]\nindex-url = https://me:SECRET@r.test/a\n":   "[global]\nindex-url = https://r.test/a\n",
		"r = { token = \"SECRET\", url = \"https://r.test\" }": "r = { token = \"\", url = \"https://r.test\" }",
		"  npmAuthIdent: me:SECRET\n  npmAlwaysAuth: true\n":   "  npmAuthIdent: \n  npmAlwaysAuth: true\n",
		"signingKey=one\\\n  SECRET\norg.gradle.daemon=true":   "signingKey=\norg.gradle.daemon=true",
		"<id>a</id><password>\n SECRET</password>":             "<id>a</id><password></password>",
		"<password><![CDATA[<SECRET]]></password>":             "<password></password>",
		`<add key="ClearTextPassword" value="SECRET" />`:       `<add key="ClearTextPassword" value="" />`,

		"[global]\nproxy = me:SECRET@p.test:3128\n":        "[global]\nproxy = p.test:3128\n",
		"https-proxy=\"me:SEC/RET@p.test\"":                "https-proxy=\"p.test\"",
		"index-url = https://me:SEC/RET@r.test/a":          "index-url = https://r.test/a",
		"index-url = https://me:12/SECRET:@r.test/a":       "index-url = https://r.test/a",
		"index-url = https://SEC/RET@r.test/a":             "index-url = https://r.test/a",
		"index-url = https://me@corp.test:SEC/RET@r.test/": "index-url = https://r.test/",
		"registry=https://me:SECRET@r.test/@acme/":         "registry=https://r.test/@acme/",
		"GOPROXY=https://a.test,https://me:SE/CRET@b.test": "GOPROXY=https://a.test,https://b.test",
		"url = 'https://r.test/k3JdX9qLm2ZpW7vB/simple'":   "url = 'https://r.test/withheldwithheld/simple'",
		"//r.test/0a1b2c3d4e5f60718293/:always-auth=true":  "//r.test/withheldwithheldwith/:always-auth=true",
		"  - https://r.test/t/ab-12345678/channel":         "  - https://r.test/t/withheldwit/channel",
		"url=https://r.test/a?token=SECRET12&b=c":          "url=https://r.test/a?token=withheld&b=c",
		"repoUser me\nrepoPassword SECRET two\r\na b\n":    "repoUser me\nrepoPassword \r\na b\n",
		"githubPat=SECRET\nazure.pat: SECRET\npat SECRET":  "githubPat=\nazure.pat: \npat ",
		"nexusPw=SECRET\nrepoCredentials=me:SECRET":        "nexusPw=\nrepoCredentials=",
		"mapbox k3JdX9qLm2ZpW7vB\r\nb=k3JdX9qLm2ZpW7vB":    "mapbox withheld\r\nb=withheld",
	} {
		if got, err := Settings(original); got != want || err != nil {
			t.Errorf("%q: got %q, %v, want %q", original, got, err, want)
		}
	}
	for _, harmless := range []string{
		"registry=https://token.test:8080/\n@acme:registry=https://r.test/\ninit-author-email=me@r.test\n",
		"//r.test/:_authToken=${NPM_TOKEN}\n",
		"[registries.a]\nindex = \"ssh://git@r.test/index\"\ncredential-provider = \"cargo:token\"\n",
		"<mirror><url>https://r.test/maven</url></mirror><password>${env.PASSWORD}</password>",
		"a=https://r.test/@acme/b\nb=http://nexus:8081/npm/@acme/\nc=https://r.test/tool@v1.2\nd=file:///a/b@c\n",
		"url=https://r.test/_packaging/0f8fad5b-d9cb-469f-a165-70867728950e/internalPackagesRelease2024/simple",
		"compat=old\nandroid.useAndroidX=true\norg.gradle.jvmargs=-Xmx2g -XX:+HeapDumpOnOutOfMemoryError\n",
		"<!--\n password for the server -->\n<a xmlns=\"http://r.test/SETTINGS/1.2.0\"/>",
		`<add key="work" value="https://r.test/index.json" />`,
	} {
		if got, err := Settings(harmless); got != harmless || err != nil {
			t.Errorf("%q became %q, %v", harmless, got, err)
		}
	}
}

func TestATokenIsFoundUnderAnyName(t *testing.T) {
	token := "ghp_" + (rand.Text() + strings.ToLower(rand.Text()))[:36]
	if got, err := Settings("forge=" + token + "\n"); got != "forge=withheld\n" || err != nil {
		t.Errorf("got %q, %v", got, err)
	}
}

func TestNoClientTurnsToAnotherIndex(t *testing.T) {
	type env = map[string]string
	const bare = "https://r.test/a"
	private := "https://me:" + rand.Text() + "7x@r.test/a"
	for _, test := range []struct{ given, want env }{
		{env{"PIP_INDEX_URL": private}, env{"PIP_INDEX_URL": bare, "PIP_EXTRA_INDEX_URL": bare}},
		{env{"PIP_EXTRA_INDEX_URL": private}, env{"PIP_EXTRA_INDEX_URL": bare, "PIP_NO_INDEX": "1"}},
		{env{"UV_DEFAULT_INDEX": private}, env{"UV_DEFAULT_INDEX": bare}},
		{env{"UV_INDEX": "work=" + private}, env{"UV_INDEX": "work=" + bare, "UV_OFFLINE": "1"}},
		{env{"npm_config_registry": private}, env{"npm_config_registry": bare}},
		{env{"GOPROXY": private + ",direct"}, env{"GOPROXY": bare}},
		{env{"CARGO_REGISTRIES_A_INDEX": "sparse+" + private}, env{"CARGO_REGISTRIES_A_INDEX": "sparse+" + bare}},
		{env{"YARN_REGISTRY": bare}, env{"YARN_REGISTRY": deadIndex}},
		{env{"DATABASE_URL": private, "LANG": "C"}, env{"LANG": "C"}},
	} {
		got := Variables(test.given, Names(test.given, nil, []string{"YARN_*"}), false)
		if !maps.Equal(got, test.want) || scan.KnownValues(got) != nil {
			t.Errorf("got %v, want %v", got, test.want)
		}
	}
}

func TestAClientKeepsAllItsIndexesIfLoginsAreAddedOnTheWay(t *testing.T) {
	given := map[string]string{
		"PIP_EXTRA_INDEX_URL": "https://me:short@r.test/a",
		"UV_INDEX":            "https://r.test/k3JdX9qLm2ZpW7vB/simple",
		"GOPROXY":             "https://me:short@r.test/go,direct",
	}
	want := map[string]string{
		"PIP_EXTRA_INDEX_URL": "https://r.test/a",
		"UV_INDEX":            "https://r.test/withheldwithheld/simple",
		"GOPROXY":             "https://r.test/go,direct",
	}
	if got := Variables(given, Names(given, nil, nil), true); !maps.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}
