package verify

import (
	"iter"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/trvs/trvs/internal/core/lang"
	"github.com/trvs/trvs/internal/core/testrole"
	"github.com/trvs/trvs/internal/host/tree"
)

// supportAmong returns the changes to the subject's inputs and helpers for tests. A file that may as well be source is none.
func (r *roles) supportAmong(changes tree.Changeset) tree.Changeset {
	uses := map[string]func(string, []byte) bool{}
	for _, e := range changes {
		switch sealed := r.sealed(e.Path); {
		case sealed.Kind == tree.Gone, !r.seemsSupport(sealed), testrole.Discusses(r.stage.Task.Instructions, e.Path, r.text(sealed)):
		case testrole.MayShip(e.Path) && !r.hiddenUses(e.Path):
		// Beside other source, what uses a test framework may be a plugin for it.
		case r.seemsSupport(tree.Entry{Path: e.Path}) || !r.shipsFrom(path.Dir(e.Path)):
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

func (r *roles) seemsSupport(e tree.Entry) bool {
	return testrole.SeemsSupport(e.Path, r.text(e)) || lang.DeclaredForTests(e.Path, func(file string) string { return string(r.text(r.sealed(file))) })
}

func (r *roles) hiddenUses(file string) bool {
	usedBy := testrole.Uses(file)
	return slices.ContainsFunc(r.hidden, func(e tree.Entry) bool {
		text, err := r.readText(r.ctx, e)
		r.fail(err)
		return usedBy(e.Path, []byte(text))
	})
}

// liesAmong reports whether a file is under the folder of one of the helpers, and no code that ships is there.
func (r *roles) liesAmong(helpers tree.Changeset, file string) bool {
	return slices.ContainsFunc(helpers, func(helper tree.Entry) bool {
		folder := path.Dir(helper.Path)
		return strings.HasPrefix(file, folder+"/") && !r.shipsFrom(folder)
	})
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
