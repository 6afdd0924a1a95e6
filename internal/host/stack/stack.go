// Package stack reads and edits the folders of an overlay without mounting it.
//
// It follows the kernel's rules for userxattr overlays: a character device 0/0
// hides a name, and a folder marked opaque hides the folders below it. It never
// follows a link, so whatever a command left cannot lead it out of the stack.
// No command may run on the stack meanwhile.
//
// In an image with users, what it makes belongs to the owner of what that replaces, or else of its folder.
package stack

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"slices"
	"strings"

	"github.com/trvs/trvs/internal/host/disk"
	"github.com/trvs/trvs/internal/host/owner"
	"github.com/trvs/trvs/internal/host/tree"
)

const opaqueAttr = "user.overlay.opaque"

// Stack lists folders, topmost first, that are seen as one. Only the top is edited.
type Stack []string

// Node is what a stack shows under one name.
type Node struct {
	Kind tree.Kind   // [tree.Gone] if nothing, or something such as a FIFO
	Info fs.FileInfo // nil if nothing
	Path string      // of the topmost file or folder
	Dir  Stack       // a folder's contents
}

// Child returns what the stack shows under name.
func (s Stack) Child(name string) (Node, error) {
	n := Node{Kind: tree.Gone}
	for i, layer := range s {
		path := layer + "/" + name
		info, err := owner.Lstat(path)
		switch {
		case errors.Is(err, fs.ErrNotExist):
			continue
		case err != nil:
			return n, err
		case info.Mode()&fs.ModeCharDevice != 0:
			return n, nil
		case n.Info == nil:
			n = Node{Kind: tree.KindOf(info.Mode()), Info: info, Path: path}
		}
		if !info.IsDir() {
			break
		}
		if err := allow(path, info, 0o500); err != nil {
			return n, err
		}
		if n.Dir = append(n.Dir, path); i+1 < len(s) && owner.Marked(path, opaqueAttr) {
			break
		}
	}
	return n, nil
}

// allow gives the owner permissions that a command took away. Another user's file needs none of its own.
func allow(path string, info fs.FileInfo, perm fs.FileMode) error {
	if info.Mode()&perm == perm || owner.Of(info).UID != 0 {
		return nil
	}
	return owner.Chmod(path, info.Mode()|perm)
}

// Lookup returns what the stack shows at a clean, relative path.
func (s Stack) Lookup(path string) (n Node, err error) {
	for name := range strings.SplitSeq(path, "/") {
		if n, err = s.Child(name); err != nil {
			break
		}
		s = n.Dir
	}
	return n, err
}

// Names returns the sorted names in any layer. Some may be hidden.
func (s Stack) Names() ([]string, error) {
	var names []string
	for _, layer := range s {
		dir, err := owner.OpenFile(layer, os.O_RDONLY, 0)
		if err != nil {
			return nil, err
		}
		more, err := dir.Readdirnames(-1)
		_ = dir.Close()
		if err != nil {
			return nil, err
		}
		names = append(names, more...)
	}
	slices.Sort(names)
	return slices.Compact(names), nil
}

// Walk visits all that the stack shows, each folder before its contents. A
// visit to a folder may return [fs.SkipDir]. Paths too long for a tree are passed over.
func (s Stack) Walk(prefix string, visit func(path string, n Node) error) error {
	names, err := s.Names()
	if err != nil {
		return err
	}
	for _, name := range names {
		path := tree.Join(prefix, name)
		if len(path) > tree.MaxPath {
			continue
		}
		n, err := s.Child(name)
		if err == nil && n.Info != nil {
			err = visit(path, n)
		}
		if err == nil && n.Kind == tree.Dir {
			err = n.Dir.Walk(path, visit)
		}
		if err != nil && !errors.Is(err, fs.SkipDir) {
			return err
		}
	}
	return nil
}

// Open opens the bytes of a file, or the target of a link.
func (n Node) Open() (io.ReadCloser, error) {
	if n.Kind != tree.Link {
		if err := allow(n.Path, n.Info, 0o400); err != nil {
			return nil, err
		}
	}
	return tree.Content(n.Path, n.Kind)
}

// Regular reports whether n is a regular file.
func (n Node) Regular() bool { return n.Kind == tree.File || n.Kind == tree.Exec }

// ReadFile reads the regular file at path. The error wraps [fs.ErrNotExist] if
// there is none, or [disk.ErrTooLarge].
func (s Stack) ReadFile(path string, limit int64) ([]byte, error) {
	n, err := s.Lookup(path)
	if err != nil {
		return nil, err
	}
	if !n.Regular() {
		return nil, &fs.PathError{Op: "read", Path: path, Err: fs.ErrNotExist}
	}
	if err := allow(n.Path, n.Info, 0o400); err != nil {
		return nil, err
	}
	return disk.ReadFile(n.Path, limit)
}
