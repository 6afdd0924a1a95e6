package sandbox

import (
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/trvs/trvs/internal/core/fault"
	"github.com/trvs/trvs/internal/host/disk"
	"github.com/trvs/trvs/internal/host/tree"
)

// MaxClosedBytes limits the size of what mounts hold that only their owner may read, where an image's user is not root.
const MaxClosedBytes = 1 << 30

// openMounts lets an image's user, who is not the caller, read the mounts. In place of each
// file or folder that is closed to others, the view that it returns shows an open copy in private.
func (l *launch) openMounts(view []node, private string) ([]node, error) {
	if !l.hasUsers() || l.image.UID == 0 || len(l.cmd.Mounts) == 0 {
		return view, nil
	}
	dir, err := os.MkdirTemp(private, "mounts-")
	if err != nil {
		return nil, err
	}
	l.later(func() { _ = disk.RemoveAll(dir) })
	o := opener{dir: disk.Real(dir), hidden: map[string]bool{}}
	for _, n := range view {
		o.hidden[n.path] = n.kind == maskNode || n.kind == standinNode
	}
	for _, n := range view {
		if n.kind == mountNode {
			if err := filepath.WalkDir(n.path, o.visit); err != nil {
				return nil, err
			}
		}
	}
	return inOrder(append(o.copies, view...)), nil
}

type opener struct {
	dir    string
	hidden map[string]bool
	copies []node
	bytes  int64
}

// ownerMay returns whether its owner may read a file and run or enter it, as the bits for others.
func ownerMay(info fs.FileInfo) fs.FileMode { return info.Mode() >> 6 & 0o5 }

// past is what a walk's visit returns to go no deeper.
func past(d fs.DirEntry) error {
	if d != nil && d.IsDir() {
		return fs.SkipDir
	}
	return nil
}

func (o *opener) visit(path string, d fs.DirEntry, err error) error {
	if err != nil || o.hidden[path] {
		return past(d)
	}
	info, err := d.Info()
	if err != nil || !info.IsDir() && !info.Mode().IsRegular() || ownerMay(info)&^info.Mode() == 0 {
		return nil //nolint:nilerr // it has gone since it was listed
	}
	to := filepath.Join(o.dir, strconv.Itoa(len(o.copies)))
	o.copies = append(o.copies, node{path: path, kind: mountNode, isDir: d.IsDir(), copy: to, anew: true})
	err = filepath.WalkDir(path, func(from string, d fs.DirEntry, err error) error {
		if err != nil {
			return past(d)
		}
		return o.copyEntry(from, to+strings.TrimPrefix(from, path), d)
	})
	if err != nil {
		return err
	}
	return past(d)
}

// copyEntry leaves empty what is hidden, and what we cannot read ourselves.
func (o *opener) copyEntry(from, to string, d fs.DirEntry) error {
	switch {
	case d.IsDir():
		if err := tree.Mkdir(to); err != nil || !o.hidden[from] {
			return err
		}
		return fs.SkipDir
	case o.hidden[from]:
		return disk.Create(to, 0o644, disk.Data(nil))
	case d.Type() == fs.ModeSymlink:
		if target, err := os.Readlink(from); err == nil {
			return os.Symlink(target, to)
		}
	case d.Type().IsRegular():
		f, info, err := disk.Open(from)
		if err != nil { // a mount of it must still have its source
			return disk.Create(to, 0, disk.Data(nil))
		}
		defer f.Close()
		if o.bytes += info.Size(); o.bytes > MaxClosedBytes {
			return fault.New(BadMount, "the mounts hold over %d GiB that the image's user may not read, such as %s", MaxClosedBytes>>30, from).
				Then("open them to others with `chmod -R o+rX`, or mount less")
		}
		return disk.Create(to, 0o644|ownerMay(info)&0o1*0o111, disk.From(f))
	}
	return nil
}
