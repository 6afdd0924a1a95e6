// Package goname reads and changes the names that a Go file declares in its package.
//
// It sees one file at a time and no types. A file that does not parse has no names, and is never changed.
package goname

import (
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"path"
	"slices"
	"strings"

	"github.com/trvs/trvs/internal/core/text"
)

// File is what a file of Go names.
type File struct {
	Package string
	// Declared are its names in the package's scope, and Imported the likely names of its imports, which must differ from all of those.
	Declared, Imported []string
	// Borrowed are the imports and built-in functions that it seems to use. A declaration in its package would displace them.
	Borrowed []string
	// Variables are those of Declared that are variables.
	Variables []string
}

var majorVersion = text.Regexp(`[./]v\d+$`)

func parse(source string) *ast.File {
	file, err := parser.ParseFile(token.NewFileSet(), "", source, parser.SkipObjectResolution)
	if err != nil {
		return &ast.File{Name: new(ast.Ident)}
	}
	return file
}

// Read returns the names in source.
func Read(source string) File {
	file := parse(source)
	f := File{Package: file.Name.Name}
	for _, decl := range file.Decls {
		ast.Inspect(decl, func(n ast.Node) bool {
			switch n := n.(type) {
			case *ast.FuncDecl:
				if n.Recv == nil {
					f.Declared = append(f.Declared, n.Name.Name)
				}
			case *ast.TypeSpec:
				f.Declared = append(f.Declared, n.Name.Name)
			case *ast.ValueSpec:
				for _, name := range n.Names {
					f.Declared = append(f.Declared, name.Name)
					if isVar(decl) && name.Name != "_" {
						f.Variables = append(f.Variables, name.Name)
					}
				}
			case *ast.ImportSpec:
				f.Imported = append(f.Imported, ImportName(n))
			}
			return n == decl && !isFunc(decl)
		})
	}
	f.Declared = slices.DeleteFunc(f.Declared, func(name string) bool { return name == "_" || name == "init" || name == "main" })
	f.Borrowed = borrowed(file, f.Imported)
	return f
}

// ImportName returns the likely name under which a file uses an import.
func ImportName(spec *ast.ImportSpec) string {
	if spec.Name != nil {
		return spec.Name.Name
	}
	return path.Base(majorVersion().ReplaceAllString(strings.Trim(spec.Path.Value, "\"`"), ""))
}

func borrowed(file *ast.File, imported []string) (names []string) {
	ast.Inspect(file, func(n ast.Node) bool {
		switch n := n.(type) {
		case *ast.SelectorExpr:
			if id, ok := n.X.(*ast.Ident); ok && slices.Contains(imported, id.Name) {
				names = append(names, id.Name)
			}
		case *ast.CallExpr:
			if id, ok := n.Fun.(*ast.Ident); ok {
				if _, builtin := types.Universe.Lookup(id.Name).(*types.Builtin); builtin {
					names = append(names, id.Name)
				}
			}
		}
		return true
	})
	return slices.Compact(slices.Sorted(slices.Values(names)))
}

func isVar(decl ast.Decl) bool {
	group, ok := decl.(*ast.GenDecl)
	return ok && group.Tok == token.VAR
}

func isFunc(decl ast.Decl) bool {
	_, ok := decl.(*ast.FuncDecl)
	return ok
}

// Rename puts suffix after each use of the names. Fields and methods that are so named stay as they are, but for a field that
// the file makes by embedding such a type. Local names change too, which alters no meaning.
func Rename(source string, names []string, suffix string) string {
	file := parse(source)
	var uses []*ast.Ident
	members, embedded := map[*ast.Ident]bool{}, map[string]bool{}
	addFields := func(fields *ast.FieldList) {
		for _, field := range fields.List {
			for _, name := range field.Names {
				members[name] = true
			}
			typ := field.Type
			if pointer, ok := typ.(*ast.StarExpr); ok {
				typ = pointer.X
			}
			if name, ok := typ.(*ast.Ident); ok && field.Names == nil {
				embedded[name.Name] = true
			}
		}
	}
	for _, decl := range file.Decls {
		ast.Inspect(decl, func(n ast.Node) bool {
			switch n := n.(type) {
			case *ast.Ident:
				uses = append(uses, n)
			case *ast.SelectorExpr:
				members[n.Sel] = true
			case *ast.FuncDecl:
				members[n.Name] = n.Recv != nil
			case *ast.StructType:
				addFields(n.Fields)
			case *ast.InterfaceType:
				addFields(n.Methods)
			case *ast.CompositeLit:
				for _, key := range fieldKeys(n) {
					members[key] = true
				}
			}
			return true
		})
	}
	slices.SortFunc(uses, func(a, b *ast.Ident) int { return int(a.Pos() - b.Pos()) })
	var out strings.Builder
	at := 0
	for _, use := range uses {
		if slices.Contains(names, use.Name) && (!members[use] || embedded[use.Name]) {
			end := int(use.End() - file.FileStart)
			out.WriteString(source[at:end] + suffix)
			at = end
		}
	}
	return out.String() + source[at:]
}

// fieldKeys takes a literal for a struct's unless it spells out another type.
func fieldKeys(literal *ast.CompositeLit) (keys []*ast.Ident) {
	switch literal.Type.(type) {
	case *ast.MapType, *ast.ArrayType:
		return nil
	}
	for _, element := range literal.Elts {
		if pair, ok := element.(*ast.KeyValueExpr); ok {
			if key, ok := pair.Key.(*ast.Ident); ok {
				keys = append(keys, key)
			}
		}
	}
	return keys
}
