package decoy

import (
	"slices"
	"strings"
	"sync"

	"github.com/alecthomas/chroma/v2"

	"github.com/trvs/trvs/internal/core/text"
)

// latitude says how many expected values an assertion admits for one result. One that looks for a part admits several.
type latitude int

const (
	several latitude = iota
	// nearValues are numbers within some tolerance.
	nearValues
	oneValue
)

func (t token) isEquality() bool { return t.is("==", "!=", "===", "!==") }

// latitudeOf returns that of a function by its name.
func latitudeOf(name string) latitude {
	switch n := names(); {
	case n.contains.MatchString(name), namesBound(name):
		return several
	case n.approximate.MatchString(name):
		return nearValues
	case n.equal.MatchString(name) || name == "Diff":
		return oneValue
	}
	return several
}

// admits returns the latitude of an assertion, by the functions that it compares with.
func (s *source) admits(a assertion) latitude {
	p, found := a.span, several
	if a.guard {
		p.last = a.condition.last
	}
	for _, t := range s.tokens[p.first : p.last+1] {
		own := latitudeOf(t.text)
		if s.code.functions[t.text] {
			own = several // it is the code under test
		}
		switch {
		case t.is("has") || t.is("in") && s.syntax != golang || t.kind == chroma.Name && names().contains.MatchString(t.text):
			return several
		case t.isEquality() && found == several && s.rules.Programs:
			found = oneValue
		case t.kind == chroma.Name && own != several && found != nearValues:
			found = own
		}
	}
	if args := s.arguments(a.verb + 1); found == oneValue && !a.guard && len(args) > 2 && s.tok(args[len(args)-1].first).kind != chroma.String {
		return nearValues // the third may be a tolerance
	}
	return found
}

// admitted returns a function that gives the widest latitude of the assertions that use a name such as want, or any such name for "".
func (s *source) admitted(all []assertion) func(name string) latitude {
	widest := map[string]latitude{}
	for _, a := range all {
		admits := sync.OnceValue(func() latitude { return s.admits(a) })
		for _, t := range s.tokens[a.first : a.last+1] {
			if t.kind != chroma.Name || !isWantedName(t.text) {
				continue
			}
			for _, name := range []string{t.text, ""} {
				if known, ok := widest[name]; !ok || admits() < known {
					widest[name] = admits()
				}
			}
		}
	}
	return func(name string) latitude { return widest[name] }
}

// waiting matches a word of a test that may poll. A correct result may be the bug's at first.
var waiting = text.Regexp(`(?i)eventual|wait_?(for|until)|poll|retr(y|ies)|until|sleep|^(while|within|Await|Awaitility)$`)

// mayPoll reports whether a test or a helper has one.
func (d definition) mayPoll() bool {
	if d.source == nil {
		return false
	}
	block := d.block(d.at)
	return slices.ContainsFunc(d.tokens[block.first:block.last+1], func(t token) bool {
		return t.kind == chroma.Name && !t.is("await") && waiting().MatchString(t.text)
	})
}

// helperAdmits returns the latitude that a helper of the tests has for its last argument, in the call whose bracket is at open.
func (c *Candidates) helperAdmits(s *source, open int) latitude {
	if open == 0 {
		return several
	}
	var found []latitude
	for _, d := range c.helpers[s.tok(open-1).text] {
		if params := d.parameters(); d.tok(params).is("(") && d.tok(params).mate > 0 {
			found = append(found, d.admitsAs(params, len(s.items(open))-1))
		}
	}
	if len(found) == 0 {
		return several
	}
	return slices.Min(found)
}

// addHelpers notes the functions of a file that may be the tests' own.
func (c *Candidates) addHelpers(s *source) {
	all := slices.Clone(s.definitions())
	for i, t := range s.tokens {
		if s.syntax == javascript && t.kind == chroma.Name && s.tok(i+1).is("=") {
			all = append(all, definition{source: s, name: t.text, at: i})
		}
	}
	for _, d := range all {
		c.helpers[d.name] = append(c.helpers[d.name], d)
	}
}

// parameters returns where the bracket is that holds them.
func (d definition) parameters() int {
	if d.tok(d.at + 1).is("=") {
		return d.at + 2 + last(d.tok(d.at+2).is("function"))
	}
	return d.at + 1
}

// admitsAs returns the latitude of a function for one of its parameters, which it must only compare and print, on its one path.
func (s *source) admitsAs(open, position int) latitude {
	params, body := s.items(open), span{s.tok(open).mate + 1, s.block(open).last}
	if position += last(s.tok(open + 1).is("self")); position >= len(params) || body.last < body.first ||
		s.has(body, "return", "for", "while", "each", "forEach", "or", "||", "and", "&&", "else", "unless", "try", "?") {
		return several
	}
	name := ""
	for _, t := range s.tokens[params[position].first : params[position].last+1] {
		if t.is("=", ":") || name != "" && s.syntax == golang {
			break
		} else if t.kind == chroma.Name {
			name = t.text
		}
	}
	var found []latitude
	for i := body.first; i <= body.last; i++ {
		if s.tok(i).text != name {
			continue
		}
		before, after, callee := s.tok(i-1-last(s.tok(i-1).is("$"))), s.tok(i+1), s.tok(s.tok(i).parent-1).text
		switch {
		case (before.is("-") || after.is("-")) && strings.HasSuffix(strings.ToLower(callee), "abs"):
			found = append(found, nearValues)
		case before.isEquality() || after.isEquality():
			found = append(found, oneValue)
		case !names().fails.MatchString(callee) && !names().harmless.MatchString(callee) || callee == "Diff":
			found = append(found, min(latitudeOf(callee), nearValues))
		}
	}
	if guards := slices.DeleteFunc(slices.Clone(s.tokens[body.first:body.last+1]), func(t token) bool { return !t.is("if") }); len(found) == 0 ||
		len(guards) > len(slices.DeleteFunc(s.assertions(body), func(a assertion) bool { return !a.guard })) {
		return several
	}
	return slices.Min(found)
}
