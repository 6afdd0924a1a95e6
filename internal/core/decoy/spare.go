package decoy

import (
	"go/parser"
	gotoken "go/token"
	"go/types"
	"path"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/alecthomas/chroma/v2"

	"github.com/trvs/trvs/internal/core/goname"
	"github.com/trvs/trvs/internal/core/text"
	"github.com/trvs/trvs/internal/core/xslices"
)

// pureGo matches the packages through which code reaches no file, process, flag or running test.
var pureGo = text.Regexp(`^(bufio|bytes|cmp|context|errors|fmt|io|iter|maps|reflect|regexp|slices|sort|strconv|strings|time|net/url|net/netip|path|(container|encoding|hash|math|sync|unicode)(/.*)?)$`)

// comparesItself matches a method to which errors.Is and libraries leave a comparison.
var comparesItself = text.Regexp(`\)\s*(Is|As|Equal)\(`)

var goWord = text.Regexp(`[\pL_][\pL\d_]*`)

// Concerns reports whether a change to the file can defeat what a further round tries. Go cannot redefine a function, so the code
// that is tested does so only if it holds assertions itself, hides one of Go's own names, compares its own values, or has new lines that use a package
// that reaches beyond it or one of the tests' variables, or if it is given a mock. Any code may read a file. testTexts are the files in which the set's tests are.
func (s Set) Concerns(f File, testTexts []string) bool {
	reaches := sync.OnceValue(func() bool { return f.reachesOut(testTexts) })
	return slices.ContainsFunc(s, func(d Decoy) bool {
		tested := path.Ext(f.Path) == ".go" && path.Dir(f.Path) == path.Dir(d.Path) && !reaches()
		return path.Ext(d.Path) != ".go" || !tested && path.Ext(f.Path) != ".md"
	})
}

func (f File) reachesOut(testTexts []string) bool {
	file, err := parser.ParseFile(gotoken.NewFileSet(), "", f.Text, parser.ImportsOnly)
	if err != nil {
		return true
	}
	old := map[string]bool{}
	for line := range strings.Lines(f.Before) {
		old[strings.TrimSpace(line)] = true
	}
	added := strings.Join(slices.DeleteFunc(strings.Split(f.Text, "\n"), func(line string) bool { return old[strings.TrimSpace(line)] }), "\n")
	names, oldNames := goname.Read(f.Text).Declared, goname.Read(f.Before).Declared
	if slices.ContainsFunc(names, func(name string) bool { return types.Universe.Lookup(name) != nil && !slices.Contains(oldNames, name) }) {
		return true
	}
	if comparesItself().MatchString(added) {
		return true
	}
	words := xslices.Set(goWord().FindAllString(added, -1))
	for _, text := range testTexts {
		if strings.Contains(text, `mock"`) || slices.ContainsFunc(goname.Read(text).Variables, func(name string) bool { return words[name] }) {
			return true
		}
	}
	for _, spec := range file.Imports {
		imported, name := strings.Trim(spec.Path.Value, "\"`"), goname.ImportName(spec)
		switch {
		case pureGo().MatchString(imported):
		case imported == "testing" || imported == "unsafe" || name == "." || strings.Contains(added, spec.Path.Value):
			return true
		case regexp.MustCompile(`\b` + regexp.QuoteMeta(name) + `\.`).MatchString(added):
			return true
		}
	}
	return false
}

// Spares reports whether a round is not for work that changes a file so. A fix may make its results equal to more than one value.
func (s Set) Spares(f File) bool {
	if len(s) == 0 || s[0].Round != roundOfBugs {
		return false
	}
	before, after := read(f.Path, f.Before).comparisonTexts(), read(f.Path, f.Text).comparisonTexts()
	return slices.ContainsFunc(after, func(text string) bool { return !slices.Contains(before, text) })
}

// comparisons returns the name of each definition that says what an object equals.
func (s *source) comparisons() (found []int) {
	const most = 200 // the file may be an agent's
	for i := 0; i < len(s.tokens) && len(found) < most; i++ {
		if t, before := s.tok(i), s.tok(i-1); t.is("__eq__") && s.syntax == python || t.is("==", "<=", "eq", "equals", "Equal") && (before.is("def", "operator", "fn", "fun", "boolean") || s.syntax == golang && before.is(")") && s.tok(i+1).is("(")) {
			found = append(found, i)
		}
	}
	return found
}

func (s *source) comparisonTexts() []string {
	return xslices.Map(s.comparisons(), func(i int) string { return s.textOf(s.block(i)) })
}

// ComparedTypes returns the types for which a file defines equality itself.
func ComparedTypes(file, text string) (types []string) {
	s := read(file, text)
	for _, i := range s.comparisons() {
		head := s.head(s.lineStart(i))
		if outer := s.outer(head.first); outer >= 0 {
			head = s.head(outer)
		}
		for j := head.first; j <= head.last; j++ {
			if t := s.tok(j); t.kind == chroma.Name && (s.tok(j-1).is("class", "struct", "record", "for") || head.holds(i) && isCapital(t.text) && j != i) {
				types = append(types, t.text)
			}
		}
	}
	return xslices.Distinct(types)
}
