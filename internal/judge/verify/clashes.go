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
// cannot rename those of a protected one. So where both declare a name, the agent's gives way, as it does if it would hide
// a built-in function from the tests. An import or a built-in function of the agent's is not its own to rename, so there
// the test's name gives way.

const clashSuffix = "_renamed"

func isGoSource(file string) bool {
	return path.Ext(file) == ".go" && !strings.HasSuffix(file, "_test.go")
}

func goSourceByFolder(changes tree.Changeset) map[string]tree.Changeset {
	byFolder := map[string]tree.Changeset{}
	for _, e := range changes {
		if dir, _ := tree.Split(e.Path); isGoSource(e.Path) {
			byFolder[dir] = append(byFolder[dir], e)
		}
	}
	return byFolder
}

// renameClashes returns changes without such names, and notes them in run. Only a changed file can use a new name.
func (t *Tests) renameClashes(ctx context.Context, changes tree.Changeset, run *Run) (tree.Changeset, error) {
	byFolder := goSourceByFolder(changes)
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

// renameInTests returns the files of tests that must change, so that none declares a name which the changed source
// borrows. It notes those names in run. Each file is taken as it is in decoyed, or else in hidden.
func (t *Tests) renameInTests(ctx context.Context, changes, hidden, decoyed tree.Changeset, run *Run) (renamed tree.Changeset, err error) {
	read := func(e tree.Entry) (text string) {
		if err == nil {
			text, err = t.readText(ctx, e)
		}
		return text
	}
	laid := slices.Concat(decoyed, hidden, changes)
	for dir, source := range goSourceByFolder(changes) {
		borrowed := map[scoped]bool{}
		for _, e := range source {
			file := goname.Read(read(e))
			for _, name := range file.Borrowed {
				borrowed[scoped{file.Package, name}] = true
			}
		}
		if len(borrowed) == 0 || err != nil {
			continue
		}
		var tests tree.Changeset
		_, tests, err = t.goFilesIn(ctx, dir, nil, hidden)
		names, packages := map[string][]string{}, make([]string, len(tests))
		for i := range tests {
			if j := indexOf(laid, tests[i].Path); j >= 0 {
				tests[i] = laid[j]
			}
			text := read(tests[i])
			file := goname.Read(text)
			packages[i] = file.Package
			for _, name := range file.Declared {
				// A file with a constraint may be there to supply the function to older releases of Go alone.
				if borrowed[scoped{file.Package, name}] && !strings.Contains(text, "//go:build ") {
					names[file.Package] = append(names[file.Package], name)
				}
			}
		}
		for i, e := range tests {
			if taken := names[packages[i]]; taken != nil {
				text := read(e)
				if now := goname.Rename(text, taken, clashSuffix+"InTests"); now != text {
					e, err = t.withText(ctx, e, now)
					renamed, run.renamed = append(renamed, e), union(run.renamed, taken)
				}
			}
		}
	}
	return renamed.Sorted(), err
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
				// A fix may supply these, which older releases of Go lack.
				borrowed := slices.DeleteFunc(file.Borrowed, func(name string) bool { return name == "min" || name == "max" || name == "clear" })
				file.Declared = slices.Concat(file.Declared, file.Imported, borrowed)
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
