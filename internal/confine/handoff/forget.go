package handoff

// Forget drops the tickets of all commands so far, and reports whether any of them has called.
func (s *Server) Forget() (wasCalled bool) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	clear(s.tickets)
	s.order = nil
	return s.wasCalled.Load()
}
