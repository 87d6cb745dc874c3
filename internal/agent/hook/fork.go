package hook

import (
	"picket/internal/agent"
	"picket/internal/guard"
)

// joinOrigin opens a fork again once its origin is known. None of its calls is judged before that.
func (x Exchange) joinOrigin(opening guard.Opening) (*guard.Session, error) {
	lacks, err := x.session.LacksOrigin()
	if err != nil || !lacks {
		return x.session, err
	}
	g := x.session.Guard()
	opening.ForkOf, err = g.NearestOrigin(x.dialect.Origins(x.Event))
	switch {
	case err != nil:
		return nil, err
	case opening.ForkOf != "":
		return g.Resume(opening, agent.ForGuard(x.dialect), false)
	case x.Name == BeforeCall:
		return x.session, x.session.GiveUpOnOrigin()
	}
	return x.session, nil
}
