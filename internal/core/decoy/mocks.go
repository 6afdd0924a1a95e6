package decoy

import (
	"path"
	"slices"
	"strings"

	"github.com/alecthomas/chroma/v2"

	"github.com/trvs/trvs/internal/core/text"
)

// A library of mocks has checks of its own, which no other assertion passes through. Each gets a count or an argument that no code meets.

// unmetCalls returns such an edit for a call that is expected beforehand by the word at i: testify's, gomock's, gMock's, Sinon's, Mocha's or Mockery's.
func (s *source) unmetCalls(i int) (a assertion, edit Edit, ok bool) {
	t := s.tok(i)
	if !t.is("On", "EXPECT", "EXPECT_CALL", "expects", "shouldReceive") || !s.tok(i+1).is("(") || s.tok(i+1).mate < 0 || !s.isBody(t.parent) {
		return a, edit, false
	}
	a = assertion{span: s.statement(i), way: t.text, verb: i, condition: span{0, -1}}
	for s.tok(a.last).is(";") {
		a.last--
	}
	if !s.tok(a.last).is(")") || s.tok(a.first).is("if", "else", "for", "while", "return") || s.has(span{a.first, i}, "&&", "||", "?") {
		return a, edit, false
	}
	// One more expectation leaves the mock's answers as they were. Those are inputs, and some libraries check only if they are asked to.
	end, mock := span{a.last, a.last}, "); "+s.textOf(span{a.first, i})
	switch closing := s.tok(i + 1).mate; {
	case s.rules.Programs && t.is("EXPECT_CALL"): // the later of two hides the earlier, unless they are in a sequence
		return a, s.replace(span{i, i}, s.textOf(span{i, closing})+".Times(7919); "+t.text), !strings.Contains(s.text, "InSequence")
	case !s.tok(i-1).is(".", "->") || s.code.functions[t.text] || s.has(span{a.first, i}, "=", ":="):
	case s.syntax == golang && t.is("EXPECT") && strings.Contains(s.text, `gomock"`):
		return a, s.replace(end, "); defer "+s.textOf(span{a.first, min(s.past(closing+3), a.last)})), true
	case s.syntax == golang && t.is("On", "EXPECT") && strings.Contains(s.text, `mock"`):
		return a, s.replace(end, strings.TrimSuffix(mock, t.text)+`On("Qj")`), true
	case s.syntax == javascript && t.is("expects"):
		return a, s.replace(end, mock+s.textOf(span{i + 1, closing})+".withArgs(Symbol())"), true
	case s.rules.Ends && t.is("expects") && !s.hasDirectly(a.span, "if", "unless"):
		return a, s.replace(end, mock+"(:qj)"), true
	case t.is("shouldReceive"):
		return a, s.replace(end, mock+"('qj')->once()"), true
	}
	return a, edit, false
}

// spyCheck matches Sinon's checks that a spy was called. The group is for those of its arguments.
var spyCheck = text.Regexp(`^(?:called|alwaysCalled)(?:Once|Twice|Thrice)?(With(?:Exactly|Match)?)?$`)

// refusedCalls returns such an edit for an assertion of the calls that were made: Sinon's, testdouble's, Mockito's or testify's.
func (s *source) refusedCalls(a assertion) (Edit, bool) {
	switch {
	case a.guard:
	case s.syntax == javascript && s.textOf(span{a.first, a.verb}) == "td.verify" && len(s.items(a.verb+1)) > 0:
		args := s.items(a.verb + 1)
		return s.replace(span{args[0].first, args[len(args)-1].last}, s.textOf(args[0])+", { times: 7919 }"), true
	case s.syntax == javascript && !s.has(a.span, "not", "false", "notOk", "isFalse", "toBeFalsy", "!", "||", "=>"):
		for i := a.first; i < a.last; i++ {
			m, args := spyCheck().FindStringSubmatch(s.tok(i).text), []span(nil)
			if m != nil && s.tok(i-1).is(".") && s.tok(i+1).is("(") {
				args = s.items(i + 1)
			}
			if len(args) > 0 && m[1] != "" {
				return s.replace(args[len(args)-1], s.textOf(args[len(args)-1])+", Symbol()"), true
			} else if len(args) > 0 && s.tok(i-4).is("sinon") {
				return s.replace(args[0], "sinon.spy()"), true
			}
		}
	case path.Ext(s.path) == ".java" && strings.Contains(s.text, "org.mockito"):
		words := s.direct(a.span)
		if n := slices.IndexFunc(words, func(i int) bool { return s.tok(i).is("verify") && s.tok(s.past(i+1)+1).is(".") }); n >= 0 && len(s.items(words[n]+1)) > 0 {
			args := s.items(words[n] + 1)
			return s.replace(span{args[0].first, args[len(args)-1].last}, s.textOf(args[0])+", org.mockito.Mockito.times(7919)"), true
		}
	case s.syntax == golang && s.tok(a.verb).is("AssertCalled", "AssertNumberOfCalls"):
		if at := slices.IndexFunc(s.items(a.verb+1), func(p span) bool { return s.tok(p.first).kind == chroma.String }); at >= 0 {
			return s.replace(s.items(a.verb + 1)[at], `"Qj"`), true
		}
	}
	return Edit{}, false
}
