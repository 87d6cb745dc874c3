package programs

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"

	"picket/internal/base/hint"
	"picket/internal/base/strictjson"
	"picket/internal/core/forge"
)

type graphQLRequest struct {
	Query         string         `json:"query"`
	Variables     map[string]any `json:"variables"`
	OperationName string         `json:"operationName,omitempty"`
}

func (g *ghGate) graphQLWrites(r *http.Request, host string, body []byte) (writes []forge.Write, err error) {
	var request graphQLRequest
	var mutations []forge.Mutation
	err = strictjson.Unmarshal(body, &request)
	if err == nil {
		mutations, err = forge.ReadGraphQL(request.Query, request.Variables)
	}
	if err == nil && (r.URL.RawQuery != "" || request.Query == "") {
		err = errors.New("its query is not in its body alone")
	}
	if err != nil {
		return nil, hint.Errorf("this GraphQL request cannot be judged: %w", err).With("correct it")
	}
	g.noteNamed(request.Variables)
	for _, mutation := range mutations {
		for _, write := range g.placesOf(r, host, mutation) {
			write.Administers = mutation.Administers()
			writes = append(writes, write)
		}
	}
	return writes, nil
}

// placesOf returns at least one write.
func (g *ghGate) placesOf(r *http.Request, host string, mutation forge.Mutation) (writes []forge.Write) {
	repositories := mutation.Repositories
	nodes, err := g.lookUp(r, host, mutation.Nodes)
	if err != nil && g.makesOwnMutations() {
		repositories = append(repositories, g.named...)
	}
	for _, node := range nodes {
		switch name := node.repository(); {
		case name != "":
			repositories = append(repositories, name)
		case !slices.Contains(mentionedTypes, node.Type):
			writes = append(writes, forge.Write{Elsewhere: fmt.Sprintf("the %s %.100q", node.Type, node.ID)})
		}
	}
	for _, name := range repositories {
		writes = append(writes, forge.Write{To: forge.At(host, name)})
	}
	isUnplaced := writes == nil || err != nil && !g.makesOwnMutations()
	switch {
	case !isUnplaced:
		return writes
	case mutation.Administers() != "":
		return append(writes, forge.Write{})
	}
	place := fmt.Sprintf("%.200q, for which %s names no repository", mutation.Nodes, host)
	return append(writes, forge.Write{Elsewhere: place})
}

// makesOwnMutations holds for the commands whose requests gh's own code makes, for a repository that it has looked up.
func (g *ghGate) makesOwnMutations() bool {
	return len(g.call.Args) > 0 && (g.call.Args[0] == "pr" || g.call.Args[0] == "issue")
}

func (g *ghGate) noteNamed(variables map[string]any) {
	owner, _ := variables["owner"].(string)
	repo, _ := variables["repo"].(string)
	name, _ := variables["name"].(string)
	repository := owner + "/" + cmp.Or(repo, name)
	if owner != "" && !slices.Contains(g.named, repository) {
		g.named = append(g.named, repository)
	}
}

// mentionedTypes are those that a mutation names, as a reviewer or the like, and does not write.
var mentionedTypes = []string{"User", "Team", "Bot", "Mannequin", "IssueType"}

const nodesQuery = `query PicketNodes($ids: [ID!]!) { nodes(ids: $ids) { __typename id
	... on Repository { nameWithOwner }
	... on RepositoryNode { repository { nameWithOwner } }
	... on PullRequestReviewThread { repository { nameWithOwner } }
	... on Label { repository { nameWithOwner } }
	... on Milestone { repository { nameWithOwner } }
	... on Ref { repository { nameWithOwner } }
	... on Release { repository { nameWithOwner } }
	... on DiscussionComment { discussion { repository { nameWithOwner } } } } }`

type node struct {
	Type          string `json:"__typename"`
	ID            string
	NameWithOwner string
	Repository    *node
	Discussion    *node
}

func (n *node) repository() string {
	if n == nil {
		return ""
	}
	return cmp.Or(n.NameWithOwner, n.Repository.repository(), n.Discussion.repository())
}

// lookUp asks the forge, as the user, where some nodes lie. It fails unless it learns of all.
func (g *ghGate) lookUp(r *http.Request, host string, ids []string) ([]*node, error) {
	if ids == nil {
		return nil, nil
	}
	body, _ := json.Marshal(graphQLRequest{Query: nodesQuery, Variables: map[string]any{"ids": ids}}) // plain data
	address := "https://" + r.Host + r.URL.Path
	request, err := http.NewRequestWithContext(r.Context(), http.MethodPost, address, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	request.Header.Set("Content-Type", "application/json")
	if err := g.logIn(request, host); err != nil {
		return nil, err
	}
	response, err := http.DefaultTransport.RoundTrip(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	var answer struct{ Data struct{ Nodes []*node } }
	if err := json.NewDecoder(io.LimitReader(response.Body, maxGhBody)).Decode(&answer); err != nil {
		return nil, err
	}
	nodes := answer.Data.Nodes
	if len(nodes) != len(ids) || slices.Contains(nodes, nil) {
		return nil, fmt.Errorf("%s does not know all the nodes", host)
	}
	return nodes, nil
}
