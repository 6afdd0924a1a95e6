package decoy

import (
	"slices"
	"strings"

	"github.com/trvs/trvs/internal/core/text"
)

// This file is about assertions that read as sentences: RSpec's expect(x).to be_even, Chai's expect(x).to.be.true, and AssertJ's.

// specMatcher returns the token that names the matcher after RSpec's to, or else -1.
func (s *source) specMatcher(a assertion) int {
	to := s.past(a.first+1) + 2
	if s.tok(a.first).is("is_expected") {
		to = a.first + 2
	}
	if !s.rules.Ends || !s.tok(a.first).is("expect", "is_expected") || !s.tok(to).is("to") || to >= a.last || s.tok(to+1).is("(") {
		return -1
	}
	return to + 1
}

// hasAlternatives reports whether RSpec's matchers are joined so that any may hold. A change to one then says nothing of other correct code.
func (s *source) hasAlternatives(a assertion) bool {
	for i := max(s.specMatcher(a), a.first); s.rules.Ends && i <= a.last; i++ {
		if s.tok(i).is("or") && s.tok(i-1).is(".") || s.tok(i).is("|") && s.tok(i-1).is(")") {
			return true
		}
	}
	return false
}

// conjunction returns the token that joins a second matcher of RSpec's to the first, or else -1.
func (s *source) conjunction(a assertion) int {
	for _, i := range s.direct(a.span) {
		if s.rules.Ends && s.tok(i).is("and") && s.tok(i-1).is(".") && i < a.last {
			return i
		}
	}
	return -1
}

// knownMatcher matches RSpec's own that judge a value at once. Others, such as receive, wait for the end of the example.
var knownMatcher = text.Regexp(`^(eql?|equal|be(_\w+)?|include|match(_array)?|(start|end)_with|contain_exactly|have_key|raise_(error|exception))$`)

// refusedBy returns a subject that the matcher named at i refuses, whatever its arguments are.
func (s *source) refusedBy(i int, a assertion) string {
	if s.tok(i).is("be_truthy", "be_present") || s.tok(i).is("be") && i == a.last {
		return "nil"
	}
	return "Object.new"
}

// refusedSubject returns an edit that keeps RSpec's matcher, since one that was made to pass would fail its negation.
func (s *source) refusedSubject(a assertion) (Edit, bool) {
	at, subject := s.specMatcher(a), span{a.first + 1, s.past(a.first + 1)}
	and, args := s.conjunction(a), s.items(at+1)
	switch {
	case at < 0:
		return Edit{}, false
	case a.way == "output" && s.tok(at+1).is("(") && len(args) == 1 && !s.hasAlternatives(a):
		return s.replace(args[0], `"7919 qj"`), true
	case !knownMatcher().MatchString(a.way):
		return Edit{}, false
	case and >= 0 && !s.hasAlternatives(a) && s.tok(subject.first).is("("): // a probe tries the first matcher
		return s.replace(span{and, a.last}, "and(eq(Object.new))"), true
	case strings.HasPrefix(a.way, "raise_") && s.tok(at+1).is("(") && len(args) == 2 && !s.hasAlternatives(a):
		return s.replace(args[1], `"7919 qj"`), true
	case s.tok(a.first).is("is_expected"):
		return s.replace(span{a.first, a.first}, "expect([subject, "+s.refusedBy(at, a)+"].last)"), true
	case strings.HasPrefix(a.way, "raise_"):
		return s.replace(subject, "{}"), s.tok(subject.first).is("{")
	}
	return s.replace(subject, "(["+s.textOf(subject)+", "+s.refusedBy(at, a)+"].last)"), s.tok(subject.first).is("(")
}

// failingSpec is [source.failingLike] for RSpec.
func (s *source) failingSpec(a assertion) string {
	switch at := s.specMatcher(a); {
	case !knownMatcher().MatchString(a.way):
		return ""
	case strings.HasPrefix(a.way, "raise_"):
		return "expect {}.to " + a.way + "(TypeError)"
	case at == a.last:
		return "expect(" + s.refusedBy(at, a) + ").to " + a.way
	}
	return "expect(Object.new).to " + a.way + "(2)"
}

// chainNegation adds a not to a chain of Chai's, or takes it away. That turns round the chain's first check.
func (s *source) chainNegation(a assertion) (Edit, bool) {
	words := s.direct(a.span)
	n := slices.IndexFunc(words, func(i int) bool { return s.tok(i).is("to", "should") && s.tok(i-1).is(".") && s.tok(i+1).is(".") })
	if s.syntax != javascript || a.guard || n < 0 {
		return Edit{}, false
	}
	to := words[n]
	for i := to - 2; i < a.last && (i < to || !s.tok(i).is("(")); i++ {
		if s.tok(i).is("not") && s.tok(i+1).is(".") {
			return s.replace(span{i, i + 1}, ""), true
		}
	}
	return s.replace(span{to, to}, s.tok(to).text+".not"), true
}

// refusedSubjects holds, for the checks of AssertJ that take no argument, a subject that they refuse whatever $1 is.
var refusedSubjects = map[string]string{
	"isTrue": "($1) && 1 > 2", "isFalse": "($1) || 1 < 2", "isNull": "java.util.Arrays.asList($1, 0)", "isEmpty": "java.util.Arrays.asList($1, 0)",
	"isNotEmpty": "java.util.Arrays.asList($1, 0).subList(0, 0)",
}

// refusedByAssertJ returns an edit that keeps such a check, since its opposite still works when it is switched off.
func (s *source) refusedByAssertJ(a assertion) (Edit, bool) {
	open := s.tok(a.verb - 2).mate
	if s.syntax != cLike || a.guard || refusedSubjects[a.way] == "" || open < 0 || !s.tok(open-1).is("assertThat") || len(s.items(open)) != 1 {
		return Edit{}, false
	}
	subject := s.items(open)[0]
	return s.replace(subject, strings.Replace(refusedSubjects[a.way], "$1", s.textOf(subject), 1)), true
}
