package vault

import (
	"bytes"
	"errors"
	"io"

	"github.com/ncruces/go-sqlite3"
	"github.com/restic/chunker"
)

// A large file is cut where its content says, so that an edit stores only the chunks around it.
const (
	polynomial   = chunker.Pol(0x3DA3358B4DC173)
	minChunk     = 32 << 10
	maxChunk     = 512 << 10
	averageBits  = 16
	maxUncutFile = 128 << 10
)

// ErrUnreadable wraps an error of the source that is being saved, and not of the vault.
var ErrUnreadable = errors.New("cannot be read")

// Save stores the first entry.Size bytes of source, or fewer if it ends, and notes them in entry.
func (v *Vault) Save(entry *Entry, source io.Reader) error {
	next := cut(io.LimitReader(source, entry.Size), entry.Size)
	entry.Size = 0
	entry.Chunks = nil
	var ids []byte
	for {
		data, err := next()
		if err != nil && !errors.Is(err, io.EOF) {
			return errors.Join(ErrUnreadable, err)
		}
		if len(data) == 0 {
			break
		}
		id, err := v.saveChunk(data)
		if err != nil {
			return err
		}
		entry.Size += int64(len(data))
		entry.Chunks = append(entry.Chunks, id)
		ids = append(ids, id[:]...)
	}
	entry.Sum = v.Sum("content", ids)
	entry.Saved = true
	return nil
}

// Sum is a keyed hash for [Entry.Sum]. Those of different purposes are never equal.
func (v *Vault) Sum(purpose string, data []byte) ID { return v.sealer.name(purpose, data) }

// cut returns a function that gives one chunk after the other, and then none.
func cut(source io.Reader, size int64) (next func() ([]byte, error)) {
	buffer := make([]byte, min(size, maxChunk))
	if size <= maxUncutFile {
		return func() ([]byte, error) {
			read, err := io.ReadFull(source, buffer)
			if errors.Is(err, io.ErrUnexpectedEOF) {
				err = nil
			}
			return buffer[:read], err
		}
	}
	cutter := chunker.NewWithBoundaries(source, polynomial, minChunk, maxChunk)
	cutter.SetAverageBits(averageBits)
	return func() ([]byte, error) {
		chunk, err := cutter.Next(buffer)
		return chunk.Data, err
	}
}

func (v *Vault) saveChunk(data []byte) (ID, error) {
	id := v.sealer.name("chunk", data)
	stored, err := v.number("SELECT 1 FROM chunks WHERE id = ?", id[:])
	if err != nil || stored == 1 {
		return id, err
	}
	return id, v.write("INSERT INTO chunks VALUES (?, ?)", id[:], v.sealer.seal(id[:], data))
}

// WriteTo writes a saved entry's content, and fails if any of it is missing or altered.
func (v *Vault) WriteTo(out io.Writer, entry Entry) error {
	if !entry.Saved {
		return errors.New("this version was not saved")
	}
	for _, id := range entry.Chunks {
		data, err := v.row("SELECT sealed FROM chunks WHERE id = ?", id)
		if err != nil {
			return err
		}
		if data == nil {
			return v.explain(errDamaged)
		}
		if _, err := out.Write(data); err != nil {
			return err
		}
	}
	return nil
}

// Content is [Vault.WriteTo] for what is known to be small.
func (v *Vault) Content(entry Entry) ([]byte, error) {
	var content bytes.Buffer
	err := v.WriteTo(&content, entry)
	return content.Bytes(), err
}

// row returns nil if there is none.
func (v *Vault) row(sql string, id ID) (data []byte, err error) {
	err = v.query(sql, func(row *sqlite3.Stmt) (err error) {
		data, err = v.sealer.unseal(id[:], row.ColumnRawBlob(0))
		return err
	}, id[:])
	return data, err
}
