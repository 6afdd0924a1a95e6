package child

import (
	"errors"
	"os"
	"testing"
)

func TestSnapshotCopiesAFileWithSeveralNamesOnce(t *testing.T) {
	t.Chdir(t.TempDir())
	err := errors.Join(os.MkdirAll("from/a/b", 0o755), os.WriteFile("from/a/b/one", []byte("shared"), 0o644), os.WriteFile("from/other", []byte("own"), 0o644),
		os.Link("from/a/b/one", "from/a/two"), os.Link("from/a/b/one", "from/three"), snapshot("from", "to", 1<<20))
	if err != nil {
		t.Fatal(err)
	}
	first, _ := os.Stat("to/three")
	for name, want := range map[string]string{"to/a/b/one": "shared", "to/a/two": "shared", "to/three": "shared", "to/other": "own"} {
		got, _ := os.ReadFile(name)
		if info, _ := os.Stat(name); string(got) != want || os.SameFile(info, first) != (want == "shared") {
			t.Errorf("%s holds %q, want %q; is the file to/three: %t", name, got, want, os.SameFile(info, first))
		}
	}
}
