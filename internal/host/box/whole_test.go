package box

import (
	"slices"
	"testing"

	"github.com/trvs/trvs/internal/host/owner"
	"github.com/trvs/trvs/internal/host/tree"
)

const storedModes = "trvs.modes.v1\nd 1777 \"a b\"\nf 600 \"a b/\\xff\\n\"\np 644 \"pipe\"\n- 0 \"old\"\n"

const storedOwners = "trvs.modes.v2\nf 4755 \"a\"\no 1000:50 \"a\"\n"

func TestStoredModes(t *testing.T) {
	want := []modeLine{{kind: tree.Dir, mode: 0o1777, path: "a b"}, {kind: tree.File, mode: 0o600, path: "a b/\xff\n"}, {kind: fifo, mode: 0o644, path: "pipe"}, {kind: tree.Gone, mode: 0, path: "old"}}
	if got, err := decodeModes([]byte(storedModes)); err != nil || !slices.Equal(got, want) {
		t.Errorf("got %v (%v), want %v", got, err, want)
	}
	want = []modeLine{{kind: tree.File, mode: 0o4755, path: "a"}, {kind: owned, who: owner.ID{UID: 1000, GID: 50}, path: "a"}}
	if got, err := decodeModes([]byte(storedOwners)); err != nil || !slices.Equal(got, want) {
		t.Errorf("got %v (%v), want %v", got, err, want)
	}
	for _, bad := range []string{
		"trvs.modes.v3\n", modesHeader + "o 1:1 \"a\"\n", ownersHeader + "o 65535:0 \"a\"\n", ownersHeader + "o 0:-1 \"a\"\n", ownersHeader + "o 1 \"a\"\n",
		modesHeader + "d 755 \"../out\"\n", modesHeader + "c 644 \"a\"\n", modesHeader + "f 17777 \"a\"\n",
	} {
		if _, err := decodeModes([]byte(bad)); err == nil {
			t.Errorf("%q was accepted", bad)
		}
	}
}

func FuzzModes(f *testing.F) {
	f.Add([]byte(storedModes))
	f.Add([]byte(storedOwners))
	f.Fuzz(func(t *testing.T, data []byte) {
		lines, _ := decodeModes(data)
		if i := slices.IndexFunc(lines, func(l modeLine) bool { return !tree.ValidPath(l.path) }); i >= 0 {
			t.Errorf("%q was accepted", lines[i].path)
		}
	})
}
