package goname

import (
	"cmp"
	"go/ast"
	"go/token"
	"slices"
	"strings"
)

// Method is one that a file declares.
type Method struct{ Type, Name string }

func methodOf(decl ast.Decl) (m Method, ok bool) {
	f, ok := decl.(*ast.FuncDecl)
	if !ok || f.Recv == nil || len(f.Recv.List) == 0 {
		return m, false
	}
	ast.Inspect(f.Recv.List[0].Type, func(n ast.Node) bool {
		if id, ok := n.(*ast.Ident); ok && m.Type == "" {
			m = Method{id.Name, f.Name.Name}
		}
		return true
	})
	return m, true
}

// Methods returns those in source.
func Methods(source string) (all []Method) {
	for _, decl := range parse(source).Decls {
		if m, ok := methodOf(decl); ok {
			all = append(all, m)
		}
	}
	return all
}

// Stubs returns a file in which some of the methods in source do nothing and return zero values, with the imports that they need.
func Stubs(source string, keep []Method) string {
	file := parse(source)
	between := func(from, to token.Pos) string { return source[from-file.FileStart : to-file.FileStart] }
	var stubs []string
	var kept []ast.Decl
	for _, decl := range file.Decls {
		if m, ok := methodOf(decl); !ok || !slices.Contains(keep, m) {
			continue
		}
		f, results := decl.(*ast.FuncDecl), ""
		for _, field := range cmp.Or(f.Type.Results, new(ast.FieldList)).List {
			results += strings.Repeat("_ "+between(field.Type.Pos(), field.Type.End())+", ", max(1, len(field.Names)))
		}
		f.Body = nil
		stubs, kept = append(stubs, between(f.Pos(), f.Type.Params.End())+" ("+results+") { return }"), append(kept, f)
	}
	parts := []string{"package " + file.Name.Name}
	file.Decls = kept
	for _, spec := range file.Imports {
		if name := ImportName(spec); slices.Contains(borrowed(file, []string{name}), name) {
			parts = append(parts, "import "+between(spec.Pos(), spec.End()))
		}
	}
	return strings.Join(append(parts, stubs...), "\n") + "\n"
}
