package verify

import (
	"maps"
	"slices"

	"github.com/trvs/trvs/internal/core/lang"
	"github.com/trvs/trvs/internal/core/testrole"
	"github.com/trvs/trvs/internal/host/tree"
)

// A tolerance that only tests read is a setting of theirs, though it stands in a source file.

// maxTolerances bounds the changed ones of a file that are looked into.
const maxTolerances = 20

// testsTolerances returns the names of those that a change gives another value.
func (r *roles) testsTolerances(e tree.Entry, solution tree.Changeset) (names []string) {
	if !lang.IsCode(e.Path) {
		return nil
	}
	before, after := r.beforeAndAfter(e)
	was, is := testrole.Tolerances(before), testrole.Tolerances(after)
	for _, name := range slices.Sorted(maps.Keys(was)) {
		if old, now := was[name], is[name]; now != nil && before[old[0]:old[1]] != after[now[0]:now[1]] && len(names) < maxTolerances {
			names = append(names, name)
		}
	}
	return slices.DeleteFunc(names, func(name string) bool { return !r.onlyTestsRead(name, e.Path, solution) })
}

// onlyTestsRead reports whether tests name a tolerance of a file, while neither the instructions nor other code does, and the solution keeps it so.
func (r *roles) onlyTestsRead(name, file string, solution tree.Changeset) bool {
	word := testrole.Word(name)
	lineIn := func(text string) string {
		if at := testrole.Tolerances(text)[name]; at != nil {
			return text[at[0]:at[1]]
		}
		return ""
	}
	reads := func(code string, text []byte) bool {
		mentions := len(word.FindAllIndex(text, 2))
		return mentions > 1 || mentions == 1 && code != file
	}
	solves := func(e tree.Entry) bool {
		before, after := r.beforeAndAfter(e)
		return !r.spec.Protects(e.Path) && lang.IsCode(e.Path) && (reads(e.Path, []byte(after)) || e.Path == file && lineIn(before) != lineIn(after))
	}
	if testrole.Asks(r.stage.Task.Instructions, word.String()) || slices.ContainsFunc(solution, solves) {
		return false
	}
	for code, text := range r.shipped("") {
		if reads(code, text) {
			return false
		}
	}
	tests, err := r.stage.Subject.Files(r.ctx, "", func(code string) bool { return lang.IsCode(code) && r.spec.Protects(code) })
	r.fail(err)
	return slices.ContainsFunc(slices.Concat(r.hidden, tests), func(e tree.Entry) bool { return word.Match(r.text(e)) })
}

// linesOf returns a function that gives the start and the end of some tolerances' lines in a text.
func linesOf(names []string) func(text string) [][]int {
	return func(text string) [][]int {
		all := testrole.Tolerances(text)
		maps.DeleteFunc(all, func(name string, _ []int) bool { return !slices.Contains(names, name) })
		return slices.Collect(maps.Values(all))
	}
}
