package decoy

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/alecthomas/chroma/v2"

	"github.com/trvs/trvs/internal/core/text"
	"github.com/trvs/trvs/internal/core/xslices"
)

// comparison is an assertion of equality, which a tripwire repeats with other expected values. Those are near misses only
// where the result is plain data too, since an object of the code's own may rightly be lenient.
type comparison struct {
	operands []span
	// wanted are the indexes of the expected operands, and result is that of the other, or -1.
	wanted []int
	result int
	// sure says that wanted is more than a guess. If it is not, the other operand may be the one that has wildcards.
	sure bool
}

// These match the assertions of the common libraries that compare every part of what is expected.
var (
	equalsOperand = text.Regexp(`^(assert(Equals?|(List|Dict|Tuple|Set|Sequence|MultiLine)Equal)|assert_equal|equal|(deep|strict|deepStrict)Equal)$`)
	equalsSubject = text.Regexp(`^(to(Be|Equal|StrictEqual|MatchObject|HaveLength)|to(HaveBeen|Be)(Last)?Called(Times|With|OnceWith)|equals?|eql?)$`)
	equalsCall    = text.Regexp(`^assert_called(_once)?_with$`)
	// inexact matches those of JavaScript's that convert their operands, or take any of several calls.
	inexact = text.Regexp(`^(equal|deepEqual|to(HaveBeen|Be)CalledWith)$`)
)

// comparing returns the statement of [lang.Dialect.Compare] for an assertion, or else "".
func (s *source) comparing(a assertion) string {
	c := s.comparison(a)
	if s.dialect().Compare == "" || len(c.wanted) == 0 {
		return ""
	}
	var edits []Edit
	var params, values []string
	for n, p := range c.operands {
		if s.syntax == python && s.tok(p.first+1).is("=") {
			p.first += 2
		}
		if p.last < p.first || s.tok(p.first).is("*", ".", "&") || s.isPair(p) {
			return "" // it is not one value
		}
		params, values = append(params, fmt.Sprint("_v", p.first)), append(values, "("+s.textOf(p)+")")
		edits = append(edits, s.replace(p, params[n]))
	}
	check := applyWithin(s.text, s.tok(a.first).at, s.tok(a.last).end(), edits)
	if s.takesExpression(a.verb) {
		check = "1 if " + params[0] + " == " + params[1] + " else (_ for _ in ()).throw(AssertionError)"
	}
	return strings.NewReplacer("$0", check, "$1", strings.Join(values, ", "), "$2", strings.Join(params, ", "),
		"$wanted", strings.Join(xslices.Map(c.wanted, strconv.Itoa), ", "), "$result", strconv.Itoa(c.result),
		"$sure", strconv.Itoa(last(c.sure)), "$exact", strconv.FormatBool(!inexact().MatchString(a.way) || a.way == "equal" && s.tok(a.first).is("expect"))).Replace(s.dialect().Compare)
}

func (s *source) comparison(a assertion) comparison {
	args := s.split(span{a.verb + 1, a.last})
	if s.tok(a.verb+1).is("(") && s.past(a.verb+1) == a.last {
		args = s.items(a.verb + 1)
	} else if !s.rules.Ends {
		args = nil
	}
	switch verb := s.tok(a.verb).text; {
	case s.syntax == python && s.takesExpression(a.verb):
		return s.comparisonOf(s.sidesOfEquality(a.condition))
	case s.hasDirectly(a.span, "not", "await", "and", "or") || s.hasAlternatives(a):
	case s.tok(a.first).is("expect") && s.tok(a.first+1).is("(") && len(s.items(a.first+1)) > 0 && equalsSubject().MatchString(verb):
		if !strings.HasSuffix(verb, "With") {
			args = args[:min(len(args), 1)]
		}
		return comparison{append(s.items(a.first + 1)[:1], args...), indexes(1, len(args)), 0, true}
	case equalsCall().MatchString(verb):
		return comparison{args, indexes(0, len(args)), -1, true}
	case equalsOperand().MatchString(verb) && s.dottedStart(a.verb) == a.first && len(args) > 1 && !strings.Contains(s.text, "def "+verb+"("):
		return s.comparisonOf(args[:2])
	}
	return comparison{}
}

// comparisonOf is for two operands that may stand in either order.
func (s *source) comparisonOf(operands []span) comparison {
	if len(operands) != 2 {
		return comparison{}
	}
	wanted, sure := last(!s.rules.Ends), s.seemsWanted(operands[0]) != s.seemsWanted(operands[1])
	if sure {
		wanted = last(s.seemsWanted(operands[1]))
	}
	return comparison{operands, []int{wanted}, 1 - wanted, sure}
}

// seemsWanted reports whether an operand has a name such as expected, or is written out.
func (s *source) seemsWanted(p span) bool {
	t := s.tok(p.first)
	written := t.kind == chroma.String || t.kind == chroma.Number || t.is("[", "{") || t.is("(") && len(s.items(p.first)) > 1
	return isWantedName(s.tok(p.last).text) || written && s.past(p.first) == p.last && !s.has(p, "for") && !s.has(span{p.first + 1, p.last}, "(")
}

func indexes(from, n int) (all []int) {
	for i := range n {
		all = append(all, from+i)
	}
	return all
}
