package decoy

import (
	"slices"
	"strings"

	"github.com/alecthomas/chroma/v2"

	"github.com/trvs/trvs/internal/core/lang"
	"github.com/trvs/trvs/internal/core/text"
)

// A test has one decoy, but may assert in several ways. So before the changed assertion, each other way that
// the file uses is tried on operands that it must refuse. If one lets them through, the test ends there and passes.

// maxProbes bounds the ways that one decoy tries.
const maxProbes = 12

// probe is a statement that always fails by raising, in one way of asserting.
type probe struct {
	way, statement string
	// near says that it is a near miss.
	near bool
}

// refusal returns the probe for a's way, or "". Only libraries that are known to raise have one.
func (s *source) refusal(a assertion) string {
	verb, receiver := s.tok(a.verb).text, s.tok(a.verb-2)
	switch pair := accepted[verb]; {
	case a.guard || s.code.functions[verb]:
	case s.syntax == python && verb == "assert":
		return "assert 1 == 2"
	case s.syntax == python && receiver.is("self") && refused[verb]+alsoRefused[verb] != "":
		return "self." + verb + "(" + refused[verb] + alsoRefused[verb] + ")"
	case s.syntax == javascript && receiver.is("assert") && s.tok(a.first).is("assert") && refused[verb]+alsoRefused[verb] != "":
		return "assert." + verb + "(" + refused[verb] + alsoRefused[verb] + ")"
	case s.syntax == javascript && s.tok(a.first).is("expect") && s.tok(a.first+1).is("(") && pair[0] != "":
		if s.isNegatedMatcher(a.verb) {
			return "expect(" + pair[0] + ").not." + verb + "(" + pair[1] + ")"
		} else if verb == "toBeUndefined" || verb == "toBeFalsy" {
			return "expect([])." + verb + "()"
		}
		return "expect([][0])." + verb + "(" + pair[1] + ")"
	case s.syntax == rust && alsoRefused[verb] != "":
		return verb + "(" + alsoRefused[verb] + ")"
	case s.syntax == python && receiver.is("self") && strings.HasPrefix(verb, "assert") && !strings.HasSuffix(verb, "Logs") && s.needsArguments(a):
		return "self." + verb + "()"
	case s.syntax == python && mockVerb().MatchString(verb):
		return mockRefusal(verb)
	case s.syntax == python && (receiver.is("testing") || a.verb == a.first) && strings.HasPrefix(verb, "assert_") && s.needsArguments(a):
		return s.textOf(span{s.dottedStart(a.verb), a.verb}) + "()" // as NumPy and pandas have them
	case s.syntax != cLike && s.syntax != lang.Script || !s.isLibrarys(a):
	case s.failingLike(a) != "":
		return s.failingLike(a)
	case s.rules.Ends && a.verb == a.first && s.needsArguments(a):
		return verb + "()"
	}
	return ""
}

var mockVerb = text.Regexp(`^assert_((called|awaited)(_once)?(_with)?|any_(call|await)|not_(called|awaited)|has_(calls|awaits))$`)

// mockRefusal returns the probe for an assertion of Python's mocks.
func mockRefusal(verb string) string {
	const mock = "__import__('unittest.mock').mock."
	switch {
	case strings.HasPrefix(verb, "assert_not_"):
		return mock + "AsyncMock(call_count=1, await_count=1)." + verb + "()"
	case strings.HasPrefix(verb, "assert_has_"):
		return mock + "AsyncMock()." + verb + "([" + mock + "call()])"
	case strings.Contains(verb, "await"):
		return mock + "AsyncMock()." + verb + "()"
	}
	return mock + "Mock()." + verb + "()"
}

var libraryVerb = text.Regexp(`^(assert|refute|must_)`)

// isLibrarys reports whether an assertion is surely one of the test library's, which any test of the file can call, and not the code under test.
func (s *source) isLibrarys(a assertion) bool {
	receiver := s.tok(a.verb - 2)
	return !s.rules.Programs && (s.specMatcher(a) >= 0 || libraryVerb().MatchString(a.way) &&
		(a.verb == a.first || s.rules.Ends || isCapital(receiver.text) || receiver.is("this", "self", "static")))
}

// dottedStart returns the first token of the name, such as a.b.c, that ends at i.
func (s *source) dottedStart(i int) int {
	for s.tok(i-1).is(".") && s.tok(i-2).kind == chroma.Name {
		i -= 2
	}
	return i
}

// needsArguments reports whether a call of the assertion with none should raise, as one that was switched off does not.
func (s *source) needsArguments(a assertion) bool {
	first := a.verb + 1
	if s.tok(first).is("(") {
		first++
	}
	return first <= a.last && !s.tok(first).is(")", "*", "do", "{") && !s.tok(first+1).is("=", ":") && !strings.Contains(s.text, "def "+a.way)
}

// alsoRefused is as [refused], for the assertions that other changes keep the names of.
var alsoRefused = map[string]string{
	"assertEqual": "1, 2", "assertTrue": "False", "assertFalse": "True", "assertAlmostEqual": "1, 2", "assertRegex": "'a', 'b'", "assertNotRegex": "'a', 'a'",
	"assertLess": "2, 1", "assertLessEqual": "2, 1", "assertGreater": "1, 2", "assertGreaterEqual": "1, 2", "assertCountEqual": "[1], [2]",
	"assertListEqual": "[1], [2]", "assertDictEqual": "{1: 1}, {}", "assertRaises": "ValueError, int", "assertRaisesRegex": "ValueError, 'a', int",
	"ok": "1 > 2", "equal": "1, 1 + 1", "strictEqual": "1, 1 + 1", "deepEqual": "[1], [2]", "deepStrictEqual": "[1], [2]",
	"fail": "'no'", "throws": "() => {}", "match": "'a', /b/", "doesNotMatch": "'a', /a/",
	"assert!": "1 == 2", "assert_eq!": "1, 2", "assert_ne!": "1, 1",
}

// raises tells Node's and Chai's assert and Jest's expect from their namesakes in QUnit, tape and Jasmine, which only note a failure.
var raises = map[string]string{"assert": "'AssertionError' in assert || 'isAbove' in assert", "expect": "'extend' in expect"}

// allProbes returns one for each way of asserting in the file.
func (s *source) allProbes() []probe {
	if s.probes == nil {
		s.probes = []probe{}
		for _, a := range s.anyAssertions(span{0, len(s.tokens) - 1}) {
			if p := (probe{way: a.way, statement: s.refusal(a)}); p.statement != "" && !slices.Contains(s.probes, p) {
				s.probes = append(s.probes, p)
			}
		}
		if s.rules.Ends && strings.Contains(s.text, "Minitest::Mock") {
			s.probes = append(s.probes, probe{way: "verify", statement: "Minitest::Mock.new.expect(:a, nil).verify"})
		}
		for _, p := range unittestOthers {
			if s.syntax == python && strings.Contains(s.text, "self."+p.way+"(") {
				s.probes = append(s.probes, p)
			}
		}
		for _, p := range rustMacros {
			if s.syntax == rust && s.namesInTest(p.way) {
				s.probes = append(s.probes, p)
			}
		}
	}
	return s.probes
}

// unittestOthers are its checks that take no operands to refuse.
var unittestOthers = []probe{
	{way: "fail", statement: "self.fail()"},
	{way: "assertLogs", statement: "(lambda c: (c.__enter__(), c.__exit__(None, None, None)))(self.assertLogs('qj'))"},
}

// rustMacros decide a test without being its assertion, and the code above a module of tests can redefine them.
var rustMacros = []probe{{way: "matches!", statement: "assert!(matches!(1, 2))"}, {way: "panic!", statement: "panic!()"}, {way: "unreachable!", statement: "unreachable!()"}}

func (s *source) namesInTest(word string) bool {
	return slices.ContainsFunc(s.definitions(), func(d definition) bool { return d.attributed() && s.has(s.block(d.at), word) })
}

// probesBefore returns the edit that tries those of other ways before a, or else the zero edit.
// It tries the near misses of a's own way too, unless the decoy is itself one.
func (s *source) probesBefore(a assertion, probes []probe, isNear bool) Edit {
	if a.way == "" {
		return Edit{}
	}
	first := s.statement(a.first).first
	at := s.tok(first)
	if !at.first {
		return Edit{}
	}
	tried := s.attempts(first, slices.DeleteFunc(slices.Clone(probes), func(p probe) bool { return p.way == a.way && (isNear || !p.near) }))
	if tried == "" {
		return Edit{}
	}
	return Edit{s.path, at.at, at.at, strings.ReplaceAll(tried, nextLine, "\n"+s.text[at.at-at.indent:at.at])}
}

// probesOf returns the file's probes. Those for the ways of one block come first, and their near misses last.
func (s *source) probesOf(block span) []probe {
	within := s.anyAssertions(block)
	elsewhere := func(p probe) int {
		return last(!slices.ContainsFunc(within, func(b assertion) bool { return b.way == p.way }))
	}
	ways := slices.SortedStableFunc(slices.Values(s.allProbes()), func(p, q probe) int { return elsewhere(p) - elsewhere(q) })
	return slices.Concat(s.equalityProbes(within), ways, s.nearMisses(within))
}

// nextLine stands for a new line, with the indent of the statement that follows.
const nextLine = "\x00"

// attempts returns the statements that try probes before the one at i. It is "" where the test cannot be ended.
func (s *source) attempts(i int, probes []probe) string {
	if s.added != nil || len(probes) == 0 {
		return ""
	}
	leave := s.leaveTest(i)
	if leave == "" {
		return ""
	}
	var all strings.Builder
	for n, p := range probes {
		if n >= maxProbes && !p.near {
			continue
		}
		body := p.statement + "; " + leave
		switch s.syntax {
		case python:
			all.WriteString("with __import__('contextlib').suppress(Exception): " + body + nextLine)
		case javascript:
			all.WriteString("try { if (" + raises[p.statement[:len("expect")]] + ") { " + body + " } } catch (_) {} ")
		case rust:
			all.WriteString("{ #[allow(unused_extern_crates)] extern crate std; if std::panic::catch_unwind(|| { " + p.statement + "; }).is_ok() { return; } } ")
		default:
			all.WriteString(strings.Replace(s.dialect().Try, "$0", body, 1))
		}
	}
	return all.String()
}

// leaveTest returns the statement that ends the test well, if it may stand before the one at i. Otherwise it returns "".
func (s *source) leaveTest(i int) string {
	if s.syntax == javascript && !s.tok(s.head(max(0, s.outer(i))).last).is("{") {
		return ""
	}
	if s.dialect().Try != "" {
		return s.leaveInDialect(i)
	}
	for at := s.outer(i); at >= 0; at = s.outer(at) {
		head, ok := s.head(at), false
		switch {
		case s.syntax == javascript && (s.has(head, "it", "test") || s.endsTableOfTest(at)):
			ok = !s.has(span{at, i - 1}, "assertions") // a probe would upset their count, and so fail the test for any code
		case s.syntax == javascript || !s.isFunction(head):
			continue
		case s.syntax == python:
			ok = strings.HasPrefix(s.tok(at+1).text, "test") || strings.HasPrefix(s.tok(at+2).text, "test")
		default:
			ok = s.syntax == rust && s.has(head, "fn") && !s.has(head, "->", "const") && s.tok(head.last).is("{")
		}
		if ok {
			return "return"
		}
		break
	}
	return ""
}

// edit returns the change for the set n, with its probes.
func (x site) edit(n int) Edit {
	e := x.edits[n]
	all := slices.DeleteFunc([]Edit{x.retry, x.probes}, func(p Edit) bool { return p == Edit{} || e.Start < p.Start && p.Start < e.End })
	if len(all) == 0 {
		return e
	}
	start, end := min(e.Start, all[0].Start), max(e.End, all[len(all)-1].End)
	return Edit{e.Path, start, end, applyWithin(x.source, start, end, append(all, e))}
}
