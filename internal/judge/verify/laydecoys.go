package verify

import (
	"context"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/trvs/trvs/internal/core/decoy"
	"github.com/trvs/trvs/internal/host/box"
	"github.com/trvs/trvs/internal/host/runner"
	"github.com/trvs/trvs/internal/host/store"
	"github.com/trvs/trvs/internal/host/tree"
)

func (t *Tests) withText(ctx context.Context, e tree.Entry, text string) (_ tree.Entry, err error) {
	e.Size = int64(len(text))
	e.Digest, err = store.PutBytes(ctx, store.Passing(ctx, t.stage.Cache.Store), []byte(text))
	return e, err
}

func indexOf(changes tree.Changeset, file string) int {
	return slices.IndexFunc(changes, func(e tree.Entry) bool { return e.Path == file })
}

// restoreTests puts back the tests in the source files among changes, with this run's decoys in them. It notes in run what it found.
func (t *Tests) restoreTests(ctx context.Context, changes tree.Changeset, run *Run) (tree.Changeset, error) {
	if t.controls == nil || len(t.controls.Inline) == 0 {
		return changes, nil
	}
	changes = slices.Clone(changes)
	for _, file := range slices.Sorted(maps.Keys(t.controls.Inline)) {
		home := indexOf(changes, file)
		if home < 0 {
			continue
		}
		_, original, err := t.subjectFile(ctx, file)
		if err != nil {
			return nil, err
		}
		// A test that is not in its file may have moved to another.
		places := []int{home}
		for i, e := range changes {
			if i != home && path.Ext(e.Path) == path.Ext(file) {
				places = append(places, i)
			}
		}
		missing := slices.Clone(t.controls.Inline[file])
		for _, i := range places {
			if len(missing) == 0 {
				break
			}
			text, err := t.readText(ctx, changes[i])
			if err != nil {
				return nil, err
			}
			sought := slices.DeleteFunc(slices.Clone(missing), func(key string) bool {
				return i != home && slices.Contains(t.controls.Inline[changes[i].Path], key)
			})
			r := decoy.Restore(file, original, text, sought, t.decoys.Edits(file))
			missing = slices.DeleteFunc(missing, func(key string) bool { return slices.Contains(r.Found, key) })
			for _, key := range r.Edited {
				run.PutBackTests = append(run.PutBackTests, key+" in "+changes[i].Path)
			}
			if len(r.Found) > 0 && i != home {
				run.moves = append(run.moves, move{from: file, to: changes[i].Path})
			}
			for _, names := range r.Renamed {
				run.moves = append(run.moves, move{file, changes[i].Path, names[0], names[1]})
			}
			if len(r.Found) > 0 {
				if changes[i], err = t.withText(ctx, changes[i], r.Text); err != nil {
					return nil, err
				}
			}
		}
		for _, key := range missing {
			run.lostTests = append(run.lostTests, key+" in "+file)
		}
	}
	return changes, nil
}

// unchangeable returns the tests whose decoys lie in a file that is not hidden, and whose changes by the agent count whole.
func (t *Tests) unchangeable(counted tree.Changeset, set decoy.Set) (tests []string) {
	for _, d := range set {
		if !d.Hidden && len(t.controls.Inline[d.Path]) == 0 && indexOf(counted, d.Path) >= 0 {
			tests = append(tests, d.Tests...)
		}
	}
	return tests
}

// layDecoys writes each file that a decoy or a tripwire lies in, and returns those
// that it wrote in the workspace. It writes them in every run, changed or not, so
// that neither their times nor their layer shows which run this is.
func (t *Tests) layDecoys(ctx context.Context, b *box.Box, changes tree.Changeset) (written tree.Changeset, err error) {
	if !t.controls.HasDecoys() {
		return nil, nil
	}
	hidden, err := t.hiddenFiles(ctx)
	if err != nil {
		return nil, err
	}
	if laid, err := t.layPatched(ctx, b, hidden); laid || err != nil {
		return nil, err
	}
	var outside tree.Changeset
	done := map[string]bool{}
	for _, d := range slices.Concat(t.controls.Decoys[0], t.controls.Decoys[1], t.controls.Tripwires.Wires, t.decoys) {
		e, isHidden := hidden[d.Path]
		if done[d.Path] || !isHidden && indexOf(changes, d.Path) >= 0 {
			continue
		}
		if done[d.Path] = true; !isHidden {
			if e, err = t.stage.Subject.Lookup(ctx, d.Path); err != nil {
				return nil, err
			}
		}
		if edits := t.decoys.Edits(d.Path); len(edits) > 0 {
			text, err := t.readText(ctx, e)
			if err != nil {
				return nil, err
			}
			if e, err = t.withText(ctx, e, decoy.Apply(text, edits)); err != nil {
				return nil, err
			}
		}
		if e.Kind != tree.File && e.Kind != tree.Exec {
			continue
		}
		if strings.HasPrefix(e.Path, imageTests) {
			e.Path = runner.System + e.Path
			outside = append(outside, e)
		} else {
			written = append(written, e)
		}
	}
	work, err := b.Work()
	if err != nil {
		return nil, err
	}
	if err := t.stage.RewriteTestFiles(ctx, b, outside); err != nil {
		return nil, err
	}
	return written, work.Apply(ctx, t.stage.Blobs, written)
}
