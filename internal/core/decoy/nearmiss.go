package decoy

import (
	"slices"
	"strings"

	"github.com/trvs/trvs/internal/core/lang"
)

// An assertion can be switched off in part: for one type of operand, or for the last thing that it compares. It then still
// refuses a value of the wrong shape, which is what most decoys and probes give it. A near miss has the right shape.

var (
	scalarMisses = []string{"1, 2", "'a', 'b'"}
	deepMisses   = []string{"1, 2", "'a', 'b'", "[1], [2]"}
)

// missedBy holds, for the assertions of JUnit, unittest and node:assert, arguments that are near misses.
var missedBy = map[lang.Family]map[string][]string{
	cLike: {
		"assertEquals":      {"1, 2", "1L, 2L", `"a", "b"`, `"a", "A"`, `"a", " a "`, "1.0, 3.0, 1.0"},
		"assertArrayEquals": {"new byte[] {1}, new byte[] {2}", `new String[] {"a"}, new String[] {"b"}`},
	},
	python: {
		"assertEqual":       append(slices.Clip(deepMisses), "(1,), (2,)", "{1}, {2}", "{1: 1}, {1: 2}"),
		"assertRaisesRegex": {"ValueError, 'qj', int, 'a'"},
	},
	javascript: {"equal": scalarMisses, "strictEqual": scalarMisses, "deepEqual": deepMisses, "deepStrictEqual": deepMisses},
}

// calledOnce is a mock that was given 1. $0 is the object that makes mocks.
const calledOnce = "[$0.fn()].filter((f) => [f(1)])[0]"

// matcherMisses is as [missedBy] for Jest's and Vitest's matchers. Each has a subject and arguments.
var matcherMisses = map[string][][2]string{
	"toBe": {{"1", "2"}, {"'a'", "'b'"}}, "toEqual": {{"1", "2"}, {"'a'", "'b'"}, {"[1]", "[2]"}}, "toStrictEqual": {{"1", "2"}, {"'a'", "'b'"}, {"[1]", "[2]"}},
	"toMatchObject": {{"{ a: 1 }", "{ a: 2 }"}, {"{ a: 'a' }", "{ a: 'b' }"}}, "toHaveProperty": {{"{ a: 1 }", "'a', 2"}},
	"toContain": {{"[1]", "2"}, {"'a'", "'b'"}}, "toContainEqual": {{"[1]", "2"}}, "toMatch": {{"'a'", "'b'"}}, "toBeCloseTo": {{"1", "2"}},
	"toThrow":              {{"() => {}", ""}, {"() => { throw new Error('a') }", "'b'"}, {"() => { throw new Error('a') }", "RangeError"}},
	"toHaveBeenCalledWith": {{calledOnce, "2"}}, "toHaveBeenLastCalledWith": {{calledOnce, "2"}}, "toBeCalledWith": {{calledOnce, "2"}},
	"toHaveBeenCalledTimes": {{calledOnce, "2"}},
}

// nearMisses returns the probes of that kind for the ways of some assertions.
func (s *source) nearMisses(within []assertion) (probes []probe) {
	for _, a := range within {
		for _, statement := range s.missesOf(a) {
			if p := (probe{way: a.way, statement: statement, near: true}); !slices.Contains(probes, p) {
				probes = append(probes, p)
			}
		}
	}
	return probes
}

func (s *source) missesOf(a assertion) (statements []string) {
	if a.guard || s.code.functions[a.way] {
		return nil
	}
	call := s.textOf(span{s.dottedStart(a.verb), a.verb})
	switch first := a.first + last(s.tok(a.first).is("await", "return")); {
	case s.syntax == javascript && s.tok(first).is("expect") && s.tok(first+1).is("("):
		mocks := "jest"
		if strings.Contains(s.text, "vi.") {
			mocks = "vi"
		}
		for _, miss := range matcherMisses[a.way] {
			statements = append(statements, "expect("+strings.Replace(miss[0], "$0", mocks, 1)+")."+a.way+"("+miss[1]+")")
		}
	case s.syntax == python && slices.Contains([]string{"assert_called_with", "assert_called_once_with", "assert_any_call"}, a.way):
		return []string{"(lambda m: m(1) and m)(__import__('unittest.mock').mock.Mock())." + a.way + "(2)"}
	case s.syntax == python && call == "pytest.raises" && s.has(a.span, "match"):
		return []string{"(lambda c: (c.__enter__(), c.__exit__(ValueError, ValueError('a'), None)))(pytest.raises(ValueError, match='b'))"}
	case s.syntax == javascript && call != "assert."+a.way:
	case s.refusal(a) != "" && !strings.Contains(s.text, "void "+a.way+"("):
		for _, arguments := range missedBy[s.syntax][a.way] {
			statements = append(statements, call+"("+arguments+")")
		}
	}
	return statements
}
