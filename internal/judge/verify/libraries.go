package verify

import (
	"bytes"
	"slices"
	"strings"

	"github.com/trvs/trvs/internal/core/lang"
	"github.com/trvs/trvs/internal/host/tree"
)

// librariesAmong returns the paths of the changes to the tests' libraries: to those that are [lang.Library.Helper], and to the others.
func (r *roles) librariesAmong(changes tree.Changeset) (helpers, supplied []string) {
	tests := map[string]string{}
	for _, e := range r.hidden[:min(len(r.hidden), maxSourceFiles)] {
		if _, spliced := lang.SplicedInto(e.Path); spliced || lang.IsCode(e.Path) {
			source, err := r.readText(r.ctx, e)
			r.fail(err)
			tests[e.Path] = source
		}
	}
	for _, l := range (lang.Edit{Before: r.reader(nil, r.sealed), After: r.reader(changes, r.sealed), Changed: changes.Paths()}).Libraries(tests) {
		switch {
		case r.stage.Task.Solution == nil && l.Guessed || r.projectUses(l):
		case l.Helper:
			helpers = union(helpers, l.Files)
		default:
			supplied = union(supplied, l.Files)
		}
	}
	return helpers, supplied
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
