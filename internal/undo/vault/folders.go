package vault

import "github.com/ncruces/go-sqlite3"

func (v *Vault) folderID(path string) ID { return v.sealer.name("folder", []byte(path)) }

// Listing returns a folder as it was last seen. One that never was is partial and empty.
func (v *Vault) Listing(path string) (listing Listing, found bool, err error) {
	data, err := v.row("SELECT sealed FROM folders WHERE id = ?", v.folderID(path))
	if err != nil || data == nil {
		return Listing{Entries: map[string]Entry{}, Partial: true}, false, err
	}
	return decodeListing(data), true, nil
}

// SetListing replaces a folder's listing.
func (v *Vault) SetListing(path string, listing Listing) error {
	if err := v.DropListing(path); err != nil {
		return err
	}
	id := v.folderID(path)
	totals := listing.totals()
	v.totals.Entries += totals.Entries
	v.totals.Bytes += totals.Bytes
	sealed := v.sealer.seal(id[:], encodeListing(listing))
	return v.write("INSERT INTO folders VALUES (?, ?, ?, ?)", id[:], totals.Entries, totals.Bytes, sealed)
}

// DropListing forgets one folder, and not those in it.
func (v *Vault) DropListing(path string) error {
	if _, err := v.Totals(); err != nil {
		return err
	}
	id := v.folderID(path)
	err := v.query("SELECT entries, bytes FROM folders WHERE id = ?", func(row *sqlite3.Stmt) error {
		v.totals.Entries -= row.ColumnInt64(0)
		v.totals.Bytes -= row.ColumnInt64(1)
		return nil
	}, id[:])
	if err != nil {
		return err
	}
	return v.write("DELETE FROM folders WHERE id = ?", id[:])
}

// Totals sums up all listings.
func (v *Vault) Totals() (Totals, error) {
	if v.totals == nil {
		err := v.query("SELECT sum(entries), sum(bytes) FROM folders", func(row *sqlite3.Stmt) error {
			v.totals = &Totals{Entries: row.ColumnInt64(0), Bytes: row.ColumnInt64(1)}
			return nil
		})
		if err != nil {
			return Totals{}, err
		}
	}
	return *v.totals, nil
}
