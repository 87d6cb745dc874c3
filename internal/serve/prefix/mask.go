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
	// secretPatience is how much longer it waits if it holds a secret, of which more may follow.
	secretPatience = time.Second
	maxMaskedSize  = 1 << 20
)

// A maskedOutput masks all of a secret, or none of it. With a part of one masked, the hook might
// not recognise the rest. So after the first placeholder, the whole output is scanned for each further part.
type maskedOutput struct {
	to          io.Writer
	holdsSecret func(text string) bool
	mask        func(text string) string
	after       func(time.Duration, func())

	mutex      sync.Mutex
	text       []byte // all of it so far
	passed     int    // how much of text is dealt with
	sent       []byte // what the agent has for that
	maskedUpTo int    // how much of sent went through mask
	isWaiting  bool
	hasEnded   bool // nothing more is held back
}

func runAfter(delay time.Duration, run func()) { time.AfterFunc(delay, run) }

func (m *maskedOutput) Write(data []byte) (int, error) {
	m.mutex.Lock()
	defer m.mutex.Unlock()
	if len(m.text)+len(data) > maxMaskedSize {
		if m.maskedUpTo > 0 {
			m.passMasked()
		}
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

// look passes on the output of a command that is still running, unless it may hold a secret.
func (m *maskedOutput) look() {
	m.mutex.Lock()
	defer m.mutex.Unlock()
	if m.hasEnded {
		return
	}
	if m.maskedUpTo > 0 || m.holdsSecret(string(m.text[m.passed:])) {
		m.after(secretPatience, m.stopWaiting)
		return
	}
	m.send(m.text[m.passed:])
	m.isWaiting = false
}

func (m *maskedOutput) stopWaiting() {
	m.mutex.Lock()
	defer m.mutex.Unlock()
	m.passMasked()
	m.isWaiting = false
}

// finish follows the command's end.
func (m *maskedOutput) finish() {
	m.mutex.Lock()
	defer m.mutex.Unlock()
	m.passMasked()
	m.end()
}

func (m *maskedOutput) passMasked() {
	if m.passed == len(m.text) {
		return
	}
	masked := m.mask(string(m.text))
	same := commonLength(masked, m.sent)
	// If a secret began in what was sent unmasked, the hook must see all of it.
	beganUnmasked := same < len(m.sent) && same >= m.maskedUpTo
	if beganUnmasked || masked == string(m.text) {
		m.send(m.text[m.passed:])
		return
	}
	m.sent = m.sent[:same] // which is shorter only if a masked secret has grown
	m.send([]byte(masked[same:]))
	m.maskedUpTo = len(m.sent)
}

func commonLength(text string, other []byte) (length int) {
	for length < min(len(text), len(other)) && text[length] == other[length] {
		length++
	}
	return length
}

// send gives the agent what stands for the rest of the text.
func (m *maskedOutput) send(rest []byte) {
	if len(rest) > 0 {
		_, _ = m.to.Write(rest) // an agent that reads no more has ended the command
	}
	m.sent = append(m.sent, rest...)
	m.passed = len(m.text)
}

func (m *maskedOutput) end() {
	m.send(m.text[m.passed:])
	m.text = nil
	m.sent = nil
	m.passed = 0
	m.hasEnded = true
}
