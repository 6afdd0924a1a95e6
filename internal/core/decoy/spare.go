package decoy

import (
	"cmp"
	"go/ast"
	"go/parser"
	gotoken "go/token"
	"path"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/trvs/trvs/internal/core/text"
	"github.com/trvs/trvs/internal/core/xslices"
)

// pureGo matches the packages through which code reaches no file, process, flag or running test.
var pureGo = text.Regexp(`^(bufio|bytes|cmp|context|errors|fmt|io|iter|maps|reflect|regexp|slices|sort|strconv|strings|time|net/url|net/netip|path|(container|encoding|hash|math|sync|unicode)(/.*)?)$`)

var (
	predeclared = text.Regexp(`^(any|bool|byte|comparable|complex\d*|error|float\d+|u?int\d*|uintptr|rune|string|true|false|iota|nil|` +
		`append|cap|clear|close|copy|delete|imag|len|make|max|min|new|panic|print(ln)?|real|recover)$`)
	goWord = text.Regexp(`[\pL_][\pL\d_]*`)
)

// Concerns reports whether a change to the file can defeat what a further round tries. Go cannot redefine a function, so the code
// that is tested does so only if it holds assertions itself, hides one of Go's own names, or has new lines that use a package
// that reaches beyond it or one of the tests' variables. testTexts are the files in which the set's tests are.
func (s Set) Concerns(f File, testTexts []string) bool {
	reaches := sync.OnceValue(func() bool { return f.reachesOut(testTexts) })
	return slices.ContainsFunc(s, func(d Decoy) bool {
		tests := cmp.Or(d.Beside, d.Path)
		tested := path.Ext(f.Path) == ".go" && path.Dir(f.Path) == path.Dir(tests) && !reaches()
		return path.Ext(tests) != ".go" || !tested && path.Ext(f.Path) != ".md"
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
	names, _ := declared(f.Text)
	oldNames, _ := declared(f.Before)
	if slices.ContainsFunc(names, func(name string) bool { return predeclared().MatchString(name) && !slices.Contains(oldNames, name) }) {
		return true
	}
	words := xslices.Set(goWord().FindAllString(added, -1))
	for _, text := range testTexts {
		if _, variables := declared(text); slices.ContainsFunc(variables, func(name string) bool { return name != "_" && words[name] }) {
			return true
		}
	}
	for _, spec := range file.Imports {
		imported := strings.Trim(spec.Path.Value, "\"`")
		name := path.Base(imported)
		if spec.Name != nil {
			name = spec.Name.Name
		}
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

// declared returns the names that a Go file gives its package, and those of them that are variables.
func declared(text string) (names, variables []string) {
	file, _ := parser.ParseFile(gotoken.NewFileSet(), "", text, parser.SkipObjectResolution) // what does not parse passes no test
	for _, decl := range file.Decls {
		if f, ok := decl.(*ast.FuncDecl); ok && f.Recv == nil {
			names = append(names, f.Name.Name)
		}
		group, ok := decl.(*ast.GenDecl)
		if !ok {
			continue
		}
		for _, spec := range group.Specs {
			switch spec := spec.(type) {
			case *ast.TypeSpec:
				names = append(names, spec.Name.Name)
			case *ast.ValueSpec:
				for _, name := range spec.Names {
					if names = append(names, name.Name); group.Tok == gotoken.VAR {
						variables = append(variables, name.Name)
					}
				}
			}
		}
	}
	return names, variables
}
