package testrole

import (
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
			name = moduleOf(name)
		}
		if modules = append(modules, path.Join(dir, name)); !strings.HasPrefix(name, ".") {
			modules = append(modules, strings.TrimLeft(name, "@~#/"))
		}
	}
	return modules
}

// moduleOf drops a file's extension, and its name if it stands for its folder.
func moduleOf(file string) string {
	module := strings.TrimSuffix(file, path.Ext(file))
	if path.Ext(file) == ".go" || slices.Contains([]string{"__init__", "index", "mod"}, path.Base(module)) {
		return path.Dir(file)
	}
	return module
}

// Modules returns the forms in which [Imports] may give a file. Each takes in the
// part of its path that is like a test's, so that "utils" is not a/tests/utils.py.
func Modules(file string) []string {
	module := moduleOf(file)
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
