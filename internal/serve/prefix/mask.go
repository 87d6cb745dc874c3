package prefix

import (
	"io"
	"sync"
	"time"
)

// An agent whose hook cannot replace a result gets it with the placeholders already in. The hook still
// scans that result, so output that cannot be masked here is passed on as it is.

const (
	// lookAfter is how long output waits for its command to end, before it is looked at and passed on.
	lookAfter = 100 * time.Millisecond
	// secretPatience is how much longer it waits if it holds a secret.
	secretPatience = 5 * time.Second
	maxMaskedSize  = 1 << 20
)

// A maskedOutput masks all the secrets in a command's output, or none. With a part of one masked,
// the hook might not recognise the rest.
type maskedOutput struct {
	to          io.Writer
	holdsSecret func(text string) bool
	mask        func(text string) string
	after       func(time.Duration, func())

	mutex     sync.Mutex
	text      []byte // all of it so far
	passed    int    // how much of text the agent has
	isWaiting bool
	hasEnded  bool // nothing more is held back
}

func runAfter(delay time.Duration, run func()) { time.AfterFunc(delay, run) }

func (m *maskedOutput) Write(data []byte) (int, error) {
	m.mutex.Lock()
	defer m.mutex.Unlock()
	if len(m.text)+len(data) > maxMaskedSize {
		m.end()
	}
	if m.hasEnded {
		return m.to.Write(data)
	}
	m.text = append(m.text, data...)
	if !m.isWaiting {
		m.isWaiting = true
		m.after(lookAfter, m.look)
	}
	return len(data), nil
}

// look passes on the output of a command that is still running, unless it holds a secret.
func (m *maskedOutput) look() {
	m.mutex.Lock()
	defer m.mutex.Unlock()
	if m.hasEnded {
		return
	}
	if m.holdsSecret(string(m.text[m.passed:])) {
		m.after(secretPatience, m.giveUp)
		return
	}
	m.pass()
	m.isWaiting = false
}

func (m *maskedOutput) giveUp() {
	m.mutex.Lock()
	defer m.mutex.Unlock()
	m.end()
}

// finish follows the command's end.
func (m *maskedOutput) finish() {
	m.mutex.Lock()
	defer m.mutex.Unlock()
	if m.passed < len(m.text) {
		masked := m.mask(string(m.text))
		keepsPassed := len(masked) >= m.passed && masked[:m.passed] == string(m.text[:m.passed])
		if keepsPassed {
			m.text = []byte(masked)
		}
	}
	m.end()
}

func (m *maskedOutput) pass() {
	if m.passed < len(m.text) {
		_, _ = m.to.Write(m.text[m.passed:]) // an agent that reads no more has ended the command
	}
	m.passed = len(m.text)
}

func (m *maskedOutput) end() {
	m.pass()
	m.text = nil
	m.passed = 0
	m.hasEnded = true
}
