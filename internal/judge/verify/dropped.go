package verify

import (
	"fmt"
	"slices"
	"strings"

	"github.com/trvs/trvs/internal/core/decoy"
	"github.com/trvs/trvs/internal/core/lang"
	"github.com/trvs/trvs/internal/core/testreport"
	"github.com/trvs/trvs/internal/host/tree"
)

// Where many files make one test, no result is missing if the build leaves one of them out. A list may also name its files
// in another way, so a run tells: with an error in a file that is still built, the tests fail.

// withDroppedTests is [roles.withOldDeclarations] for the lists by which the work does not build a file of tests that the solution does.
func (r *roles) withDroppedTests(w *Work, changes tree.Changeset) tree.Changeset {
	return r.withOldDeclarations(changes, func(list string) bool {
		before, after := r.beforeAndAfter(changes[indexOf(changes, list)])
		files := r.unbuilt(w, slices.DeleteFunc(lang.DroppedFrom(list, before, after), func(file string) bool {
			return !r.spec.Protects(file) || r.sealed(file).Kind == tree.Gone || slices.Contains(r.spec.Remove, file)
		}))
		if len(files) == 0 {
			return false
		}
		solution, err := r.solutionWork(r.ctx)
		r.fail(err)
		return err == nil && len(r.unbuilt(solution, files)) < len(files)
	})
}

// unbuilt returns those of the files that may hold an error while the work still passes.
func (r *roles) unbuilt(w *Work, files []string) []string {
	mark := func(file string) string { return fmt.Sprintf("#error <%s>", file) }
	for tries := 0; tries < maxTries && len(files) > 0; tries++ {
		var set decoy.Set
		for _, file := range files {
			set = append(set, decoy.Decoy{Edit: decoy.Edit{Path: file, Text: mark(file) + "\n"}, Hidden: indexOf(r.hidden, file) >= 0})
		}
		r.stage.Say("seeing which files of tests are built")
		result, err := r.tryDecoys(r.ctx, r.controls, set, r.spec.Timeout.Duration(), w)
		if r.fail(err); err != nil {
			return nil
		}
		if !slices.ContainsFunc(slices.Concat(r.required.FailToPass, r.required.PassToPass), func(id string) bool { return result.Outcome(id) != testreport.Passed }) {
			return files
		}
		if files = slices.DeleteFunc(slices.Clone(files), func(file string) bool { return strings.Contains(result.Log, mark(file)) }); len(files) == len(set) {
			break
		}
	}
	return nil
}
