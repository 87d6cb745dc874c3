package admit

import (
	"strings"

	"picket/internal/base/bulk"
)

const (
	pieceSize     = 1 << 20
	maxUnrecorded = 50_000
)

func (r *admissionRun) admitInPieces(text Text) (Admitted, error) {
	return inPieces(text, r.admit, func() error {
		if len(r.unrecorded) > maxUnrecorded {
			return r.record()
		}
		return nil
	})
}

// inPieces takes a huge text as a stream, which hides the same. Beside the text
// and the answer, only one piece's copies and findings are then in memory.
func inPieces(text Text, admit func(Text) Admitted, afterPiece func() error) (Admitted, error) {
	var out []byte // nil until something changes
	size := pieceSize
	for done := 0; done < len(text.Text); {
		piece := Text{Text: text.Text[done:min(len(text.Text), done+size)]}
		piece.Partial = done+size < len(text.Text)
		if done == 0 && !piece.Partial {
			return admit(text), nil
		}
		admitted := admit(piece)
		if admitted.Withheld != "" {
			return Admitted{Text: &admitted.Withheld, Withheld: admitted.Withheld}, nil
		}
		if piece.Partial {
			piece.Text = firstLines(piece.Text, admitted.Lines)
		}
		if admitted.Text != nil && out == nil {
			room := len(text.Text) + len(text.Text)/2 // placeholders can be longer than their values
			out = append(bulk.Make(room), text.Text[:done]...)
		}
		if admitted.Text != nil {
			out = append(out, *admitted.Text...)
		} else if out != nil {
			out = append(out, piece.Text...)
		}
		done += len(piece.Text)
		// Growing with what is held back keeps the cost of scanning that again linear.
		size = max(pieceSize, 2*(size-len(piece.Text)))
		if err := afterPiece(); err != nil {
			return Admitted{}, err
		}
	}
	if out == nil {
		return Admitted{}, nil
	}
	return Admitted{Text: new(bulk.String(out))}, nil
}

func firstLines(text string, count int) string {
	end := 0
	for range count {
		end += strings.IndexByte(text[end:], '\n') + 1
	}
	return text[:end]
}
