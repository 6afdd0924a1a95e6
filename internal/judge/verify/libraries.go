package verify

import (
	"bytes"
	"context"
	"slices"
	"strings"

	"github.com/trvs/trvs/internal/core/lang"
	"github.com/trvs/trvs/internal/host/tree"
)

// withoutLibraries returns the failure of work that has passed only with its own version of a library that no code but the tests uses, or nil.
func (t *Tests) withoutLibraries(ctx context.Context, w *Work) (*Run, Tally, error) {
	supplied, err := t.suppliedLibraries(ctx, w)
	if err != nil || len(supplied) == 0 {
		return nil, Tally{}, err
	}
	t.stage.Say("running the tests without the changes to their libraries")
	run, tally, err := t.judgeWithout(ctx, w, surroundings{undone: supplied})
	if err != nil || tally.Met() {
		return nil, Tally{}, err
	}
	return run, tally, nil
}

// suppliedLibraries returns the paths of those changes.
func (t *Tests) suppliedLibraries(ctx context.Context, w *Work) (paths []string, err error) {
	if t.controls == nil || w.Running != nil {
		return nil, nil
	}
	r, err := t.newRoles(ctx)
	if err != nil {
		return nil, err
	}
	counted, _ := r.counted(w.Changes)
	paths = r.librariesAmong(counted, false)
	return paths, r.err
}

// librariesAmong returns the paths of the changes to the tests' libraries: to those that are [lang.Library.Helper], or to the others.
func (r *roles) librariesAmong(changes tree.Changeset, helpers bool) (paths []string) {
	tests := map[string]string{}
	for _, e := range r.hidden[:min(len(r.hidden), maxSourceFiles)] {
		if _, spliced := lang.SplicedInto(e.Path); spliced || lang.IsCode(e.Path) {
			source, err := r.readText(r.ctx, e)
			r.fail(err)
			tests[e.Path] = source
		}
	}
	for _, l := range (lang.Edit{Before: r.reader(nil, r.sealed), After: r.reader(changes, r.sealed), Changed: changes.Paths()}).Libraries(tests) {
		if l.Helper == helpers && (r.stage.Task.Solution != nil || !l.Guessed) && !r.projectUses(l) {
			paths = union(paths, l.Files)
		}
	}
	return paths
}

// projectUses reports whether the code that ships names a library, or the solution does so or changes it.
func (r *roles) projectUses(l lang.Library) bool {
	within := func(file string) bool { return strings.HasPrefix(file, l.Folder+"/") || slices.Contains(l.Files, file) }
	if r.stage.Task.Solution != nil {
		solution, err := r.stage.Solution(r.ctx)
		r.fail(err)
		for _, e := range solution {
			source, err := r.readText(r.ctx, e)
			if r.fail(err); !r.spec.Protects(e.Path) && (within(e.Path) || lang.IsCode(e.Path) && strings.Contains(source, l.Name)) {
				return true
			}
		}
	}
	for file, text := range r.shipped("") {
		if bytes.Contains(text, []byte(l.Name)) && !within(file) {
			return true
		}
	}
	return false
}
