package policy

// Admission is what the policy says about content.
type Admission struct{}

type admissionKeys struct{}

func (l *layer) applyAdmission(*Policy) error { return nil }
