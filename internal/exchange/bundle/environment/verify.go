package environment

import (
	"cmp"
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/trvs/trvs/internal/core/canon"
	"github.com/trvs/trvs/internal/core/fault"
	"github.com/trvs/trvs/internal/exchange/bundle"
	"github.com/trvs/trvs/internal/host/archive"
	"github.com/trvs/trvs/internal/host/disk"
	"github.com/trvs/trvs/internal/host/forge"
	"github.com/trvs/trvs/internal/judge/evidence"
)

// Verified tells of a package that verified.
type Verified struct {
	BundleID  string `json:"bundle_id"`
	Manifest  string `json:"bundle_manifest"`
	Version   string `json:"bundle_version"`
	EnvID     string `json:"env_id"`
	Members   int    `json:"members"`
	Closed    bool   `json:"closed"`
	Directory string `json:"directory"`
	Reopened  bool   `json:"environment_verified"`
	*Contents
}

// Contents is what reopening a package found.
type Contents struct {
	Substrate    string      `json:"substrate_profile"`
	Subject      canon.Value `json:"subject"`
	Tasks        []string    `json:"tasks"`
	Rewards      []string    `json:"rewards"`
	Distribution canon.Value `json:"distribution"`
}

// Rejects reports whether err is a verdict on a package, and not a failure to reach one.
func Rejects(err error) bool {
	return !slices.Contains([]fault.Code{"", NoPackage, BadArchive, forge.Unavailable, evidence.Unwritable}, fault.CodeOf(err))
}

// Verify checks every file of the package in a folder or an archive and then,
// unless engine is nil, every id in it.
func Verify(ctx context.Context, path string, engine Engine) (*Verified, error) {
	dir, temporary, err := unpack(ctx, path)
	if err != nil {
		return nil, err
	}
	defer (&Package{Dir: dir, unpacked: temporary}).Close()
	m, err := readManifest(dir)
	if err == nil {
		err = m.checkTree(ctx, dir, tolerance{})
	}
	if err != nil {
		return nil, shownAs(err, dir, path)
	}
	v := &Verified{BundleID: m.ID, Manifest: ManifestFile, Version: m.Version, EnvID: m.EnvID, Members: len(m.Members), Closed: true}
	if v.Directory, err = filepath.Abs(path); err != nil || engine == nil {
		return v, err
	}
	if !disk.Has(dir, FileName) {
		return nil, fault.New(bundleNoEnvironment, "%s has no %s", path, FileName).Then("add --package-only to check its files alone")
	}
	p, err := reopen(ctx, dir, engine, reopenManifest)
	if err == nil {
		err = p.matches(m)
	}
	if err != nil {
		return nil, shownAs(err, dir, path)
	}
	v.Reopened, v.Contents = true, &Contents{p.Substrate, p.Subject, p.ids("tasks", bundle.TaskKind), p.ids("rewards", bundle.RewardKind), p.doc.Field("distribution")}
	return v, nil
}

// Archived tells of an archive that was written.
type Archived struct {
	BundleID string `json:"bundle_id"`
	Archive  string `json:"archive"`
	SHA256   string `json:"archive_sha256"`
	Entries  int    `json:"entries"`
	Verified bool   `json:"roundtrip_verified"`
}

// Archive writes the package in dir as a ZIP, in place of any file at out, once
// that has verified as by [Verify]. Modes come from the manifest, so neither a
// umask nor a reader that dropped them changes the result.
func Archive(ctx context.Context, dir, out string, engine Engine) (*Archived, error) {
	if info, err := os.Stat(dir); err != nil || !info.IsDir() {
		return nil, fault.New(NoPackage, "%s is not a folder", dir).Then("name a folder that trvs pack wrote")
	}
	m, err := readManifest(dir)
	if err != nil {
		return nil, err
	}
	if err := m.checkTree(ctx, dir, tolerance{droppedModes: true}); err != nil {
		return nil, err
	}
	a := &Archived{BundleID: m.ID, Entries: len(m.Members) + 1, Verified: true}
	if a.Archive, err = filepath.Abs(out); err != nil {
		return nil, err
	}
	if _, inside := disk.Within(disk.Real(dir), disk.Real(out)); inside {
		return nil, fault.New(evidence.Unwritable, "%s would lie in the package, which would then not verify", out).Then("write it beside the folder")
	}
	var files []archive.Member
	for _, e := range append(m.Members, member{Path: ManifestFile}) {
		files = append(files, archive.File(e.Path, e.perm(), filepath.Join(dir, e.Path)))
	}
	slices.SortFunc(files, func(a, b archive.Member) int { return strings.Compare(a.Path, b.Path) })
	temp := disk.TempName(filepath.Dir(a.Archive))
	defer func() { _ = os.Remove(temp) }()
	if err := disk.CreateAll(temp, 0o644, func(w io.Writer) error { return archive.WriteZip(ctx, w, files) }); err != nil {
		return nil, evidence.CannotWrite(out, err)
	}
	if again, err := Verify(ctx, temp, engine); err != nil {
		return nil, shownAs(err, temp, dir)
	} else if again.BundleID != m.ID {
		return nil, fault.New(bundleArchiveRoundtrip, "%s changed while it was archived", dir).Then("give the command again")
	}
	sum, _, err := disk.Hash(temp)
	if a.SHA256, err = sum.Hex(), cmp.Or(err, ctx.Err()); err == nil {
		err = disk.Publish(temp, a.Archive)
	}
	return a, evidence.CannotWrite(out, err)
}

// checkDestination refuses a path at which there is anything but an empty folder.
func checkDestination(dir string) error {
	if _, err := os.Lstat(dir); errors.Is(err, os.ErrNotExist) {
		return nil
	}
	if info, err := os.Stat(dir); err != nil || !info.IsDir() {
		return fault.New(destNotDir, "%s is not a folder", dir).Then("name a new or empty folder")
	}
	if entries, err := os.ReadDir(dir); err != nil || len(entries) > 0 {
		return fault.New(destNotEmpty, "%s is not empty", dir).Then("name a new or empty folder")
	}
	return nil
}

// publish makes dir, which is absent or empty, hold what fill writes: all of it or nothing.
func publish(dir string, fill func(temp string) error) error {
	real := disk.Real(dir)
	temp := disk.TempName(filepath.Dir(real))
	defer func() { _ = disk.RemoveAll(temp) }()
	err := os.MkdirAll(temp, 0o755)
	if err == nil {
		err = shownAs(fill(temp), temp, dir)
	}
	if err != nil {
		return evidence.CannotWrite(dir, err)
	}
	if _, err := os.Lstat(real); err != nil {
		return evidence.CannotWrite(dir, disk.Publish(temp, real))
	}
	// A shell may stand in the empty folder, so that one is filled and not replaced.
	entries, err := os.ReadDir(temp)
	for _, e := range entries {
		err = cmp.Or(err, disk.Publish(filepath.Join(temp, e.Name()), filepath.Join(real, e.Name())))
	}
	return evidence.CannotWrite(dir, err)
}
