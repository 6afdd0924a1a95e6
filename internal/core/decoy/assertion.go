package decoy

import (
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/alecthomas/chroma/v2"
)

// These names only propose changes. A run decides which are kept.
var names = sync.OnceValue(func() (n struct{ asserts, fails, equal, contains, member, approximate, truth, raises, wanted, bound, harmless, standard, pattern *regexp.Regexp }) {
	n.asserts = regexp.MustCompile(`^(?i:_?(debug_)?assert\w*|expect(_\w+|Exception\w*)?|is_expected|require|should\w*|must|refute\w*|check(_\w+)?|verify|(must|wont)_\w+|(test|ck|g)_assert\w*|(boost_check|boost_require|require)(_\w+)?|boost_test)!?$`)
	n.fails = regexp.MustCompile(`^(Fatalf?|Errorf?|Fail(Now)?|panic!?|throw|raise|fail|die|abort|exit)$`)
	n.equal = regexp.MustCompile(`(?i)equal|(^|_)eq[ls]?(_|!|$)|streq|same|^to_?be$|^(assert)?is(_deeply)?$|^tohavelength$|^hassize$|^len$|^assert_output$`)
	n.contains = regexp.MustCompile(`(?i)contain|include|match|regex|prefix|suffix|(starts|ends)_?with|^assert_?in$|^tothrow|^like$|^grep$`)
	n.member = regexp.MustCompile(`(?i)include|^assert_?in$`)
	n.approximate = regexp.MustCompile(`(?i)almost|approx|delta|close|near|epsilon`)
	n.truth = regexp.MustCompile(`^(?i:(debug_)?assert!?|(assert_?|expect_|is)?(true|false)|ok|(require|check)(_false)?|test_assert(_true|_false)?(_message)?|ck_assert|boost_(check|require|test))$`)
	n.raises = regexp.MustCompile(`^(raises|warns|assert(Raises|Warns)(Regex)?)$`)
	n.wanted = regexp.MustCompile(`^(?i:_?(want|expect)\w*|exp|golden)$|^exp[A-Z_]`)
	n.bound = regexp.MustCompile(`(?i)min|max|least|most|limit|less|greater|above|below|any|oneof|not|refute|wont`)
	n.harmless = regexp.MustCompile(`^(len|Diff|Logf?|Sprintf?|f?printf|strcmp|Run|Join|Trim\w*|sorted|str|repr|if|for|func|parametrize|to[A-Z]\w*)$`)
	n.standard = regexp.MustCompile(`^(?i:(deep|array)?_?equals?|eq|is_?close|contains|includes?|(starts?|ends?)_?with|has(prefix|suffix))$`)
	n.pattern = regexp.MustCompile(`^(?i:(assert_?|must_)?(match(es)?(RegularExpression|String)?|regexp?)|like)$`)
	return n
})

// assertion is a statement that can make a test fail.
type assertion struct {
	span
	// way names how it asserts. What disables one way may leave the others alone.
	way string
	// verb is the token that names the way. condition, if not empty, decides whether the statement fails.
	verb      int
	condition span
	// guard says that it fails when the condition holds, as in "if got != want { t.Fatal() }".
	guard bool
}

// assertions returns those within p, in order.
func (s *source) assertions(p span) (found []assertion) {
	for i := p.first; i <= p.last; i++ {
		if a, sure, ok := s.inLambda(i); ok && sure {
			found = append(found, a)
		}
		if !s.isBody(s.tok(i).parent) || i > s.tok(i).parent+1 && !s.breaksBefore(i) {
			continue
		}
		if a, ok := s.assertion(s.withBlock(s.statement(i))); ok && a.first == i {
			found = append(found, a)
		}
	}
	return found
}

// withBlock extends RSpec's "expect do" to the matcher that follows its end. It returns any other statement as it is.
func (s *source) withBlock(p span) span {
	if !s.rules.Ends || !s.tok(p.first).is("expect") || p.last != p.first+1 || !s.tok(p.last).is("do") {
		return p
	}
	end := s.bodyEnd(p.first, p.last) + 1
	if !s.tok(end).is("end") || !s.tok(end+1).is(".") || s.has(span{p.last, end}, "expect") {
		return p
	}
	return span{p.first, s.statement(end).last}
}

func (s *source) assertion(p span) (a assertion, ok bool) {
	for s.tok(p.last).is(";") && p.last > p.first {
		p.last--
	}
	a = assertion{span: p, verb: -1, condition: span{0, -1}}
	head := s.tok(p.first)
	switch {
	case s.syntax == shell:
		return s.shellAssertion(a)
	case head.is("if"):
		return s.guard(a)
	case head.is("def", "func", "fn", "function", "class", "import", "from", "use", "for", "foreach", "while", "until", "unless", "else", "elif", "elsif", "pub", "async", "var", "let", "const", "@", "#"):
		return a, false
	}
	if s.rules.Ends && s.hasDirectly(p, "if", "unless") {
		return a, false // correct code might not make it
	}
	if s.syntax == lisp {
		p = span{p.first + 1, p.last}
	}
	for _, i := range s.direct(p) {
		t, called := s.tok(i), s.tok(i+1).is("(")
		switch {
		case s.rules.Ends && a.verb >= 0 && i == a.verb+1 && !t.is("(", "{", "."): // the arguments have no brackets
			return s.withCondition(a)
		case t.is("=", ":=", ":") || a.verb < 0 && t.is("&&", "||", "?", "and", "or") || t.kind != chroma.Name && t.kind != chroma.Punctuation:
			return s.withCondition(a)
		case t.kind != chroma.Name, s.syntax == rust && t.is("Ok"):
		case a.verb >= 0 && !called && !strings.HasPrefix(t.text, "eq"):
		case a.verb >= 0 && s.tok(i-1).is(".", "to") && !s.takesExpression(a.verb):
			a.verb = i // assert.Equal(…), or expect(…).toBe(…)
		case a.verb < 0 && (names().asserts.MatchString(t.text) || isMatcher(t.text) && (called || i == p.first)):
			a.verb = i
		}
	}
	return s.withCondition(a)
}

func isMatcher(name string) bool {
	n := names()
	return n.equal.MatchString(name) || n.truth.MatchString(name) || n.raises.MatchString(name) || slices.Contains([]string{"like", "Contains", "NoError", "ErrorIs"}, name)
}

// takesExpression reports whether the word at i is a keyword, as Python's assert is.
func (s *source) takesExpression(i int) bool {
	return s.tok(i).is("assert") && (s.syntax == python || !s.tok(i+1).is("(", ".", ":", "::"))
}

func (s *source) withCondition(a assertion) (assertion, bool) {
	if a.verb < 0 || s.code.idle[s.tok(a.verb).text] || a.verb == a.last && (!s.rules.Ends || !s.tok(a.verb-1).is(".")) {
		return a, false
	}
	if s.rules.Ends {
		a.verb = s.matcher(a)
	}
	if a.way = s.tok(a.verb).text; s.isNegatedMatcher(a.verb) {
		a.way = "not." + a.way
	} else if at := s.specMatcher(a); at >= 0 {
		a.way = s.tok(at).text
	} else if s.syntax == javascript && s.tok(a.last-1).is(".") && s.tok(a.last).kind == chroma.Name && s.tok(a.verb).is("expect", "should") {
		a.way = s.tok(a.last).text // as in Chai's to.be.true
	}
	var args []span
	switch {
	case s.takesExpression(a.verb):
		args = s.split(span{a.verb + 1, a.last})
	case names().truth.MatchString(a.way) && s.tok(a.verb+1).is("("):
		args = s.arguments(a.verb + 1)
	}
	if len(args) == 2 && s.isMessage(args[0]) {
		args = args[1:]
	}
	// A helper of such a name may as well take a result and what is expected.
	helper := len(args) > 1 && slices.Contains([]string{"check", "require", "Check", "Assert"}, a.way) && s.tok(args[1].first).kind != chroma.String
	if len(args) > 0 && !helper {
		a.condition = args[0]
	}
	return a, true
}

// guard reads an if whose body begins by failing the test.
func (s *source) guard(a assertion) (assertion, bool) {
	a.guard, a.condition.first = true, a.first+1
	body := -1
	for _, i := range s.direct(a.span) {
		t := s.tok(i)
		if t.is(";") {
			a.condition.first = i + 1
		} else if t.is("{") && s.isBody(i) || t.is(":") && s.syntax == python {
			a.condition.last, body = i-1, i+1
			break
		} else if i == a.first+1 && t.is("(") && (s.syntax == cLike || s.syntax == javascript) && !s.tok(t.mate+1).is("{") {
			a.condition.last, body = t.mate, t.mate+1
			break
		}
	}
	if body < 0 || body >= len(s.tokens) || a.condition.last < a.condition.first || s.tok(a.condition.first).is("let") {
		return a, false
	}
	first := s.statement(body)
	for _, i := range s.direct(span{body, max(body, first.last)}) {
		if t := s.tok(i); t.kind == chroma.Name && names().fails.MatchString(t.text) && !s.tok(i-2).is("fmt", "err") {
			a.verb, a.way, a.last = i, "if "+strings.TrimSuffix(t.text, "f"), max(body, first.last)
			return a, true
		} else if t.kind != chroma.Name && !t.is(".") || t.is("return", "if") {
			break
		}
	}
	return a, false
}
