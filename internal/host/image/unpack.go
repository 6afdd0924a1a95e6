package image

import (
	"archive/tar"
	"errors"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"golang.org/x/sys/unix"

	"github.com/trvs/trvs/internal/core/fault"
	"github.com/trvs/trvs/internal/host/disk"
	"github.com/trvs/trvs/internal/host/owner"
	"github.com/trvs/trvs/internal/host/runner"
	"github.com/trvs/trvs/internal/host/stack"
	"github.com/trvs/trvs/internal/host/tree"
)

const (
	whiteoutPrefix = ".wh."
	opaqueName     = ".wh..wh..opq"
	linksFile      = "links.json"
)

// link is a hard link whose target lies in a lower layer, and so depends on the image.
type link struct{ Path, Target string }

func unsafe(format string, args ...any) error {
	return fault.New(Unsafe, format, args...).Then("build the image again with an ordinary tool, or use another")
}

// unpack writes a layer's archive into the new folder dir, in the form that an
// overlay reads. Devices and attributes are left out, and so, without users, are owners and
// the set-id bits of files. Root may always read its files and change its folders.
func unpack(archive io.Reader, dir string, users bool) error {
	u := &unpacker{root: stack.Stack{filepath.Join(dir, runner.System)}, users: users, dirs: map[string]string{}, owned: map[string]ownership{}}
	if err := errors.Join(tree.Mkdir(dir), tree.Mkdir(u.root[0])); err != nil {
		return err
	}
	entries := tar.NewReader(archive)
	for count := 1; ; count++ {
		h, err := entries.Next()
		if err == io.EOF {
			return u.finish(dir)
		} else if err != nil {
			return unsafe("it is not a whole archive: %w", err)
		} else if count > MaxLayerFiles {
			return unsafe("it has more than %d entries", MaxLayerFiles)
		}
		if err := u.entry(h, entries); err != nil {
			return err
		}
	}
}

type unpacker struct {
	root  stack.Stack
	users bool
	// owned has the folders that are not root's, by their paths. They are given away last, since filling them costs more afterwards.
	owned map[string]ownership
	// dirs maps folders, as the archive names them, to where they are. It is
	// emptied whenever something is replaced, which may change where a name leads.
	dirs   map[string]string
	hidden []string
	links  []link
}

// inside cleans a name of the archive, and refuses one that climbs out.
func inside(name string) (string, error) {
	clean := path.Clean(strings.TrimLeft(name, "/"))
	if clean == "." {
		return "", nil
	}
	if !tree.ValidPath(clean) {
		return "", unsafe("its entry %.200q leads outside the image, or is too long", name)
	}
	return clean, nil
}

// folder makes a folder, following the layer's own links only within the layer.
func (u *unpacker) folder(name string) (string, error) {
	if dir, ok := u.dirs[name]; ok {
		return dir, nil
	}
	resolved, err := u.root.Resolve(name)
	if err != nil {
		return "", unsafe("%w", err)
	}
	// Mkdirs puts a folder only in place of a file, which no known name leads through.
	made, err := u.root.Mkdirs(resolved)
	if err != nil {
		return "", err
	}
	u.dirs[name] = made[0]
	return made[0], nil
}

func (u *unpacker) entry(h *tar.Header, content io.Reader) error {
	name, err := inside(h.Name)
	if err != nil || name == "" || h.Typeflag == tar.TypeXGlobalHeader {
		return err
	}
	dir, base := tree.Split(name)
	parent, err := u.folder(dir)
	if err != nil {
		return err
	}
	if gone, ok := strings.CutPrefix(base, whiteoutPrefix); base == opaqueName {
		return stack.MakeOpaque(parent)
	} else if ok && !tree.ValidPath(gone) {
		return unsafe("its whiteout %.200q leads outside its folder", h.Name)
	} else if ok {
		u.hidden = append(u.hidden, tree.Join(dir, gone))
		return nil
	}
	to, mode := parent+"/"+base, h.FileInfo().Mode()
	if h.Typeflag == tar.TypeDir {
		u.noteFolder(to, h)
	}
	if old, err := os.Lstat(to); err == nil && old.IsDir() && h.Typeflag == tar.TypeDir {
		return os.Chmod(to, mode&stack.Permissions|0o700)
	} else if err == nil {
		clear(u.dirs)
		if err := disk.RemoveAll(to); err != nil {
			return err
		}
	}
	switch h.Typeflag {
	case tar.TypeDir:
		return errors.Join(os.Mkdir(to, 0o700), os.Chmod(to, mode&stack.Permissions|0o700))
	case tar.TypeReg, tar.TypeGNUSparse:
		err = writeFile(to, h, content)
	case tar.TypeSymlink:
		err = os.Symlink(h.Linkname, to)
	case tar.TypeLink:
		return u.hardLink(to, h.Linkname)
	case tar.TypeFifo:
		err = os.NewSyscallError("mkfifo", unix.Mkfifo(to, uint32(mode.Perm())))
	default:
		return nil
	}
	if err != nil || !u.users {
		return err
	}
	return ownershipOf(h).apply(to)
}

func writeFile(to string, h *tar.Header, content io.Reader) error {
	if h.Size > MaxLayerBytes {
		return unsafe("its file %.200q is larger than %d GiB", h.Name, MaxLayerBytes>>30)
	}
	err := disk.Create(to, h.FileInfo().Mode().Perm()|0o400, disk.From(content))
	if err != nil {
		return err
	}
	return owner.Chtimes(to, h.ModTime)
}

// target finds what a hard link names. Its last part is not followed.
func target(root stack.Stack, name string) (stack.Node, error) {
	dir, base := tree.Split(name)
	parent, err := root.Follow(dir)
	if err != nil {
		return parent, err
	}
	return parent.Dir.Child(base)
}

func (u *unpacker) hardLink(to, linkname string) error {
	name, err := inside(linkname)
	if err != nil {
		return err
	}
	switch n, err := target(u.root, name); {
	case err != nil:
		return err
	case n.Kind == tree.Dir:
		return unsafe("it has a hard link to the folder %.200q", linkname)
	case n.Info == nil:
		u.links = append(u.links, link{strings.TrimPrefix(to, u.root[0]+"/"), name})
		return nil
	default:
		return owner.Link(n.Path, to)
	}
}

// finish makes the whiteouts. They speak only of lower layers, wherever in the archive they stand.
func (u *unpacker) finish(dir string) error {
	for _, name := range u.hidden {
		in, base := tree.Split(name)
		parent, err := u.root.Follow(in)
		if err != nil {
			return err
		} else if parent.Kind != tree.Dir {
			continue
		}
		at := parent.Dir[0] + "/" + base
		if info, missing := os.Lstat(at); missing != nil {
			err = stack.Hide(at)
		} else if info.IsDir() {
			err = stack.MakeOpaque(at)
		}
		if err != nil {
			return err
		}
	}
	if err := u.giveFolders(); err != nil || len(u.links) == 0 {
		return err
	}
	data, err := json.Marshal(u.links, jsontext.AllowInvalidUTF8(true))
	if err != nil {
		return err
	}
	return disk.Create(filepath.Join(dir, linksFile), 0o644, disk.Data(data))
}

func readLinks(layer string) (links []link, err error) {
	data, err := disk.ReadFile(filepath.Join(layer, linksFile), 256<<20)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	err = json.Unmarshal(data, &links)
	return links, err
}

// copyLinks makes the layer in dir that gives each link a copy of its target.
func copyLinks(links []link, below stack.Stack, dir string) error {
	if err := tree.Mkdir(dir); err != nil {
		return err
	}
	root, err := slices.Concat(stack.Stack{dir}, below).Mkdirs(runner.System)
	if err != nil {
		return err
	}
	for _, l := range links {
		n, err := target(root, l.Target)
		if err == nil && !n.Regular() {
			err = unsafe("%.200q is a hard link to %.200q, which is no file of the image", l.Path, l.Target)
		}
		if err != nil {
			return err
		}
		if err := root.Copy(n, l.Path); err != nil {
			return err
		}
	}
	return nil
}
