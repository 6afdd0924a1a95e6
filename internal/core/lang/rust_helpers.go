package lang

import (
	"path"
	"slices"
	"strings"

	"github.com/trvs/trvs/internal/core/text"
)

// DeclaredForTests reports whether a file is a Rust module that its parent has only under cfg(test).
func DeclaredForTests(file string, read func(file string) string) bool {
	name := moduleOf(file)
	dir := path.Dir(name)
	return path.Ext(file) == ".rs" && slices.ContainsFunc([]string{dir + ".rs", path.Join(dir, "mod.rs"), path.Join(dir, "lib.rs"), path.Join(dir, "main.rs")}, func(parent string) bool {
		return slices.ContainsFunc(testModule().FindAllStringSubmatch(read(parent), -1), func(m []string) bool { return m[1] == path.Base(name) && strings.HasSuffix(m[0], ";") })
	})
}

// helperItem matches an item that is only for tests, up to its body or its end.
var helperItem = text.Regexp(cfgTest + toItem + `(?:fn|const|static|impl|macro_rules!)(?:[^{;[]|\[[^]]*\])*[{;]`)

// testHelpers returns the start and the end of each such item outside the modules of tests.
func testHelpers(source string) (found [][]int) {
	modules := testModules(source)
	for _, m := range helperItem().FindAllStringIndex(source, -1) {
		if source[m[1]-1] == '{' {
			m[1] = max(m[1], blockEnd(source, m[1]))
		}
		if !slices.ContainsFunc(modules, func(in module) bool { return in.start <= m[0] && m[0] < in.end }) {
			found = append(found, m)
		}
	}
	return found
}
