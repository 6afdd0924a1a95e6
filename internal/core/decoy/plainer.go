package decoy

import (
	"slices"

	"github.com/trvs/trvs/internal/core/testreport"
)

// A decoy is proved with the solution's types, and may not compile with a fix that chose narrower ones:
// 513 is no byte, and "qj" none of the words of a union. Such a fix is tried against plainer changes to the same place.

// Undecided returns those of the tests that the work which try runs fails with none of the set's plainer changes, or passes with one first.
func (s Set) Undecided(tests []string, try Try) (undecided []string, err error) {
	undecided, tests = slices.Clone(tests), slices.Clone(tests)
	for step := 0; ; step++ {
		var set Set
		for _, d := range s.Of(tests) {
			if len(d.Plainer) > 0 {
				d.Edit = d.Plainer[min(step, len(d.Plainer)-1)]
				set = append(set, d)
			}
		}
		if !slices.ContainsFunc(set, func(d Decoy) bool { return step < len(d.Plainer) }) {
			return undecided, nil
		}
		result, err := try(set)
		if err != nil {
			return nil, err
		}
		tried := set.Tests()
		undecided = slices.DeleteFunc(undecided, func(id string) bool { return slices.Contains(tried, id) && result.Outcome(id) == testreport.Failed })
		tests = slices.DeleteFunc(tried, func(id string) bool { return result.Decides(id) })
	}
}

// plainFailure returns the edit that begins an assertion's block by failing as it does. It is zero for an assertion in Rust
// that compares with a type of the code's own. A value that equals all else may be just what keeps that decoy from compiling.
func (s *source) plainFailure(a assertion) Edit {
	head, statement := s.enclosing(a.first), s.failing(a, a.first)
	if s.syntax != rust && s.syntax != cLike && s.syntax != golang && s.syntax != javascript || head < 0 || statement == "" || s.syntax == rust && s.has(a.span, "::") {
		return Edit{}
	}
	if edit := s.prepend(head, a.first, statement); edit != (Edit{}) && s.mayChange(edit) {
		return edit
	}
	return Edit{}
}
