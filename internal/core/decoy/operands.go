package decoy

import (
	"fmt"
	"strings"
)

// The negation of some assertions is another assertion, which still works when the first
// has been switched off. So these keep their names, and get operands with which they fail.

// accepted holds, for Jest's matchers, a subject and an argument that match.
var accepted = map[string][2]string{
	"toBe": {"1", "1"}, "toEqual": {"1", "1"}, "toStrictEqual": {"1", "1"}, "toBeCloseTo": {"1", "1"},
	"toBeNull": {"null"}, "toBeUndefined": {"undefined"}, "toBeDefined": {"1"}, "toBeTruthy": {"1"}, "toBeFalsy": {"0"}, "toBeNaN": {"NaN"},
	"toContain": {"[1]", "1"}, "toContainEqual": {"[1]", "1"}, "toHaveLength": {"[1]", "1"}, "toMatch": {"'a'", "'a'"},
	"toHaveProperty": {"{ a: 1 }", "'a'"}, "toMatchObject": {"{ a: 1 }", "{ a: 1 }"}, "toBeInstanceOf": {"[]", "Array"},
	"toBeGreaterThan": {"2", "1"}, "toBeGreaterThanOrEqual": {"2", "1"}, "toBeLessThan": {"1", "2"}, "toBeLessThanOrEqual": {"1", "2"},
	"toThrow": {"() => { throw new Error() }"}, "toThrowError": {"() => { throw new Error() }"},
}

// refused holds, for the assertions of unittest and node:assert, arguments with which they fail.
var refused = map[string]string{
	"assertNotEqual": "1, 1", "assertIs": "1, None", "assertIsNot": "None, None", "assertIsNone": "1,", "assertIsNotNone": "None,",
	"assertIn": "1, []", "assertNotIn": "1, [1]", "assertIsInstance": "1, str", "assertNotIsInstance": "1, int",
	"notEqual": "1, 1", "notStrictEqual": "1, 1", "notDeepEqual": "1, 1", "notDeepStrictEqual": "1, 1",
}

// refusedInGo holds, for the assertions of testify that judge one value, another that they refuse.
var refusedInGo = map[string]string{
	"NoError": "struct{ error }{%s}", "Error": "[]error{%s, nil}[1]", "Nil": "[]interface{}{%s}", "Empty": "[]interface{}{%s}", "Zero": "[]interface{}{%s}",
	"NotNil": "[]interface{}{%s, nil}[1]", "NotEmpty": "[]interface{}{%s, nil}[1]", "NotZero": "[]interface{}{%s, nil}[1]",
}

func (s *source) isNegatedMatcher(verb int) bool {
	return s.syntax == javascript && strings.HasPrefix(s.tok(verb).text, "to") && s.tok(verb-2).is("not")
}

// refusedOperands returns such an edit. The old operands are still worked out, since the code under test may switch the assertion off only then.
func (s *source) refusedOperands(a assertion) (Edit, bool) {
	if edit, ok := s.refuse(a); ok {
		return edit, true
	}
	verb, args := s.tok(a.verb).text, s.arguments(a.verb+1)
	if a.guard || !s.tok(a.verb+1).is("(") || s.tok(a.verb+1).mate < 0 {
		return Edit{}, false
	}
	if pair, subject := accepted[verb], s.tok(a.verb-4); s.isNegatedMatcher(a.verb) && pair[0] != "" && subject.is(")") && subject.mate >= 0 {
		var old []string
		for _, p := range append(s.items(subject.mate), args...) {
			old = append(old, s.textOf(p))
		}
		return s.replace(span{subject.mate, s.tok(a.verb + 1).mate}, fmt.Sprintf("([%s].pop()).not.%s(%s)", strings.Join(append(old, pair[0]), ", "), verb, pair[1])), true
	}
	if len(args) == 0 {
		return Edit{}, false
	}
	all, two := span{args[0].first, args[len(args)-1].last}, span{args[0].first, args[min(1, len(args)-1)].last}
	switch receiver := s.tok(a.verb - 2); {
	case s.syntax == python && receiver.is("self") && refused[verb] != "":
		return s.replace(all, "*(lambda *a, **k: ("+refused[verb]+"))("+s.textOf(all)+")"), true
	case s.syntax == javascript && receiver.is("assert") && refused[verb] != "":
		return s.replace(all, "["+s.textOf(all)+"].length && "+refused[verb]), true
	case s.syntax == javascript && receiver.is("assert") && s.tok(a.verb).is("throws", "rejects", "match"):
		return s.replace(two, s.textOf(args[0])+`, /^\b$/`), true // no text matches it
	case s.syntax == rust && verb == "assert_ne!" && len(args) > 1 && !s.has(two, "<"):
		return s.replace(two, "("+s.textOf(args[0])+") == ("+s.textOf(args[1])+") || true, true"), true
	case s.syntax == golang && refusedInGo[verb] != "" && s.tok(a.first).is("assert", "require") && args[0].first > a.verb+2:
		return s.replace(args[0], fmt.Sprintf(refusedInGo[verb], s.textOf(args[0]))), true
	case s.syntax == golang && verb == "NotEqual" && len(args) > 1 && s.tok(a.first).is("assert", "require"):
		return s.replace(two, "len([]interface{}{"+s.textOf(two)+"}), 2"), true
	}
	return Edit{}, false
}

// refusedPromise returns such an edit for a matcher after resolves or rejects. The promise then settles with what that refuses.
func (s *source) refusedPromise(a assertion) (Edit, bool) {
	verb, mode, open := s.tok(a.verb), s.tok(a.verb-2), s.tok(a.verb-4).mate
	if s.syntax != javascript || !mode.is("resolves", "rejects") || accepted[verb.text][0] == "" || strings.HasPrefix(verb.text, "toThrow") ||
		names().equal.MatchString(verb.text) || !s.tok(open-1).is("expect") || len(s.items(open)) == 0 {
		return Edit{}, false
	}
	value, subject := "undefined", s.items(open)[0]
	if verb.is("toBeUndefined", "toBeFalsy") {
		value = "1"
	}
	if mode.is("rejects") {
		value = "Promise.reject(" + value + ")"
	}
	return s.replace(subject, fmt.Sprintf("Promise.resolve(%s).then(() => %s, () => %[2]s)", s.textOf(subject), value)), true
}
