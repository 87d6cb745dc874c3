package forge

import (
	"errors"
	"maps"
	"slices"
	"strings"

	"github.com/vektah/gqlparser/v2/ast"
	"github.com/vektah/gqlparser/v2/parser"

	"picket/internal/base/lazy"
)

// maxTokens also bounds how deeply the parser can recurse.
const maxTokens = 50_000

// everydayMutation lists what is not administration.
var everydayMutation = lazy.NewRegexp(`^([a-z]+(Sub)?Issue(Comment|AsDuplicate)?|[a-z]+PullRequest\w*` +
	`|[a-z]+(Comment|Label|Reaction|Upvote|Star|Lockable|LinkedBranch|ReviewThread|Check(Run|Suite)|FileAsViewed)` +
	`|[a-z]+Discussion(Comment(AsAnswer)?|PollVote)?|\w+(Labelable|Assignable)|requestReviews(ByLogin)?` +
	`|[a-z]+Project(Card|V2Item\w*)|createCommitOnBranch|createRef|mergeBranch|updateSubscription)$`)

// Mutation is one change that a GraphQL request asks for.
type Mutation struct {
	Name string
	// Nodes are the ids that it is given. Only the forge can say where they lie.
	Nodes []string
	// Repositories are those that it is given by name, as owner/name.
	Repositories []string
}

// Administers is as in [Write].
func (m Mutation) Administers() string {
	if everydayMutation.MatchString(m.Name) {
		return ""
	}
	return "the mutation " + m.Name
}

// ReadGraphQL returns the mutations of all the operations in a document.
func ReadGraphQL(query string, variables map[string]any) ([]Mutation, error) {
	document, err := parser.ParseQueryWithTokenLimit(&ast.Source{Input: query}, maxTokens)
	if err != nil {
		return nil, err
	}
	var mutations []Mutation
	for _, operation := range document.Operations {
		if operation.Operation != ast.Mutation {
			continue
		}
		values, err := withDefaults(variables, operation.VariableDefinitions)
		if err != nil {
			return nil, err
		}
		for _, selection := range operation.SelectionSet {
			mutation, err := readMutation(selection, values)
			if err != nil {
				return nil, err
			}
			mutations = append(mutations, mutation)
		}
	}
	return mutations, nil
}

func withDefaults(variables map[string]any, definitions ast.VariableDefinitionList) (map[string]any, error) {
	values := map[string]any{}
	for _, definition := range definitions {
		value, err := definition.DefaultValue.Value(nil)
		if err != nil {
			return nil, err
		}
		values[definition.Variable] = value
	}
	maps.Copy(values, variables)
	return values, nil
}

func readMutation(selection ast.Selection, variables map[string]any) (Mutation, error) {
	field, isField := selection.(*ast.Field)
	if !isField {
		return Mutation{}, errors.New("a mutation stands in a fragment")
	}
	mutation := Mutation{Name: field.Name}
	for _, argument := range field.Arguments {
		if err := mutation.addWritten(argument.Name, argument.Value, variables); err != nil {
			return Mutation{}, err
		}
	}
	return mutation, nil
}

// addWritten goes through an object's fields itself, so that one that is given twice counts twice.
func (m *Mutation) addWritten(key string, written *ast.Value, variables map[string]any) error {
	if len(written.Children) == 0 {
		value, err := written.Value(variables)
		m.add(key, value)
		return err
	}
	for _, child := range written.Children {
		if written.Kind == ast.ObjectValue {
			key = child.Name
		}
		if err := m.addWritten(key, child.Value, variables); err != nil {
			return err
		}
	}
	return nil
}

var nodeKey = lazy.NewRegexp(`^(id|inReplyTo|\w+Ids?)$`)

func (m *Mutation) add(key string, value any) {
	switch value := value.(type) {
	case map[string]any:
		for _, name := range slices.Sorted(maps.Keys(value)) {
			m.add(name, value[name])
		}
	case []any:
		for _, item := range value {
			m.add(key, item)
		}
	case string:
		isNode := nodeKey.MatchString(key) && key != "clientMutationId"
		if isNode && value != "" {
			m.Nodes = append(m.Nodes, value)
		}
		if strings.HasSuffix(key, "NameWithOwner") {
			m.Repositories = append(m.Repositories, value)
		}
	}
}
