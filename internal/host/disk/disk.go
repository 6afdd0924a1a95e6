// Package disk is the one place that reads bounded files, writes atomically,
// locks and removes.
//
// Whatever is published here is whole or absent, even after a power cut.
package disk

import (
	"bytes"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/trvs/trvs/internal/core/canon"
	"github.com/trvs/trvs/internal/core/digest"
	"github.com/trvs/trvs/internal/core/text"
	"github.com/trvs/trvs/internal/host/owner"
)

// ErrTooLarge is wrapped by reads that pass their limit.
var ErrTooLarge = errors.New("too large")

// ErrNotRegular is wrapped when a file is a folder, a FIFO or a device.
var ErrNotRegular = errors.New("not a regular file")

// TempPrefix starts the name of whatever is not yet published. Readers ignore
// such names, and whoever holds a folder's lock may remove them.
const TempPrefix = ".tmp-"

// TempName returns an unused name in dir.
func TempName(dir string) string { return filepath.Join(dir, TempPrefix+rand.Text()[:13]) }

// Open opens a regular file for reading. It never blocks on a FIFO.
func Open(path string) (*os.File, fs.FileInfo, error) {
	f, err := owner.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return nil, nil, err
	}
	info, err := f.Stat()
	if err == nil && !info.Mode().IsRegular() {
		err = &fs.PathError{Op: "open", Path: path, Err: ErrNotRegular}
	}
	if err != nil {
		return nil, nil, errors.Join(err, f.Close())
	}
	return f, info, nil
}

// ReadFile reads a regular file of at most limit bytes.
func ReadFile(path string, limit int64) ([]byte, error) {
	f, info, err := Open(path)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	if info.Size() > limit {
		return nil, fmt.Errorf("%s is %w: %d bytes, and the limit is %d", path, ErrTooLarge, info.Size(), limit)
	}
	data := make([]byte, info.Size())
	if _, err := io.ReadFull(f, data); err != nil {
		return nil, &fs.PathError{Op: "read", Path: path, Err: err}
	}
	return data, nil
}

// Hash returns the digest of a regular file, and what the file was when it was opened.
func Hash(path string) (digest.Digest, fs.FileInfo, error) {
	f, info, err := Open(path)
	if err != nil {
		return digest.Digest{}, nil, err
	}
	defer f.Close()
	d, _, err := digest.Read(f)
	return d, info, err
}

// Has reports whether there is anything, even a broken link, at the path with these elements.
func Has(elem ...string) bool {
	_, err := os.Lstat(filepath.Join(elem...))
	return err == nil
}

// Create makes a file that must not exist, with exactly the given mode. It is
// neither atomic nor durable: it fills a folder that is published later.
func Create(path string, perm fs.FileMode, write func(io.Writer) error) error {
	// O_NONBLOCK means nothing to a file, but spares Go four calls to find that out.
	f, err := owner.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL|syscall.O_NONBLOCK, perm)
	if err != nil {
		return err
	}
	if err = write(f); err == nil {
		err = f.Chmod(perm)
	}
	if closeErr := f.Close(); err == nil {
		err = closeErr
	}
	return err
}

// Data returns a function that writes data, for [Create] and [Write].
func Data(data []byte) func(io.Writer) error { return From(bytes.NewReader(data)) }

// From is [Data] for what r holds.
func From(r io.Reader) func(io.Writer) error {
	return func(w io.Writer) error {
		_, err := io.Copy(w, r)
		return err
	}
}

// CreateAll is [Create], and makes the folders above the file too.
func CreateAll(path string, perm fs.FileMode, write func(io.Writer) error) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	return Create(path, perm, write)
}

// Write replaces path, atomically and durably, with what write produces.
func Write(path string, perm fs.FileMode, write func(io.Writer) error) error {
	temp := TempName(filepath.Dir(path))
	err := Create(temp, perm, write)
	if err == nil {
		err = Publish(temp, path)
	}
	if err != nil {
		_ = os.Remove(temp)
	}
	return err
}

// WriteFile replaces path with data, atomically and durably.
func WriteFile(path string, data []byte) error { return Write(path, 0o644, Data(data)) }

// Publish makes the file or folder temp durable and renames it to path. If
// path is a folder that holds anything, the error wraps [fs.ErrExist].
func Publish(temp, path string) error {
	var paths []string
	err := owner.WalkDir(temp, func(p string, d fs.DirEntry, err error) error {
		if err != nil || len(paths) > fewFiles {
			return filepath.SkipAll
		}
		if d.IsDir() || d.Type().IsRegular() {
			paths = append(paths, p)
		}
		return nil
	})
	if err != nil {
		return err
	}
	if err := Sync(paths...); err != nil {
		return err
	}
	if err := os.Rename(temp, path); err != nil {
		return err
	}
	return Sync(filepath.Dir(path))
}

// RemoveAll removes path and all below it, whatever modes and owners a command left there.
func RemoveAll(path string) error {
	if err := os.RemoveAll(path); !errors.Is(err, fs.ErrPermission) {
		return err
	}
	if parent, err := os.OpenRoot(filepath.Dir(path)); err == nil {
		unlock(parent, filepath.Base(path))
		_ = parent.Close()
	}
	return owner.RemoveAll(path)
}

// unlock opens up the folder name and those in it. It descends by handle,
// because a command can nest folders deeper than a path can name.
func unlock(parent *os.Root, name string) {
	if info, err := parent.Lstat(name); err != nil || !info.IsDir() {
		return
	}
	_ = parent.Chmod(name, 0o700)
	dir, err := parent.OpenRoot(name)
	if err != nil {
		return
	}
	defer dir.Close()
	entries, _ := fs.ReadDir(dir.FS(), ".")
	for _, e := range entries {
		if e.IsDir() {
			unlock(dir, e.Name())
		}
	}
}

// RemoveTemps clears what killed writers left in dir. The caller holds dir's lock.
func RemoveTemps(dir string) {
	entries, _ := os.ReadDir(dir)
	for _, e := range entries {
		if strings.HasPrefix(e.Name(), TempPrefix) {
			_ = RemoveAll(filepath.Join(dir, e.Name()))
		}
	}
}

// Real returns the absolute path with the links of its existing part resolved.
func Real(path string) string {
	if abs, err := filepath.Abs(path); err == nil {
		path = abs
	}
	if resolved, err := filepath.EvalSymlinks(path); err == nil {
		return resolved
	}
	if parent := filepath.Dir(path); parent != path {
		return filepath.Join(Real(parent), filepath.Base(path))
	}
	return path
}

// Within returns path relative to dir, if it is dir or lies below it.
func Within(dir, path string) (string, bool) {
	rel, err := filepath.Rel(dir, path)
	return rel, err == nil && filepath.IsLocal(rel)
}

// ReadText is [ReadFile] for a file that people write; see [text.Decode].
func ReadText(path string, limit int64) (string, error) {
	data, err := ReadFile(path, limit)
	if err != nil {
		return "", err
	}
	return text.Decode(data)
}

// ReadJSON reads a file that a program wrote.
func ReadJSON(path string) (canon.Value, error) {
	data, err := ReadFile(path, canon.MaxBytes)
	if err != nil {
		return canon.Value{}, err
	}
	return canon.Parse(data)
}
