package decoy

import (
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/alecthomas/chroma/v2"

	"github.com/trvs/trvs/internal/core/text"
)

// A name such as want, or a file such as a.golden, only suggests an expected value. It counts as one
// if an assertion uses it, and it is seen to go nowhere that the code under test could take it from.

var (
	interpolated = text.Regexp(`\{[^{}]*\}|\$\w+`)
	// reads matches the functions through which a test gets at a file.
	reads = text.Regexp(`^(?i:(read|write)_?(file(sync)?|text|bytes|to_string|string|all\w*)?|open|include_(str|bytes)!|file_get_contents|path|join|resolve|bytes)$`)
)

// certaintyOf returns that of a change to what is given the name in p. A table may stand apart from the tests that use it.
func (s *source) certaintyOf(name string, p span) certainty {
	all := s.assertions(p)
	if len(all) == 0 {
		p = span{0, len(s.tokens) - 1}
		all = s.assertions(p)
	}
	is := func(other string) bool { return other == name }
	if !s.feeds(p, is) && slices.ContainsFunc(all, func(a assertion) bool {
		return s.has(a.span, name) || s.syntax == shell && strings.Contains(s.textOf(a.span), name)
	}) {
		return expectation
	}
	return probable
}

// feedsWanted reports whether what is called want is also an input, as in a round trip.
func (s *source) feedsWanted(p span) bool { return s.feeds(p, isWantedName) }

// feeds reports whether some variables, or others that are made of them, go to code that is not known to leave them alone.
func (s *source) feeds(p span, isVariable func(name string) bool) bool {
	derived := map[string]bool{}
	for i := p.first; i <= p.last; i++ {
		if !slices.ContainsFunc(s.namesUsed(i), func(name string) bool { return isVariable(name) || derived[name] }) {
			continue
		}
		names, elsewhere := s.receivers(i)
		if elsewhere || s.isArgument(span{i, i}) || derived[s.tok(i).text] && s.tok(i+1).is(".") && s.tok(i+3).is("(") && s.isUnknown(i+2) {
			return true
		}
		for _, name := range names {
			derived[name] = true
		}
	}
	return false
}

// namesUsed returns the variable that the token at i reads, or the words that a string takes in.
func (s *source) namesUsed(i int) []string {
	switch t := s.tok(i); {
	case t.kind == chroma.String || t.kind == chroma.Other:
		return goWord().FindAllString(strings.Join(interpolated().FindAllString(t.text, -1), " "), -1)
	case t.kind == chroma.Name && !s.tok(i+1).is(":", "=", ":=", "(") && !s.tok(t.parent-1).is("struct"):
		return []string{t.text}
	}
	return nil
}

// receivers returns the variables that get what stands at i, by an assignment or a loop. elsewhere says that it goes into a field or an item.
func (s *source) receivers(i int) (names []string, elsewhere bool) {
	head, marks := s.statement(i), []string{"=", ":="}
	if line := s.head(s.lineStart(i)); s.isLoop(line) {
		head, marks = line, append(marks, "in", "of")
		if s.tok(head.first+1).is("(") && s.syntax != python {
			head.first += 2
		}
	}
	words := s.direct(span{head.first, i})
	at := slices.IndexFunc(words, func(j int) bool { return s.tok(j).is(marks...) })
	if at < 1 {
		return nil, false
	}
	for j := words[at] - 1; s.tok(j).kind == chroma.Name; j -= 2 {
		// The first of Go's range is an index.
		if s.tok(j-1).is(",") || !s.tok(words[at]+1).is("range") {
			names = append(names, s.tok(j).text)
		}
		if !s.tok(j - 1).is(",") {
			break
		}
	}
	names = slices.DeleteFunc(names, func(name string) bool { return name == "err" || name == "_" })
	return names, s.tok(words[at]-1).is("]") && !s.tok(s.tok(words[at]-1).mate-1).is("const", "let", "var") || s.tok(words[at]-2).is(".", "->")
}

// isArgument reports whether a value lies, however deep, in a call of some function that may be the code under test.
func (s *source) isArgument(value span) bool {
	for open := s.tok(value.first).parent; !s.isBody(open); open = s.tok(open).parent {
		if !s.tok(open).is("(") {
			continue
		} else if s.tok(open-2).is("def", "fn", "func", "function", "void") || s.tok(open-1).is("func", "function") || s.tok(s.tok(open).mate+1).is("=>") {
			return false // it names a parameter
		} else if s.isUnknown(open - 1) {
			return true
		}
	}
	return false
}

func (s *source) isUnknown(i int) bool {
	n, callee := names(), s.tok(i)
	known := []*regexp.Regexp{n.asserts, n.fails, n.equal, n.contains, n.approximate, n.truth, n.raises, n.harmless, reads()}
	return callee.kind == chroma.Name && !callee.is("each", "param") && !s.wraps(i) &&
		(s.code.functions[callee.text] || !slices.ContainsFunc(known, func(name *regexp.Regexp) bool { return name.MatchString(callee.text) }))
}

// onlyCompares reports whether the test names a file, and only in order to compare with it. One whose code is not known is taken to.
func (d definition) onlyCompares(file string) (named bool) {
	if d.source == nil || d.doc {
		return true
	}
	block := d.block(d.at)
	for i := block.first; i <= block.last; i++ {
		if !d.couldName(i, file) {
			continue
		}
		names, elsewhere := d.receivers(i)
		wanted := len(names) > 0 && isWantedName(names[len(names)-1]) // however it is read
		if named = true; elsewhere || !wanted && d.isArgument(span{i, i}) || d.feeds(block, func(name string) bool { return slices.Contains(names, name) }) {
			return false
		}
	}
	return named
}

// couldName reports whether the token at i is a file's name, a pattern or an ending that others complete, or a helper for such files.
func (s *source) couldName(i int, file string) bool {
	content, _ := s.tok(i).content()
	if name := path.Base(content); path.Ext(name) == path.Ext(file) && content != "" {
		return strings.HasSuffix(path.Base(file), name) || strings.ContainsAny(name, "*%{$")
	}
	return s.tok(i).kind == chroma.Name && s.tok(i+1).is("(", ".") && strings.Contains(strings.ToLower(s.tok(i).text), "golden")
}
