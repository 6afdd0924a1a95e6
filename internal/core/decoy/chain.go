package decoy

import (
	"slices"
	"strings"

	"github.com/trvs/trvs/internal/core/text"
)

// This file is about assertions that read as sentences: RSpec's expect(x).to be_even, and Chai's expect(x).to.be.true.

// specMatcher returns the token that names the matcher after RSpec's to, or else -1.
func (s *source) specMatcher(a assertion) int {
	to := s.past(a.first+1) + 2
	if !s.rules.Ends || !s.tok(a.first).is("expect") || !s.tok(to).is("to") || to >= a.last || s.tok(to+1).is("(") {
		return -1
	}
	return to + 1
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
	switch {
	case at < 0 || !knownMatcher().MatchString(a.way):
		return Edit{}, false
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
