package image

import (
	"archive/tar"
	"io/fs"
	"maps"
	"slices"
	"strings"

	"github.com/trvs/trvs/internal/core/digest"
	"github.com/trvs/trvs/internal/host/owner"
	"github.com/trvs/trvs/internal/host/stack"
	"github.com/trvs/trvs/internal/host/tree"
)

// users reports whether the store's images have real users.
func (s Store) users() bool {
	if s.OneUser {
		return false
	}
	m, _ := owner.Range()
	return m != nil
}

// withOwners returns the key under which the cache has a layer. One with owners holds the machine's ids.
func (s Store) withOwners(key digest.Digest) digest.Digest {
	if !s.users() {
		return key
	}
	m, _ := owner.Range()
	return digest.OfParts("owners.v1", key.String(), m.String())
}

// ownership is what an entry of an archive says of its owner and its mode.
type ownership struct {
	owner.ID
	mode fs.FileMode
}

func ownershipOf(h *tar.Header) ownership {
	return ownership{owner.ID{UID: h.Uid, GID: h.Gid}, h.FileInfo().Mode()}
}

// apply completes a file that was made as root's, with no set-id bit.
func (o ownership) apply(path string) error {
	if o.ID != (owner.ID{}) {
		if err := owner.Lchown(path, o.ID); err != nil {
			return err
		}
	}
	made := o.mode.Perm() | 0o400
	if o.mode.IsDir() {
		made = o.mode&stack.Permissions | 0o700
	}
	mode := o.mode & stack.Permissions
	if o.UID == 0 {
		mode |= made
	}
	if o.mode&fs.ModeSymlink != 0 || mode == made && o.mode&fs.ModeNamedPipe == 0 {
		return nil
	}
	return owner.Chmod(path, mode)
}

func (u *unpacker) noteFolder(at string, h *tar.Header) {
	path := strings.TrimPrefix(at, u.root[0]+"/")
	if delete(u.owned, path); u.users && (h.Uid != 0 || h.Gid != 0) {
		u.owned[path] = ownershipOf(h)
	}
}

// giveFolders looks each folder up again, since a later entry may have put a link on the way to it.
func (u *unpacker) giveFolders() error {
	for _, path := range slices.Backward(slices.Sorted(maps.Keys(u.owned))) {
		n, err := u.root.Lookup(path)
		if err == nil && n.Kind == tree.Dir {
			err = u.owned[path].apply(n.Path)
		}
		if err != nil {
			return err
		}
	}
	return nil
}
