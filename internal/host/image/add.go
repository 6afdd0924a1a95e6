package image

import (
	"archive/tar"
	"bufio"
	"compress/bzip2"
	"compress/gzip"
	"context"
	"errors"
	"io"
	"os"
	"path"
	"strings"

	"github.com/klauspost/compress/zstd"
	"github.com/moby/buildkit/frontend/dockerfile/parser"
	"github.com/ulikunitz/xz"

	"github.com/trvs/trvs/internal/core/fault"
	"github.com/trvs/trvs/internal/host/owner"
	"github.com/trvs/trvs/internal/host/tree"
)

func isRemote(source string) bool {
	return strings.Contains(source, "://") || strings.HasPrefix(source, "git@")
}

func remoteAdd(n *parser.Node) error {
	return fault.New(Unsupported, "line %d of the Dockerfile has ADD of a URL, which trvs does not build", n.StartLine).
		Then("fetch it in a RUN step, or put the file beside the Dockerfile")
}

// unpacked returns the source that ADD makes of a file. As with Docker, its bytes tell an archive, and its name does not.
func (b *builder) unpacked(ctx context.Context, n *parser.Node, file source, e tree.Entry) (source, error) {
	read := func(use func(io.Reader) error) error {
		blob, err := b.blobs().Open(ctx, e.Digest)
		if err != nil {
			return err
		}
		defer blob.Close()
		return use(blob)
	}
	err := read(func(blob io.Reader) error {
		file.folder = readTar(blob, func(entries *tar.Reader) error {
			_, err := entries.Next()
			return err
		}) == nil
		return nil
	})
	if file.folder {
		file.write = func(w *writer, to string) error {
			err := read(func(blob io.Reader) error {
				return readTar(blob, func(entries *tar.Reader) error { return w.extract(ctx, entries, to) })
			})
			if _, ofDisk := errors.AsType[*os.PathError](err); err == nil || ofDisk || ctx.Err() != nil || fault.CodeOf(err) != "" {
				return err
			}
			return fault.New(BuildFailed, "line %d of the Dockerfile cannot unpack %s: %w", n.StartLine, e.Path, err).Then("make that archive again")
		}
	}
	return file, err
}

func readTar(blob io.Reader, use func(*tar.Reader) error) (err error) {
	buffered := bufio.NewReader(blob)
	magic, _ := buffered.Peek(6) // a shorter file is no archive
	var plain io.Reader = buffered
	switch magic := string(magic); {
	case strings.HasPrefix(magic, "\x1f\x8b\x08"):
		plain, err = gzip.NewReader(buffered)
	case strings.HasPrefix(magic, "BZh"):
		plain = bzip2.NewReader(buffered)
	case magic == "\xfd7zXZ\x00":
		plain, err = xz.NewReader(buffered)
	case strings.HasPrefix(magic, "\x28\xb5\x2f\xfd"):
		z, err := zstd.NewReader(buffered, zstd.WithDecoderConcurrency(1))
		if err != nil {
			return err
		}
		defer z.Close()
		plain = z
	}
	if err != nil {
		return err
	}
	return use(tar.NewReader(io.LimitReader(plain, MaxLayerBytes)))
}

// extract unpacks an archive over a folder, as tar -x does. Devices and FIFOs are left out.
func (w *writer) extract(ctx context.Context, entries *tar.Reader, dir string) error {
	if _, err := w.mkdirs(dir); err != nil {
		return err
	}
	for range MaxLayerFiles {
		h, err := entries.Next()
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		if err := errors.Join(ctx.Err(), w.extractOne(h, entries, dir)); err != nil {
			return err
		}
	}
	return unsafe("an archive has more than %d entries", MaxLayerFiles)
}

func (w *writer) extractOne(h *tar.Header, content io.Reader, dir string) error {
	name, err := inside(h.Name)
	if err != nil || name == "" {
		return err
	}
	switch to, a := path.Join(dir, name), (attributes{h.FileInfo().Mode(), owner.ID{UID: h.Uid, GID: h.Gid}}); h.Typeflag {
	case tar.TypeDir:
		return w.folder(to, a)
	case tar.TypeReg, tar.TypeGNUSparse:
		return w.file(to, a, func(at string) error { return writeFile(at, h, content) })
	case tar.TypeSymlink:
		return w.file(to, a, func(at string) error { return owner.Symlink(h.Linkname, at) })
	case tar.TypeLink:
		first, err := inside(h.Linkname)
		if err != nil {
			return err
		}
		if linked, err := w.link(path.Join(dir, first), to); err != nil || linked {
			return err
		}
		return unsafe("%.200q is a hard link to %.200q, which is no file of the archive", h.Name, h.Linkname)
	}
	return nil
}
