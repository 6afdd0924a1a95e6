package decoy

import (
	"slices"
	"strconv"
	"strings"

	"github.com/alecthomas/chroma/v2"

	"github.com/trvs/trvs/internal/core/text"
)

// A class decides when its objects are equal, so a wrong result passes if they all are. A test that compares
// with Money(4) therefore first checks that Money(3) and Money(11) do not both equal it. Correct code may round,
// clamp or leave out one field, so every argument changes, and to both sides. It may go by a ratio or a distance, so they do not change alike.

var factory = text.Regexp(`^(new|valueOf|(of|from)([A-Z_]\w*)?)$`)

// equalityProbes returns such a probe for each class that the assertions compare with.
func (s *source) equalityProbes(within []assertion) (probes []probe) {
	for _, a := range within {
		if s.dialect().AllEqual == "" || a.guard || names().bound.MatchString(a.way) || !names().equal.MatchString(a.way) && !s.has(a.span, "==") {
			continue
		}
		for i := a.first; i <= a.last; i++ {
			class, call, ok := s.comparedObject(i)
			if !ok || slices.ContainsFunc(probes, func(p probe) bool { return p.way == class }) {
				continue
			}
			less, okLess := s.withOtherArguments(call, func(n, _ int) int { return n - 1 })
			more, okMore := s.withOtherArguments(call, func(n, place int) int { return (2*n + 3) * (1 + 10*place) })
			if okLess && okMore {
				statement := strings.NewReplacer("$0", s.textOf(call), "$1", less, "$2", more).Replace(s.dialect().AllEqual)
				// A declaration is a call but for its name.
				probes = append(probes, probe{way: class, statement: strings.ReplaceAll(statement, class+" "+s.tok(i).text, class)})
			}
		}
	}
	return probes
}

// comparedObject returns the class that is named at i, or is that of the variable there, and the call that makes the object.
// It reports false unless that is compared itself, and not passed to other code.
func (s *source) comparedObject(i int) (class string, call span, ok bool) {
	if call, ok = s.construction(i); ok || !s.isOperand(span{i, i}) || s.tok(i).kind != chroma.Name {
		return s.tok(i).text, call, ok && s.isOperand(call)
	}
	for j := i - 1; j > 0; j-- {
		switch before, after := s.tok(j-1), s.tok(j+1); {
		case s.tok(j).text != s.tok(i).text:
		case after.is("="):
			name := j + 2 + last(s.tok(j+2).is("new"))
			call, ok = s.construction(name)
			return s.tok(name).text, call, ok && (s.tok(call.last+1).first || s.tok(call.last+1).is(";"))
		case s.rules.Programs && isCapital(before.text) && after.is("{", "(") && after.mate > j:
			return before.text, span{s.pathStart(j - 1), after.mate}, true
		}
	}
	return "", call, false
}

func (s *source) isOperand(p span) bool {
	before, after, open := s.tok(p.first-1), s.tok(p.last+1), s.tok(p.first).parent
	return (before.is("==") || after.is("==") || names().equal.MatchString(s.tok(open-1).text) || s.isBody(open)) && !before.is(".", "::") && !after.is(".", "->", "[", "(")
}

// construction returns the call that makes an object of the class named at i.
func (s *source) construction(i int) (call span, ok bool) {
	name, open := s.tok(i), i+1
	call.first = i
	switch {
	case name.kind != chroma.Name || !isCapital(name.text):
	case s.tok(i + 1).is("."):
		ok, open = factory().MatchString(s.tok(i+2).text) && !s.wraps(i+2), i+3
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
	return call, ok && s.tok(open).is("(", "{") && call.last > open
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
