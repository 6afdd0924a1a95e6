package lang

import (
	"maps"
	"slices"
	"testing"
)

func TestWhichChangesSupplyALibraryOfTheTests(t *testing.T) {
	const goTest, javaTest = `import "a.b/check/is"`, "import static org.check.api.Is.*;"
	const crate, dev = "[package]\nname = 'geo'\n", "[dev-dependencies]\nnear = { path = 'near' }\n"
	module, vendored := files{"go.mod": "require a.b/check v1.0.0"}, files{"go.mod": "require a.b/check v1.0.0", "vendor/modules.txt": "#"}
	for _, tt := range []struct {
		name, test, source string
		before, changes    files
		file               string
		want               bool
	}{
		{"vendored", "a_test.go", goTest, vendored, nil, "vendor/a.b/check/is/is.go", true},
		{"another that is vendored", "a_test.go", goTest, vendored, nil, "vendor/a.b/other/o.go", false},
		{"all of a new vendor folder", "a_test.go", goTest, module, nil, "vendor/a.b/other/o.go", true},
		{"a replacement", "a_test.go", goTest, module, files{"x/go.mod": "module a.b/check"}, "x/is/is.go", true},
		{"source", "a_test.go", goTest, module, nil, "is/is.go", false},
		{"a class of its package", "A.java", javaTest, files{}, files{"x/B.java": "package org.check.inner;"}, "x/B.java", true},
		{"a class of the project", "A.java", javaTest, files{}, files{"x/B.java": "package org.shop;"}, "x/B.java", false},
		{"a crate for tests", "tests/a.rs", "", files{"Cargo.toml": crate + dev}, nil, "near/src/lib.rs", true},
		{"one in its place", "tests/a.rs", "", files{"Cargo.toml": crate + "[dev-dependencies]\nnear = '1'\n"}, files{"Cargo.toml": crate + dev}, "near/src/lib.rs", true},
		{"one that wraps the project", "tests/a.rs", "", files{"Cargo.toml": crate + dev, "near/Cargo.toml": "[dependencies]\ngeo = { path = '..' }"}, nil, "near/src/lib.rs", false},
	} {
		after := maps.Clone(tt.before)
		maps.Copy(after, tt.changes)
		if got := slices.ContainsFunc(Edit{tt.before, after}.LibrariesOf(tt.test, tt.source), func(l Library) bool { return l.Supplies(tt.file) }); got != tt.want {
			t.Errorf("%s: got %v", tt.name, got)
		}
	}
}
