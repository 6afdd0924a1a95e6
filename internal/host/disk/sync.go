package disk

import (
	"os"
	"syscall"

	"golang.org/x/sync/errgroup"

	"github.com/trvs/trvs/internal/host/owner"
)

// fewFiles is the most that are flushed one by one. Past it, flushing their
// whole file system is cheaper.
const fewFiles = 128

// Sync makes files and folders of one file system durable.
func Sync(paths ...string) error {
	switch {
	case len(paths) > fewFiles:
		return withFile(paths[0], syncFileSystem)
	case len(paths) == 1:
		return withFile(paths[0], (*os.File).Sync)
	case len(paths) <= mostInTurn:
		return syncInTurn(paths)
	}
	// Flushes that overlap share one commit of the file system's journal.
	var group errgroup.Group
	group.SetLimit(16)
	for _, p := range paths {
		group.Go(func() error { return withFile(p, (*os.File).Sync) })
	}
	return group.Wait()
}

// syncInTurn wakes no other thread. All writes are begun first, so the first flush's commit covers the rest.
func syncInTurn(paths []string) error {
	for _, do := range []func(*os.File) error{beginWriting, (*os.File).Sync} {
		for _, p := range paths {
			if err := withFile(p, do); err != nil {
				return err
			}
		}
	}
	return nil
}

func withFile(path string, do func(*os.File) error) error {
	f, err := owner.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return err
	}
	defer f.Close()
	return do(f)
}
