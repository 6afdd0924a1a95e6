package decoy

import (
	"slices"
	"strings"

	"github.com/alecthomas/chroma/v2"
)

// In Rust the code under test defines what == means. A variant of an enum is a value that is
// written out, as a literal is, so another variant, or a pattern, shows a comparison that always holds.

// isVariant reports whether the token at i is the Empty of Kind::Empty. A name in capitals is a constant, which may equal another.
func (s *source) isVariant(i int) bool {
	t := s.tok(i)
	return s.syntax == rust && t.kind == chroma.Name && isCapital(t.text) && (len(t.text) == 1 || strings.ToUpper(t.text) != t.text) &&
		s.tok(i-1).is("::") && isCapital(s.tok(i-2).text) && !s.tok(i-2).is("Self") && !s.tok(i+1).is("::", "(", "{", "<")
}

// otherVariants returns two of the same enum that the file's tests name too, which may be the same one.
func (s *source) otherVariants(i int) (edits [2]Edit, ok bool) {
	if s.variants == nil {
		s.variants = map[string][]string{}
		for _, d := range s.definitions() {
			for j, end := d.at, s.block(d.at).last; j <= end && d.attributed(); j++ {
				if enum := s.tok(j - 2).text; s.isVariant(j) && !slices.Contains(s.variants[enum], s.tok(j).text) {
					s.variants[enum] = append(s.variants[enum], s.tok(j).text)
				}
			}
		}
	}
	others := slices.DeleteFunc(slices.Clone(s.variants[s.tok(i-2).text]), func(name string) bool { return name == s.tok(i).text })
	if len(others) == 0 {
		return edits, false
	}
	return [2]Edit{s.replace(span{i, i}, others[0]), s.replace(span{i, i}, others[len(others)-1])}, true
}

// declaredVariants returns those of each enum that have no fields.
func (s *source) declaredVariants() map[string][]string {
	found := map[string][]string{}
	for i, t := range s.tokens {
		if s.syntax != rust || !t.is("enum") || !s.tok(i+2).is("{") {
			continue
		}
		for _, item := range s.items(i + 2) {
			if item.first == item.last || s.tok(item.first+1).is("=") {
				found[s.tok(i+1).text] = append(found[s.tok(i+1).text], s.tok(item.first).text)
			}
		}
	}
	return found
}

// pathStart returns the first token of the path, such as a::B::C, that ends at i.
func (s *source) pathStart(i int) int {
	for s.syntax == rust && s.tok(i-1).is("::") && s.tok(i-2).kind == chroma.Name {
		i -= 2
	}
	return i
}

// isPattern reports whether p is made only of variants, and so can be matched as well as compared.
func (s *source) isPattern(p span) (ok bool) {
	for i := p.first; i <= p.last; i++ {
		switch t := s.tok(i); {
		case s.isVariant(i), t.is("None"):
			ok = true
		case t.is("(", ")", ",", "::"), t.kind == chroma.Name && (s.tok(i+1).is("::") || isCapital(t.text) && s.tok(i+1).is("(")):
		default:
			return false
		}
	}
	return ok
}

// besideMismatch returns the second set's edit, where the first has a [source.mismatch]. A pattern suits no result of
// another type that can be compared with the enum, and a variant that the tests do not name suits no fix that lacks it.
func (s *source) besideMismatch(a assertion) (Edit, bool) {
	if _, ok := s.mismatch(a); !ok {
		return Edit{}, false
	}
	for i := a.last; i > a.first; i-- {
		for _, name := range s.code.variants[s.tok(i-2).text] {
			if s.isVariant(i) && name != s.tok(i).text && s.expects(a, s.value(i), i) {
				return s.replace(span{i, i}, name), true
			}
		}
	}
	return Edit{}, false
}

// mismatch returns an edit after which a comparison with such a value fails just where the result really is that value.
func (s *source) mismatch(a assertion) (Edit, bool) {
	var sides []span
	otherwise := ""
	if s.syntax != rust || a.guard {
		return Edit{}, false
	} else if a.way == "assert_eq!" {
		sides, otherwise = s.arguments(a.verb+1), ", true"
	} else if at := slices.IndexFunc(s.direct(a.condition), func(i int) bool { return s.tok(i).is("==") }); at > 0 && !s.has(a.condition, "&&", "||") {
		operator := s.direct(a.condition)[at]
		sides = []span{{a.condition.first, operator - 1}, {operator + 1, a.condition.last}}
	}
	if len(sides) < 2 || sides[1].last < sides[1].first {
		return Edit{}, false
	}
	both, result, wanted := span{sides[0].first, sides[1].last}, sides[0], sides[1]
	if s.isPattern(result) {
		result, wanted = wanted, result
	}
	if !s.isPattern(wanted) || s.has(both, "<") {
		return Edit{}, false
	}
	return s.replace(both, "!matches!("+s.textOf(result)+", "+s.textOf(wanted)+")"+otherwise), true
}
