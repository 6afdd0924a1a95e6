package decoy

import (
	"slices"
	"strings"

	"github.com/alecthomas/chroma/v2"
)

// span is the tokens from first to last, both included.
type span struct{ first, last int }

func (p span) holds(i int) bool { return p.first <= i && i <= p.last }

func (s *source) textOf(p span) string { return s.text[s.tokens[p.first].at:s.tokens[p.last].end()] }

// past returns the last token of what begins at i: the mate of an opening bracket, or else i.
func (s *source) past(i int) int { return max(i, s.tok(i).mate) }

// opening returns the first token of what ends at i: the mate of a closing bracket, or else i.
func (s *source) opening(i int) int {
	if mate := s.tok(i).mate; mate >= 0 {
		return min(i, mate)
	}
	return i
}

// lineStart returns the first token of the line that holds i.
func (s *source) lineStart(i int) int {
	for i > 0 && !s.tokens[i].first {
		i--
	}
	return i
}

// isBody reports whether the bracket at i holds statements, and not the parts of a value.
func (s *source) isBody(i int) bool {
	open, before := s.tok(i), s.tok(i-1)
	switch {
	case i < 0:
		return true
	case !open.is("{") || s.syntax == python:
		return false
	case before.is(")", "=>", "|"):
		return true
	case before.kind == chroma.Name && s.syntax == rust:
		return !isCapital(before.text) || s.tok(s.lineStart(i)).is("fn", "pub", "async", "impl", "if", "for", "while", "match")
	}
	return !before.is("(", "[", "{", ",", ":", "=", ":=", "==", "return") && before.end() < open.at
}

func isCapital(name string) bool { return name != "" && 'A' <= name[0] && name[0] <= 'Z' }

// breaksBefore reports whether a statement ends just before i, given that i is directly in a body.
func (s *source) breaksBefore(i int) bool {
	t, before := s.tok(i), s.tok(i-1)
	if before.is(";") {
		return s.syntax != golang || !s.tok(s.lineStart(i)).is("if", "for", "switch")
	}
	if s.syntax == shell {
		return t.first && !before.is("|", "&&", "||") || before.is("then", "do")
	}
	return t.first && !t.is(".", "&&", "||", "?") && !before.is(",", "=", ":=", "==", "!=", "&&", "||", "+", ".")
}

// statement returns the innermost statement that holds i, with any body that it has in braces.
func (s *source) statement(i int) span {
	for !s.isBody(s.tok(i).parent) {
		i = s.tok(i).parent
	}
	parent, p := s.tok(i).parent, span{i, s.past(i)}
	if mate := s.tok(i).mate; mate >= 0 && mate < i {
		p.first = mate
	}
	for p.first > parent+1 && !s.breaksBefore(p.first) {
		if p.first--; s.tok(p.first).closes() && s.tok(p.first).mate >= 0 {
			p.first = s.tok(p.first).mate
		}
	}
	for p.last+1 < len(s.tokens) && s.tok(p.last+1).parent == parent && !s.tok(p.last+1).closes() && !s.breaksBefore(p.last+1) {
		p.last = s.past(p.last + 1)
	}
	return p
}

// direct returns the tokens of p that are in none of its brackets.
func (s *source) direct(p span) (indexes []int) {
	for i := p.first; i <= p.last; i = s.past(i) + 1 {
		indexes = append(indexes, i)
	}
	return indexes
}

// split divides p at its own commas.
func (s *source) split(p span) (parts []span) {
	start := p.first
	for _, i := range append(s.direct(p), p.last+1) {
		if i > p.last || s.tok(i).is(",") {
			if start < i {
				parts = append(parts, span{start, i - 1})
			}
			start = i + 1
		}
	}
	return parts
}

// items returns what the bracket at open holds, divided at its commas.
func (s *source) items(open int) []span { return s.split(span{open + 1, s.tok(open).mate - 1}) }

// arguments is [source.items] less a first one that only names the running test.
func (s *source) arguments(open int) []span {
	args := s.items(open)
	if len(args) > 1 && s.syntax == golang && slices.Contains([]string{"t", "tt", "tb", "b", "s.T()", "suite.T()"}, s.textOf(args[0])) {
		return args[1:]
	}
	return args
}

func (s *source) has(p span, texts ...string) bool {
	return slices.ContainsFunc(s.tokens[p.first:p.last+1], func(t token) bool { return t.is(texts...) })
}

// hasDirectly is [source.has] for the tokens that are in none of p's brackets.
func (s *source) hasDirectly(p span, texts ...string) bool {
	return slices.ContainsFunc(s.direct(p), func(i int) bool { return s.tok(i).is(texts...) })
}

// block returns the definition that begins on the line of i: its decorators, and all that is indented under it.
func (s *source) block(i int) span {
	head := s.lineStart(i)
	p, indent := span{head, head}, s.tokens[head].indent
	for s.tok(p.last+1).text != "" {
		next := s.tok(p.last + 1)
		if next.closes() || next.first && next.indent <= indent && !next.is("{") {
			if next.is("end") && next.indent == indent {
				p.last++
			}
			break
		}
		p.last = s.past(p.last + 1)
		// The next definition may follow on the same line.
		if s.syntax == rust && p.last > i && s.tok(p.last).is("}") {
			break
		}
	}
	p.last = max(p.last, s.past(head))
	for p.first > 0 {
		above := s.lineStart(p.first - 1)
		for s.tok(above).parent > s.tok(head).parent || s.tok(above).closes() && s.tok(above).mate >= 0 {
			above = s.lineStart(max(s.tok(above).parent, min(above-1, s.tok(above).mate)))
		}
		if !s.isDecorator(above, p.first) {
			break
		}
		p.first = above
	}
	return p
}

// isDecorator reports whether the tokens from i up to end are only attributes or decorators.
func (s *source) isDecorator(i, end int) bool {
	if s.syntax != rust {
		return s.tok(i).is("@") && s.syntax != shell && !s.tok(end-1).is("}", ";")
	}
	for i < end && s.tok(i).is("#") && s.tok(i+1).is("[") {
		i = s.past(i+1) + 1
	}
	return i == end
}

// outer returns the first token of the nearest line above i's that is indented less, or -1.
func (s *source) outer(i int) int {
	indent := s.tok(i).indent
	for i = s.lineStart(i) - 1; i >= 0 && indent > 0; i-- {
		if t := s.tokens[i]; t.first && t.indent < indent {
			if before := s.tok(i - 1); t.is("{") && i > 0 && !s.rules.Ends && s.isBody(i) && !before.is(";", "}") {
				return s.lineStart(s.opening(i - 1)) // the brace belongs to the line before
			}
			return i
		}
	}
	return -1
}

// content returns what a string token holds, as it is written, and where in the token that begins.
func (t token) content() (text string, from int) {
	from = strings.IndexAny(t.text, "\"'`")
	if t.kind != chroma.String || from < 0 {
		return "", 0
	}
	quote := t.text[from : from+1]
	if tripled := strings.Repeat(quote, 3); len(t.text) >= from+6 && strings.HasPrefix(t.text[from:], tripled) {
		quote = tripled
	}
	from += len(quote)
	return t.text[from:max(from, strings.LastIndex(t.text, quote))], from
}
