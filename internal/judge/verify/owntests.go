package verify

import (
	"bytes"
	"context"
	"path"
	"slices"

	"github.com/trvs/trvs/internal/core/decoy"
	"github.com/trvs/trvs/internal/core/lang"
	"github.com/trvs/trvs/internal/host/tree"
)

// The agent's own tests do not count, but a part of them may lie in a file that does: an example in a document, or a line of a
// build file that declares a test. That part fails once the rest is put back. So a failing trial is tried without it.

// withoutOwnTests returns a pass that stands in place of a failure, or else what it was given.
func (t *Tests) withoutOwnTests(ctx context.Context, w *Work, run *Run, failure Tally) (*Run, Tally, error) {
	if w.Earlier != nil || w.Running != nil || len(failure.NotPassed) == 0 || len(failure.Undone) > 0 {
		return run, failure, nil
	}
	log := Readable(t.spec.Format, run.Log.Data)
	again, tally, err := t.weighWithout(ctx, w, func(file string) bool {
		return lang.ListsTests(file) && len(run.PutBack) > 0 || bytes.Contains(log, []byte(path.Base(file)))
	})
	if err != nil || again != nil && tally.Met() {
		return again, tally, err
	}
	return run, failure, nil
}

// weighWithout weighs the work less such parts of the suspect files. It returns no run if it has changed none.
func (t *Tests) weighWithout(ctx context.Context, w *Work, suspect func(file string) bool) (*Run, Tally, error) {
	if !slices.ContainsFunc(w.Changes, func(e tree.Entry) bool { return lang.ListsTests(e.Path) || decoy.IsProse(e.Path) }) {
		return nil, Tally{}, nil
	}
	r, err := t.newRoles(ctx)
	if err != nil {
		return nil, Tally{}, err
	}
	counted, _ := r.counted(w.Changes)
	rest := slices.Concat(r.withOldExamples(counted, suspect), r.withOldDeclarations(counted, suspect)).Sorted()
	if r.err != nil || len(rest) == 0 {
		return nil, Tally{}, r.err
	}
	t.stage.Say("running the tests without the agent's own")
	run, tally, err := t.weigh(ctx, surroundings{undone: rest.Paths(), rest: rest}.outOf(w))
	tally.Undone = rest.Paths()
	return run, tally, err
}

// withOldDeclarations returns the suspect build files in which the changes declare tests otherwise, with only their other changes.
func (r *roles) withOldDeclarations(changes tree.Changeset, suspect func(file string) bool) (files tree.Changeset) {
	for _, e := range changes {
		if !lang.ListsTests(e.Path) || e.Kind != tree.File || r.sealed(e.Path).Kind != tree.File || !suspect(e.Path) {
			continue
		}
		if _, rest := r.splitSettings(e, lang.TestDeclarationsIn); rest.Digest != e.Digest {
			files = append(files, rest)
		}
	}
	return files
}
