package stack

import (
	"cmp"
	"io/fs"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/trvs/trvs/internal/host/owner"
	"github.com/trvs/trvs/internal/host/tree"
)

// Resolve follows the links in a path as a process whose root is the stack
// would, so none leads out. It returns a clean, relative path, which need not exist.
func (s Stack) Resolve(path string) (string, error) {
	const maxLinks = 40
	at, links := "", 0
	for rest := path; rest != ""; {
		var name string
		if name, rest, _ = strings.Cut(rest, "/"); name == "" || name == "." {
			continue
		}
		if name == ".." {
			at, _ = tree.Split(at)
			continue
		}
		n, err := s.Lookup(tree.Join(at, name))
		if err != nil {
			return "", err
		}
		if n.Kind != tree.Link {
			at = tree.Join(at, name)
			continue
		}
		target, err := owner.Readlink(n.Path)
		if err != nil {
			return "", err
		}
		if links++; links > maxLinks {
			return "", &fs.PathError{Op: "resolve", Path: path, Err: unix.ELOOP}
		}
		if rest = target + "/" + rest; strings.HasPrefix(target, "/") {
			at = ""
		}
	}
	return at, nil
}

// Follow is [Stack.Lookup] of what [Stack.Resolve] gives.
func (s Stack) Follow(path string) (Node, error) {
	path, err := s.Resolve(path)
	if err != nil || path == "" {
		return Node{Kind: tree.Dir, Dir: s}, err
	}
	return s.Lookup(path)
}

// Hide makes the mark at path, in one layer, that hides that name in the layers below.
func Hide(path string) error {
	return owner.Mknod(path, unix.S_IFCHR)
}

// MakeOpaque marks a folder of one layer as hiding the folders below it.
func MakeOpaque(dir string) error {
	return owner.Mark(dir, opaqueAttr)
}

// CopyFile copies a regular file, with its permissions, owner and time, to a path where nothing is.
func (n Node) CopyFile(to string) error { return copyFile(n, to) }

// Permissions are the bits of a mode that chmod sets.
const Permissions = fs.ModePerm | fs.ModeSetuid | fs.ModeSetgid | fs.ModeSticky

// mkdirLike makes a folder over a lower one. The topmost folder's mode and owner are those that show.
func mkdirLike(top string, lower fs.FileInfo) error {
	mode, who := lower.Mode()&Permissions, owner.Of(lower)
	if who.UID == 0 {
		mode |= 0o700
	}
	if err := owner.Mkdir(top, 0o700); err != nil {
		return err
	}
	return cmp.Or(give(top, who), owner.Chmod(top, mode))
}
