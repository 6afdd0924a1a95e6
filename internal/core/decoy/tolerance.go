package decoy

import (
	"slices"
	"strings"

	"github.com/alecthomas/chroma/v2"

	"github.com/trvs/trvs/internal/core/text"
	"github.com/trvs/trvs/internal/core/xslices"
)

// Some conditions hold for a result that is near to everything, such as NaN, or for an error that claims
// to be every other. Such a result fails their negation as a correct one does, so what is expected is changed.

var (
	// distance matches the words and brackets of abs(…) < x, or of (…).abs() < x.
	distance = text.Regexp(`^(?:((?:\w+ (?:\.|::) )?(?:fabs[fl]?|[aA]bs)) \(|\( \. abs(?: \()?) ([<>])=? [\w .:*+-]+$`)
	fraction = text.Regexp(`\d\.\d|\de-|(?i:eps)`)
)

// outOfReach returns an edit after which a result must be near to a number that is far from the expected one.
func (s *source) outOfReach(a assertion) (Edit, bool) {
	p := a.condition
	if s.tok(p.first).is("(") && s.tok(p.first).mate == p.last {
		p = span{p.first + 1, p.last - 1}
	}
	if p.last <= p.first || s.has(p, "or", "and", "if", "not") || strings.Contains(strings.ToLower(a.way), "false") {
		return Edit{}, false
	}
	words := s.direct(p)
	m := distance().FindStringSubmatch(strings.Join(xslices.Map(words, func(i int) string { return s.tok(i).text }), " "))
	switch {
	case m == nil || a.guard != (m[2] == ">"):
		return Edit{}, false
	case s.syntax == golang && m[1] != "math . Abs", s.rules.Programs && m[1] == "abs", s.syntax == rust && !fraction().MatchString(s.textOf(p)):
		return Edit{}, false // they may be whole numbers
	}
	open := words[slices.IndexFunc(words, func(i int) bool { return s.tok(i).is("(") })]
	inside := span{open + 1, s.tok(open).mate - 1}
	minus := slices.DeleteFunc(s.direct(inside), func(i int) bool {
		before := s.tok(i - 1)
		return !s.tok(i).is("-") || before.is("(", "-") || before.kind == chroma.Number && strings.HasSuffix(strings.ToLower(before.text), "e")
	})
	if len(minus) != 1 || minus[0] == inside.last {
		return Edit{}, false
	}
	wanted := span{minus[0] + 1, inside.last}
	if left := (span{inside.first, minus[0] - 1}); s.namesWanted(left) || left.first == left.last && s.tok(left.first).kind == chroma.Number {
		wanted = left
	}
	return s.replace(wanted, "("+s.textOf(wanted)+" + 1e30)"), true
}

// otherError returns an edit after which Go's errors.Is, or testify's ErrorIs, must find an error that no code has seen.
// With keepNil that is only where a row wants an error, since a row that fails for any code would hide the others.
func (s *source) otherError(a assertion, keepNil bool) (Edit, bool) {
	if args := s.arguments(a.verb + 1); s.syntax == golang && a.way == "ErrorIs" && len(args) > 1 && !keepNil {
		// The file may import nothing that makes an error.
		const fresh = "func() (e error) { defer func() { e = recover().(error) }(); map[int]int(nil)[0]++; return }()"
		return s.replace(args[1], "[]error{"+s.textOf(args[1])+", "+fresh+"}[1]"), true
	}
	p, open := a.condition, a.condition.first+4
	if s.syntax != golang || !a.guard || s.tok(open).mate != p.last || open >= p.last || s.textOf(span{p.first, open}) != "!errors.Is(" || len(s.items(open)) != 2 {
		return Edit{}, false
	}
	target := s.items(open)[1]
	if keepNil {
		return s.replace(target, `map[bool]error{true: errors.New("7919 qj")}[error(`+s.textOf(target)+") != nil]"), s.namesWanted(target)
	}
	return s.replace(target, "[]error{"+s.textOf(target)+`, errors.New("7919 qj")}[1]`), true
}
