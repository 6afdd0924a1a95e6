package disk

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"testing"
)

func TestSyncReachesEveryPath(t *testing.T) {
	for _, n := range []int{1, 2, mostInTurn + 1, fewFiles} {
		dir := t.TempDir()
		var paths []string
		for i := range n {
			paths = append(paths, filepath.Join(dir, strconv.Itoa(i)))
			if err := Create(paths[i], 0o444, Data([]byte("x"))); err != nil {
				t.Fatal(err)
			}
		}
		if err := errors.Join(Sync(paths...), Sync(dir, paths[0]), os.Remove(paths[n-1])); err != nil {
			t.Errorf("%d files: %v", n, err)
		}
		if err := Sync(paths...); !errors.Is(err, fs.ErrNotExist) {
			t.Errorf("%d files, the last one gone: got %v", n, err)
		}
	}
}
