package tree

import (
	"bytes"
	"context"
	"io"
	"slices"

	"github.com/trvs/trvs/internal/core/digest"
	"github.com/trvs/trvs/internal/core/patch"
	"github.com/trvs/trvs/internal/core/xslices"
	"github.com/trvs/trvs/internal/host/store"
)

// MaxChangedFile limits the size of one file of a changeset, which a diff must hold in memory. A larger one is left out and named.
const MaxChangedFile = 256 << 20

// Changeset says what some paths hold afterwards, sorted by path. Deletions
// take effect first; a file then replaces whatever is in its way.
type Changeset []Entry

// Sorted sorts c and returns it.
func (c Changeset) Sorted() Changeset {
	slices.SortFunc(c, byPath)
	return c
}

// Paths returns each entry's path.
func (c Changeset) Paths() []string { return xslices.Map(c, func(e Entry) string { return e.Path }) }

// Encode returns the stored form.
func (c Changeset) Encode() []byte { return encode(c) }

// DecodeChangeset reads the stored form.
func DecodeChangeset(data []byte) (Changeset, error) { return decode(data, "fxl-") }

// ReadChangeset reads a stored changeset. The zero digest gives an empty one.
func ReadChangeset(ctx context.Context, blobs store.Reader, d digest.Digest) (Changeset, error) {
	if d.IsZero() {
		return nil, nil
	}
	data, err := store.Bytes(ctx, blobs, d, maxListBytes)
	if err != nil {
		return nil, err
	}
	return DecodeChangeset(data)
}

// Diff writes c as a patch to t that git apply accepts. blobs holds c's files.
func (t *Tree) Diff(ctx context.Context, w io.Writer, c Changeset, blobs store.Reader) error {
	for _, after := range c {
		before, err := t.Lookup(ctx, after.Path)
		if err != nil {
			return err
		}
		if before == after {
			continue
		}
		old, err := load(ctx, t.Blobs, before)
		if err != nil {
			return err
		}
		now, err := load(ctx, blobs, after)
		if err != nil {
			return err
		}
		if old == nil && now == nil {
			continue
		}
		if err := patch.Write(w, after.Path, old, now); err != nil {
			return err
		}
	}
	return nil
}

// load returns nil for a folder or for nothing.
func load(ctx context.Context, blobs store.Reader, e Entry) (*patch.File, error) {
	var f patch.File
	switch e.Kind {
	case File:
		f.Mode = patch.Regular
	case Exec:
		f.Mode = patch.Executable
	case Link:
		f.Mode = patch.Symlink
	default:
		return nil, nil
	}
	data := bytes.NewBuffer(make([]byte, 0, min(e.Size, MaxChangedFile)))
	err := store.Copy(ctx, data, blobs, e.Digest)
	f.Data = data.Bytes()
	return &f, err
}

// Source presents t to the patch applier.
func (t *Tree) Source(ctx context.Context) patch.Source { return source{ctx, t} }

type source struct {
	ctx  context.Context
	tree *Tree
}

func (s source) File(path string) (patch.File, bool, error) {
	e, err := s.tree.Lookup(s.ctx, path)
	if err != nil {
		return patch.File{}, false, err
	}
	f, err := load(s.ctx, s.tree.Blobs, e)
	if f == nil {
		return patch.File{}, false, err
	}
	return *f, true, err
}

func (s source) List(dir string) ([]string, error) {
	files, err := s.tree.Files(s.ctx, dir, nil)
	return files.Paths(), err
}

// FromEdits stores the files of an applied patch and returns its changeset.
func FromEdits(ctx context.Context, w store.Writer, edits []patch.Edit) (Changeset, error) {
	c := make(Changeset, len(edits))
	for i, edit := range edits {
		c[i] = Entry{Path: edit.Path, Kind: Gone}
		if edit.File == nil {
			continue
		}
		d, err := store.PutBytes(ctx, w, edit.File.Data)
		if err != nil {
			return nil, err
		}
		kind := map[patch.Mode]Kind{patch.Regular: File, patch.Executable: Exec, patch.Symlink: Link}[edit.File.Mode]
		c[i] = Entry{Path: edit.Path, Kind: kind, Digest: d, Size: int64(len(edit.File.Data))}
	}
	return c.Sorted(), nil
}
