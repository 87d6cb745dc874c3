package rule

import (
	"errors"
	"fmt"
	"sync"

	"cel.dev/cel-go/cel"
	"cel.dev/cel-go/ext"
)

// whenCostLimit stops a predicate within milliseconds; it then counts as failed.
const whenCostLimit = 1_000_000

var whenEnv = sync.OnceValues(func() (*cel.Env, error) {
	return cel.NewEnv(
		cel.Variable("args", cel.MapType(cel.StringType, cel.DynType)),
		cel.CrossTypeNumericComparisons(true), // JSON numbers are doubles, and people write 5
		ext.Strings(),
	)
})

// CompileWhen turns a CEL expression over args into a predicate.
func CompileWhen(expression string) (Predicate, error) {
	env, err := whenEnv()
	if err != nil {
		return nil, err
	}
	checked, issues := env.Compile(expression)
	if issues.Err() != nil {
		first := issues.Errors()[0]
		return nil, fmt.Errorf("%s, at character %d", first.Message, first.Location.Column()+1)
	}
	if result := checked.OutputType(); !result.IsExactType(cel.BoolType) && !result.IsExactType(cel.DynType) {
		return nil, fmt.Errorf("it gives %s, not true or false", result)
	}
	program, err := env.Program(checked, cel.CostLimit(whenCostLimit), cel.EvalOptions(cel.OptOptimize))
	if err != nil {
		return nil, err
	}
	return func(args map[string]any) (bool, error) {
		result, _, err := program.Eval(map[string]any{"args": args})
		if err != nil {
			return false, err
		}
		holds, ok := result.Value().(bool)
		if !ok {
			return false, errors.New("when gave something other than true or false")
		}
		return holds, nil
	}, nil
}
