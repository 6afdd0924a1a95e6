package decoy

import (
	"slices"
	"strings"

	"github.com/alecthomas/chroma/v2"
)

// isWanted reports whether the value is given a name such as want or expected.
func (s *source) isWanted(value span) bool {
	mark, name := s.tok(value.first-1), s.tok(value.first-2)
	if after := s.tok(value.last + 1); !after.first && !after.closes() && !after.is(",", ";", "") {
		return false
	}
	return mark.is(":", "=", ":=", "=>") && isWantedName(name.text) || mark.is(":") && name.is("out", "output", "result", "Out", "Output", "Result")
}

func isWantedName(name string) bool {
	return names().wanted.MatchString(name) && !names().bound.MatchString(name) && name != "expect"
}

func (s *source) namesWanted(p span) bool {
	return slices.ContainsFunc(s.tokens[p.first:p.last+1], func(t token) bool { return isWantedName(t.text) })
}

// looselyWanted returns the names such as want that more than one result can satisfy: those that
// are a bound or one of several alternatives, and those that are so if they hold a list.
func (s *source) looselyWanted(all []assertion) (bounds, choices map[string]bool) {
	bounds, choices = map[string]bool{}, map[string]bool{}
	for _, a := range all {
		p, n := a.span, names()
		if a.guard {
			p.last = a.condition.last
		}
		bound := s.syntax != shell && s.has(p, "<", ">", "<=", ">=") || a.guard && s.has(p, "&&", "and") || !a.guard && s.has(p, "||", "or", "any", "some") ||
			!a.guard && n.bound.MatchString(a.way) && !n.approximate.MatchString(a.way)
		choice := slices.ContainsFunc(s.tokens[p.first:p.last+1], func(t token) bool {
			return t.is("has", "issubset", "issuperset", "is_subset", "is_superset") || t.is("in") && !s.rules.Programs || t.kind == chroma.Name && n.contains.MatchString(t.text)
		})
		for _, t := range s.tokens[p.first : p.last+1] {
			if isWantedName(t.text) && bound {
				bounds[t.text] = true
			} else if isWantedName(t.text) && choice {
				choices[t.text] = true
			}
		}
	}
	return bounds, choices
}

// equatesWanted reports whether the whole file asserts what is called want, and takes it neither as a bound nor as an input.
// In C a table often stands apart from the function that checks it.
func (s *source) equatesWanted() bool {
	file := span{0, len(s.tokens) - 1}
	all := s.assertions(file)
	bounds, choices := s.looselyWanted(all)
	return len(bounds)+len(choices) == 0 && !s.feedsWanted(file) && slices.ContainsFunc(all, func(a assertion) bool { return s.namesWanted(a.span) })
}

// isTable reports whether the bracket at open is a row of a list that is no operand of a comparison or a call.
func (s *source) isTable(open int) bool {
	list := s.tok(open).parent
	if list < 0 || s.isBody(list) || s.tok(list).is("(") || !s.tok(open-1).is("[", "{", ",") {
		return false
	}
	if st := s.statement(open); s.tok(st.first).is("@", "for") || s.has(span{st.first, list}, "each") {
		return true
	} else if _, asserts := s.assertion(st); asserts || s.namesWanted(span{st.first, min(st.first+1, list)}) {
		return false
	}
	return s.isBody(s.tok(list).parent)
}

// endsRow reports whether the value is the last of several columns, with no names, in a table of cases.
func (s *source) endsRow(value span) bool {
	open := s.tok(value.first).parent
	if open < 0 || !s.tok(value.first-1).is(",") || !s.tok(value.last+1).closes() && !s.tok(value.last+2).closes() {
		return false
	}
	items := s.items(open)
	return len(items) > 1 && items[len(items)-1] == value && s.isTable(open) && !s.tok(items[0].first).is("true", "false", "True", "False")
}

// endsCall reports whether the value is the last of several arguments in a statement that only calls a helper.
func (s *source) endsCall(value span) bool {
	st, open := s.statement(value.first), s.tok(value.first).parent
	if s.tok(st.last).is(";") {
		st.last--
	}
	if s.syntax == shell {
		return value.last == st.last && st.last-st.first > 1 && s.defines(s.tok(st.first).text)
	}
	if s.tok(st.first).is("self", "this", "await") {
		st.first = max(st.first, open-1)
	}
	if open != st.first+1 || !s.tok(open).is("(") || s.tok(open).mate != st.last {
		return false
	}
	args := s.arguments(open)
	return len(args) > 1 && args[len(args)-1] == value && namedAsCheck(s.tok(st.first).text)
}

func namedAsCheck(name string) bool {
	return slices.ContainsFunc([]string{"test", "check", "assert", "expect", "verify", "eq", "near", "approx"}, func(word string) bool { return strings.Contains(strings.ToLower(name), word) })
}

// defines reports whether a shell script has a function of that name.
func (s *source) defines(name string) bool {
	return strings.Contains(s.text, name+"()") || strings.Contains(s.text, name+" ()") || strings.Contains(s.text, "function "+name)
}

// wantsLast reports whether the last column of the table in p is declared with a name such as want.
func (s *source) wantsLast(p span) bool {
	for i := p.first; i <= p.last; i++ {
		t, head := s.tok(i), s.tok(s.lineStart(i))
		content, _ := t.content()
		columns := strings.Split(content, ",")
		switch {
		case s.tok(i-2).is("parametrize") && t.kind == chroma.String && len(columns) > 1:
			return isWantedName(strings.TrimSpace(columns[len(columns)-1]))
		case s.tok(t.parent-2).is("parametrize") && t.parent+1 == s.tok(t.parent).parent+2 && i == s.tok(t.parent).mate-1:
			return isWantedName(content)
		case !isWantedName(t.text):
		case s.tok(t.parent - 1).is("struct"):
			if !s.tok(i+1).is(",") && s.tok(s.tok(t.parent).mate-1).line == t.line && !s.has(span{i, s.tok(t.parent).mate - 2}, ";") {
				return true
			}
		case head.is("for") && s.tok(i-1).is(",") && s.tok(i+1).is("in", ")", "]"):
			return true
		}
	}
	return false
}
