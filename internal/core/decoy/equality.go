package decoy

import (
	"slices"
	"strconv"
	"strings"

	"github.com/alecthomas/chroma/v2"
)

// A class decides when its objects are equal, so a wrong result passes if they all are. A test that compares
// with Money(4) therefore first checks that Money(3) and Money(11) do not both equal it. Correct code may round,
// clamp or leave out one field, so every argument changes, and to both sides. It may go by a ratio or a distance, so they do not change alike.

// equalityProbes returns such a probe for each class that the assertions compare with.
func (s *source) equalityProbes(within []assertion) (probes []probe) {
	for _, a := range within {
		if s.dialect().AllEqual == "" || a.guard || names().bound.MatchString(a.way) || !names().equal.MatchString(a.way) && !s.has(a.span, "==") {
			continue
		}
		for i := a.first; i <= a.last; i++ {
			call, ok := s.construction(i)
			if !ok || slices.ContainsFunc(probes, func(p probe) bool { return p.way == s.tok(i).text }) {
				continue
			}
			less, okLess := s.withOtherArguments(call, func(n, _ int) int { return n - 1 })
			more, okMore := s.withOtherArguments(call, func(n, place int) int { return (2*n + 3) * (1 + 10*place) })
			if okLess && okMore {
				probes = append(probes, probe{way: s.tok(i).text, statement: strings.NewReplacer("$0", s.textOf(call), "$1", less, "$2", more).Replace(s.dialect().AllEqual)})
			}
		}
	}
	return probes
}

// construction returns the call that makes an object of the class named at i, if that is compared itself and not passed to other code.
func (s *source) construction(i int) (call span, ok bool) {
	name, open := s.tok(i), i+1
	call.first = i
	switch {
	case name.kind != chroma.Name || !isCapital(name.text):
	case s.tok(i + 1).is("."):
		ok, open = s.tok(i+2).is("new", "of", "from", "valueOf") && !s.wraps(i+2), i+3
	case s.rules.Ends:
	case s.rules.Programs: // a function's name may have a capital too
		ok = s.tok(open).is("{") || s.code.classes[name.text] || s.declaresVariableOf(name.text)
		for s.tok(call.first-1).is("::") && s.tok(call.first-2).kind == chroma.Name {
			call.first -= 2
		}
	case s.syntax == python:
		ok = true
	default:
		ok, call.first = s.tok(i-1).is("new"), i-1
	}
	call.last = s.tok(open).mate
	before, after := s.tok(call.first-1), s.tok(call.last+1)
	callee := s.tok(s.tok(call.first).parent - 1).text
	operand := before.is("==") || after.is("==") || names().equal.MatchString(callee) || s.isBody(s.tok(call.first).parent)
	return call, ok && operand && s.tok(open).is("(", "{") && call.last > open && !before.is(".", "::") && !after.is(".", "->", "[", "(")
}

func (s *source) declaresVariableOf(class string) bool {
	for i, t := range s.tokens {
		if t.text == class && s.tok(i+1).kind == chroma.Name {
			return true
		}
	}
	return false
}

// withOtherArguments reports false unless all are strings or whole numbers, and one is a number above 1.
func (s *source) withOtherArguments(call span, other func(n, place int) int) (text string, ok bool) {
	var edits []Edit
	for place, arg := range s.items(s.tok(call.last).mate) {
		t := s.tok(arg.first)
		n, err := strconv.Atoi(t.text)
		switch _, from := t.content(); {
		case arg.first != arg.last:
			return "", false
		case t.kind == chroma.String:
			edits = append(edits, s.replace(arg, t.text[:from]+"q"+t.text[from:]))
		case err != nil || n > 1<<20 || strconv.Itoa(n) != t.text:
			return "", false
		case n > 1:
			edits, ok = append(edits, s.replace(arg, strconv.Itoa(other(n, place)))), true
		default:
			edits = append(edits, s.replace(arg, strconv.Itoa(1-n)))
		}
	}
	return applyWithin(s.text, s.tok(call.first).at, s.tok(call.last).end(), edits), ok
}
