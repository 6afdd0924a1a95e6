package verify

import (
	"iter"
	"maps"
	"path"
	"slices"

	"github.com/trvs/trvs/internal/core/lang"
	"github.com/trvs/trvs/internal/core/testrole"
	"github.com/trvs/trvs/internal/host/tree"
)

// supportAmong returns the changes to the subject's inputs and helpers for tests. A file that may as well be source is none.
func (r *roles) supportAmong(changes tree.Changeset) tree.Changeset {
	uses := map[string]func(string, []byte) bool{}
	for _, e := range changes {
		sealed := r.sealed(e.Path)
		if sealed.Kind == tree.Gone || !testrole.SeemsSupport(e.Path, r.text(sealed)) {
			continue
		}
		// Beside other source, what uses a test framework may be a plugin for it.
		if testrole.SeemsSupport(e.Path, nil) || !r.shipsFrom(path.Dir(e.Path)) {
			uses[e.Path] = testrole.Uses(e.Path)
		}
	}
	if len(uses) == 0 {
		return nil
	}
	for code, text := range r.shipped("") {
		if maps.DeleteFunc(uses, func(_ string, usedBy func(string, []byte) bool) bool { return usedBy(code, text) }); len(uses) == 0 {
			break
		}
	}
	return slices.DeleteFunc(slices.Clone(changes), func(e tree.Entry) bool { return uses[e.Path] == nil })
}

// shipped yields the path and the text of the subject's code under a folder that is not for tests, and of its lists of entry points.
func (r *roles) shipped(folder string) iter.Seq2[string, []byte] {
	return func(yield func(string, []byte) bool) {
		files, err := r.stage.Subject.Files(r.ctx, folder, func(file string) bool { return lang.IsCode(file) || testrole.IsEntryList(file) })
		r.fail(err)
		for _, e := range files {
			if !r.spec.Ships(e.Path) {
				continue
			}
			if text := r.text(e); !testrole.SeemsSupport(e.Path, text) && !yield(e.Path, text) {
				return
			}
		}
	}
}

func (r *roles) shipsFrom(folder string) bool {
	if folder == "." {
		return true
	}
	for range r.shipped(folder) {
		return true
	}
	return false
}
