package disk

import (
	"os"
	"testing"
	"time"
)

func TestARememberedAbsenceEndsWhenTheNameAppears(t *testing.T) {
	folder := t.TempDir()
	for absencesIn(folder).folder.path == "" {
		time.Sleep(5 * time.Millisecond) // until the folder has settled, and is remembered
	}
	if !(Files{}).Lacks(folder)(".aws") {
		t.Fatal("an empty folder holds .aws")
	}
	if err := os.Symlink("nowhere", folder+"/.aws"); err != nil {
		t.Fatal(err)
	}
	if (Files{}).Lacks(folder)(".aws") {
		t.Error("the new link is not seen")
	}
}
