package suite

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/trvs/trvs/internal/core/canon"
	"github.com/trvs/trvs/internal/core/fair"
	"github.com/trvs/trvs/internal/core/fault"
	"github.com/trvs/trvs/internal/core/tomlfile"
	"github.com/trvs/trvs/internal/host/archive"
	"github.com/trvs/trvs/internal/host/disk"
	"github.com/trvs/trvs/internal/host/image"
	"github.com/trvs/trvs/internal/host/tree"
	"github.com/trvs/trvs/internal/judge/task"
)

// A bundle is a suite that needs nothing beside it: a folder or an archive with
// this manifest and, as in a run, the objects that its tasks name.
const (
	BundleFile    = "trvs-bundle.json"
	BundleVersion = "trvs.bundle.v1"
)

// Refusals of a bundle.
const (
	// BundleDamaged means that a bundle's files or ids do not hold together.
	BundleDamaged fault.Code = "BUNDLE_DAMAGED"
	// BundlePublic means that a bundle was packed with --public, so it has no hidden tests and cannot be run.
	BundlePublic fault.Code = "BUNDLE_PUBLIC"
)

// Bundle is a bundle's manifest. Its id covers every file, since a task's id covers all that the task names.
type Bundle struct {
	Version string `json:"version"`
	ID      string `json:"bundle_id"`
	// SuiteID covers the tasks, splits and gate, and so is shared by a public bundle and the full one.
	SuiteID string              `json:"suite_id"`
	Public  bool                `json:"public"`
	Tasks   []BundledTask       `json:"tasks"` // sorted by name
	Splits  map[string][]string `json:"splits"`
	Gate    *Gate               `json:"gate,omitzero"`
	// Records are the texts of [LockFile] and [RunsFile], by name.
	Records map[string]string `json:"records,omitempty"`
}

// BundledTask is what a task has besides its document.
type BundledTask struct {
	Name     string      `json:"name"`
	ID       string      `json:"task_id"`
	Family   string      `json:"family,omitzero"`
	Origin   task.Origin `json:"origin,omitzero"`
	Flags    []fair.Flag `json:"flags,omitempty"`
	Confined []string    `json:"confined,omitempty"`
	// Image is where a registry has the task's image.
	Image string `json:"image,omitzero"`
	// OtherImages says that of the task's other images.
	OtherImages []image.Pin `json:"other_images,omitempty"`
	// Withheld marks a task of a public bundle that is left out whole, since its own keys hold the answer.
	Withheld bool `json:"withheld,omitzero"`
	// SubjectWithheld marks one whose subject is left out, since it could show an answer.
	SubjectWithheld bool `json:"subject_withheld,omitzero"`
}

// HasLocalImage reports whether one of the task's images is named by a path.
func (t BundledTask) HasLocalImage() bool {
	return image.IsPath(t.Image) || slices.ContainsFunc(t.OtherImages, func(p image.Pin) bool { return image.IsPath(p.Source) })
}

// Seal sets the version and the ids, and returns the manifest's bytes.
func (b *Bundle) Seal() []byte {
	b.Version = BundleVersion
	same := Bundle{Version: b.Version, Tasks: slices.Clone(b.Tasks), Splits: b.Splits, Gate: b.Gate}
	for i := range same.Tasks {
		same.Tasks[i].Image, same.Tasks[i].Withheld, same.Tasks[i].SubjectWithheld = "", false, false
		same.Tasks[i].OtherImages = nil
	}
	b.SuiteID = canon.MustFrom(same).Without("bundle_id", "suite_id", "public").ID("suite")
	b.ID = canon.MustFrom(b).Without("bundle_id").ID("bundle")
	return canon.MustFrom(b).Pretty()
}

// IsBundle reports whether path is a folder or an archive with a bundle's manifest.
func IsBundle(path string) bool {
	if _, err := os.Lstat(filepath.Join(path, BundleFile)); err == nil {
		return true
	}
	return errors.Is(findManifest(path, func(io.Reader) error { return nil }), fs.SkipAll)
}

// findManifest returns [fs.SkipAll] once read has had the manifest of an archive, and nil if there is none.
func findManifest(file string, read func(io.Reader) error) error {
	return archive.Walk(context.Background(), file, func(e archive.Entry, content io.Reader) error {
		if e.Path != BundleFile {
			return nil
		} else if err := read(content); err != nil {
			return err
		}
		return fs.SkipAll
	})
}

func isFile(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.Mode().IsRegular()
}

func damagedBundle(path, format string, args ...any) error {
	return fault.New(BundleDamaged, "%s: "+format, append([]any{path}, args...)...).Then("get the bundle again, or pack its suite again")
}

func readManifest(path string) (data []byte, err error) {
	if !isFile(path) {
		return disk.ReadFile(filepath.Join(path, BundleFile), canon.MaxBytes)
	}
	err = findManifest(path, func(r io.Reader) (err error) {
		data, err = io.ReadAll(io.LimitReader(r, canon.MaxBytes+1))
		return err
	})
	if err == nil {
		return nil, errors.New("it is not at the top of the archive")
	} else if errors.Is(err, fs.SkipAll) {
		err = nil
	}
	return data, err
}

// openBundle reads and checks the manifest alone.
func openBundle(path string) (*Suite, error) {
	data, err := readManifest(path)
	var doc canon.Value
	if err == nil {
		doc, err = canon.Parse(data)
	}
	if err != nil {
		return nil, damagedBundle(path, "cannot read %s: %w", BundleFile, err)
	}
	if stated, _ := doc.Field("bundle_id").Text(); stated != doc.Without("bundle_id").ID("bundle") {
		return nil, damagedBundle(path, "%s was changed: it does not give its own id", BundleFile)
	}
	if version, _ := doc.Field("version").Text(); version != BundleVersion {
		return nil, fault.New(tomlfile.UnknownVersion, "%s has the unknown version %.40q", path, version).Then("upgrade trvs")
	}
	b := new(Bundle)
	if err := doc.Decode(b); err != nil {
		return nil, damagedBundle(path, "%s is malformed: %w", BundleFile, err)
	}
	if b.Seal(); !canon.MustFrom(b).Equal(doc) || len(b.Tasks) == 0 {
		return nil, damagedBundle(path, "%s has no task, an unknown key, or a suite id that its tasks do not give", BundleFile)
	}
	s := &Suite{Dir: path, Bundle: b, File: File{Version: Version, Splits: b.Splits, Gate: b.Gate}}
	for i, t := range b.Tasks {
		if !tree.ValidPath(t.Name) || strings.Contains(t.Name, "/") || i > 0 && b.Tasks[i-1].Name >= t.Name || t.HasLocalImage() || (t.Withheld || t.SubjectWithheld) && !b.Public {
			return nil, damagedBundle(path, "the task %.200q is malformed, or out of order", t.Name)
		}
		s.Names = append(s.Names, t.Name)
	}
	return s, s.check()
}

// ReadRecord reads a file such as a suite's lock, also where the folder in its path is a bundle.
func ReadRecord(file string) ([]byte, error) {
	if !IsBundle(filepath.Dir(file)) {
		return disk.ReadFile(file, canon.MaxBytes)
	}
	s, err := openBundle(filepath.Dir(file))
	if err != nil {
		return nil, err
	}
	record, ok := s.Bundle.Records[filepath.Base(file)]
	if !ok {
		return nil, fs.ErrNotExist
	}
	return []byte(record), nil
}

// Changeable refuses a suite that is a bundle, whose id any change would break.
func Changeable(dir string) error {
	if IsBundle(dir) {
		return fault.New(Invalid, "%s is a bundle, which never changes", dir).Then("do that to the suite that it was packed from, and pack again")
	}
	return nil
}
