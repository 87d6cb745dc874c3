package profile

// Filter is what the runner needs to filter a command's network by host.
// It finds the user's proxy in the command's variables.
type Filter struct {
	// Barred holds the ports of this machine that are out of reach: Picket's own.
	Barred []int `json:"barred,omitempty"`
	// Judged holds those that control something, and so are judged as another machine is.
	Judged []int `json:"judged,omitempty"`
}

// Filtered reports whether the command's connections are judged one by one.
func (p *Profile) Filtered() bool { return p.Filter != nil && !p.Closed }
