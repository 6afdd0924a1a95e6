package goname

import (
	"go/ast"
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

// OnlyMethods returns a file that has some of the methods in source, and the imports that they use.
func OnlyMethods(source string, keep []Method) string {
	file := parse(source)
	textOf := func(n ast.Node) string { return source[n.Pos()-file.FileStart : n.End()-file.FileStart] }
	file.Decls = slices.DeleteFunc(file.Decls, func(decl ast.Decl) bool {
		m, ok := methodOf(decl)
		return !ok || !slices.Contains(keep, m)
	})
	parts := []string{"package " + file.Name.Name}
	for _, spec := range file.Imports {
		if name := importName(spec); slices.Contains(borrowed(file, []string{name}), name) {
			parts = append(parts, "import "+textOf(spec))
		}
	}
	for _, decl := range file.Decls {
		parts = append(parts, textOf(decl))
	}
	return strings.Join(parts, "\n\n") + "\n"
}
