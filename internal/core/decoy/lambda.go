package decoy

import "slices"

// This file is about assertions that are the whole body of a lambda, and so begin no statement.

// inLambda returns such an assertion if one begins at i. sure says that the lambda is called whenever its statement is reached and passes.
func (s *source) inLambda(i int) (a assertion, sure, ok bool) {
	open, arrow := s.tok(i).parent, s.tok(i-1)
	if (s.syntax != javascript || !arrow.is("=>")) && (s.syntax != cLike || s.rules.Programs || !arrow.is("->")) || !s.tok(open).is("(") || s.tok(i).is("{") {
		return a, false, false
	}
	items, callee := s.items(open), s.tok(open-1)
	at := slices.IndexFunc(items, func(p span) bool { return p.holds(i) })
	if at < 0 || slices.Index(s.direct(items[at]), i-1) != slices.IndexFunc(s.direct(items[at]), func(j int) bool { return s.tok(j).is(arrow.text) }) {
		return a, false, false
	}
	body := span{i, items[at].last}
	_, titled := s.titled(open + 1)
	sure = titled && s.syntax == javascript || callee.is("assertAll") && s.statement(i).first == s.dottedStart(open-1) || s.awaitsThen(open)
	sure = sure && !s.hasDirectly(body, "?", "||", "&&")
	a, ok = s.assertion(body)
	return a, sure, ok && (sure || callee.is("forEach", "map", "then", "catch"))
}

// awaitsThen reports whether the bracket at open is that of a then in a chain that the test waits for, and that takes up no failure.
func (s *source) awaitsThen(open int) bool {
	if s.syntax != javascript || !s.tok(open).is("(") || !s.tok(open-1).is("then") {
		return false
	}
	chain := s.direct(s.statement(open))
	return s.tok(chain[0]).is("return", "await") && slices.Contains(chain, open) && !slices.ContainsFunc(chain, func(i int) bool {
		return s.tok(i).is("catch", "?", "||", "&&", ",", "=>") || s.tok(i).is("then") && len(s.items(i+1)) != 1
	})
}

// anyAssertions is [source.assertions] with those in lambdas that correct code might not call.
func (s *source) anyAssertions(p span) []assertion {
	found := s.assertions(p)
	for i := p.first; i <= p.last; i++ {
		if a, sure, ok := s.inLambda(i); ok && !sure {
			found = append(found, a)
		}
	}
	return found
}
