package verify

import (
	"context"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/trvs/trvs/internal/core/goname"
	"github.com/trvs/trvs/internal/host/tree"
)

// A Go package shares one scope with its tests. An agent cannot know what a hidden test calls its helpers, and
// cannot rename those of a protected one. So where both declare a name, the agent's gives way.

const clashSuffix = "_renamed"

func isGoSource(file string) bool {
	return path.Ext(file) == ".go" && !strings.HasSuffix(file, "_test.go")
}

// renameClashes returns changes without such names, and notes them in run. Only a changed file can use a new name.
func (t *Tests) renameClashes(ctx context.Context, changes tree.Changeset, run *Run) (tree.Changeset, error) {
	byFolder := map[string]tree.Changeset{}
	for _, e := range changes {
		if dir, _ := tree.Split(e.Path); isGoSource(e.Path) {
			byFolder[dir] = append(byFolder[dir], e)
		}
	}
	if len(byFolder) == 0 {
		return changes, nil
	}
	hidden, err := tree.ReadChangeset(ctx, t.stage.Blobs, t.spec.Hidden)
	if err != nil {
		return nil, err
	}
	changes = slices.Clone(changes)
	for _, dir := range slices.Sorted(maps.Keys(byFolder)) {
		names, err := t.clashes(ctx, dir, byFolder[dir], hidden)
		if err != nil {
			return nil, err
		} else if len(names) == 0 {
			continue
		}
		run.renamed = union(run.renamed, names)
		for _, e := range byFolder[dir] {
			text, err := t.readText(ctx, e)
			if renamed := goname.Rename(text, names, clashSuffix); renamed != text {
				changes[indexOf(changes, e.Path)], err = t.withText(ctx, e, renamed)
			}
			if err != nil {
				return nil, err
			}
		}
	}
	return changes, nil
}

// scoped is a name with its package.
type scoped struct{ pkg, name string }

// clashes returns the names that the changed source of a folder adds, and that its tests have taken.
func (t *Tests) clashes(ctx context.Context, dir string, source, hidden tree.Changeset) (names []string, err error) {
	read := func(files tree.Changeset, imports bool) map[scoped]bool {
		found := map[scoped]bool{}
		for _, e := range files {
			if in, _ := tree.Split(e.Path); in != dir || path.Ext(e.Path) != ".go" || err != nil {
				continue
			}
			var text string
			text, err = t.readText(ctx, e)
			file := goname.Read(text)
			if imports {
				file.Declared = append(file.Declared, file.Imported...)
			}
			for _, name := range file.Declared {
				found[scoped{file.Package, name}] = true
			}
		}
		return found
	}
	before, tests, err := t.goFilesIn(ctx, dir, source, hidden)
	if len(tests) == 0 || err != nil {
		return nil, err
	}
	added, old := read(source, false), read(before, false)
	if maps.DeleteFunc(added, func(n scoped, _ bool) bool { return old[n] }); len(added) == 0 || err != nil {
		return nil, err
	}
	taken := read(tests, true)
	if maps.DeleteFunc(added, func(n scoped, _ bool) bool { return !taken[n] }); len(added) == 0 || err != nil {
		return nil, err
	}
	// If the solution has the name too, the file of tests is not built here, and others may need the agent's.
	var solution tree.Changeset
	if t.stage.Task.Solution != nil {
		solution, err = t.stage.Solution(ctx)
	}
	needed := read(solution, false)
	for n := range added {
		if !needed[n] {
			names = append(names, n.name)
		}
	}
	return names, err
}

// goFilesIn returns the subject's own versions of the changed files in a folder, and the files of tests that will be there.
func (t *Tests) goFilesIn(ctx context.Context, dir string, changed, hidden tree.Changeset) (before, tests tree.Changeset, err error) {
	for _, e := range hidden {
		if in, name := tree.Split(e.Path); in == dir && strings.HasSuffix(name, "_test.go") {
			tests = append(tests, e)
		}
	}
	err = t.stage.Subject.Walk(ctx, dir, func(e tree.Entry) error {
		switch {
		case e.Kind == tree.Dir:
			return fs.SkipDir
		case indexOf(tests, e.Path) >= 0 || slices.Contains(t.spec.Remove, e.Path):
		case strings.HasSuffix(e.Path, "_test.go"):
			tests = append(tests, e)
		case indexOf(changed, e.Path) >= 0:
			before = append(before, e)
		}
		return nil
	})
	return before, tests, err
}
