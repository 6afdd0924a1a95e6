package tree

import (
	"context"
	"io"
	"io/fs"
	"os"
	"runtime"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/trvs/trvs/internal/host/disk"
	"github.com/trvs/trvs/internal/host/owner"
	"github.com/trvs/trvs/internal/host/store"
)

// Epoch is the modification time of every laid-out file, in Unix seconds.
// Whatever is written later is newer, so build tools see it as changed.
const Epoch = 1_000_000_000

// Lay writes the tree into the folder dir. Nothing is ever overwritten, so a
// link in the tree cannot lead a later file elsewhere.
func (t *Tree) Lay(ctx context.Context, dir string) error {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(runtime.GOMAXPROCS(0))
	// Files go out in runs, since two writers in one folder only wait for each other.
	const runLength = 64
	var run []Entry
	flush := func() {
		files := run
		run = nil
		group.Go(func() error { return t.layFiles(ctx, dir, files) })
	}
	err := t.Walk(ctx, "", func(e Entry) error {
		if e.Kind == Dir {
			return Mkdir(dir + "/" + e.Path)
		}
		if run = append(run, e); len(run) == runLength {
			flush()
		}
		return nil
	})
	flush()
	if failed := group.Wait(); failed != nil {
		return failed
	}
	return err
}

func (t *Tree) layFiles(ctx context.Context, dir string, files []Entry) error {
	old := time.Unix(Epoch, 0)
	for _, e := range files {
		path := dir + "/" + e.Path
		if err := Place(ctx, t.Blobs, e, path); err != nil {
			return err
		}
		if e.Kind != Link {
			if err := os.Chtimes(path, old, old); err != nil {
				return err
			}
		}
	}
	return nil
}

// Place creates the file or link e at path, where nothing may be.
func Place(ctx context.Context, blobs store.Reader, e Entry, path string) error {
	if e.Kind == Link {
		target, err := store.Bytes(ctx, blobs, e.Digest, 4096)
		if err != nil {
			return err
		}
		return owner.Symlink(string(target), path)
	}
	perm := fs.FileMode(0o644)
	if e.Kind == Exec {
		perm = 0o755
	}
	return disk.Create(path, perm, func(w io.Writer) error { return store.Copy(ctx, w, blobs, e.Digest) })
}

// Mkdir makes a folder with mode 0755, whatever the umask.
func Mkdir(path string) error {
	if err := owner.Mkdir(path, 0o755); err != nil {
		return err
	}
	return owner.Chmod(path, 0o755)
}

// KindOf returns the kind of a file with that mode, or [Gone] for what a tree
// cannot hold, such as a FIFO. Like git, it goes by the owner's executable bit.
func KindOf(mode fs.FileMode) Kind {
	switch {
	case mode.IsDir():
		return Dir
	case mode&fs.ModeSymlink != 0:
		return Link
	case !mode.IsRegular():
		return Gone
	case mode&0o100 != 0:
		return Exec
	default:
		return File
	}
}

// Content opens the bytes of a file, or the target of a link, without following it.
func Content(path string, kind Kind) (io.ReadCloser, error) {
	if kind == Link {
		target, err := owner.Readlink(path)
		return io.NopCloser(strings.NewReader(target)), err
	}
	f, _, err := disk.Open(path)
	return f, err
}
