package image

import (
	"cmp"
	"context"
	"io/fs"
	"path"
	"slices"
	"strconv"
	"strings"
	"syscall"

	"github.com/trvs/trvs/internal/core/digest"
	"github.com/trvs/trvs/internal/host/box"
	"github.com/trvs/trvs/internal/host/cache"
	"github.com/trvs/trvs/internal/host/owner"
	"github.com/trvs/trvs/internal/host/runner"
	"github.com/trvs/trvs/internal/host/stack"
	"github.com/trvs/trvs/internal/host/tree"
)

// writer puts files into the image that is being built. It goes through the
// image's links to folders, and none of them leads it out of the image.
type writer struct {
	root  stack.Stack
	users bool // the image's files have owners
	// chown and chmod take the place of what a source has. They may be nil and "".
	chown *owner.ID
	chmod string
	// copied has where each file with several names was written first.
	copied map[[2]uint64]string
}

// attributes are those of a file in its source.
type attributes struct {
	mode fs.FileMode
	who  owner.ID
}

func (b *builder) writer(in *box.Box, chown, chmod string) (*writer, error) {
	root, err := in.Root()
	w := &writer{root: root, users: b.root.Users, chmod: chmod, copied: map[[2]uint64]string{}}
	if err == nil && chown != "" {
		w.chown = new(owner.ID)
		*w.chown, err = b.root.Owner(chown)
	}
	return w, err
}

// mkdirs makes the folders of an absolute path that are missing, and returns the path with no link in it.
func (w *writer) mkdirs(dir string) (string, error) {
	resolved, err := w.root.Resolve(dir)
	if err != nil {
		return "", err
	}
	_, err = w.root.MkdirsAs(resolved, *cmp.Or(w.chown, new(owner.ID)))
	return resolved, err
}

// top makes the folder that a source's contents go into. One that is there keeps its attributes.
func (w *writer) top(to string, a attributes) error {
	if n, err := w.root.Follow(to); err != nil || n.Kind == tree.Dir {
		return err
	}
	return w.folder(to, a)
}

func (w *writer) folder(to string, a attributes) error {
	dir, err := w.mkdirs(to)
	if err != nil || dir == "" {
		return err
	}
	return w.set(w.root[0]+"/"+dir, a, 0o700)
}

// file has create make a file or a link, in place of what was there.
func (w *writer) file(to string, a attributes, create func(at string) error) error {
	at, err := w.clear(to)
	if err == nil {
		err = create(at)
	}
	if err != nil {
		return err
	}
	return w.set(at, a, 0o400)
}

func (w *writer) clear(to string) (string, error) {
	dir, err := w.mkdirs(path.Dir(to))
	if err != nil {
		return "", err
	}
	return w.root.Clear(tree.Join(dir, path.Base(to)))
}

// set gives a file its attributes, and its owner at least the permissions in least.
func (w *writer) set(at string, a attributes, least fs.FileMode) error {
	who, mode := *cmp.Or(w.chown, &a.who), a.mode&stack.Permissions
	if w.users {
		if err := owner.Lchown(at, who); err != nil {
			return err
		}
	}
	if a.mode&fs.ModeSymlink != 0 {
		return nil
	}
	if given, err := strconv.ParseUint(w.chmod, 8, 12); err == nil {
		mode = owner.Mode(uint32(given))
	}
	if !w.users {
		mode &^= fs.ModeSetuid | fs.ModeSetgid
	}
	return owner.Chmod(at, mode|least)
}

// link gives a file that this step has written a second name.
func (w *writer) link(first, to string) (bool, error) {
	at, err := w.clear(to)
	if err != nil {
		return false, err
	}
	n, err := target(w.root, strings.TrimPrefix(first, "/"))
	if err != nil || !n.Regular() || !strings.HasPrefix(n.Path, w.root[0]+"/") {
		return false, err
	}
	return true, owner.Link(n.Path, at)
}

// copy writes a file or a folder of another image.
func (w *writer) copy(ctx context.Context, n stack.Node, to string) error {
	if n.Kind != tree.Dir {
		return w.copyOne(n, to)
	} else if n.Info != nil { // the root has none
		if err := w.top(to, attributesOf(n)); err != nil {
			return err
		}
	} else if _, err := w.mkdirs(to); err != nil {
		return err
	}
	return n.Dir.Walk("", func(name string, n stack.Node) error {
		if err := ctx.Err(); err != nil {
			return err
		}
		return w.copyOne(n, path.Join(to, name))
	})
}

func attributesOf(n stack.Node) attributes { return attributes{n.Info.Mode(), n.Owner()} }

func (w *writer) copyOne(n stack.Node, to string) error {
	switch n.Kind {
	case tree.Gone:
		return nil
	case tree.Dir:
		return w.folder(to, attributesOf(n))
	case tree.Link:
		target, err := owner.Readlink(n.Path)
		if err != nil {
			return err
		}
		return w.file(to, attributesOf(n), func(at string) error { return owner.Symlink(target, at) })
	}
	if stat, ok := n.Info.Sys().(*syscall.Stat_t); ok && stat.Nlink > 1 {
		id := [2]uint64{uint64(stat.Dev), stat.Ino} //nolint:unconvert // its type differs between systems
		if first, again := w.copied[id]; !again {
			w.copied[id] = to
		} else if linked, err := w.link(first, to); linked || err != nil {
			return err
		}
	}
	return w.file(to, attributesOf(n), n.CopyFile)
}

// WithOpenFolders returns an image with folders in it that any user may write to.
func (s Store) WithOpenFolders(ctx context.Context, r *Root, dirs ...string) (*Root, error) {
	with := *r
	with.Key = digest.OfParts(append([]string{"image folders.v1", r.Key.String()}, dirs...)...)
	layer, err := s.Cache.Layer(ctx, with.Key, cache.Label{Kind: stepKind, Of: "/" + dirs[0]}, func(layer string) error {
		if err := tree.Mkdir(layer); err != nil {
			return err
		}
		root, err := slices.Concat(stack.Stack{layer}, r.Layers).Mkdirs(runner.System)
		for _, dir := range dirs {
			if err == nil {
				err = (&writer{root: root, users: r.Users}).folder(dir, attributes{mode: 0o777})
			}
		}
		return err
	})
	with.Layers = slices.Concat(stack.Stack{layer}, r.Layers)
	return &with, err
}
