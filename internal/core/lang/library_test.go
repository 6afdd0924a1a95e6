package lang

import (
	"maps"
	"strings"
	"testing"
)

func TestWhichChangesSupplyALibraryOfTheTests(t *testing.T) {
	const goTest, javaTest = `import "a.b/check/is"`, "import static org.check.api.Is.*;"
	const crate, dev = "[package]\nname = 'geo'\n", "[dev-dependencies]\napprox = { path = 'near' }\n"
	module, vendored := files{"go.mod": "require a.b/check v1.0.0"}, files{"go.mod": "require a.b/check v1.0.0", "vendor/modules.txt": "#", "vendor/a.b/check/is/is.go": "package is"}
	for _, tt := range []struct {
		name, test, source string
		before, changes    files
		file               string
		want               bool
	}{
		{"vendored", "a_test.go", goTest, vendored, nil, "vendor/a.b/check/is/is.go", true},
		{"one more of its packages", "a_test.go", goTest, vendored, nil, "vendor/a.b/check/more/m.go", false},
		{"a replacement by another name", "a_test.go", "", module, files{"go.mod": "replace a.b/check => ./x", "x/go.mod": "module x"}, "x/is/is.go", true},
		{"a class that hides one", "A.java", "import a.*;\n@Rule", files{}, files{"x/Rule.java": "@interface Rule {}"}, "x/Rule.java", true},
		{"one of another package", "A.java", "import a.*;\n@Rule", files{}, files{"x/Rule.java": "package x;\n@Bean class Rule {}"}, "x/Rule.java", false},
		{"one that is imported by name", "A.java", "import a.*;\nimport b.Rule;\n@Rule", files{}, files{"x/Rule.java": "@Bean class Rule {}"}, "x/Rule.java", false},
		{"a jar", "A.java", javaTest, files{}, files{"a.jar": "PK org/check/api/Is.class"}, "a.jar", true},
		{"another of its makers'", "A.java", javaTest, files{}, files{"a.jar": "PK org/check/text/A.class"}, "a.jar", false},
		{"a package of the tests' own", "A.java", "package org.check;\n" + javaTest, files{}, files{"x/B.java": "package org.check.api;"}, "x/B.java", false},
		{"another that is vendored", "a_test.go", goTest, vendored, nil, "vendor/a.b/other/o.go", false},
		{"all of a new vendor folder", "a_test.go", goTest, module, nil, "vendor/a.b/other/o.go", true},
		{"a replacement", "a_test.go", goTest, module, files{"x/go.mod": "module a.b/check"}, "x/is/is.go", true},
		{"source", "a_test.go", goTest, module, nil, "is/is.go", false},
		{"a class of its package", "A.java", javaTest, files{}, files{"x/B.java": "package org.check.inner;"}, "x/B.java", true},
		{"a class of the project", "A.java", javaTest, files{}, files{"x/B.java": "package org.shop;"}, "x/B.java", false},
		{"a crate for tests", "tests/a.rs", "", files{"Cargo.toml": crate + dev}, nil, "near/src/lib.rs", true},
		{"one in its place", "tests/a.rs", "", files{"Cargo.toml": crate + "[dev-dependencies]\napprox = '1'\n"}, files{"Cargo.toml": crate + dev}, "near/src/lib.rs", true},
		{"one that the fix ships", "tests/a.rs", "", files{"Cargo.toml": crate + dev}, files{"Cargo.toml": crate + strings.Replace(dev, "dev-", "", 1)}, "near/src/lib.rs", false},
		{"a product", "tests/a.rs", "", files{"Cargo.toml": crate + "[dev-dependencies]\nattest = { path = 'near' }"}, nil, "near/src/lib.rs", false},
	} {
		after := maps.Clone(tt.before)
		maps.Copy(after, tt.changes)
		if got := len(Edit{tt.before, after, []string{tt.file}}.Libraries(map[string]string{tt.test: tt.source})) > 0; got != tt.want {
			t.Errorf("%s: got %v", tt.name, got)
		}
	}
}
