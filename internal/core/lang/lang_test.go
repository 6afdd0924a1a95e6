package lang

import (
	"maps"
	"regexp"
	"slices"
	"strings"
	"testing"
)

type files map[string]string

func (f files) Has(path string) bool    { _, ok := f[path]; return ok }
func (f files) Read(path string) string { return f[path] }
func (f files) Paths() []string         { return slices.Sorted(maps.Keys(f)) }

func TestPlans(t *testing.T) {
	for _, tt := range []struct {
		name       string
		language   *Language
		files      files
		test       string
		run, setup string
		hidden     string
	}{
		{
			"go from before modules", golang(), files{"a_test.go": ""}, "a_test.go",
			"go test -json -vet=off ./...", "'module later' >go.mod", "",
		},
		{
			"go with dependencies", golang(), files{"go.mod": "module m\nrequire x v1.0.0", "a/a_test.go": ""}, "a/testdata/in",
			"-vet=off ./...", "go mod download", "",
		},
		{
			"pytest has no threshold of coverage", python(), files{"pytest.ini": "[pytest]\naddopts = --cov=a", "test_a.py": ""}, "test_a.py",
			"--cov-fail-under=0", "pytest", "",
		},
		{
			"cargo fetches without the source", rust(), files{"Cargo.toml": "[package]\n[dependencies]\na = '1'\n[[bench]]\nname = 'b'", "tests/a.rs": ""},
			"tests/a.rs", "cargo test --offline", "for f in benches/b.rs src/lib.rs;", ".trvs/splice.sh",
		},
	} {
		t.Run(tt.name, func(t *testing.T) {
			plan, ok := tt.language.Plan(Change{Before: tt.files, After: tt.files, Tests: []string{tt.test}, First: func(string) string { return "module later\n" }})
			setup := plan.Setup
			if !ok || !strings.Contains(plan.Run, tt.run) || !strings.Contains(setup.Run, tt.setup) || (setup.Run == "") != (tt.setup == "") {
				t.Errorf("got %+v, %v; want %q to run after %q", plan, ok, tt.run, tt.setup)
			}
			if setup.Run != "" && len(setup.Inputs) == 0 {
				t.Error("setup has no inputs, so it would see the source")
			}
			if tt.hidden != "" && plan.Files[tt.hidden] == "" {
				t.Errorf("the hidden files %v lack %s", plan.Files, tt.hidden)
			}
		})
	}
}

func TestDeclarationsHoldNoBody(t *testing.T) {
	for _, tt := range []struct {
		language *Language
		source   string
		want     []string
	}{
		{golang(), "package a\nconst (\n\tA Kind = iota\n\tB\n)\ntype T struct{ X int }\nfunc (t *T) F(\n\ta int,\n) error { return nil }", []string{
			"const A Kind", "const B Kind", "type T struct", "type T struct { X int; … }", "func (t *T) F(a int) error",
		}},
		{python(), "LIMIT = 5\nclass C(B):\n    def f(self, a: int = 1): return 2\n", []string{"LIMIT = …", "class C(B)", "class C: def f(self, a: int = 1)"}},
		{javascript(), "export const n = 5\nexport function f(a, { b } = {}) { return 1 }\nclass C {\n  m(x) {\n  }\n}\n", []string{
			"export const n = …", "export function f(a, { b } = {})", "class C", "class C { m(x) }",
		}},
		{rust(), "pub const N: u8 = 5;\npub enum E {\n    A(u8),\n}\nimpl E {\n    pub fn f(&self) -> u8 { 1 }\n}\n", []string{
			"pub const N: u8", "pub enum E", "pub enum E { A(u8), … }", "impl E { pub fn f(&self) -> u8 }",
		}},
	} {
		var got []string
		for _, d := range tt.language.Declarations(tt.source) {
			got = append(got, d.Signature)
		}
		if !slices.Equal(got, tt.want) {
			t.Errorf("%s: got %q, want %q", tt.language.Name, got, tt.want)
		}
	}
}

const bracesEverywhere = "#[cfg(test)]\nmod tests {\n    fn f<'a>(_: &'a str) { ('}', \"\\\"}\", r#\"\"}\"#); /* } */ } // }\n}"

func TestSplitRust(t *testing.T) {
	const old = "#[cfg(test)]\nmod tests {}"
	fix, ok := splitRust("fn a() {}\n"+old+"\n", "fn b() {}\n"+bracesEverywhere+"\nfn c() {}\n")
	if want := "fn b() {}\n" + old + "\nfn c() {}\n"; fix != want || !ok {
		t.Errorf("got %q, %v; want %q", fix, ok, want)
	}
}

func FuzzSources(f *testing.F) {
	f.Add(bracesEverywhere)
	f.Add("package a\nfunc () F()\nclass C:\n    def f(\nimpl\n    pub x:")
	f.Fuzz(func(t *testing.T, source string) {
		for _, l := range Minable() {
			l.Declarations(source)
		}
		if fix, ok := splitRust(source, source); !ok || fix != source && len(testModules(source)) < 2 {
			t.Errorf("an unchanged file was split into %q, %v", fix, ok)
		}
	})
}

// Patterns are compiled only when first needed, and joined with those of other languages.
func TestPatternsCanBeJoined(t *testing.T) {
	for _, l := range All() {
		for _, p := range slices.Concat(l.Launchers, l.NoRunner, l.NoScript, l.NoDependency, l.Manifests, l.RunnerSettings, l.DeclaresTests) {
			re, err := regexp.Compile(p)
			if err != nil || re.MatchString("") || slices.Contains(l.NoScript, p) && re.NumSubexp() != 1 {
				t.Errorf("%s: %q must compile, match no empty text, and in NoScript have one group: %v", l.Name, p, err)
			}
		}
	}
}
