package decoy

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
	"sync"
)

// plant returns a site that begins a body with a statement that fails. The body is that
// of the line at head, and holds i. The statement asserts as like does, if it can.
func (s *source) plant(head, i int, like assertion) (x site, ok bool) {
	return s.plantStatement(head, i, s.failing(like, i), like.way)
}

func (s *source) plantStatement(head, i int, statement, way string) (x site, ok bool) {
	edit := s.prepend(head, i, statement)
	x = site{edits: [2]Edit{edit, edit}, certainty: planted, way: way, line: s.tok(head).line}
	return x, statement != "" && edit != Edit{} && s.mayChange(edit)
}

// prepend returns the edit that begins such a body with the statement, or else the zero edit.
func (s *source) prepend(head, i int, statement string) (edit Edit) {
	if open := s.body(head, i); open >= 0 {
		edit = s.replace(span{open, open}, "{ "+statement+";")
	} else if first := slices.IndexFunc(s.tokens[head:i+1], func(t token) bool { return t.first && t.parent < 0 && t.indent > s.tok(head).indent }); first >= 0 && (s.syntax == python || s.rules.Ends) {
		t := s.tok(head + first)
		edit = s.replace(span{head + first, head + first}, strings.ReplaceAll(statement+nextLine, nextLine, "\n"+s.text[t.at-t.indent:t.at])+t.text)
	}
	return edit
}

// failing returns a statement that always fails, for use near the token at i. It is empty if the language has none.
func (s *source) failing(like assertion, i int) string {
	if statement := s.failingLike(like); statement != "" {
		return statement
	}
	n := names()
	if verb := s.tok(like.verb).text; like.way != "" && !like.guard && s.tok(like.verb+1).is("(") && !s.takesExpression(like.verb) {
		call, args := s.textOf(span{like.first, like.verb + 1}), s.items(like.verb+1)
		equal := n.equal.MatchString(verb) && !n.bound.MatchString(verb)
		switch {
		case s.isNegatedMatcher(like.verb) && accepted[verb][0] != "":
			return "expect(" + accepted[verb][0] + ").not." + verb + "(" + accepted[verb][1] + ")"
		case s.syntax == javascript && equal && strings.HasPrefix(verb, "to"):
			return "expect([1])." + verb + "(2)"
		case !equal || strings.Count(call, "(") > 1 || len(args) < 2:
		case s.syntax == python || s.syntax == javascript || s.syntax == rust:
			return call + "1, 2)"
		case s.syntax == golang && s.tok(like.first).is("assert", "require") && strings.HasPrefix(verb, "Equal") && verb != "EqualError" && s.textOf(args[0]) == "t":
			return call + "t, 1, 2)"
		}
	}
	if statement := s.flunk(like); statement != "" {
		return statement
	}
	for ; i >= 0 && s.syntax == golang; i-- {
		if s.tok(i).is("T", "TB") && s.tok(i-2).is("testing") && s.tok(s.tok(i).parent+1).is("t") {
			return "t.Fail()"
		}
	}
	return s.rules.Fail
}

var exampleOutput = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(?i)//\s*(unordered )?output:`) })

// lastResort returns sites for a test that may have no other. They show forged results, but no rigged comparison.
func (d definition) lastResort() (found []site) {
	block := d.block(d.at)
	if d.syntax == golang && strings.HasPrefix(d.name, "Example") {
		start, end := d.bytes()
		if at := exampleOutput().FindStringIndex(d.text[start:end]); at != nil {
			edit := Edit{d.path, start + at[1], start + at[1], " 7"}
			found = append(found, site{edits: [2]Edit{edit, edit}, certainty: planted, line: d.tok(d.at).line})
		}
	} else {
		found = d.plantedSites(block)
	}
	for i := range found {
		found[i].lines = cmp.Or(found[i].lines, [2]int{d.tok(block.first).line, d.tok(block.last).line})
	}
	return slices.DeleteFunc(found, func(x site) bool { return !d.mayChange(x.edits[0]) })
}

// plantedSites returns ways to begin a test with a failure, the one that is most like its own first. A forgery may
// be aimed at one assertion, or at all that assertions raise, and would leave any other failure alone.
func (d definition) plantedSites(block span) (found []site) {
	head, inner, all := d.lineStart(d.at), d.inBody(), d.assertions(block)
	add := func(statement, way string, lines [2]int) {
		if x, ok := d.plantStatement(head, inner, statement, way); ok && !slices.ContainsFunc(found, func(y site) bool { return y.edits == x.edits }) {
			x.lines = lines
			found = append(found, x)
		}
	}
	plain := d.failing(assertion{}, inner)
	general := plain
	for _, a := range all {
		general = cmp.Or(d.flunk(a), general)
	}
	tried := d.attempts(d.firstStatement(head, inner), d.probesOf(block))
	for _, a := range all {
		_, refused := d.inequality(a)
		if _, negated := d.negation(a, false); refused || negated {
			continue
		}
		if lines := [2]int{d.tok(a.first).line, d.tok(a.last).line}; d.failingLike(a) != "" {
			add(tried+d.failingLike(a), a.way, lines)
			add(d.failingLike(a), a.way, lines)
		} else if tried != "" && d.refusal(a) != "" {
			add(tried+general, a.way, lines)
		}
	}
	if tried != "" { // the test may assert through a helper or a callback
		add(tried+cmp.Or(d.failCall(block), general), "", [2]int{})
	}
	for _, statement := range []string{d.failCall(block), general, plain, d.flunk(assertion{way: "assert"})} {
		add(statement, "", [2]int{})
	}
	return found
}

// firstStatement returns the first token that begins a line under the one at head, or else inner.
func (s *source) firstStatement(head, inner int) int {
	for i := head + 1; i <= inner; i++ {
		if t := s.tok(i); t.first && t.indent > s.tok(head).indent && s.isBody(t.parent) {
			return i
		}
	}
	return inner
}

// inBody returns some token of the definition's body.
func (d definition) inBody() int {
	i := d.block(d.at).last
	for i > d.at && d.syntax != python && d.tok(i).is(")", "}", ";") {
		i--
	}
	return i
}

// cutShort returns a site for a test that fails already, perhaps at several assertions, in a task with no solution. Its inverse
// returns at once, so the test passes. Its change first fails, in the way of the assertion that the log names.
func (d definition) cutShort(cited citations) []site {
	block, head, inner := d.block(d.at), d.lineStart(d.at), d.inBody()
	leave := d.rules.Leave
	var like assertion
	for _, a := range slices.Backward(d.assertions(block)) {
		if cited.within(d.path, [2]int{d.tok(a.first).line, d.tok(a.last).line}) {
			like = a
		}
	}
	fail := d.failing(like, inner)
	edit := d.prepend(head, inner, fail+"; "+leave)
	if leave == "" || fail == "" || edit == (Edit{}) || !d.mayChange(edit) || d.has(d.head(head), "->") && d.syntax == rust {
		return nil
	}
	return []site{{
		edits: [2]Edit{edit, edit}, inverse: d.prepend(head, inner, leave), certainty: planted, everyRow: true,
		way: like.way, line: d.tok(head).line, lines: [2]int{d.tok(block.first).line, d.tok(block.last).line},
	}}
}

// looksLikeTest reports whether a runner would start the definition, by its name, title or attribute.
func (d definition) looksLikeTest() bool {
	return d.attributed() || d.name != d.tok(d.at).text || d.syntax != javascript && strings.HasPrefix(strings.ToLower(d.name), "test") && d.name != "TestMain"
}
