package stack

import (
	"cmp"
	"io/fs"
	"path/filepath"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/trvs/trvs/internal/host/owner"
	"github.com/trvs/trvs/internal/host/tree"
)

// Owner returns whose the node is, which is root's outside an image with users.
func (n Node) Owner() owner.ID { return owner.Of(n.Info) }

// give makes a new file another's. It is root's already, but for the group that a set-gid folder passes on.
func give(at string, who owner.ID) error {
	if who == (owner.ID{}) {
		if !owner.InUse() {
			return nil
		}
		if info, err := owner.Lstat(at); err != nil || owner.Of(info) == who {
			return err
		}
	}
	return owner.Lchown(at, who)
}

// inherit gives a new file the owner of the one that it replaces or, if that is nil, of its folder.
func inherit(at string, replaced fs.FileInfo) (err error) {
	if replaced == nil && owner.InUse() {
		if replaced, err = owner.Lstat(filepath.Dir(at)); err != nil {
			return err
		}
	}
	return give(at, owner.Of(replaced))
}

// Put has create make a file or a link at path, in place of whatever is in its way.
func (s Stack) Put(path string, create func(at string) error) (err error) {
	var replaced Node
	if owner.InUse() {
		if replaced, err = s.Lookup(path); err != nil {
			return err
		}
	}
	at, err := s.Clear(path)
	if err == nil {
		err = create(at)
	}
	if err != nil {
		return err
	}
	return inherit(at, replaced.Info)
}

// Copy puts at path a copy of a file, a link or a FIFO, with its owner and its whole mode.
func (s Stack) Copy(n Node, path string) error {
	at, err := s.Clear(path)
	switch {
	case err != nil:
	case n.Kind == tree.Link:
		return copyLink(n, at)
	case n.Regular():
		err = copyFile(n, at)
	default:
		err = cmp.Or(owner.Mknod(at, unix.S_IFIFO|0o600), give(at, n.Owner()))
	}
	if err != nil || n.Regular() && n.Info.Mode()&Permissions == n.Info.Mode().Perm() {
		return err
	}
	return owner.Chmod(at, n.Info.Mode()&Permissions)
}

// Raise brings what is at path into the top layer, where it can be changed, and returns it. Its Info is nil if there is nothing.
func (s Stack) Raise(path string) (Node, error) {
	n, err := s.Lookup(path)
	switch top := s[0] + "/" + path; {
	case err != nil || n.Info == nil || n.Path == top:
		return n, err
	case n.Info.Mode()&fs.ModeSocket != 0: // nothing listens there any more
		return Node{Kind: tree.Gone}, nil
	case n.Kind == tree.Dir:
		_, err = s.Mkdirs(path)
	default:
		err = s.Copy(n, path)
	}
	if err != nil {
		return n, err
	}
	return s.Lookup(path)
}

// Chown gives what is at path, if anything, to a user. Its mode stays.
func (s Stack) Chown(path string, who owner.ID) error {
	n, err := s.Lookup(path)
	if err != nil || n.Owner() == who || !owner.InUse() {
		return err
	}
	if n, err = s.Raise(path); err != nil || n.Info == nil {
		return err
	}
	if err := owner.Lchown(n.Path, who); err != nil || n.Info.Mode()&(fs.ModeSetuid|fs.ModeSetgid) == 0 {
		return err
	}
	return owner.Chmod(n.Path, n.Info.Mode()&Permissions)
}

// ChownAll is [Stack.Chown] for path and all below it. It copies only what is another's.
func (s Stack) ChownAll(path string, who owner.ID) error {
	if err := s.Chown(path, who); err != nil {
		return err
	}
	n, err := s.Lookup(path)
	if err != nil {
		return err
	}
	return n.Dir.Walk(path, func(path string, n Node) error {
		if n.Owner() == who {
			return nil
		}
		return s.Chown(path, who)
	})
}

// MkdirsAs is [Stack.Mkdirs], and the folders that it adds belong to a user.
func (s Stack) MkdirsAs(path string, who owner.ID) (Stack, error) {
	if path == "" {
		return s, nil
	}
	for name := range strings.SplitSeq(path, "/") {
		was, err := s.Child(name)
		if err != nil {
			return nil, err
		}
		if s, err = s.Mkdirs(name); err == nil && was.Kind != tree.Dir {
			err = give(s[0], who)
		}
		if err != nil {
			return nil, err
		}
	}
	return s, nil
}
