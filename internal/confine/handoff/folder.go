package handoff

// Folder returns the folder that every confined command can read, and none can write. It outlasts the session.
func (c *Call) Folder() string { return c.Ticket.server.folder }
