package decoy

import (
	"maps"
	"slices"
	"strings"

	"github.com/alecthomas/chroma/v2"

	"github.com/trvs/trvs/internal/core/lang"
)

// code is what the code under test declares.
type code struct {
	// classes are those of C++ whose objects can be compared. A test makes one just as it calls a function.
	classes map[string]bool
	// functions may be named like assertions. Correct fixes differ in what they do with arguments that no test gives them.
	functions map[string]bool
	// idle are helpers of the tests that may assert nothing, as one does that checks each item of a result.
	idle map[string]bool
	// catching are those that let the test pass by raising later.
	catching map[string]bool
	// variants are, for each enum in Rust, those that have no fields.
	variants map[string][]string
}

// hasContainer reports whether it decides what is in an object, in Python or Ruby. What a test looks for there is then an input.
func (c code) hasContainer() bool { return c.functions["__contains__"] || c.functions["include"] }

func readCode(files []File) code {
	c := code{map[string]bool{}, map[string]bool{}, map[string]bool{}, map[string]bool{}, map[string][]string{}}
	for _, f := range files {
		rules := lang.SyntaxOf(f.Path, f.Text)
		if rules == nil || rules.Programs && !strings.Contains(f.Text, "operator") {
			continue
		}
		s := lex(f.Path, f.Text, rules)
		for _, d := range s.definitions() {
			c.functions[d.name] = true
		}
		for _, name := range s.comparableClasses() {
			c.classes[name] = true
		}
		maps.Copy(c.variants, s.declaredVariants())
	}
	return c
}

// noteHelpers fills in tested.idle and tested.catching. A call of an idle one is no assertion, whatever its name.
func (c *Candidates) noteHelpers(tested code) {
	for _, f := range c.tests.Files {
		s := c.sources[f.Path]
		for _, d := range s.definitions() {
			if f.Source || d.looksLikeTest() || s.syntax == shell {
				continue
			}
			block := s.block(d.at)
			for i := d.at + 1; i <= block.last; i++ {
				if s.announcesFailure(i) || s.syntax == golang && s.tok(i).is("recover") {
					tested.catching[d.name] = true
				}
			}
			if !namedAsCheck(d.name) && !isMatcher(d.name) {
				continue
			}
			all, exits := s.anyAssertions(block), s.exits(block)
			sure := slices.ContainsFunc(s.assertions(block), func(a assertion) bool { return s.lastCertain(a.first, block, exits) < 0 })
			tested.idle[d.name] = len(all) > 0 && !sure
		}
	}
}

// comparableClasses returns each that is the type of all the parameters of an operator== or an operator<=>.
func (s *source) comparableClasses() (found []string) {
	for i, t := range s.tokens {
		open := i + 2 + last(s.tok(i+1).is("<=") && s.tok(i+2).is(">"))
		if !t.is("operator") || open == i+2 && !s.tok(i+1).is("==") || !s.tok(open).is("(") || s.tok(open).mate < 0 {
			continue
		}
		for j := open + 1; j < s.tok(open).mate; j++ {
			name := s.tok(j)
			if name.kind == chroma.Name && !s.tok(j+1).is("<", "::") && !slices.ContainsFunc(s.items(open), func(p span) bool { return !s.has(p, name.text) }) {
				found = append(found, name.text)
			}
		}
	}
	return found
}
