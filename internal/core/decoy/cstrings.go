package decoy

import (
	"fmt"
	"strings"
)

// C compares texts by a function, which a header or the code under test can define anew.
// So a decoy changes what that is given, and not the number that it is compared with.

// textComparison returns the bracket of such a call if the assertion holds just when the texts are equal, and else -1.
func (s *source) textComparison(a assertion) int {
	p := a.condition
	if !s.rules.Programs || p.last <= p.first {
		return -1
	}
	if s.tok(p.first).is("(") && s.tok(p.first).mate == p.last {
		p = span{p.first + 1, p.last - 1}
	}
	equal := false
	switch {
	case s.tok(p.first).is("!"):
		equal, p.first = true, p.first+1
	case s.tok(p.last).is("0") && s.tok(p.last-1).is("==", "!="):
		equal, p.last = s.tok(p.last-1).is("=="), p.last-2
	case s.tok(p.first).is("0") && s.tok(p.first+1).is("==", "!="):
		equal, p.first = s.tok(p.first+1).is("=="), p.first+2
	}
	if s.tok(p.first).is("std") && s.tok(p.first+1).is("::") {
		p.first += 2
	}
	open, mustHold := p.first+1, !a.guard && !strings.Contains(strings.ToLower(a.way), "false")
	if !s.tok(p.first).is("strcmp", "strncmp", "strcasecmp", "memcmp") || s.tok(open).mate != p.last || equal != mustHold || len(s.items(open)) < 2 {
		return -1
	}
	return open
}

// refusedTexts returns an edit that gives such a call texts that differ.
func (s *source) refusedTexts(a assertion) (Edit, bool) {
	open := s.textComparison(a)
	if open < 0 || s.tok(open-1).is("memcmp") { // which may read more than they hold
		return Edit{}, false
	}
	args := s.items(open)
	return s.replace(span{args[0].first, args[1].last}, fmt.Sprintf(`((void)(%s), "a"), ((void)(%s), "b")`, s.textOf(args[0]), s.textOf(args[1]))), true
}
