package verify

import (
	"bytes"
	"context"
	"path"
	"slices"
	"strings"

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
	own, err := t.ownTests(ctx, w, func(file string) bool {
		if !lang.ListsTests(file) {
			return bytes.Contains(log, []byte(path.Base(file)))
		}
		// A list that cannot even be read keeps users from building too, unless it lacks another that was left out.
		return len(run.PutBack) > 0 && (!lang.RefusesLists(log) || slices.ContainsFunc(run.PutBack, lang.ListsTests))
	})
	if err != nil || len(own.undone) == 0 {
		return run, failure, err
	}
	t.stage.Say("running the tests without the agent's own")
	again, tally, err := t.weighWithout(ctx, w, own)
	if err != nil || !tally.Met() {
		return run, failure, err
	}
	// A pass must recur, or a test of its own would give flaky code a second chance.
	for p := new(pace); p.briefly(afterSetup); {
		latest, next, err := t.judgeWithout(ctx, w, own)
		if err != nil || len(next.NotPassed) > 0 {
			return run, failure, err
		}
		p.round(latest)
	}
	return again, tally, nil
}

func (t *Tests) weighWithout(ctx context.Context, w *Work, own surroundings) (*Run, Tally, error) {
	run, tally, err := t.weigh(ctx, own.outOf(w))
	tally.Undone = own.undone
	return run, tally, err
}

// ownTests returns such parts of the suspect files.
func (t *Tests) ownTests(ctx context.Context, w *Work, suspect func(file string) bool) (surroundings, error) {
	if !slices.ContainsFunc(w.Changes, func(e tree.Entry) bool { return lang.ListsTests(e.Path) || decoy.IsProse(e.Path) }) {
		return surroundings{}, nil
	}
	r, err := t.newRoles(ctx)
	if err != nil {
		return surroundings{}, err
	}
	counted, _ := r.counted(w.Changes)
	rest := slices.Concat(r.withOldExamples(counted, suspect), r.withOldDeclarations(counted, suspect)).Sorted()
	return surroundings{undone: rest.Paths(), rest: rest}, r.err
}

// withOldDeclarations returns the suspect build files in which the changes declare tests otherwise, with only their other changes.
func (r *roles) withOldDeclarations(changes tree.Changeset, suspect func(file string) bool) (files tree.Changeset) {
	for _, e := range changes {
		if !lang.ListsTests(e.Path) || e.Kind != tree.File || r.sealed(e.Path).Kind != tree.File || !suspect(e.Path) {
			continue
		}
		only, rest := r.splitSettings(e, lang.TestDeclarationsIn)
		if before, after := r.beforeAndAfter(only); strings.TrimSpace(before) != strings.TrimSpace(after) {
			files = append(files, rest)
		}
	}
	return files
}
