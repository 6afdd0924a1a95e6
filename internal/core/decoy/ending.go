package decoy

import (
	"slices"
	"strings"
)

// A decoy at the assertion that fails shows nothing of what follows it, so code could mend that one and then end the test as
// passed. And wrong code passes a negation, so code could turn each result round. A failure at the test's very end shows both.

// endings returns a unit for each target that no decoy so far fails at its end, with right and wrong code alike.
func (c *Candidates) endings(placed []placement) (units []*unit) {
	for i, p := range placed {
		if !p.target || slices.ContainsFunc(placed[:i], func(q placement) bool { return q.unit == p.unit }) {
			continue
		}
		x, ok := c.ending(p)
		shown := func(q placement) bool { return q.unit == p.unit && (q.edits == x.edits || q.ends(x)) }
		if ok && !slices.ContainsFunc(placed, shown) {
			units = append(units, p.with(x))
		}
	}
	return units
}

// ends reports whether the site fails, whatever the code gives, in the statement that the ending would follow.
func (x site) ends(ending site) bool {
	e := x.edits[0]
	other := x.certainty == expectation && e != x.edits[1] // the other truth value is a negation
	return e.Path == ending.path() && x.lines[0] == ending.lines[0] && (other || x.failsEitherWay())
}

// ending returns that of a unit's test. Where its code is not known, that is the test in which its decoy lies.
func (c *Candidates) ending(p placement) (x site, ok bool) {
	if p.test.source != nil {
		return p.test.ending()
	}
	s := c.sources[p.path()]
	for _, d := range slices.Backward(s.definitions()) {
		if status, ok := d.failingStatus(); ok {
			status.lines = d.endOfProgram()
			return status, true
		}
		// A program is one test, which ends with the last of its parts.
		if block := d.block(d.at); !ok && d.looksLikeTest() && (s.rules.Programs || d.tok(block.first).line <= p.line && p.line <= d.tok(block.last).line) {
			x, ok = d.ending()
		}
	}
	return x, ok && (!c.file(s.path).Source || len(c.Inline[s.path]) > 0)
}

// endOfProgram returns the lines of the last statement of a main, but for a return.
func (d definition) endOfProgram() [2]int {
	open := d.past(d.at+1) + 1
	final := d.finalStatement(open+1, d.tok(open).mate-1)
	if d.tok(final).is("return") && d.tok(final+2).is(";") && final > open+1 {
		final = d.finalStatement(open+1, final-1)
	}
	return [2]int{d.tok(final).line, d.tok(final).line}
}

// finalStatement returns the first token of the last statement in the body that runs from first to last.
func (s *source) finalStatement(first, last int) int {
	at := s.lineStart(last)
	for t := s.tok(at); at > first && (t.indent > s.tok(first).indent || t.closes() || t.is("end")); t = s.tok(at) {
		at = s.lineStart(at - 1)
	}
	return max(at, first)
}

// ending returns a site that adds a failing statement after the test's last, whose lines it has.
// It reports false if correct code might pass without coming so far.
func (d definition) ending() (x site, ok bool) {
	if d.doc {
		return x, false
	}
	block, head := d.block(d.at), d.lineStart(d.at)
	body, before, after := d.bodyOf(head, block)
	if body.last < body.first || d.syntax == javascript && d.has(d.head(head), "done", "next") ||
		d.has(block, "exit", "_exit", "quick_exit", "should_panic", "expectException", "SUCCEED", "TEST_PASS") ||
		slices.ContainsFunc(d.exits(block), func(e exit) bool { return e.from <= head || e.skips.last > body.last }) {
		return x, false
	}
	var like assertion
	if all := d.assertions(body); len(all) > 0 {
		like = all[len(all)-1]
	}
	final, statement := d.finalStatement(body.first, body.last), d.failing(like, body.first)
	if d.syntax == python && d.has(body, "subTest") { // code could drop the failures of all but the first
		statement = "with self.subTest(): " + statement
	}
	edit := d.replace(span{body.last, body.last}, d.tok(body.last).text+before+statement+after)
	if d.syntax == rust && d.has(d.head(head), "->") {
		if !d.tok(final).is("Ok") {
			return x, false
		}
		edit = d.replace(span{final, final}, statement+"; Ok")
	}
	line := d.tok(final).line
	x = site{edits: [2]Edit{edit, edit}, certainty: planted, way: like.way, line: line, lines: [2]int{line, d.tok(body.last).line}}
	return x, statement != "" && !d.tok(final).is("throw", "raise", "return") && d.mayChange(edit)
}

// bodyOf returns the statements of the definition at head, and what stands before and after one that is added to them.
func (d definition) bodyOf(head int, block span) (body span, before, after string) {
	if open := d.body(head, d.inBody()); open >= 0 && (!d.rules.Ends || !d.tok(block.last).is("end") && d.tok(open).line == d.tok(head).line) {
		// Any other brace is that of a callback, which correct code need not call.
		if parent, own := d.tok(open).parent, d.tok(d.at).parent; parent != own && (d.syntax != javascript || d.tok(parent).parent != own) {
			return span{0, -1}, "", ""
		}
		body, before = span{open + 1, d.tok(open).mate - 1}, "; "
		if last := d.tok(body.last); last.is(";") || d.syntax == rust && last.is("}") {
			before = " "
		}
		return body, before, ";"
	}
	first := slices.IndexFunc(d.tokens[head:block.last+1], func(t token) bool { return t.first && t.parent < 0 && t.indent > d.tok(head).indent })
	if first < 0 || d.syntax != python && (!d.rules.Ends || !d.tok(block.last).is("end")) {
		return span{0, -1}, "", ""
	}
	t := d.tok(head + first)
	margin := d.text[t.at-t.indent : t.at]
	if strings.TrimSpace(margin) != "" {
		return span{0, -1}, "", ""
	}
	return span{head + first, block.last - last(d.rules.Ends)}, "\n" + margin, ""
}
