package goapi

import (
	"bytes"
	"errors"
	"fmt"
	"go/ast"
	"go/build"
	"go/parser"
	"go/token"
	"io"
	"maps"
	"slices"
	"strings"
)

// Limits of one package.
const (
	// MaxSource limits the size of the source of a Go package whose API is pinned.
	MaxSource = 64 << 20
	maxDepth  = 10_000
	maxWork   = 1 << 28 // roughly, bytes of text; aliases can double a type with each line
)

// ErrTooComplex means that a package passes a limit, or has a type that contains itself.
var ErrTooComplex = errors.New("its declarations are too large, too deep or circular")

// The API is read once for each platform, so a declaration cannot hide in a file that is never built.
var platforms = [][2]string{{"darwin", "arm64"}, {"linux", "amd64"}, {"windows", "amd64"}}

// IsSource reports whether a file of that name can be part of a package's API.
func IsSource(name string) bool {
	return strings.HasSuffix(name, ".go") && !strings.HasSuffix(name, "_test.go") && name[0] != '_' && name[0] != '.'
}

// Of returns the API of the package that has these files, as sorted lines. A command has none.
func Of(sources map[string][]byte) ([]string, error) {
	parsed, on := map[string]*ast.File{}, map[string][]string{}
	for _, platform := range platforms {
		r, target := newReader(), targetFor(platform, sources)
		for _, name := range slices.Sorted(maps.Keys(sources)) {
			built, err := target.MatchFile("", name)
			if err == nil && built && parsed[name] == nil {
				parsed[name], err = parser.ParseFile(token.NewFileSet(), name, sources[name], parser.SkipObjectResolution)
			}
			if err != nil {
				return nil, err
			}
			if built && parsed[name].Name.Name != "main" {
				r.declare(parsed[name])
			}
		}
		if r.list(); r.spent() {
			return nil, ErrTooComplex
		}
		for line := range r.lines {
			on[line] = append(on[line], platform[0])
		}
	}
	var api []string
	for line, systems := range on {
		if len(systems) < len(platforms) {
			line += ", on " + strings.Join(systems, " and ")
		}
		api = append(api, line)
	}
	slices.Sort(api)
	return api, nil
}

// targetFor takes nothing from this machine or this Go, so that every replay chooses the same files.
func targetFor(platform [2]string, sources map[string][]byte) *build.Context {
	target := &build.Context{GOOS: platform[0], GOARCH: platform[1], Compiler: "gc", CgoEnabled: true}
	for minor := range 100 {
		target.ReleaseTags = append(target.ReleaseTags, fmt.Sprintf("go1.%d", minor))
	}
	target.OpenFile = func(name string) (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(sources[name])), nil }
	return target
}

// reader holds the declarations of a package on one platform.
type reader struct {
	types   map[string]typeDecl
	funcs   map[string]funcDecl
	methods map[string][]funcDecl // by the receiver's type
	values  map[string]*valueDecl

	// reached are the unexported types that the API shows. Callers cannot name them, so they go by their number here.
	reached []string
	numbers map[string]int

	lines       map[string]bool
	depth, work int
}

type typeDecl struct {
	*ast.TypeSpec
	scope
}

type funcDecl struct {
	*ast.FuncDecl
	scope
}

func newReader() *reader {
	return &reader{
		types: map[string]typeDecl{}, funcs: map[string]funcDecl{}, methods: map[string][]funcDecl{},
		values: map[string]*valueDecl{}, numbers: map[string]int{}, lines: map[string]bool{},
	}
}

func (r *reader) spent() bool { return r.work > maxWork }

// enter reports whether one more level may be read. If so, the caller must leave it.
func (r *reader) enter() bool {
	if r.work += 32; r.depth >= maxDepth {
		r.work = maxWork + 1
	}
	if r.spent() {
		return false
	}
	r.depth++
	return true
}

func (r *reader) leave() { r.depth-- }

func (r *reader) say(format string, args ...any) {
	line := fmt.Sprintf(format, args...)
	r.work += len(line)
	r.lines[line] = true
}

func (r *reader) declare(file *ast.File) {
	r.say("package %s", file.Name.Name)
	s := scopeOf(file)
	for _, decl := range file.Decls {
		switch decl := decl.(type) {
		case *ast.FuncDecl:
			if decl.Recv.NumFields() == 0 {
				r.funcs[decl.Name.Name] = funcDecl{decl, s}
				continue
			}
			base, _ := pointee(decl.Recv.List[0].Type)
			name := nameOf(base)
			r.methods[name] = append(r.methods[name], funcDecl{decl, s})
		case *ast.GenDecl:
			for _, spec := range decl.Specs {
				if spec, ok := spec.(*ast.TypeSpec); ok {
					r.types[spec.Name.Name] = typeDecl{spec, s}
				}
			}
			r.declareValues(decl, s)
		}
	}
}

func exported[V any](declared map[string]V) []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(declared)), func(name string) bool { return !ast.IsExported(name) })
}

// list goes by name, so that the numbers of unexported types do not depend on the order of the source.
func (r *reader) list() {
	for _, name := range exported(r.funcs) {
		f := r.funcs[name]
		s, params := r.generic(f.Type.TypeParams, f.scope)
		r.say("func %s%s%s", name, params, r.signature(f.Type, s))
	}
	for _, name := range exported(r.values) {
		r.say("%s %s %s", r.values[name].token, name, r.valueType(r.values[name]))
	}
	for _, name := range exported(r.types) {
		r.listType(name)
	}
	for i := 0; i < len(r.reached); i++ {
		r.listType(r.reached[i])
	}
}
