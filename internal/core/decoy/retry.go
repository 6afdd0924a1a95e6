package decoy

import (
	"fmt"
	"slices"
	"strings"
)

// A runner can be made to try a failed test again, which hides code that is wrong only at first or at times.
// A decoy would fail again too. So a test that is entered a second time ends there, and passes.

// retryProbe returns the edit that does so in the test of an assertion, or else the zero edit.
func (s *source) retryProbe(a assertion) Edit {
	if s.dialect().Again == "" || s.added != nil || a.way == "" {
		return Edit{}
	}
	head := s.lineStart(a.first)
	for head >= 0 && !s.beginsTest(head) {
		head = s.outer(head)
	}
	if head < 0 || s.mayServeSeveral(head) {
		return Edit{}
	}
	first := s.firstStatement(head, a.first)
	leave, form := s.leaveTest(first), "%s"
	at, oneLine := s.tok(first), s.lineStart(first) == head
	switch open := s.body(head, first); {
	case oneLine && open >= 0 && s.rules.Ends && !s.tok(open+1).is("|"):
		at, leave = s.tok(open+1), "next"
	case oneLine && open >= 0 && !s.rules.Ends:
		at, leave = s.tok(open+1), "return"
	case open < 0 && s.syntax == javascript:
		arrow := slices.IndexFunc(s.tokens[head:s.head(head).last+1], func(t token) bool { return t.is("=>") })
		if arrow < 0 || s.tok(head+arrow+1).is("{") {
			return Edit{}
		}
		at, leave, form = s.tok(head+arrow+1), "return", "(() => { %sreturn 1; })() && "
	case !at.first || leave == "":
		return Edit{}
	case s.syntax == python:
		form += "\n" + s.text[at.at-at.indent:at.at]
	}
	again := strings.NewReplacer("$0", fmt.Sprint("_", len(s.text), "_", at.at), "$1", leave).Replace(s.dialect().Again)
	return Edit{s.path, at.at, at.at, fmt.Sprintf(form, again)}
}

// mayServeSeveral reports whether the test that begins at head may be the body of more tests with another fix, as for
// each entry of a registry. In Python and Ruby that does no harm, since the probe knows which test is running.
func (s *source) mayServeSeveral(head int) bool {
	if s.syntax == cLike {
		return s.has(span{0, len(s.tokens) - 1}, "abstract", "interface", "Parameterized", "ParameterizedTest", "ParameterizedClass", "TestTemplate", "Theory", "DataProvider", "dataProvider", "Factory")
	}
	for ; head >= 0 && s.syntax == javascript; head = s.outer(head) {
		if line := s.wholeHead(head); s.isLoop(line) || s.has(line, "each", "for") || !s.has(line, "describe", "context", "suite", "it", "test", "specify") {
			return true
		}
	}
	return false
}

// dropRetryProbes is for sites that may be reached again by correct code, with another row or because the task itself retries.
func dropRetryProbes(sites []site) {
	for i := range sites {
		sites[i].retry = Edit{}
	}
}
