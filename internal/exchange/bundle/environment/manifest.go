package environment

import (
	"cmp"
	"context"
	"io/fs"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/trvs/trvs/internal/core/canon"
	"github.com/trvs/trvs/internal/core/digest"
	"github.com/trvs/trvs/internal/core/fault"
	"github.com/trvs/trvs/internal/core/relpath"
	"github.com/trvs/trvs/internal/exchange/bundle"
	"github.com/trvs/trvs/internal/host/disk"
)

var manifestKind = bundle.Kind{Prefix: "bundle", Key: "bundle_id"}

// manifest lists every other file of a package.
type manifest struct {
	Version string   `json:"bundle_version"`
	EnvID   string   `json:"env_id"`
	Members []member `json:"members"`
	ID      string   `json:"bundle_id"`
}

type member struct {
	Path   string `json:"path"`
	SHA256 string `json:"sha256"`
	Mode   string `json:"mode"`
}

// The two modes that a package knows.
const plain, executable = "0644", "0755"

func twoValued(mode fs.FileMode) string {
	if mode&0o111 != 0 {
		return executable
	}
	return plain
}

func (m member) perm() fs.FileMode {
	if m.Mode == executable {
		return 0o755
	}
	return 0o644
}

// writeManifest lists what dir holds.
func writeManifest(ctx context.Context, dir, envID string) error {
	found, err := bundle.List(dir)
	if err != nil {
		return err
	}
	m := manifest{Version: manifestVersion, EnvID: envID}
	for _, path := range slices.Sorted(maps.Keys(found)) {
		d, _, err := disk.Hash(filepath.Join(dir, path))
		if err = cmp.Or(err, ctx.Err()); err != nil {
			return err
		}
		m.Members = append(m.Members, member{path, d.Hex(), twoValued(found[path])})
	}
	return bundle.Put(dir, ManifestFile, 0o644, manifestKind.Seal(canon.MustFrom(m)).Pretty())
}

func readManifest(dir string) (*manifest, error) {
	if !disk.Has(dir, ManifestFile) {
		return nil, fault.New(bundleMissing, "%s has no %s", dir, ManifestFile).Then("name a folder that trvs pack wrote")
	}
	doc, err := bundle.Read(bundleMalformed, filepath.Join(dir, ManifestFile))
	m := new(manifest)
	if err = cmp.Or(err, doc.Expect(bundleVersion, "bundle_version", manifestVersion), doc.Into(bundleMalformed, m)); err != nil {
		return nil, err
	}
	refuse := func(code fault.Code, format string, args ...any) (*manifest, error) {
		return nil, doc.Refuse(code, format, args...).Then(repack)
	}
	if !strings.HasPrefix(m.EnvID, "env-") {
		return refuse(bundleEnvID, "env_id must start with env-")
	}
	if !canon.MustFrom(m).Without("bundle_id").Equal(doc.Without("bundle_id")) {
		return refuse(bundleMalformed, "it must have only bundle_version, env_id, members and bundle_id, and each member exactly path, sha256 and mode")
	}
	seen := map[string]bool{}
	for _, e := range m.Members {
		_, badDigest := digest.ParseHex(e.SHA256)
		switch safe, err := relpath.Safe(e.Path); {
		case err != nil || safe != e.Path:
			return refuse(bundlePathUnsafe, "%.200q is not a plain relative path", e.Path)
		case e.Path == ManifestFile:
			return refuse(bundleSelfMember, "it lists itself")
		case seen[e.Path]:
			return refuse(bundleDuplicateMember, "it lists %.200q twice", e.Path)
		case badDigest != nil:
			return refuse(bundleMalformed, "for %.200q, %v", e.Path, badDigest)
		case e.Mode != plain && e.Mode != executable:
			return refuse(bundleMode, "%.200q has the mode %.20q, which is neither 0644 nor 0755", e.Path, e.Mode)
		}
		seen[e.Path] = true
	}
	if !slices.IsSortedFunc(m.Members, func(a, b member) int { return strings.Compare(a.Path, b.Path) }) {
		return refuse(bundleNoncanonical, "its members are not sorted by path")
	}
	if id := manifestKind.ID(doc.Value); id != m.ID {
		return refuse(bundleIDMismatch, "it declares %.100q, but its contents give %q", m.ID, id)
	}
	return m, nil
}

const repack = "get the package again, or pack its source again"

// tolerance says which departures from a manifest do not matter to the caller.
type tolerance struct {
	extras bool // files that are not members
	// droppedModes takes a tree in which no file at all is executable, as some ZIP readers leave it.
	droppedModes bool
}

func (m *manifest) checkTree(ctx context.Context, dir string, allow tolerance) error {
	found, err := bundle.List(dir)
	if err != nil {
		return bundle.CannotRead(NoPackage, dir, err)
	}
	refuse := func(code fault.Code, path, how string) *fault.Error {
		return fault.New(code, "%s %s", filepath.Join(dir, path), how).Then(repack)
	}
	listed := map[string]bool{ManifestFile: true}
	for _, e := range m.Members {
		listed[e.Path] = true
	}
	paths := slices.DeleteFunc(slices.Sorted(maps.Keys(found)), func(path string) bool { return allow.extras && !listed[path] })
	for _, path := range paths {
		if !found[path].IsRegular() {
			return refuse(bundleSymlink, path, "is a symlink or a special file")
		}
		allow.droppedModes = allow.droppedModes && twoValued(found[path]) == plain
	}
	for _, e := range m.Members {
		if _, there := found[e.Path]; !there {
			return refuse(bundleMemberMissing, e.Path, "is missing")
		}
	}
	for _, path := range paths {
		if !listed[path] {
			return refuse(bundleMemberExtra, path, "is no part of the package").Then("move that file elsewhere")
		}
	}
	for _, e := range m.Members {
		full := filepath.Join(dir, e.Path)
		switch d, _, err := disk.Hash(full); {
		case err != nil || ctx.Err() != nil:
			return cmp.Or(ctx.Err(), bundle.CannotRead(NoPackage, full, err))
		case d.Hex() != e.SHA256:
			return refuse(bundleMemberHash, e.Path, "does not have the digest that "+ManifestFile+" gives")
		case twoValued(found[e.Path]) != e.Mode && !allow.droppedModes:
			return refuse(bundleMemberMode, e.Path, "does not have the mode "+e.Mode).Then("%s", bundle.Chmod(full, found[e.Path], e.Mode, dir))
		}
	}
	return nil
}
