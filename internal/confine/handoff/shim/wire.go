package shim

// A frame is its kind, its body's size in four bytes with the highest first, and
// the body: fields that each end in a zero byte. A list is its length and then
// its items. The shim sends one request, and after it one byte for each signal.

// The kinds of frame. Another version of the protocol would use other letters.
const (
	Requested = 'R'
	Started   = 'S'
	Replied   = 'E'
)

// The bounds of a request.
const (
	HeaderSize    = 5
	MaxFrame      = 4 << 20
	MaxFiles      = 16
	MaxFileNumber = 255
)

const errMalformed = problem("the message is malformed")

// Request asks for a hand-off. Confined code can send any that it likes.
type Request struct {
	Token string
	Name  string
	Dir   string
	Files []int // a number for each open file that comes with it
	Args  []string
	Env   []string
}

// Reply ends a hand-off.
type Reply struct {
	Status  int
	Message string // for standard error
	// Inside has the shim run the real program itself, confined, with Env's NAME=VALUE pairs set.
	Inside bool
	Env    []string
	// Data is for a program's own code in the shim. No item may hold a zero byte.
	Data []string
}

// Frame joins fields.
func Frame(kind byte, fields ...string) []byte {
	body := join(fields)
	size := len(body)
	return append([]byte{kind, byte(size >> 24), byte(size >> 16), byte(size >> 8), byte(size)}, body...)
}

// ParseHeader reads the first [HeaderSize] bytes of a frame.
func ParseHeader(header []byte) (kind byte, size int) {
	for _, b := range header[1:HeaderSize] {
		size = size<<8 | int(b)
	}
	return header[0], size
}

// Encode returns the request's frame.
func (r Request) Encode() []byte {
	var numbers []string
	for _, number := range r.Files {
		numbers = append(numbers, formatNumber(number))
	}
	return Frame(Requested, withLists([]string{r.Token, r.Name, r.Dir}, numbers, r.Args, r.Env)...)
}

// ParseRequest reads a frame's body.
func ParseRequest(body []byte) (Request, error) {
	fields, lists, err := parseBody(body, 3, 3)
	if err != nil {
		return Request{}, err
	}
	r := Request{Token: fields[0], Name: fields[1], Dir: fields[2], Args: lists[1], Env: lists[2]}
	for _, text := range lists[0] {
		number, ok := parseNumber(text)
		if !ok || number > MaxFileNumber {
			return Request{}, errMalformed
		}
		r.Files = append(r.Files, number)
	}
	return r, nil
}

// Encode returns the reply's frame.
func (r Reply) Encode() []byte {
	return Frame(Replied, withLists([]string{formatNumber(r.Status), r.Message, flag(r.Inside)}, r.Env, r.Data)...)
}

func parseReply(body []byte) (Reply, error) {
	fields, lists, err := parseBody(body, 3, 2)
	if err != nil {
		return Reply{}, err
	}
	status, ok := parseNumber(fields[0])
	if !ok {
		return Reply{}, errMalformed
	}
	return Reply{Status: status, Message: fields[1], Inside: fields[2] != "", Env: lists[0], Data: lists[1]}, nil
}

func withLists(fields []string, lists ...[]string) []string {
	for _, list := range lists {
		fields = append(fields, formatNumber(len(list)))
		fields = append(fields, list...)
	}
	return fields
}

func parseBody(body []byte, fieldCount, listCount int) (fields []string, lists [][]string, err error) {
	fields = split(string(body))
	if len(fields) < fieldCount {
		return nil, nil, errMalformed
	}
	for rest := fields[fieldCount:]; len(rest) > 0; {
		length, ok := parseNumber(rest[0])
		if !ok || length >= len(rest) {
			return nil, nil, errMalformed
		}
		lists = append(lists, rest[1:1+length:1+length])
		rest = rest[1+length:]
	}
	if len(lists) != listCount {
		return nil, nil, errMalformed
	}
	return fields, lists, nil
}

func flag(set bool) string {
	if set {
		return "1"
	}
	return ""
}
