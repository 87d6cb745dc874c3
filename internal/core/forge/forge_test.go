package forge

import (
	"fmt"
	"strings"
	"testing"
)

func TestEverySpellingOfAnAddressNamesOneRepository(t *testing.T) {
	for address, want := range map[string]string{
		"https://me:pw@GitHub.com/acme/shop.git/":    "github.com/acme/shop",
		"git@github.com:acme/shop.git":               "github.com/acme/shop",
		"ssh://git@ssh.github.com:443/acme/shop":     "github.com/acme/shop",
		"git@github-work:acme/shop":                  "github.com/acme/shop",
		"git@github.com-work:acme/shop":              "github.com/acme/shop",
		"git@github.com-work.example:acme/shop":      "github.com-work.example/acme/shop",
		"https://github.com@other.example/acme/shop": "other.example/acme/shop",
		"git@[::1]:shop":                             "::1/shop",
		"../shop.git":                                "",
		"./a:b":                                      "",
		"file:///srv/shop":                           "",
		"ext::sh":                                    "",
		"origin":                                     "",
	} {
		repository, ok := ParseAddress(address)
		if ok != (want != "") || ok && repository.String() != want {
			t.Errorf("%s: got %s, %t; want %q", address, repository, ok, want)
		}
	}
}

func TestOnlyListedPathsAreEverydayWork(t *testing.T) {
	for request, want := range map[string]string{
		"GET /user/keys":                              "reads",
		"POST /markdown":                              "reads",
		"POST /repos/a/b/issues/1/comments":           "h/a/b",
		"post /api/v3/repos/a/b/pulls/":               "h/a/b",
		"POST /api/uploads/repos/a/b/releases/1":      "h/a/b",
		"POST /repos/a/b/actions/runs/1/rerun":        "h/a/b",
		"PATCH /repos/a/b":                            "h/a/b administers",
		"PUT /repos/a/b/actions/secrets/X":            "h/a/b administers",
		"PUT /repos/a/b/collaborators/c":              "h/a/b administers",
		"POST /repos/a/b/issues-of-the-future":        "h/a/b administers",
		"POST /repositories/7/issues":                 "/ administers",
		"POST /user/keys":                             "/ administers",
		"PATCH /gists/1":                              "/ foreign",
		"POST /repos/a/b/issues/../../../c/d/issues":  "/ foreign",
		"POST /repos/a/b/issues/../collaborators/you": "/ foreign",
	} {
		method, path, _ := strings.Cut(request, " ")
		got := "reads"
		if write, writes := ReadREST(method, "h", path); writes {
			got = strings.TrimSpace(fmt.Sprint(write.To, " ", write.Traits()))
		}
		if got != want {
			t.Errorf("%s: got %q, want %q", request, got, want)
		}
	}
}

func TestAMutationsNodesAreFoundHoweverTheyAreGiven(t *testing.T) {
	variables := map[string]any{"input": map[string]any{"labelIds": []any{"L"}, "body": "B", "id": "I"}}
	for query, want := range map[string]string{
		`{ viewer { login } } # mutation { a }`:                                "[]",
		`query Q { a } mutation M($input: X) { updateIssue(input: $input) }`:   "[{updateIssue [I L] []}]",
		`mutation { addComment: createRepository(input: {ownerId: "U"}) }`:     "[{createRepository [U] []}]",
		`mutation($s: ID = "D") { a(input: {subjectId: $s, subjectId: "E"}) }`: "[{a [D E] []}]",
		`mutation { a(input: {clientMutationId: "C", expectedHeadOid: "O"}) }`: "[{a [] []}]",
		`mutation { a(input: {branch: {repositoryNameWithOwner: "a/b"}}) }`:    "[{a [] [a/b]}]",
		`mutation { ...F } fragment F on Mutation { a }`:                       "refused",
		"mutation " + strings.Repeat("{ a ", 1<<20):                            "refused",
	} {
		mutations, err := ReadGraphQL(query, variables)
		got := fmt.Sprint(mutations)
		if err != nil {
			got = "refused"
		}
		if got != want {
			t.Errorf("%.80s: got %s, want %s", query, got, want)
		}
	}
}

func TestALogGivesWhatEachCommitAdds(t *testing.T) {
	long := strings.Repeat("+", MaxText+5)
	log := "\x01abc\n subject\n\ndiff --git a a\n--- a\n+++ \"a\\tb\"\n@@ -1 +1,2 @@\n-gone\n+++ not a header\n+new\n" +
		"diff --cc m\n--- m\n+++ m n\t\n@@@ -1 -1 +1 @@@\n +theirs\n++resolved\n" +
		"diff --git l l\n+++ l\n@@ -0 +1 @@\n+" + long + "\n"
	got := map[string]string{}
	err := ReadLog(strings.NewReader(log), func(text Text) error {
		got[text.Name] += text.Text
		return nil
	})
	want := map[string]string{
		"the message of commit abc": "subject\n",
		"a\tb":                      "++ not a header\nnew\n", "m n": "resolved\n", "l": long + "\n",
	}
	if err != nil || fmt.Sprint(got) != fmt.Sprint(want) {
		t.Errorf("got %.100q, %v", got, err)
	}
}
