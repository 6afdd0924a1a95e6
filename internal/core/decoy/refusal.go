package decoy

import (
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/alecthomas/chroma/v2"

	"github.com/trvs/trvs/internal/core/lang"
)

var refusalVerbs = sync.OnceValue(func() map[string]*regexp.Regexp {
	verbs := map[string]*regexp.Regexp{}
	for _, rules := range lang.Syntaxes() {
		for _, r := range slices.Concat(rules.Refusals, rules.Probes) {
			verbs[r.Verb] = regexp.MustCompile(`^(` + r.Verb + `)$`)
		}
	}
	return verbs
})

// operandsFor returns the operands with which the assertion named at verb fails, and how many of its own they take.
func (s *source) operandsFor(verb int, table []lang.Refusal) (operands string, n int) {
	for _, r := range table {
		if refusalVerbs()[r.Verb].MatchString(s.tok(verb).text) {
			return r.Operands, 1 + strings.Count(r.Operands, "$2")
		}
	}
	return "", 0
}

// refuse returns the edit that gives an assertion the operands of its [lang.Refusal].
func (s *source) refuse(a assertion) (Edit, bool) {
	operands, n := s.operandsFor(a.verb, s.rules.Refusals)
	args := s.split(span{a.verb + 1, a.last})
	if open := s.tok(a.verb + 1); open.is("(") && (!s.rules.Ends || open.at == s.tok(a.verb).end()) {
		args = s.items(a.verb + 1)
	} else if !s.rules.Ends || s.has(a.span, "do") {
		return Edit{}, false
	}
	switch {
	case n == 0 || a.guard || len(args) < n || len(args) > n+1 || slices.ContainsFunc(args, s.isPair):
		return Edit{}, false
	case len(args) > n && s.tok(args[n].first).kind != chroma.String && (n == 1 || !s.isMessage(args[0])):
		return Edit{}, false // a tolerance, or a message that cannot be told from an operand
	}
	all := span{args[0].first, args[n-1].last}
	if slices.ContainsFunc(s.tokens[all.first:all.last+1], isHereDocument) {
		return Edit{}, false // nothing may follow the end of a here document
	}
	return s.replace(all, strings.NewReplacer("$1", s.textOf(args[0]), "$2", s.textOf(args[n-1])).Replace(operands)), true
}

// failingLike returns a statement that fails in the way of an assertion, and needs none of its variables. It is "" if there is none.
func (s *source) failingLike(a assertion) string {
	if a.way == "" || a.verb < a.first || a.guard || s.syntax != cLike && s.syntax != lang.Script {
		return ""
	}
	call, verb := s.textOf(span{a.first, a.verb}), s.tok(a.verb).text
	fixed, _ := s.operandsFor(a.verb, s.rules.Probes)
	switch operands, n := s.operandsFor(a.verb, s.rules.Refusals); {
	case s.specMatcher(a) >= 0:
		return s.failingSpec(a)
	case fixed != "" && !strings.Contains(call, "("):
		return call + "(" + fixed + ")"
	case n > 0 && !strings.Contains(operands, "$1"): // it fails only with the code that follows
	case s.rules.Ends && n == 1 && strings.HasPrefix(verb, "must") && strings.Contains(call, "("):
		return "_(1)." + verb + "(2)"
	case s.rules.Ends && n == 1 && strings.HasPrefix(verb, "must"):
		return "1." + verb + "(2)"
	case strings.Contains(call, "(") || strings.HasSuffix(verb, "_MESSAGE"):
	case n > 0:
		return call + "(" + strings.NewReplacer("$1", "1", "$2", "2").Replace(operands) + ")"
	case a.condition.last < a.condition.first || len(s.rules.Refusals) == 0:
	case strings.HasSuffix(strings.ToLower(verb), "false"):
		return call + "(1 < 2)"
	default:
		return call + "(1 > 2)"
	}
	return ""
}

// isPair reports whether an argument in Ruby may be a key with its value, and so only a part of a hash.
func (s *source) isPair(arg span) bool {
	return s.rules.Ends && s.hasDirectly(span{s.past(arg.first) + 1, arg.last}, ":", "=>")
}

// isMessage reports whether an argument is a string, or one that is joined from parts. JUnit 4 takes its message first.
func (s *source) isMessage(arg span) bool {
	return s.syntax == cLike && s.tok(arg.first).kind == chroma.String && (arg.first == arg.last || s.tok(arg.first+1).is("+"))
}

// matcher returns the token that names the way of an assertion such as RSpec's expect(x).to eq(1), or else its verb.
func (s *source) matcher(a assertion) int {
	for _, i := range s.direct(a.span) {
		if t, next := s.tok(i), s.tok(i+1).text; t.is("to") && s.tok(i-1).is(".") && (names().equal.MatchString(next) || names().contains.MatchString(next)) {
			return i + 1
		} else if t.is("to", "not_to", "to_not") && s.tok(i-1).is(".") {
			return i
		}
	}
	return a.verb
}
