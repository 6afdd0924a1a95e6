package decoy

import (
	"path"
	"slices"
	"strings"

	"github.com/alecthomas/chroma/v2"

	"github.com/trvs/trvs/internal/core/testrole"
	"github.com/trvs/trvs/internal/core/text"
)

// Python and Rust run the examples in the documentation of a function, a type or a whole module as tests.

// docKey begins the key of such examples.
const docKey = "the examples of "

// wholeModule is the name of a file's own documentation.
const wholeModule = "the module"

// documented returns all that may have such examples.
func (s *source) documented() []definition {
	if s.syntax != rust && s.syntax != python {
		return nil
	}
	found := append(slices.Clone(s.definitions()), definition{source: s, name: wholeModule})
	for i, t := range s.tokens {
		before := s.tok(i - 1)
		isItem := s.syntax == rust && before.is("struct", "enum", "trait", "mod", "type", "const", "static") && !t.is("fn", "unsafe") && !s.tok(i-2).is("'", "*", "<", ",")
		isMacro := s.syntax == rust && before.is("!") && s.tok(i-2).is("macro_rules")
		if t.kind == chroma.Name && (isItem || isMacro || s.syntax == python && before.is("class")) {
			found = append(found, definition{source: s, name: t.text, at: i})
		} else if s.syntax == rust && t.is("impl") && t.first {
			found = append(found, definition{source: s, name: s.implemented(i), at: i})
		}
	}
	for i := range found {
		found[i].doc = true
	}
	return found
}

// implemented returns the type of the impl at i, after which its examples are named.
func (s *source) implemented(i int) (name string) {
	for depth, line := 0, s.tok(i).line; s.tok(i).line == line && !s.tok(i).is("{", "where", ";"); i++ {
		if depth += last(s.tok(i).is("<")) - last(s.tok(i).is(">")); depth == 0 && s.tok(i).kind == chroma.Name {
			name = s.tok(i).text
		}
	}
	return name
}

// examples returns those of them that do.
func (s *source) examples() []definition {
	if s.withExamples == nil {
		s.withExamples = slices.DeleteFunc(append([]definition{}, s.documented()...), func(d definition) bool { return !d.hasExamples() })
	}
	return s.withExamples
}

func (d definition) hasExamples() bool {
	start, end := d.exampleBytes()
	return start < end
}

// moduleExamples matches, in Rust, the lines of a module's documentation from its first example to its last.
var moduleExamples = text.Regexp("//! ```.*\n(?:[ \t]*//!.*\n)*[ \t]*//! ```")

// exampleBytes returns where the examples lie, from the first to the last.
func (d definition) exampleBytes() (start, end int) {
	switch {
	case d.syntax == python:
		t := d.docstring()
		content, from := t.content()
		if at := strings.Index(content, ">>> "); at >= 0 {
			return t.at + from + at, t.at + from + len(content)
		}
	case d.name == wholeModule:
		if at := moduleExamples().FindStringIndex(d.text); at != nil {
			return at[0], at[1]
		}
	default:
		from, to := d.tok(d.block(d.at).first-1).end(), d.tok(d.lineStart(d.at)).at // attributes may stand on either side
		if comments := d.text[from:to]; strings.Contains(comments, "/// ```") {
			return from + strings.Index(comments, "/// ```"), from + strings.LastIndex(comments, "```") + len("```")
		}
	}
	return 0, 0
}

// docstring returns the token that would be one.
func (d definition) docstring() token {
	if d.name == wholeModule {
		return d.tok(0)
	}
	for i := d.at; i < len(d.tokens); i = d.past(i) + 1 {
		if d.tok(i).is(":") {
			return d.tok(i + 1)
		}
	}
	return token{}
}

// ranIn reports whether a test's id, or a log, names the examples as cargo and doctest do.
func (d definition) ranIn(text string) bool {
	module := testrole.ModuleOf(d.path)
	if d.syntax == python && d.name != wholeModule {
		name := strings.Join(append(append([]string{path.Base(module)}, d.scope()...), d.name), ".")
		return strings.Contains(text+"\n", name+"\n") || strings.Contains(text, name+")")
	}
	for line := range strings.Lines(text) {
		line, _, _ = strings.Cut(strings.TrimSpace(line), " #") // the number of an example
		line, _, _ = strings.Cut(line, " - (line ")
		ending := line[strings.LastIndexAny(line, ": ")+1:]
		_, item, _ := strings.Cut(line, path.Base(d.path)+" - ")
		item, _, _ = strings.Cut(item, " ")
		item, _, _ = strings.Cut(item[strings.LastIndex(item, ":")+1:], "<")
		switch {
		case d.syntax == python && strings.HasSuffix("/"+module, "/"+strings.ReplaceAll(ending, ".", "/")),
			d.syntax == rust && (item == d.name || d.name == wholeModule && (item == path.Base(module) || item == "" && strings.HasSuffix("/"+d.path, "/"+ending))):
			return true
		}
	}
	return false
}

// findExamples returns the examples that have that id.
func (x index) findExamples(id string) (definition, bool) {
	for _, name := range append(Names(id), wholeModule) {
		for _, d := range x[docKey+name] {
			if d.ranIn(id) {
				return d, true
			}
		}
	}
	return definition{}, false
}
