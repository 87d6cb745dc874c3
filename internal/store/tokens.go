package store

import (
	"slices"
	"time"
)

func createTokenTable(c conn) error {
	return c.define("CREATE TABLE token (id TEXT PRIMARY KEY, name TEXT NOT NULL UNIQUE, " +
		"hash TEXT NOT NULL, created BIGINT NOT NULL, expires BIGINT NOT NULL)")
}

// Token is the record of what a sandbox or a person shows to a server.
type Token struct {
	ID      string    `json:"id"`
	Name    string    `json:"name"`
	Hash    string    `json:"-"`
	Created time.Time `json:"created"`
	Expires time.Time `json:"expires,omitzero"` // zero for never
}

// AddToken records a token with its entry, or reports false if the name is taken.
func (s *Store) AddToken(token Token, entry Entry) (added bool, err error) {
	var expires int64
	if !token.Expires.IsZero() {
		expires = token.Expires.UnixMilli()
	}
	return s.writeRecorded(entry, "INSERT INTO token VALUES (?, ?, ?, ?, ?) ON CONFLICT DO NOTHING",
		token.ID, token.Name, token.Hash, token.Created.UnixMilli(), expires)
}

// DropToken removes a token and records the entry, or reports false if there is none of that name.
func (s *Store) DropToken(name string, entry Entry) (dropped bool, err error) {
	return s.writeRecorded(entry, "DELETE FROM token WHERE name = ?", name)
}

func (s *Store) writeRecorded(entry Entry, query string, args ...any) (bool, error) {
	var changed int64
	err := s.change(transaction{sync: true}, func(c conn) (err error) {
		if changed, err = c.exec(query, args...); err != nil || changed == 0 {
			return err
		}
		return s.record(c, entry)
	})
	return err == nil && changed > 0, err
}

// Token returns the token with an id, or nil.
func (s *Store) Token(id string) (*Token, error) {
	var tokens []Token
	var err error
	if s.shared == nil {
		tokens, err = s.tokens("WHERE id = ?", id)
	} else {
		tokens, _, err = s.shared.tokens.do(id)
	}
	i := slices.IndexFunc(tokens, func(token Token) bool { return token.ID == id })
	if err != nil || i < 0 {
		return nil, err
	}
	return new(tokens[i]), nil
}

func (s *Store) tokenBatch(ids []string) ([]Token, error) {
	return s.tokens("WHERE id = ANY (?::text[])", ids)
}

// Tokens returns all tokens, oldest first.
func (s *Store) Tokens() ([]Token, error) { return s.tokens("ORDER BY created, id") }

func (s *Store) tokens(clause string, args ...any) (tokens []Token, err error) {
	err = s.use("read", func(c conn) error {
		tokens = nil
		return c.query("SELECT id, name, hash, created, expires FROM token "+clause, args, func(row scanner) error {
			var token Token
			var created, expires int64
			err := row.Scan(&token.ID, &token.Name, &token.Hash, &created, &expires)
			token.Created = time.UnixMilli(created).UTC()
			if expires != 0 {
				token.Expires = time.UnixMilli(expires).UTC()
			}
			tokens = append(tokens, token)
			return err
		})
	})
	return tokens, err
}
