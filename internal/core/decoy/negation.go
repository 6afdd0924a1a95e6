package decoy

import (
	"fmt"
	"slices"
	"strings"

	"github.com/alecthomas/chroma/v2"

	"github.com/trvs/trvs/internal/core/lang"
)

// negation returns an edit after which the assertion fails where it held. An exact
// one also holds where it failed; another keeps the way of asserting if it can.
func (s *source) negation(a assertion, exact bool) (Edit, bool) {
	verb, n := s.tok(a.verb), names()
	args := s.arguments(a.verb + 1)
	if !s.tok(a.verb + 1).is("(") {
		args = nil
	}
	if edit, ok := s.chainNegation(a); ok {
		return edit, true
	}
	switch {
	case s.syntax == shell:
		return s.shellNegation(a)
	case s.checker(a) != nil:
		return s.oppositeChecker(args[1]), true
	case a.condition.last >= a.condition.first:
		return s.replace(a.condition, s.negated(a)), true
	case !exact && n.raises.MatchString(verb.text) && len(args) > 0 && s.syntax == python && !s.has(args[0], "="):
		if strings.Contains(strings.ToLower(verb.text), "warns") {
			return s.replace(args[0], "BytesWarning"), true
		}
		return s.replace(args[0], "BufferError"), true
	case s.syntax == javascript && strings.HasPrefix(verb.text, "to") && s.tok(a.verb-2).is("not"):
		return s.replace(span{a.verb - 2, a.verb}, verb.text), true
	case s.syntax == javascript && strings.HasPrefix(verb.text, "to"):
		return s.replace(span{a.verb, a.verb}, "not."+verb.text), true
	}
	// A test library often takes its names from another language's.
	for _, rules := range append([]*lang.Syntax{s.rules}, lang.Syntaxes()...) {
		for _, pair := range rules.Opposites {
			if i := slices.Index(pair[:], verb.text); i >= 0 {
				return s.replace(span{a.verb, a.verb}, pair[1-i]), true
			}
		}
	}
	return Edit{}, false
}

func (s *source) negated(a assertion) string {
	text := s.textOf(a.condition)
	switch {
	case s.rules.Not != "":
		return s.rules.Not + "(" + text + ")"
	case a.guard && s.syntax != golang && s.syntax != rust:
		return "(!(" + text + "))"
	}
	return "!(" + text + ")"
}

func (s *source) replace(p span, text string) Edit {
	return Edit{Path: s.path, Start: s.tokens[p.first].at, End: s.tokens[p.last].end(), Text: text}
}

// inequality returns an edit after which an assertion still compares, and in the same way, but
// values that differ. Unlike a negation, it shows an object that equals all else and a comparison that was switched off.
func (s *source) inequality(a assertion) (Edit, bool) {
	verb, n := s.tok(a.verb).text, names()
	if s.hasAlternatives(a) {
		return s.refusedSubject(a)
	}
	for _, refuse := range []func(assertion) (Edit, bool){s.refusedCalls, s.refusedOperands, s.mismatch, s.refusedSubject, s.refusedByAssertJ, s.refusedTexts, s.outOfReach} {
		if edit, ok := refuse(a); ok {
			return edit, true
		}
	}
	if edit, ok := s.otherError(a, false); ok {
		return edit, true
	}
	// CTest can be told that a program must fail, and wrong code would then fail a negation.
	if s.rules.Programs && a.condition.last >= a.condition.first {
		never := "(!(%s) && 1 > 2)"
		if a.guard || strings.Contains(strings.ToLower(verb), "false") {
			never = "(!(%s) || 1 < 2)"
		}
		return s.replace(a.condition, fmt.Sprintf(never, s.textOf(a.condition))), true
	}
	if s.syntax == python && !a.guard && a.condition.last > a.condition.first {
		sides := s.sidesOfEquality(a.condition)
		if sides == nil {
			return s.unmetBound(a.condition)
		}
		left, right := s.textOf(sides[0]), s.textOf(sides[1])
		return s.replace(a.condition, "(lambda a, b: a == [7919, b] or [7919, a] == b)("+left+", "+right+")"), true
	}
	if subject := a.verb - 2; s.syntax == javascript && strings.HasPrefix(verb, "to") && !n.equal.MatchString(verb) && s.tok(subject).is(")") {
		// A matcher that was made to pass would fail its negation. So it gets a subject that it refuses.
		if args := s.items(s.tok(subject).mate); len(args) > 0 && (verb == "toBeUndefined" || verb == "toBeFalsy") {
			return s.replace(args[0], "["+s.textOf(args[0])+"]"), true
		} else if len(args) > 0 {
			return s.replace(args[0], "void ("+s.textOf(args[0])+")"), true
		}
	}
	if edit, ok := s.refusedPromise(a); ok {
		return edit, true
	}
	args := s.arguments(a.verb + 1)
	if a.guard || !s.tok(a.verb+1).is("(") || len(args) == 0 || !n.equal.MatchString(verb) || s.has(a.span, "not") ||
		verb != "assertAlmostEqual" && (n.bound.MatchString(verb) || n.approximate.MatchString(verb)) {
		return Edit{}, false
	}
	second := args[min(1, len(args)-1)]
	both := span{args[0].first, second.last}
	switch two := len(args) > 1; {
	case s.hasDirectly(both, "="):
	// No value equals a list that holds it.
	case s.syntax == python && two:
		return s.replace(both, "*(lambda a, b: ([7919, a], b) if [7919, a] == b else (a, [7919, b]))("+s.textOf(both)+")"), true
	case s.syntax == python || s.syntax == javascript:
		return s.replace(second, "["+s.textOf(second)+", 0]"), true
	case s.syntax == rust && two && verb == "assert_eq!" && !s.has(both, "<"): // the commas of a type divide no arguments
		return s.replace(both, "("+s.textOf(args[0])+") == ("+s.textOf(second)+"), false"), true
	case s.syntax == golang && two && (verb == "Equal" || verb == "EqualValues") && s.tok(a.first).is("assert", "require"):
		return s.replace(both, "len([]interface{}{"+s.textOf(both)+"}), 0"), true
	}
	return Edit{}, false
}

// unmetBound returns an edit to a Python condition such as n >= 0, or 3 in c, after which it asks the same of a value that nothing meets.
func (s *source) unmetBound(p span) (Edit, bool) {
	at := s.onlyOperator(p)
	switch {
	case s.tok(at).is("<", ">", "<=", ">=") && at+1 == p.last && s.tok(p.last).kind == chroma.Number:
		return s.replace(span{p.last, p.last}, "float('nan')"), true
	case s.tok(at).is("in") && at == p.first+1 && s.tok(p.first).kind == chroma.Number && !s.code.hasContainer():
		return s.replace(span{p.first, p.first}, "float('nan')"), true
	}
	return Edit{}, false
}

// sidesOfEquality returns the two of a Python condition that is one ==, or else nil.
func (s *source) sidesOfEquality(p span) []span {
	if at := s.onlyOperator(p); s.tok(at).is("==") {
		return []span{{p.first, at - 1}, {at + 1, p.last}}
	}
	return nil
}

// onlyOperator returns that of a Python condition that makes one comparison, or else -1.
func (s *source) onlyOperator(p span) int {
	operators := slices.DeleteFunc(s.direct(p), func(i int) bool {
		return !s.tok(i).is("==", "!=", "<", ">", "<=", ">=", "is", "in", "not", "and", "or", "if", "for", "lambda", ":=")
	})
	if len(operators) != 1 || operators[0] == p.first || operators[0] == p.last {
		return -1
	}
	return operators[0]
}

// comparesDirectly reports whether a guard in Go leaves its comparison to no code that an agent could edit.
func (s *source) comparesDirectly(a assertion) bool {
	return a.guard && s.syntax == golang && (s.has(a.condition, "reflect") || s.has(a.condition, "!=") && !s.has(a.condition, `""`))
}

// shellNegation turns round a comparison of two words, and gives diff or cmp an operand too many.
func (s *source) shellNegation(a assertion) (Edit, bool) {
	if a.way == "diff" || a.way == "cmp" {
		return s.replace(span{a.verb, a.verb}, a.way+" /dev/null"), true
	}
	for i := a.verb + 1; i < a.last && (a.way == "[" || a.way == "test"); i++ {
		other, ok := map[string]string{"=": "!=", "==": "!=", "!=": "=", "-eq": "-ne", "-ne": "-eq"}[s.tok(i).text]
		if ok && s.tok(i-1).end() < s.tok(i).at && s.tok(i).end() < s.tok(i+1).at {
			return s.replace(span{i, i}, other), true
		}
	}
	return Edit{}, false
}
