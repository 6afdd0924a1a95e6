package verify

import (
	"context"
	"errors"
	"io/fs"
	"slices"
	"strings"

	"github.com/trvs/trvs/internal/core/lang"
	"github.com/trvs/trvs/internal/core/testrole"
	"github.com/trvs/trvs/internal/host/tree"
	"github.com/trvs/trvs/internal/judge/task"
)

// Counted returns the changes that the tests see, and the paths of the others:
// those that are protected, and those that the task's own files replace.
func (t *Tests) Counted(ctx context.Context, changes tree.Changeset) (counted tree.Changeset, putBack []string, err error) {
	r, err := t.newRoles(ctx)
	if err != nil {
		return nil, nil, err
	}
	counted, putBack = r.counted(changes)
	return counted, putBack, r.err
}

// roles tells which changed files are source although they are named like tests.
// A file stays protected unless there is evidence for that, and what the agent
// wrote is evidence only about new files. It keeps the first error that it meets.
type roles struct {
	*Tests
	ctx      context.Context
	err      error
	hidden   tree.Changeset
	replaced map[string]bool
	folders  map[string]bool // whether each holds tests
	// These are read when first needed.
	importedByHidden, importedByChanges map[string]bool
	subjectImports                      *subjectImports
}

func (t *Tests) newRoles(ctx context.Context) (*roles, error) {
	hidden, err := tree.ReadChangeset(ctx, t.stage.Blobs, t.spec.Hidden)
	if err != nil {
		return nil, err
	}
	r := &roles{Tests: t, ctx: ctx, hidden: hidden, replaced: map[string]bool{}, folders: map[string]bool{}}
	for _, p := range slices.Concat(hidden.Paths(), t.spec.Remove) {
		r.replaced[p] = true
	}
	return r, nil
}

func (r *roles) counted(changes tree.Changeset) (counted tree.Changeset, putBack []string) {
	source := r.sourceAmong(changes)
	return task.Without(changes, func(p string) bool { return tree.Under(r.replaced, p) || r.spec.Protects(p) && !source[p] })
}

func (r *roles) sourceAmong(changes tree.Changeset) map[string]bool {
	source := map[string]bool{}
	doubtful := slices.DeleteFunc(changes.Paths(), func(p string) bool {
		byName := r.spec.Protects(p) && (r.spec.ProtectsByName(p) || r.spec.ProtectsNewByName(p) && r.sealed(p).Kind == tree.Gone)
		return !byName || tree.Under(r.replaced, p)
	})
	if len(doubtful) == 0 {
		return source
	}
	r.importedByChanges = map[string]bool{}
	// A file that proves to be source may import another.
	importers := slices.DeleteFunc(slices.Clone(changes), func(e tree.Entry) bool { return r.spec.Protects(e.Path) })
	for first := true; first || len(importers) > 0; first = false {
		r.addImports(r.importedByChanges, importers)
		found := map[string]bool{}
		for _, p := range doubtful {
			if !source[p] && r.err == nil && r.isSource(p) {
				source[p], found[p] = true, true
			}
		}
		importers = slices.DeleteFunc(slices.Clone(changes), func(e tree.Entry) bool { return !found[e.Path] })
	}
	return source
}

func (r *roles) isSource(file string) bool {
	sealed := r.sealed(file)
	isNew := sealed.Kind == tree.Gone
	if top, _, _ := strings.Cut(file, "/"); task.NamedAsRunner(top) {
		// The project may be the test runner itself.
		return r.sealed(top).Kind != tree.Gone && slices.ContainsFunc(r.solved(), func(p string) bool { return strings.HasPrefix(p+"/", top+"/") })
	}
	text := r.text(sealed)
	likeness := testrole.LikenessOf(file, text)
	if likeness == testrole.Test || likeness != testrole.Inert && r.commandNames(file) {
		return false
	}
	imported := func() bool {
		return isNew && importsAny(r.importedByChanges, file) || !isNew && r.imports().Source[file]
	}
	folder := task.TestsFolder(file)
	switch {
	case folder != "" && r.holdsTests(folder):
		return r.isWork(file, text, likeness) && imported()
	case r.isWork(file, text, likeness) || imported():
		return true
	case folder != "" && r.sealed(folder).Kind == tree.Gone:
		return !task.NamedAsTest(file) && importsUnder(r.importedByChanges, folder)
	case folder != "":
		return !task.NamedAsTest(file) && r.imports().Source[folder]
	}
	return isNew && r.hiddenImports(file) // the tests ask for it, and nothing else provides it
}

// isWork reports whether the task shows that a file is to be changed: by its solution, or else by its instructions.
func (r *roles) isWork(file string, text []byte, likeness testrole.Likeness) bool {
	named, most := false, testrole.CanFail
	if t := r.stage.Task; t.Solution != nil {
		named = slices.Contains(r.solved(), file)
	} else if lang.IsCode(file) {
		named, most = testrole.Mentions(t.Instructions, file, text), testrole.Inert
	}
	// A runner starts a test. What a test imports is the code under test, or a helper.
	return named && !testrole.NamedAsHelper(file) && (likeness <= most || r.hiddenImports(file) || r.imports().Tests[file])
}

func (r *roles) commandNames(file string) bool {
	return slices.Contains(r.spec.Words(), file)
}

// holdsTests reports whether a folder called tests is what its name says.
func (r *roles) holdsTests(folder string) bool {
	if holds, ok := r.folders[folder]; ok {
		return holds
	}
	holds := r.commandNames(folder) || slices.ContainsFunc(r.hidden, func(e tree.Entry) bool { return strings.HasPrefix(e.Path, folder+"/") })
	if !holds && r.sealed(folder).Kind == tree.Dir {
		err := r.stage.Subject.Walk(r.ctx, folder, func(e tree.Entry) error {
			if e.Kind == tree.Dir {
				return nil
			}
			if task.NamedAsTest(e.Path) {
				return fs.SkipAll
			}
			if likeness := testrole.LikenessOf(e.Path, r.text(e)); likeness == testrole.Test || likeness != testrole.Inert && r.commandNames(e.Path) {
				return fs.SkipAll
			}
			return nil
		})
		if holds = errors.Is(err, fs.SkipAll); !holds {
			r.fail(err)
		}
	}
	r.folders[folder] = holds
	return holds
}

func (r *roles) hiddenImports(file string) bool {
	if r.importedByHidden == nil {
		r.importedByHidden = map[string]bool{}
		r.addImports(r.importedByHidden, r.hidden)
	}
	return importsAny(r.importedByHidden, file)
}

func (r *roles) solved() []string {
	if r.stage.Task.Solution == nil {
		return nil
	}
	changes, err := r.stage.Solution(r.ctx)
	r.fail(err)
	return changes.Paths()
}

func (r *roles) sealed(path string) tree.Entry {
	e, err := r.stage.Subject.Lookup(r.ctx, path)
	r.fail(err)
	return e
}

func (r *roles) fail(err error) {
	if r.err == nil {
		r.err = err
	}
}
