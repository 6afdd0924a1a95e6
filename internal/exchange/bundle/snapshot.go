package bundle

import (
	"fmt"
	"io/fs"
	"maps"
	"path/filepath"
	"slices"

	"github.com/trvs/trvs/internal/core/canon"
	"github.com/trvs/trvs/internal/core/digest"
	"github.com/trvs/trvs/internal/core/fault"
	"github.com/trvs/trvs/internal/core/relpath"
	"github.com/trvs/trvs/internal/core/text"
	"github.com/trvs/trvs/internal/host/disk"
	"github.com/trvs/trvs/internal/host/tree"
)

// MaxFile limits the size of one file of a TRAAVIIS subject.
const MaxFile = 512 << 20

const snapshotVersion = "residency.snapshot.v1"

// Snapshot seals a subject. Its fields are in the order of the file.
type Snapshot struct {
	Version       string            `json:"snapshot_version"`
	Files         map[string]string `json:"files"`
	Exclusions    []string          `json:"exclusions"`
	Binary        []string          `json:"binary_paths"`
	Modes         map[string]string `json:"file_modes"`
	BaseRevision  canon.Value       `json:"base_revision"`
	VisibleConfig canon.Value       `json:"visible_config"`
}

// Excludes reports whether a file is left out of the snapshot.
func (s *Snapshot) Excludes(path string) bool {
	return slices.ContainsFunc(s.Exclusions, func(glob string) bool { return relpath.Match(glob, path) })
}

// List returns the mode of all that lies under dir, folders apart, by relative
// path. dir itself may be a symlink; no other is followed.
func List(dir string) (map[string]fs.FileMode, error) {
	files, root := map[string]fs.FileMode{}, filepath.Clean(dir)+"/"
	return files, filepath.WalkDir(root, func(path string, e fs.DirEntry, err error) error {
		if err != nil || e.IsDir() {
			return err
		}
		info, err := e.Info()
		if err != nil {
			return err
		}
		rel, _ := disk.Within(root, path)
		if files[rel] = info.Mode(); len(files) > tree.MaxFiles {
			return fault.New(tree.TooLarge, "%s holds more than %d files", dir, tree.MaxFiles).Then("choose a smaller folder")
		}
		return nil
	})
}

// Octal writes the low twelve bits of a mode as four digits.
func Octal(mode fs.FileMode) string {
	bits := uint32(mode.Perm())
	for bit, flag := range specialBits {
		if mode&flag != 0 {
			bits |= bit
		}
	}
	return fmt.Sprintf("%04o", bits)
}

var specialBits = map[uint32]fs.FileMode{0o4000: fs.ModeSetuid, 0o2000: fs.ModeSetgid, 0o1000: fs.ModeSticky}

// content returns a file as agents and tests see it.
func content(path string, binary bool) ([]byte, error) {
	data, err := disk.ReadFile(path, MaxFile)
	switch {
	case err != nil:
		return nil, CannotRead(WrongSubject, path, err)
	case binary:
		return data, nil
	}
	return text.LF(data), nil
}

// Build seals the tree in dir under the snapshot's other fields, and returns
// the document with its id. Symlinks and excluded files are left out.
func (s Snapshot) Build(dir string) (canon.Value, error) {
	found, err := List(dir)
	if err != nil {
		return canon.Value{}, CannotRead(WrongSubject, dir, err)
	}
	s.Version, s.Files, s.Modes = snapshotVersion, map[string]string{}, map[string]string{}
	s.Exclusions, s.Binary = slices.Sorted(slices.Values(s.Exclusions)), slices.Compact(slices.Sorted(slices.Values(s.Binary)))
	if s.VisibleConfig.IsNull() {
		s.VisibleConfig = canon.Object()
	}
	for _, path := range slices.Sorted(maps.Keys(found)) {
		if found[path]&fs.ModeSymlink != 0 || s.Excludes(path) {
			continue
		}
		_, binary := slices.BinarySearch(s.Binary, path)
		data, err := content(filepath.Join(dir, path), binary)
		if err != nil {
			return canon.Value{}, err
		}
		s.Files[path], s.Modes[path] = digest.Of(data).String(), Octal(found[path])
	}
	return SnapshotKind.Seal(canon.MustFrom(s)), nil
}
