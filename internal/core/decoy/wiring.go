package decoy

import (
	"slices"
	"strings"

	"github.com/alecthomas/chroma/v2"
)

// prelude returns the edit that adds the language's, after the statements that have to come first.
func (s *source) prelude() (Edit, bool) {
	i := 0
	for s.tok(i).kind == chroma.String || s.tok(i+1).is("__future__") || s.tok(i).is("#") {
		i = max(s.statement(i).last, s.head(i).last) + 1
	}
	if s.dialect().Prelude == "" || i >= len(s.tokens) {
		return Edit{}, false
	}
	return Edit{s.path, s.tok(i).at, s.tok(i).at, s.dialect().Prelude}, true
}

// wires returns the assertions in p that can be made tripwires, less those that lie within another.
func (s *source) wires(p span, seed string) (found []wire) {
	all, end := s.anyAssertions(p), -1
	slices.SortStableFunc(all, func(a, b assertion) int { return a.first - b.first })
	for _, a := range all {
		if a.first <= end || !s.raisesAtOnce(a) {
			continue
		}
		whole := span{a.first, a.last + last(s.tok(a.last+1).is(";"))}
		w := wire{way: a.way, lines: [2]int{s.tok(a.first).line, s.tok(a.last).line}}
		if statement := s.comparing(a); statement != "" {
			w.edits = append(w.edits, s.replace(whole, statement))
		}
		original := s.textOf(a.span)
		if w.lines[0] < w.lines[1] {
			original = "" // a wire moves no line
		}
		for _, change := range s.contradictions(a, seed) {
			statement, catch := applyWithin(s.text, s.tok(a.first).at, s.tok(a.last).end(), []Edit{change}), s.dialect().Catch
			if s.syntax == python && s.tok(a.first).is("with") {
				statement, catch = strings.TrimPrefix(statement, "with"), strings.Replace(catch, ": ", ",", 1)
			}
			if statement != s.textOf(a.span) {
				w.edits = append(w.edits, s.replace(whole, strings.NewReplacer("$0", statement, "$1", original).Replace(catch)))
			}
		}
		if len(w.edits) > 0 {
			found, end = append(found, w), a.last
		}
	}
	return found
}

// raisesAtOnce reports whether an assertion seems to be a statement of its own, which fails there and then.
func (s *source) raisesAtOnce(a assertion) bool {
	head := s.tok(a.first)
	switch {
	case a.guard || s.code.functions[a.way] || head.is("return", "else", "case", "default", "yield", "end", "t", "|"):
		return false
	case s.syntax == python:
		return head.first && !s.tok(a.last+1).is(";") && !s.hasDirectly(a.span, "as")
	case s.syntax == javascript && strings.HasSuffix(s.tok(a.verb).text, "Snapshot"):
		return false // Jest notes a mismatch, and goes on
	case s.syntax == javascript:
		return head.is("await") || !s.hasDirectly(a.span, "resolves", "rejects", "doesNotReject", "eventually", "soft")
	case s.syntax == rust:
		return a.verb == a.first && s.past(a.verb+1) == a.last && !s.has(a.span, "?", "await", "return")
	case s.rules.Ends:
		return (!s.has(a.span, "do") || head.is("expect") && s.tok(a.first+1).is("do")) && !s.has(a.span, "receive") && !slices.ContainsFunc(s.tokens[a.first:a.last+1], isHereDocument)
	}
	return !strings.HasPrefix(a.way, "expect") && !slices.ContainsFunc(s.tokens[a.first:a.last+1], isHereDocument)
}

func isHereDocument(t token) bool { return t.kind == chroma.Other && strings.HasPrefix(t.text, "<<") }

// contradictions returns changes after which the assertion fails where it held, the one that shows most first.
func (s *source) contradictions(a assertion, seed string) (changes []Edit) {
	for i, first := a.last, max(a.first, s.conjunction(a)); i >= first && len(changes) == 0; i-- {
		if edits, ok := s.changes(i, seed); ok && s.constructorOf(i) < 0 && s.expects(a, s.value(i), i) {
			changes = append(changes, s.withOtherFields(i, seed, edits)[1])
		}
	}
	var others []Edit
	if edit, ok := s.inequality(a); ok {
		others = append(others, edit)
	}
	if edit, ok := s.negation(a, false); ok {
		others = append(others, edit)
	}
	// Almost any assertion refuses to be given nothing. The operands are still worked out, as that may be what switches it off.
	if args := s.items(a.verb + 1); s.syntax == javascript && len(changes)+len(others) == 0 && s.tok(a.verb-2).is("assert") && s.tok(a.verb+1).is("(") && len(args) > 0 {
		all := span{args[0].first, args[len(args)-1].last}
		others = append(others, s.replace(all, "...["+s.textOf(all)+"].slice(0, 0)"))
	}
	// A probe tries such a way on other operands. Wrong code passes its opposite, for whichever operands it is off.
	if (s.syntax == python || s.syntax == javascript) && s.refusal(a) != "" && a.condition.last < a.condition.first && !names().equal.MatchString(a.way) {
		slices.Reverse(others)
	}
	return append(changes, others...)
}
