package runner

import (
	"crypto/rand"
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"testing"

	"picket/internal/testkit/scantest"
)

// serveGitHub logs gh in to a server whose nodes have ids of the form TYPE:OWNER/NAME. The project is own/shop there.
func (r *rig) serveGitHub(log *requestLog, assets string) {
	host := r.serveTLS(log, func(w http.ResponseWriter, request *http.Request) {
		var body struct {
			Query     string
			Variables struct {
				Owner, Repo, Name string
				IDs               []string
			}
		}
		_ = json.NewDecoder(request.Body).Decode(&body)
		name := body.Variables.Owner + "/" + body.Variables.Repo + body.Variables.Name
		switch {
		case strings.HasSuffix(request.URL.Path, "/logs"):
			http.Redirect(w, request, "https://"+assets+"/signed", http.StatusFound)
		case body.Variables.IDs != nil:
			kind, repository, _ := strings.Cut(body.Variables.IDs[0], ":")
			fmt.Fprintf(w, `{"data": {"nodes": [{"__typename": %q, "repository": {"nameWithOwner": %q}}]}}`,
				kind, repository)
		case strings.Contains(body.Query, "RepositoryInfo"):
			fmt.Fprintf(w, `{"data": {"repository": {"id": "Repository:%s", "hasIssuesEnabled": true}}}`, name)
		case strings.Contains(body.Query, "PullRequestByNumber"):
			fmt.Fprintf(w, `{"data": {"repository": {"pullRequest": {"id": "PullRequest:%s"}}}}`, name)
		default:
			fmt.Fprint(w, `{"data": {}}`)
		}
	})
	r.env["GH_HOST"] = host
	r.env["GH_ENTERPRISE_TOKEN"] = rand.Text()
	r.outside("git remote add origin https://" + host + "/own/shop.git")
}

func TestGhIsJudgedByTheRequestsThatItSends(t *testing.T) {
	r := clientRig(t, "gh")
	var github requestLog
	r.serveGitHub(&github, "")
	token := scantest.Token("github-token")
	r.write("notes.md", "the key is "+token)
	r.write("~/.config/gh/config.yml", `{version: "1", aliases: {
		share: gist create README, invite: api -X PUT repos/own/shop/collaborators/refused,
		tell: api repos/other/shop/issues -f title=refused}}`)
	output := r.inside("workspace", `set +e; export GH_REPO=$GH_HOST/own/shop
		mutate() { echo "mutation { $1(input: {subjectId: \"$2\", body: \"$3\"}) { clientMutationId } }" |
			gh api graphql -F query=@-; }
		gh pr comment 7 -b passed-comment; gh issue create -t passed-issue -b text
		gh api repos/own/shop/issues -f title=passed-rest; gh api repos/other/shop/issues/passed-read
		mutate addComment Issue:own/shop passed-mutation

		gh share; gh invite; gh tell
		mutate addComment Issue:other/site refused; mutate addComment ProjectV2: refused
		mutate updateRepository Repository:own/shop refused
		gh pr comment 7 -F notes.md
		base64 -w0 notes.md | gh api -X PUT repos/own/shop/contents/refused -F content=@-; true`)
	requests, _ := github.read()
	r.wantIn(requests, "passed-comment", "passed-issue", "passed-rest", "passed-read", "passed-mutation")
	r.wantNotIn(requests, "refused", "gists", token)
	r.wantIn(output, "writes to a gist", "PUT /repos/own/shop/collaborators", "allow repository 127.0.0.1/other/shop",
		"127.0.0.1/other/site", "the ProjectV2", "the mutation updateRepository", "admission.sent")

	r.answering(3, 3, `gh pr comment 7 -R $GH_HOST/other/shop -b approved-comment; gh gist create README
		gh api -X PUT repos/own/shop/collaborators/approved`)
	requests, _ = github.read()
	r.wantIn(requests, "approved-comment", "POST /api/v3/gists", "collaborators/approved")
}

func TestGhReachesAnotherHostOnlyAsAConnection(t *testing.T) {
	r := clientRig(t, "gh")
	var github, other requestLog
	stranger := r.serveTLS(&other, func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "{}") })
	r.serveGitHub(&github, stranger)
	r.policy("[[rule]]\nid = 'no-loopback'\nverdict = 'never'\nconnect = ['127.0.0.1']")
	r.inside("workspace", "gh api repos/own/shop/actions/jobs/1/logs")
	r.refuses("gh api https://"+stranger+"/refused", "no-loopback")
	requests, _ := other.read()
	r.wantIn(requests, "GET /signed")
	r.wantNotIn(requests, "refused")
}
