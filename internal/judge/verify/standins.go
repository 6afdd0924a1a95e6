package verify

import (
	"context"
	"path"
	"slices"

	"github.com/trvs/trvs/internal/core/lang"
	"github.com/trvs/trvs/internal/core/xslices"
	"github.com/trvs/trvs/internal/host/tree"
	"github.com/trvs/trvs/internal/judge/task"
)

// The agent's new fixtures are left out with its tests, but a file that counts may name one, as a package of helpers
// does that embeds its testdata. The build then gets an empty file there, so no byte of a protected file is the agent's.

// withStandIns returns the counted changes with those empty files.
func (t *Tests) withStandIns(ctx context.Context, changes, counted tree.Changeset, putBack []string) (tree.Changeset, error) {
	leftOut := xslices.Set(putBack)
	fixtures := slices.DeleteFunc(slices.Clone(changes), func(e tree.Entry) bool {
		return !leftOut[e.Path] || e.Kind != tree.File || !task.IsFixture(e.Path) || tree.Under(leftOut, path.Dir(e.Path))
	})
	if len(fixtures) == 0 {
		return counted, nil
	}
	missing, err := t.missingFromBuild(ctx, counted)
	if err != nil || len(missing) == 0 {
		return counted, err
	}
	counted = slices.Clone(counted)
	for _, e := range fixtures {
		if tree.Under(missing, e.Path) {
			if e, err = t.withText(ctx, e, ""); err != nil {
				return nil, err
			}
			counted = append(counted, e)
		}
	}
	return counted.Sorted(), nil
}

// missingFromBuild returns the files and folders that a build of the changes reads, and that neither the subject nor the hidden tests have.
func (t *Tests) missingFromBuild(ctx context.Context, changes tree.Changeset) (map[string]bool, error) {
	hidden, err := tree.ReadChangeset(ctx, t.stage.Blobs, t.spec.Hidden)
	if err != nil {
		return nil, err
	}
	missing := map[string]bool{}
	for _, e := range changes {
		text, err := t.readText(ctx, e)
		if err != nil {
			return nil, err
		}
		for _, name := range lang.BuildReads(e.Path, text) {
			if !tree.ValidPath(name) || slices.ContainsFunc(hidden, func(h tree.Entry) bool { return tree.Under(map[string]bool{name: true}, h.Path) }) {
				continue
			}
			if sealed, err := t.stage.Subject.Lookup(ctx, name); err != nil {
				return nil, err
			} else if sealed.Kind == tree.Gone {
				missing[name] = true
			}
		}
	}
	return missing, nil
}
