package main

import (
	"errors"
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"io/fs"
	"path/filepath"
	"strconv"
	"strings"
)

// source is the product's code, parsed and not compiled.
type source struct {
	root   string
	fset   *token.FileSet
	files  []*ast.File
	values []value // in the order of their packages' paths, and then of the source
	types  map[string]namedType
	gaps   error // what has no comment
}

// A place is a file, and the path of its package below internal/.
type place struct {
	pkg  string
	file *ast.File
}

// A value is a constant or a variable at the top of a package.
type value struct {
	place
	name string
	typ  string // as "judge/episode.Cause", or "" if it is not written
	expr ast.Expr
	doc  string
}

type namedType struct {
	place
	expr ast.Expr
}

func readSource(root string) (*source, error) {
	s, top := &source{root: root, fset: token.NewFileSet(), types: map[string]namedType{}}, filepath.Join(root, "internal")
	return s, filepath.WalkDir(top, func(path string, e fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return fmt.Errorf("run this at the top of the checkout: %w", err)
		case e.IsDir() && (e.Name() == "testdata" || e.Name() == "testenv"):
			return fs.SkipDir
		case !strings.HasSuffix(path, ".go") || strings.HasSuffix(path, "_test.go"):
			return nil
		}
		file, err := parser.ParseFile(s.fset, path, nil, parser.ParseComments|parser.SkipObjectResolution)
		if err != nil {
			return err
		}
		pkg, err := filepath.Rel(top, filepath.Dir(path))
		s.add(place{pkg, file})
		return err
	})
}

func (s *source) add(at place) {
	s.files = append(s.files, at.file)
	for _, decl := range at.file.Decls {
		group, ok := decl.(*ast.GenDecl)
		if !ok {
			continue
		}
		for _, spec := range group.Specs {
			switch spec := spec.(type) {
			case *ast.TypeSpec:
				s.types[at.pkg+"."+spec.Name.Name] = namedType{at, spec.Type}
			case *ast.ValueSpec:
				doc := spec.Doc
				if !group.Lparen.IsValid() {
					doc = group.Doc
				}
				for i, expr := range spec.Values {
					s.values = append(s.values, value{at, spec.Names[i].Name, at.typeName(spec.Type), expr, comment(doc, spec.Comment)})
				}
			}
		}
	}
}

// typeName returns the full name of a type that this file names.
func (at place) typeName(expr ast.Expr) string {
	switch expr := expr.(type) {
	case *ast.Ident:
		return at.pkg + "." + expr.Name
	case *ast.SelectorExpr:
		for _, spec := range at.file.Imports {
			if path := stringOf(spec.Path); filepath.Base(path) == fmt.Sprint(expr.X) {
				_, pkg, _ := strings.Cut(path, "/internal/")
				return pkg + "." + expr.Sel.Name
			}
		}
	}
	return ""
}

// comment returns the first of the comments that is there, as one line.
func comment(above, beside *ast.CommentGroup) string {
	if above == nil {
		above = beside
	}
	return strings.Join(strings.Fields(above.Text()), " ")
}

// stringOf returns the value of a string literal, or "".
func stringOf(expr ast.Expr) string {
	if lit, ok := expr.(*ast.BasicLit); ok && lit.Kind == token.STRING {
		text, _ := strconv.Unquote(lit.Value)
		return text
	}
	return ""
}

// meaning returns the comment on a name as a cell of a table, less that name, which means nothing to a user.
func (s *source) meaning(at ast.Node, name, doc string) string {
	if doc == "" {
		s.gaps = errors.Join(s.gaps, fmt.Errorf("%s: %s needs a comment that says what it means", s.fset.Position(at.Pos()), name))
		return ""
	}
	if rest, named := strings.CutPrefix(strings.Replace(doc, name+", ", name+" ", 1), name+" "); named {
		doc = rest
		for _, verb := range []string{"means that ", "limits ", "is ", "are "} {
			if after, found := strings.CutPrefix(rest, verb); found {
				doc = after
			}
		}
	}
	doc = strings.ReplaceAll(doc, ", or that ", ", or ")
	// The name of a program or a file keeps its case.
	if first, _, _ := strings.Cut(doc, " "); first != "trvs" && first != "git" && !strings.ContainsAny(strings.TrimRight(first, ".,"), "._") {
		doc = strings.ToUpper(doc[:1]) + doc[1:]
	}
	return prose(strings.TrimSuffix(doc, ".") + ".")
}
