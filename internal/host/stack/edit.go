package stack

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"strings"

	"github.com/trvs/trvs/internal/host/disk"
	"github.com/trvs/trvs/internal/host/owner"
	"github.com/trvs/trvs/internal/host/store"
	"github.com/trvs/trvs/internal/host/tree"
)

// Mkdirs makes path a folder that the top layer has, in place of any file or
// link on the way, and returns its contents.
func (s Stack) Mkdirs(path string) (Stack, error) {
	if path == "" {
		return s, nil
	}
	for name := range strings.SplitSeq(path, "/") {
		n, err := s.Child(name)
		switch top := s[0] + "/" + name; {
		case err != nil:
		case n.Kind != tree.Dir:
			s, err = s.Fresh(name)
		case n.Path == top:
			s, err = n.Dir, allow(top, n.Info, 0o700)
		default:
			s, err = append(Stack{top}, n.Dir...), mkdirLike(top, n.Info)
		}
		if err != nil {
			return nil, err
		}
	}
	return s, nil
}

// Fresh makes name an empty folder, whatever it was, and returns its contents.
func (s Stack) Fresh(name string) (Stack, error) {
	top := s[0] + "/" + name
	if err := disk.RemoveAll(top); err != nil {
		return nil, err
	}
	if err := cmp.Or(tree.Mkdir(top), inherit(top, nil)); err != nil {
		return nil, err
	}
	below, err := s[1:].Child(name)
	if err == nil && below.Kind == tree.Dir {
		err = MakeOpaque(top)
	}
	return Stack{top}, err
}

// Clear makes room for a file at path, and returns where to create it. In an image, use [Stack.Put].
func (s Stack) Clear(path string) (string, error) {
	dir, name := tree.Split(path)
	parent, err := s.Mkdirs(dir)
	if err != nil {
		return "", err
	}
	top := parent[0] + "/" + name
	return top, disk.RemoveAll(top)
}

// WriteFile puts a file at path, in place of whatever is in its way.
func (s Stack) WriteFile(path string, data []byte) error {
	return s.Put(path, func(at string) error { return disk.Create(at, 0o644, disk.Data(data)) })
}

// Remove removes path, with all below it. It need not exist.
func (s Stack) Remove(path string) error {
	if n, err := s.Lookup(path); err != nil || n.Info == nil {
		return err
	}
	top, err := s.Clear(path)
	if err != nil {
		return err
	}
	if below, err := s.Lookup(path); err != nil || below.Info == nil {
		return err
	}
	return Hide(top)
}

// Apply makes the changes. The files that it writes have the present time, and
// the folders that it empties are removed, since a tree has no empty ones.
func (s Stack) Apply(ctx context.Context, blobs store.Reader, changes tree.Changeset) error {
	emptied := map[string]bool{}
	for _, e := range changes {
		if e.Kind == tree.Gone {
			if err := s.Remove(e.Path); err != nil {
				return err
			}
			dir, _ := tree.Split(e.Path)
			emptied[dir] = true
		}
	}
	for dir := range emptied {
		if err := s.prune(dir); err != nil {
			return err
		}
	}
	for _, e := range changes {
		if e.Kind == tree.Gone {
			continue
		}
		if err := s.Put(e.Path, func(at string) error { return tree.Place(ctx, blobs, e, at) }); err != nil {
			return err
		}
	}
	return nil
}

// prune removes dir and the folders above it, as far as they are empty.
func (s Stack) prune(dir string) error {
	for ; dir != ""; dir, _ = tree.Split(dir) {
		n, err := s.Lookup(dir)
		if err != nil || n.Kind != tree.Dir {
			return err
		}
		if err := n.Dir.Walk("", func(string, Node) error { return fs.SkipAll }); errors.Is(err, fs.SkipAll) {
			return nil
		} else if err != nil {
			return err
		}
		if err := s.Remove(dir); err != nil {
			return err
		}
	}
	return nil
}

// CopyTo copies all that the stack shows into the folder dir, with modes, owners and times.
func (s Stack) CopyTo(ctx context.Context, dir string) error {
	return s.Walk("", func(path string, n Node) error {
		if err := ctx.Err(); err != nil {
			return err
		}
		to := dir + "/" + path
		switch n.Kind {
		case tree.Gone:
			return nil
		case tree.Dir:
			return cmp.Or(tree.Mkdir(to), give(to, n.Owner()))
		case tree.Link:
			return copyLink(n, to)
		default:
			return copyFile(n, to)
		}
	})
}

func copyFile(n Node, to string) error {
	from, err := n.Open()
	if err != nil {
		return err
	}
	defer from.Close()
	err = disk.Create(to, n.Info.Mode().Perm(), disk.From(from))
	if err != nil {
		return err
	}
	return cmp.Or(owner.Chtimes(to, n.Info.ModTime()), give(to, n.Owner()))
}

func copyLink(n Node, to string) error {
	target, err := owner.Readlink(n.Path)
	if err != nil {
		return err
	}
	return cmp.Or(owner.Symlink(target, to), give(to, n.Owner()))
}
