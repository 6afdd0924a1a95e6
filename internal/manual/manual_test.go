package main

import (
	"bytes"
	"go/ast"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"unicode/utf8"

	"github.com/trvs/trvs/internal/cli"
	"github.com/trvs/trvs/internal/testenv"
)

var parsed = sync.OnceValues(func() (*source, error) { return readSource(testenv.Checkout()) })

func checkout(t *testing.T) *source {
	t.Helper()
	src, err := parsed()
	if err != nil {
		t.Fatal(err)
	}
	return src
}

func TestGeneratedPagesAreCurrent(t *testing.T) {
	src := checkout(t)
	for name, want := range pages(src) {
		if got, _ := os.ReadFile(filepath.Join(testenv.Checkout(), folder, name)); string(got) != want {
			t.Errorf("%s/%s is out of date: run %s", folder, name, command)
		}
	}
	if src.gaps != nil {
		t.Error(src.gaps)
	}
}

// A code that is written where it is raised would be on no page.
func TestEveryErrorCodeIsDeclared(t *testing.T) {
	src := checkout(t)
	takesCode := map[string][]int{} // by the name of a function, the places of its parameters of that type
	for _, file := range src.files {
		ast.Inspect(file, func(n ast.Node) bool {
			if f, ok := n.(*ast.FuncDecl); ok {
				i := 0
				for _, param := range f.Type.Params.List {
					for range param.Names {
						if (place{file.Name.Name, file}).isCode(param.Type) {
							takesCode[f.Name.Name] = append(takesCode[f.Name.Name], i)
						}
						i++
					}
				}
			}
			return true
		})
	}
	if len(takesCode["New"]) == 0 {
		t.Fatal("fault.New was not found")
	}
	page := errorsPage(src)
	for _, file := range src.files {
		ast.Inspect(file, func(n ast.Node) bool {
			call, ok := n.(*ast.CallExpr)
			if !ok {
				return true
			}
			name, _ := call.Fun.(*ast.Ident)
			if method, ok := call.Fun.(*ast.SelectorExpr); ok {
				name = method.Sel
			}
			for _, i := range takesCode[name.String()] {
				if i < len(call.Args) && codeName.MatchString(stringOf(call.Args[i])) && !strings.Contains(page, code(stringOf(call.Args[i]))) {
					t.Errorf("%s: declare %s as a constant, with a comment that says what it means", src.fset.Position(call.Pos()), stringOf(call.Args[i]))
				}
			}
			return true
		})
	}
}

func (at place) isCode(typ ast.Expr) bool {
	return strings.HasSuffix(at.typeName(typ), "fault.Code")
}

func help(t *testing.T, args ...string) string {
	t.Helper()
	root, out := cli.Commands(), new(bytes.Buffer)
	root.SetOut(out)
	root.SetArgs(append([]string{}, args...))
	if err := root.Execute(); err != nil {
		t.Fatal(err)
	}
	return out.String()
}

func TestHelpFitsOneScreenAndAllHasTheRest(t *testing.T) {
	first := help(t, "--help")
	if lines := strings.Count(first, "\n"); lines > 23 || help(t) != first || help(t, "help") != first {
		t.Errorf("want at most 23 lines and a prompt, however help is asked for; got %d:\n%s", lines, first)
	}
	for line := range strings.SplitSeq(first, "\n") {
		if utf8.RuneCountInString(line) > 80 {
			t.Errorf("this line is wider than 80 columns: %s", line)
		}
	}
	all := help(t, "help", "--all")
	for _, cmd := range cli.Commands().Commands() {
		if !cmd.Hidden && !strings.Contains(all, "\n  "+cmd.Name()+" ") {
			t.Errorf("help --all lacks %s", cmd.Name())
		}
	}
	if got := help(t, "help", "cache", "prune"); !strings.Contains(got, "--older-than") {
		t.Errorf("help cache prune gives %s", got)
	}
}
