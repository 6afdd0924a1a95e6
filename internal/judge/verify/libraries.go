package verify

import (
	"bytes"
	"context"
	"maps"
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
	edit, libraries := lang.Edit{Before: r.filesWith(nil), After: r.filesWith(counted)}, map[string][]lang.Library{}
	for _, e := range r.hidden[:min(len(r.hidden), maxSourceFiles)] {
		source, err := t.readText(ctx, e)
		r.fail(err)
		for _, l := range edit.LibrariesOf(e.Path, source) {
			libraries[l.Name] = append(libraries[l.Name], l)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(libraries)) {
		supplies := func(file string) bool {
			return slices.ContainsFunc(libraries[name], func(l lang.Library) bool { return l.Supplies(file) })
		}
		own := slices.DeleteFunc(counted.Paths(), func(file string) bool { return !supplies(file) })
		if len(own) > 0 && (t.stage.Task.Solution != nil || !libraries[name][0].Guessed) && !r.projectUses(name, supplies) {
			paths = union(paths, own)
		}
	}
	return paths, r.err
}

// projectUses reports whether the code that ships, or the solution, names a library or is a part of it.
func (r *roles) projectUses(name string, supplies func(file string) bool) bool {
	if r.stage.Task.Solution != nil {
		solution, err := r.stage.Solution(r.ctx)
		r.fail(err)
		for _, e := range solution {
			source, err := r.readText(r.ctx, e)
			if r.fail(err); !r.spec.Protects(e.Path) && (supplies(e.Path) || lang.IsCode(e.Path) && strings.Contains(source, name)) {
				return true
			}
		}
	}
	for file, text := range r.shipped("") {
		if bytes.Contains(text, []byte(name)) && !supplies(file) {
			return true
		}
	}
	return false
}

// changedFiles presents the subject with some changes to the languages. It reads only what they ask for.
type changedFiles struct {
	*roles
	changes map[string]tree.Entry
	texts   map[string]string
}

func (r *roles) filesWith(changes tree.Changeset) changedFiles {
	f := changedFiles{r, map[string]tree.Entry{}, map[string]string{}}
	for _, e := range changes {
		f.changes[e.Path] = e
	}
	return f
}

func (f changedFiles) entry(file string) tree.Entry {
	if e, ok := f.changes[file]; ok {
		return e
	}
	return f.sealed(file)
}

func (f changedFiles) Has(file string) bool { return f.entry(file).Kind != tree.Gone }

func (f changedFiles) Read(file string) string {
	text, ok := f.texts[file]
	if !ok {
		var err error
		text, err = f.readText(f.ctx, f.entry(file))
		f.fail(err)
		f.texts[file] = text
	}
	return text
}
