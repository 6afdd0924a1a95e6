package container

import (
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"syscall"

	"github.com/trvs/trvs/internal/core/fault"
	"github.com/trvs/trvs/internal/host/disk"
	"github.com/trvs/trvs/internal/host/toolchain"
)

// A handover brings out what a command makes beside its place and then moves there. No such move can end at a mount,
// and the folder around it may be the user's home. So the container has that folder of its own, and copies the result
// into Drop, a new one that is shared.
type handover struct{ Path, Drop string }

// Publish lets the command make or replace the file or folder at path. Call it after all else is shared.
func (a *Access) Publish(path string) {
	real := follow(path)
	around := filepath.Dir(real)
	if a.link(path); toolchain.Within(around, slices.Collect(maps.Keys(a.writable))...) {
		a.Output(around)
		return
	}
	a.handover = handover{real, disk.TempName(around)}
	a.Output(a.handover.Drop)
	// The command may refuse what is there.
	if data, err := disk.ReadFile(real, maxPipe); err == nil {
		a.Files = append(a.Files, File{real, data})
	} else if entries, _ := os.ReadDir(real); len(entries) > 0 {
		a.Read(real)
	}
}

func (h handover) copy() string { return filepath.Join(h.Drop, filepath.Base(h.Path)) }

// expect, in the container, lets the user write beside the path. The function that it returns copies out what has been put there since.
func (h handover) expect(user *syscall.Credential) (send func() error, _ error) {
	if h.Path == "" {
		return func() error { return nil }, nil
	}
	before, _ := os.Lstat(h.Path)
	return func() error {
		if after, err := os.Lstat(h.Path); err == nil && !os.SameFile(before, after) {
			return copyAs(user, h.Path, h.copy())
		}
		return nil
	}, give(user, filepath.Dir(h.Path))
}

// receive, outside, moves the result to its place.
func (h handover) receive() error {
	if h.Path == "" || !disk.Has(h.copy()) {
		return nil
	}
	_ = syscall.Rmdir(h.Path) // an empty folder gives way
	if err := disk.Publish(h.copy(), h.Path); err != nil {
		return fault.New(Unshared, "cannot write %s: %w", h.Path, err).Then("take it from %s", h.copy())
	}
	return nil
}

func copyAs(user *syscall.Credential, from, to string) error {
	return filepath.Walk(from, func(path string, info fs.FileInfo, err error) error {
		if err != nil {
			return err
		}
		at := to + path[len(from):]
		switch target, notLink := os.Readlink(path); {
		case notLink == nil:
			err = os.Symlink(target, at)
		case info.IsDir():
			err = os.Mkdir(at, info.Mode().Perm())
		default:
			err = copyFile(path, at)
		}
		if err != nil {
			return err
		}
		return give(user, at)
	})
}

func copyFile(from, to string) error {
	f, info, err := disk.Open(from)
	if err != nil {
		return err
	}
	defer f.Close()
	return disk.Create(to, info.Mode().Perm(), disk.From(f))
}
