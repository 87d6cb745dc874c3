package plan

import (
	"bytes"
	"crypto/sha256"
	"encoding/gob"
	"fmt"
	"os"
	"path/filepath"

	"picket/internal/base/home"
	"picket/internal/confine/gitrepo"
	"picket/internal/confine/profile"
)

// indexVersion rises when what an index holds is worked out differently.
const indexVersion = "4"

// Index is what is remembered about a project between commands. It is never
// trusted blindly: before every command each folder's stamp is checked, unless the
// kernel vouches for it, and only the folders that changed are listed again.
type Index struct {
	stored
	file     string
	changed  bool
	follower *follower // nil unless [Index.Follow] was called

	installed    map[string]bool // by the name of a toolchain's program
	installedKey string
}

// stored is the part of an index that its file holds.
type stored struct {
	Roots, Names []string // the search: where, and for which names
	Folders      []string
	Stamps       []int64 // of Folders
	Found        []string

	Settings    gitrepo.Settings
	SettingsKey string
	Tracked     map[string]string
	TrackedKey  string
	Untracked   []string // hidden files that were once seen outside git's index
	NotInGit    []string // hidden paths that git has said are not in it now, sorted
}

// OpenIndex returns an empty index in place of one that is missing or damaged.
func OpenIndex(p *profile.Profile) *Index {
	x := &Index{file: filepath.Join(p.IndexDir, digest(indexVersion, p.Project))}
	data, err := os.ReadFile(x.file)
	if err != nil {
		return x
	}
	var read stored
	err = gob.NewDecoder(bytes.NewReader(data)).Decode(&read)
	if err == nil && len(read.Stamps) == len(read.Folders) {
		x.stored = read
	}
	return x
}

func (x *Index) save() error {
	if !x.changed {
		return nil
	}
	x.changed = false
	var data bytes.Buffer
	if err := gob.NewEncoder(&data).Encode(&x.stored); err != nil {
		return err
	}
	return home.WriteFile(x.file, data.Bytes(), 0o600)
}

func digest(values ...any) string {
	return fmt.Sprintf("%.16x", sha256.Sum256(fmt.Appendf(nil, "%q", values)))
}
