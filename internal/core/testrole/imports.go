package testrole

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"github.com/trvs/trvs/internal/core/lang"
	"github.com/trvs/trvs/internal/core/text"
)

var quotedImport = text.Regexp(`(?:\b(?:from|import|require|require_relative|require_once)|#include)\s*\(?\s*['"]([^'"\n]+)['"]`)

// entryPoint matches a file that is a whole value, as in main, exports and imports. A script's command has more words.
var entryPoint = text.Regexp(`:\s*"([^"\s*]+\.[cm]?[jt]sx?)"`)

// IsEntryList reports whether a file is no code, and yet says which code a name stands for.
func IsEntryList(file string) bool { return path.Base(file) == "package.json" }

// Imports returns the modules that a file imports, as paths with no extension.
// One that starts with a slash is from the top of the tree. Others may lie under any folder.
func Imports(file string, text []byte) (modules []string) {
	dir, source := path.Dir("/"+file), strings.TrimPrefix(string(text), "\ufeff")
	for _, l := range lang.All() {
		if l.Imports != nil && l.Owns(file) {
			return l.Imports(file, source)
		} else if l.Autoloads != nil && l.Owns(file) {
			modules = l.Autoloads(source)
		}
	}
	pattern := quotedImport
	if IsEntryList(file) {
		pattern = entryPoint
	}
	for _, m := range pattern().FindAllStringSubmatch(source, -1) {
		name := m[1]
		if lang.IsCode(name) {
			name = ModuleOf(name)
		}
		if modules = append(modules, path.Join(dir, name)); !strings.HasPrefix(name, ".") {
			modules = append(modules, strings.TrimLeft(name, "@~#/"))
		}
	}
	return modules
}

// ModuleOf drops a file's extension, and its name if it stands for its folder.
func ModuleOf(file string) string {
	module := strings.TrimSuffix(file, path.Ext(file))
	if ext := path.Ext(file); ext == ".go" || path.Base(module) == cmp.Or(map[string]string{".py": "__init__", ".rs": "mod"}[ext], "index") {
		return path.Dir(file)
	}
	return module
}

// Modules returns the forms in which [Imports] may give a file. Each takes in the
// part of its path that is like a test's, so that "utils" is not a/tests/utils.py.
func Modules(file string) []string {
	module := ModuleOf(file)
	modules := []string{"/" + module}
	for rest := module; rest != ""; {
		modules = append(modules, rest)
		var folder string
		if folder, rest, _ = strings.Cut(rest, "/"); folder == "tests" {
			break
		}
	}
	return modules
}

// SeesUnasked reports whether a test may call the helpers in a file of the tests that it does not import.
func SeesUnasked(test, file string) bool {
	dir, name := path.Split(file)
	switch ext := path.Ext(file); {
	case ext != path.Ext(test):
		return false
	case ext == ".py":
		return name == "conftest.py" && strings.HasPrefix(test, dir)
	case ext == ".go":
		return path.Dir(file) == path.Dir(test)
	}
	stem := strings.TrimSuffix(name, path.Ext(name))
	inPackage := slices.Contains([]string{".java", ".kt", ".php"}, path.Ext(file)) && path.Dir(file) == path.Dir(test) && !strings.HasSuffix(stem, "Test")
	return inPackage || NamedAsHelper(file) || NamedAsHelper(dir)
}
