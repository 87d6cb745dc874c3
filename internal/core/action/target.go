package action

// Target is what a path action touches.
type Target struct {
	Resolver    *Resolver
	Named, Real string // absolute, before and after symlinks
	Filter      string // if set, only names like this, at any depth in the folder
	Loose       bool   // the path holds a hole, or a glob that matched nothing
	SkipsHidden bool   // a recursive action leaves out names that begin with a dot
}
