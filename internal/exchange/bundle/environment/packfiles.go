package environment

import (
	"bytes"
	"cmp"
	"context"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/trvs/trvs/internal/core/canon"
	"github.com/trvs/trvs/internal/core/fault"
	"github.com/trvs/trvs/internal/core/relpath"
	"github.com/trvs/trvs/internal/core/wrl"
	"github.com/trvs/trvs/internal/exchange/bundle"
	"github.com/trvs/trvs/internal/host/disk"
	"github.com/trvs/trvs/internal/host/store"
	"github.com/trvs/trvs/internal/host/tree"
)

// The files that packing copies: the subject's, and those for people.

// readSubject checks and names the subject, and returns what writes it into the package.
func (p *packing) readSubject(ctx context.Context) (write func() error, err error) {
	given := p.doc.Field("subject")
	if given.Kind() != canon.KindObject {
		return nil, p.doc.Refuse(subjectMalformed, "subject must be an object")
	}
	kind, read := "repository_snapshot", p.readRepository
	if p.doc.Field("substrate_profile").Str() == worldSubstrate {
		kind, read = "wrl_source", p.readWorld
	}
	if given.Field("kind").Str() != kind {
		return nil, p.doc.Refuse(subjectKind, "subject.kind is %.100s, and this substrate needs %q", given.Field("kind"), kind)
	}
	if err := unbound(subjectPrebound, p.doc, given, p.subjectKey); err != nil {
		return nil, err
	}
	return read(ctx, given)
}

func (p *packing) readWorld(ctx context.Context, given canon.Value) (func() error, error) {
	name, err := relpath.Safe(given.Field("path").Str())
	if err != nil {
		return nil, bundle.Recode(subjectPath, p.doc.Path, err)
	}
	path, err := p.path(name, subjectMissing)
	if err != nil {
		return nil, err
	}
	if !p.take(name) {
		return nil, p.doc.Refuse(memberCollision, "a package has a %s of its own", name).Then("rename the world's file")
	}
	if source, err := disk.ReadFile(path, wrl.MaxSourceBytes); err == nil && !bytes.Contains(source, []byte("profile ")) {
		return nil, fault.New(subjectNoProfile, "%s names no profile", path).Then("start it with: profile %s", wrl.Profile)
	}
	id, err := p.lower(ctx, path, subjectMissing)
	p.subject = given.With(p.subjectKey, canon.String(id))
	return func() error { return p.copy(name, subjectMissing) }, err
}

func (p *packing) lower(ctx context.Context, path string, missing fault.Code) (string, error) {
	world, err := Lower(ctx, p.engine, path, missing)
	if world.Refusal != nil {
		return "", bundle.Recode(subjectUnlowerable, path, world.Refusal)
	}
	return world.ID, err
}

func (p *packing) readRepository(ctx context.Context, given canon.Value) (func() error, error) {
	doc, err := p.read(given.Field("snapshot_def").Str(), subjectDef, subjectMissing)
	var def struct {
		bundle.Snapshot
		Root    *string  `json:"root"`
		Include []string `json:"include"`
	}
	doc.Value = doc.Without("file_modes", "files") // modes come from the disk
	if err = cmp.Or(err, doc.Into(subjectDef, &def)); err != nil {
		return nil, err
	}
	if !doc.Field("snapshot_def_version").IsNull() {
		if err := doc.Expect(subjectDef, "snapshot_def_version", "residency.snapshot-def.v1"); err != nil {
			return nil, err
		}
	}
	if p.root, err = relpath.Safe(*cmp.Or(def.Root, new("subject"))); err != nil {
		return nil, bundle.Recode(subjectRoot, doc.Path, err)
	}
	root, err := p.path(p.root, subjectMissing)
	if info, missing := os.Stat(root); err == nil && (missing != nil || !info.IsDir()) {
		err = doc.Refuse(subjectMissing, "its root, %s, is not a folder", root)
	}
	if err != nil {
		return nil, err
	}
	included, err := p.included(doc, &def.Snapshot, def.Include, root)
	if err != nil {
		return nil, err
	}
	snapshot, err := def.Build(root)
	var sealed bundle.Snapshot
	if err = cmp.Or(err, snapshot.Decode(&sealed)); err != nil {
		return nil, err
	}
	if err := checkModes(sealed, root, true); err != nil {
		return nil, err
	}
	p.subject = given.With(p.subjectKey, snapshot.Field(p.subjectKey)).Without("snapshot_def").
		With("snapshot", canon.String(snapshotFile)).With("root", canon.String(p.root))
	return func() (err error) {
		for _, name := range included {
			if err := cmp.Or(ctx.Err(), p.copy(name, subjectMissing)); err != nil {
				return err
			}
		}
		// What could never be evaluated is refused now, while its author is there.
		packed := filepath.Join(p.out, p.root)
		if p.admitted, err = bundle.AdmitSubject(ctx, store.Discard{}, bundle.Document{Value: snapshot, Path: doc.Path}, packed); err != nil {
			return shownAs(bundle.Recode(subjectMalformed, doc.Path, err), packed, root)
		}
		return p.put(snapshotFile, snapshot)
	}, nil
}

// included checks the list of files against the tree, and returns their paths in
// the package. An excluded file is shipped only if it is listed.
func (p *packing) included(def bundle.Document, s *bundle.Snapshot, include []string, root string) (names []string, err error) {
	if len(include) == 0 {
		return nil, def.Refuse(subjectEmpty, "include lists no file").Then("list each file under %s", root)
	}
	unlisted, err := bundle.List(root)
	if err != nil {
		return nil, bundle.CannotRead(subjectMissing, root, err)
	}
	for _, written := range include {
		path, err := relpath.Safe(written)
		if err != nil {
			return nil, bundle.Recode(subjectPath, def.Path, err)
		}
		name := tree.Join(p.root, path)
		if p.taken[name] {
			continue // listed twice
		}
		if mode, there := unlisted[path]; !there || !mode.IsRegular() {
			return nil, def.Refuse(subjectMissing, "include lists %q, which is not a regular file under %s", written, root).Then("put the file there, or take it out of include")
		}
		if !p.take(name) {
			return nil, def.Refuse(memberCollision, "its root has the name of a file that a package has of its own").Then("rename that folder")
		}
		delete(unlisted, path)
		names = append(names, name)
	}
	maps.DeleteFunc(unlisted, func(path string, _ os.FileMode) bool { return s.Excludes(path) })
	if paths := slices.Sorted(maps.Keys(unlisted)); len(paths) > 0 {
		return nil, def.Refuse(subjectDrift, "include lacks %d of the files under %s, such as %q", len(paths), root, paths[:min(len(paths), 5)]).
			Then("list them, exclude them or remove them")
	}
	return names, nil
}

// distribute copies the files for people, and returns the environment's account of them.
func (p *packing) distribute() (out canon.Value, err error) {
	given, lists := p.doc.Field("distribution"), map[string][]string{}
	if !given.IsNull() && given.Kind() != canon.KindObject {
		return out, p.doc.Refuse(distributionMalformed, "distribution must be an object")
	}
	seen := map[string]bool{}
	for _, key := range []string{"documentation", "screenshots", "assets"} {
		written, ok := bundle.Strings(given.Field(key))
		if given.Field(key).IsNull() {
			continue
		} else if !ok {
			return out, p.doc.Refuse(distributionMalformed, "distribution.%s must be a list of paths", key)
		}
		for _, reference := range written {
			name, err := p.ship(reference, seen)
			if err != nil {
				return out, err
			}
			lists[key] = append(lists[key], name)
		}
		out = out.With(key, canon.MustFrom(slices.Sorted(slices.Values(lists[key]))))
	}
	if entry := given.Field("entrypoint"); !entry.IsNull() {
		name, _ := relpath.Safe(entry.Str())
		if !slices.Contains(lists["documentation"], name) {
			return out, p.doc.Refuse(distributionEntrypoint, "distribution.entrypoint is %.200s, which is not in documentation", entry)
		}
		out = out.With("entrypoint", canon.String(name))
	}
	return out, nil
}

func (p *packing) ship(reference string, seen map[string]bool) (string, error) {
	name, err := relpath.Safe(reference)
	switch {
	case err != nil:
		return "", bundle.Recode(distributionPathUnsafe, p.doc.Path, err)
	case seen[name]:
		return "", p.doc.Refuse(distributionDuplicate, "distribution lists %q twice", name)
	case p.root != "" && tree.Under(map[string]bool{p.root: true}, name) || !p.take(name):
		return "", p.doc.Refuse(distributionCollision, "distribution lists %q, a path that the package uses for something else", name).Then("rename that file")
	}
	seen[name] = true
	return name, p.copy(name, distributionMissing)
}
