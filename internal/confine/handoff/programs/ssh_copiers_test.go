package programs

import (
	"os"
	"slices"
	"strings"
	"testing"
)

func TestACopiersSSHIsForeseenAsItIsStarted(t *testing.T) {
	for _, test := range []struct {
		starts        func([]string) [][]string
		args, started string
	}{
		{sshOfCopier, "-rP22 -i key a me@box:b", "-x -oPermitLocalCommand=no -p 22 -i key -l me -s -- box sftp"},
		{sshOfSFTP, "-P 22 me@box", "-oPort=22 -l me -s -- box sftp"},
		{sshOfRsync, "-av ./a:b me@box:", "-l me box rsync --server"},
	} {
		foreseen := test.starts(strings.Fields(test.args))
		want := foreseeSSH(strings.Fields(test.started))
		if len(foreseen) != 1 || want == nil || !slices.Equal(foreseeSSH(foreseen[0][1:]), want) {
			t.Errorf("%s: foresaw %q, want the concerns %v", test.args, foreseen, want)
		}
	}
	if got := sshOfRsync(strings.Fields("a box::module rsync://box/module")); got != nil {
		t.Errorf("foresaw %q for rsync's own protocol", got)
	}
}

func TestPodmansDefaultRegistriesComeFromItsSettings(t *testing.T) {
	file := t.TempDir() + "/registries.conf"
	const settings = `unqualified-search-registries = ["searched.test"]
		[aliases]
		"alpine" = "official.test/library/alpine"
		"tool" = "other.test/vendor/tool"`
	if err := os.WriteFile(file, []byte(settings), 0o600); err != nil {
		t.Fatal(err)
	}
	if got := defaultRegistriesIn(file); !slices.Equal(got, []string{"searched.test", "official.test"}) {
		t.Errorf("got %q", got)
	}
}
