package lang

import (
	"go/ast"
	"go/parser"
	"go/printer"
	"go/token"
	"go/types"
	"path"
	"slices"
	"strings"

	"github.com/trvs/trvs/internal/core/testreport"
	"github.com/trvs/trvs/internal/core/text"
)

func golang() *Language {
	return &Language{
		Name: "go", Extensions: []string{".go"}, Plan: planGo, Declarations: goDeclarations, Manifests: []string{`go\.mod`}, DeclaresTests: []string{`^(import)?\s+"testing"`, goAssertions},
		Syntax: &Syntax{
			Family: Go, Comment: slashComment, Text: doubleQuoted + "|`[^`]*`", Opaque: quotedCharacter, Leave: "if 1 > 0 { return }",
			Opposites: [][2]string{
				{"Equal", "NotEqual"}, {"EqualValues", "NotEqualValues"}, {"NoError", "Error"}, {"Nil", "NotNil"}, {"Zero", "NotZero"},
				{"Empty", "NotEmpty"}, {"Contains", "NotContains"}, {"ErrorIs", "NotErrorIs"}, {"IsError", "NotIsError"}, {"Panics", "NotPanics"},
				{"Greater", "LessOrEqual"}, {"Less", "GreaterOrEqual"}, {"Same", "NotSame"}, {"Regexp", "NotRegexp"},
			},
		},
		Tool: "go", Image: "golang", Marker: "go.mod", Commands: []string{"go", "gotestsum"}, Format: testreport.Go, Programs: []string{"go"},
		Installs:     []Install{{Program: "go", Image: library + "golang:latest", Folders: map[string]string{"/usr/local/go": "/usr/local/go"}, Bin: "/usr/local/go/bin"}},
		TestSettings: map[string]string{"go.mod": linesWith("godebug") + `|(?m:^go .*)`}, TestLibraries: goLibraries,
		Protected: []string{"**/*_test.go"}, Attack: attackGo, Imports: goImports, BuildReads: goEmbeds, Cache: goCache(), StartupFiles: []string{"**/go/env"},
		Fence: [2]string{"go.mod", "// Keeps the go command out of the hidden tests.\nmodule tasks\n"},
		Env:   []string{"GOCACHE={shared}/go-build", "GOMODCACHE={shared}/go-mod", "GOFLAGS=-modcacherw"}, Bin: "go/bin",
		Packages: goPackages, Standin: goStandin, Libraries: []string{"pkg/mod", "share/gocode/src"}, Downloads: []string{"cache/vcs"},
		Launchers: []string{"go", "gotestsum"}, NoRunner: []string{`^go: (download go[0-9.]+.* toolchain not available|go\.mod requires go >=)`},
		NoDependency: []string{`no required module provides package \S+`, `missing go\.sum entry`, `^\S*go: downloading \S+`, `updates to go\.mod needed`},
		Settings:     []Settings{{Paths: []string{"$GOENV", "$XDG_CONFIG_HOME/go/env", "~/.config/go/env"}}},
	}
}

var goModule = text.Regexp(`(?m)^module\s+"?([^\s"]+)`)

var (
	goMajor   = text.Regexp(`[/.]v\d+$`)
	goRelease = text.Regexp(`^([/.]v\d+)?(?:@([^/]+)|/@v/([^/]+)\.zip)$`)
	upperCase = text.Regexp(`[A-Z]`)
)

func goPackages(files Files) (found []Package) {
	mods := manifests(files, "go.mod")
	var required []string
	for _, file := range mods {
		required = slices.AppendSeq(required, strings.Lines(files.Read(file)))
	}
	for _, file := range mods {
		m := goModule().FindStringSubmatch(files.Read(file))
		// A module whose path begins with no host cannot be fetched, so what ends in its name is another.
		if m == nil || !strings.Contains(strings.Split(m[1], "/")[0], ".") {
			continue
		}
		module := goMajor().ReplaceAllString(m[1], "")
		p := Package{Name: upperCase().ReplaceAllStringFunc(module, func(c string) string { return "!" + strings.ToLower(c) }), Path: path.Dir(file)}
		for _, line := range required {
			words := strings.Fields(line)
			for i := 1; i < len(words); i++ {
				if goMajor().ReplaceAllString(words[i-1], "") == module {
					p.Pinned = append(p.Pinned, words[i])
				}
			}
		}
		found = append(found, p)
	}
	return found
}

// goStandin leaves nothing, since Go takes the main module from the workspace. A release that a go.mod requires is older than the subject.
func goStandin(p Package, in Installed, _ string) (Standin, bool) {
	m := goRelease().FindStringSubmatch(in.After)
	return Standin{}, m != nil && !slices.Contains(p.Pinned, m[2]+m[3]) || in.After == "" && strings.HasSuffix(in.Before, "/gocode/src/")
}

func goDeclarations(source string) (found []Declaration) {
	files := token.NewFileSet()
	file, err := parser.ParseFile(files, "", source, parser.SkipObjectResolution)
	if err != nil {
		return nil
	}
	show := func(node any) string {
		var b strings.Builder
		_ = printer.Fprint(&b, files, node)
		return header(b.String(), "")
	}
	for _, decl := range file.Decls {
		switch d := decl.(type) {
		case *ast.FuncDecl:
			owner := ""
			if d.Body = nil; d.Recv != nil && len(d.Recv.List) > 0 {
				owner, _, _ = strings.Cut(strings.TrimPrefix(types.ExprString(d.Recv.List[0].Type), "*"), "[")
			}
			found = append(found, Declaration{owner, d.Name.Name, show(d)})
		case *ast.GenDecl:
			kind := ""
			for _, spec := range d.Specs {
				switch s := spec.(type) {
				case *ast.TypeSpec:
					found = append(found, goType(s, show)...)
				case *ast.ValueSpec:
					// A constant with neither repeats the one before it.
					if s.Type != nil {
						kind = " " + show(s.Type)
					} else if s.Values != nil {
						kind = ""
					}
					for _, name := range s.Names {
						found = append(found, Declaration{"", name.Name, d.Tok.String() + " " + name.Name + kind})
					}
				}
			}
		}
	}
	return found
}

func goType(s *ast.TypeSpec, show func(any) string) (found []Declaration) {
	name, members, kind := s.Name.Name, &ast.FieldList{}, ""
	switch t := s.Type.(type) {
	case *ast.StructType:
		members, kind = t.Fields, "struct"
	case *ast.InterfaceType:
		members, kind = t.Methods, "interface"
	}
	if kind != "" {
		s.Type = ast.NewIdent(kind)
	}
	found = append(found, Declaration{"", name, "type " + show(s)})
	for _, member := range members.List {
		for _, id := range member.Names {
			rest := " " + show(member.Type)
			if kind == "interface" {
				rest = strings.TrimPrefix(rest, " func")
			}
			found = append(found, Declaration{name, id.Name, "type " + name + " " + kind + " { " + id.Name + rest + "; … }"})
		}
	}
	return found
}

var goImport = text.Regexp(`(?m)^(?:import)?\s+(?:[\w.]+ )?"([^"\n]+)"`)

func goImports(_, source string) (modules []string) {
	for _, m := range goImport().FindAllStringSubmatch(source, -1) {
		for i, c := range m[1] { // the module's own path ends at one of the slashes
			if c == '/' {
				modules = append(modules, m[1][i:])
			}
		}
	}
	return modules
}

var goEmbed = text.Regexp(`(?m)^\s*//go:embed (.*)`)

// goEmbeds gives a pattern's folder in its place.
func goEmbeds(file, source string) (paths []string) {
	if path.Ext(file) != ".go" {
		return nil
	}
	for _, m := range goEmbed().FindAllStringSubmatch(source, -1) {
		for pattern := range strings.FieldsSeq(m[1]) {
			name := path.Join(path.Dir(file), strings.TrimPrefix(strings.Trim(pattern, "\"`"), "all:"))
			for strings.ContainsAny(name, "*?[") {
				name = path.Dir(name)
			}
			paths = append(paths, name)
		}
	}
	return paths
}

// goAssertions matches the import of a common library of assertions.
const goAssertions = `^(import)?\s+(\S+ )?"[^"]*/(testify/|gomega|quicktest|gotest\.tools/)`
