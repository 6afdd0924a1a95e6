package decoy

import (
	"path"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/alecthomas/chroma/v2"

	"github.com/trvs/trvs/internal/core/text"
	"github.com/trvs/trvs/internal/core/xslices"
)

// definition is a function, or a block with a title, that may be a test.
type definition struct {
	*source
	name string
	at   int // the token of the name
	// doc says that the test is the examples in the documentation of a function, a type or a module.
	doc bool
}

const computedTitle = "${}"

// definitions returns those of the file, in order.
func (s *source) definitions() []definition {
	if s.defined == nil {
		s.defined = append([]definition{}, s.findDefinitions()...)
	}
	return s.defined
}

func (s *source) findDefinitions() (found []definition) {
	for i, t := range s.tokens {
		before := s.tok(i - 1)
		switch {
		case t.kind == chroma.Name && (before.is("func", "def", "fn", "function", "void") || before.is(s.rules.Defines...)),
			t.kind == chroma.Name && s.syntax == golang && before.is(")") && s.tok(before.mate-1).is("func") && t.parent < 0,
			s.rules.Programs && before.is("int", "bool") && s.tok(i+1).is("(") && s.tok(s.past(i+1)+1).is("{"),
			t.kind == chroma.Name && s.syntax == shell && t.first && s.tok(i+1).is("(") && s.tok(i+2).is(")"):
			found = append(found, definition{source: s, name: t.text, at: i})
		case t.first && t.is(s.rules.Macros...) && s.tok(i+1).is("("):
			found = append(found, definition{source: s, name: strings.Join(xslices.Map(s.items(i+1), s.textOf), "."), at: i})
		case t.kind == chroma.String && s.syntax != python && s.syntax != golang && s.syntax != rust:
			if head, ok := s.titled(i); ok {
				title, _ := t.content()
				found = append(found, definition{source: s, name: strings.NewReplacer(`\'`, `'`, `\"`, `"`, `\\`, `\`).Replace(title), at: head})
			}
		case s.syntax == javascript && before.is("(") && !t.closes() && !s.takesRows(i-2): // a table is no title
			if head, ok := s.titled(i); ok && !s.tok(i+1).is(")") {
				found = append(found, definition{source: s, name: computedTitle, at: head})
			}
		}
	}
	return found
}

// titled returns the word that introduces the string at i as a test's title, as in it("adds") or test.each(…)("adds").
func (s *source) titled(i int) (head int, ok bool) {
	if head = i - 1; s.tok(head).is("(") {
		head--
	}
	if t := s.tok(head); t.is(")") && s.takesRows(t.mate-1) {
		head = t.mate - 1
	}
	for s.tok(head-1).is(".") && s.tok(head).is("each", "for", "only", "concurrent", "serial") {
		head -= 2
	}
	if s.syntax == shell && s.tok(head).is("test") && !s.tok(head-1).is("@") {
		return head, false // the shell's own comparison
	}
	return head, (s.tok(head).is("it", "test", "specify", "subtest") || s.tok(head).is(s.rules.Titles...)) && (!s.tok(head-1).is(".") || s.tok(head-2).is("t", "tap", "Deno"))
}

// takesRows reports whether the word at i is the each of test.each, or Vitest's for.
func (s *source) takesRows(i int) bool {
	return s.tok(i).is("each") || s.tok(i).is("for") && s.tok(i-1).is(".")
}

// scope returns the names of the modules, classes and groups around the definition, outermost first.
func (d definition) scope() (scope []string) {
	for i := d.outer(d.at); i >= 0; i = d.outer(i) {
		for j := i; j == i || j < len(d.tokens) && !d.tok(j).first; j++ {
			if title, _ := d.tok(j).content(); title != "" {
				scope = append(scope, title)
				break
			} else if d.tok(j-1).is("mod", "class", "module") && j > i || d.tok(i).is("impl") && d.tok(j+1).is("{") {
				scope = append(scope, d.tok(j).text)
				break
			}
		}
	}
	slices.Reverse(scope)
	return scope
}

// attributed reports whether an attribute such as #[test] marks the definition.
func (d definition) attributed() bool {
	p := span{d.block(d.at).first, d.at}
	for i := p.first; i < p.last; i++ {
		if d.tok(i).is("test", "Test", "ParameterizedTest", "RepeatedTest", "rstest") && d.tok(i-1).is("[", "::", "@") {
			return true
		}
	}
	return false
}

// isTest reports whether a definition in a source file is the test with that id, and no function of the same name.
func (d definition) isTest(id string) bool {
	stem, _, _ := strings.Cut(path.Base(d.path), ".")
	titled := d.name != d.tok(d.at).text && !placeholder().MatchString(d.name)
	inModule := slices.Contains(strings.FieldsFunc(id, func(r rune) bool { return strings.ContainsRune("./: ", r) }), stem)
	return d.attributed() || d.syntax != rust && (titled || inModule && strings.HasPrefix(strings.ToLower(d.name), "test"))
}

// index finds the definitions of tests by the ids that runners give them.
type index map[string][]definition

var placeholder = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`%[sdifjop#]|[$#]\{[^}]*\}|\$\w+`) })

func (x index) add(s *source) {
	for _, d := range s.examples() {
		x[docKey+d.name] = append(x[docKey+d.name], d)
	}
	for _, d := range s.definitions() {
		if x[d.name] = append(x[d.name], d); placeholder().MatchString(d.name) {
			x[""] = append(x[""], d)
		}
		// Rails makes a method's name of a title.
		if name := "test_" + strings.Join(strings.Fields(d.name), "_"); s.rules.Ends && s.tok(d.at).is("test") {
			x[name] = append(x[name], d)
		}
	}
}

// parameters matches the ids of JUnit 5, of PHPUnit and of GoogleTest that say more than a name.
var parameters = text.Regexp(`^(.*::[^(]+)\(.*\)(?:\[\d+\])*$|^(.*?) with data set |^\w+/(\w+\.\w+)/`)

// Names returns what the definition of the test with that id may be called, the likeliest first.
func Names(id string) (all []string) {
	// Parameters, the number of a repeated title and subtests follow the name.
	bases := []string{id}
	if i := strings.IndexByte(id, '['); i > 0 && strings.HasSuffix(id, "]") {
		bases = []string{id[:i], id}
	} else if i := strings.LastIndex(id, " #"); i > 0 {
		bases = append(bases, id[:i])
	}
	if m := parameters().FindStringSubmatch(id); m != nil {
		bases = append(bases, m[1]+m[2]+m[3])
	}
	for _, base := range bases {
		for i := range len(base) {
			if i == 0 || strings.IndexByte(".: #", base[i-1]) >= 0 {
				all = append(all, base[i:])
			}
		}
	}
	for _, part := range slices.Backward(strings.FieldsFunc(id, func(r rune) bool { return r == '/' || r == '.' })) {
		if strings.HasPrefix(part, "Test") && strings.Contains(id, part+"/") || strings.HasPrefix(part, "Test") && strings.HasSuffix(id, "/"+part) {
			all = append(all, part)
		}
	}
	return all
}

// find returns the definition of the test with that id.
func (x index) find(id string) (best definition, ok bool) {
	var candidates []definition
	for _, name := range Names(id) {
		// The name of a subtest may end as that of some function does.
		candidates = slices.DeleteFunc(slices.Clone(x[name]), func(d definition) bool {
			return name == "" || d.syntax == golang && !strings.HasPrefix(name, "Test") && !strings.HasPrefix(name, "Fuzz") && !strings.HasPrefix(name, "Example")
		})
		if len(candidates) > 0 {
			break
		}
	}
	if len(candidates) == 0 {
		candidates = slices.DeleteFunc(slices.Clone(x[""]), func(d definition) bool {
			return slices.ContainsFunc(placeholder().Split(d.name, -1), func(part string) bool { return !strings.Contains(id, part) }) ||
				len(placeholder().ReplaceAllString(d.name, "")) < 3 &&
					slices.ContainsFunc(d.scope(), func(group string) bool { return !strings.Contains(id, group+" ") })
		})
	}
	most := -1
	for _, d := range candidates {
		stem, _, _ := strings.Cut(path.Base(d.path), ".")
		score := len(placeholder().ReplaceAllString(d.name, ""))
		for _, part := range slices.Concat(d.scope(), strings.Split(path.Dir(d.path), "/"), []string{stem}) {
			if part != "." && strings.Contains(id, part) {
				score += len(part)
			}
		}
		if score > most {
			best, most = d, score
		}
	}
	return best, most >= 0
}
