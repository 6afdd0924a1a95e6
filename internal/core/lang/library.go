package lang

import (
	"path"
	"slices"
	"strings"

	"github.com/trvs/trvs/internal/core/text"
)

// A build takes a library from the project's own tree if it finds it there. So changes can supply the one that the tests assert with.

// Library is one that a test uses, and that is no part of the project.
type Library struct {
	// Name is what code that uses it holds.
	Name string
	// Supplies reports whether a changed file would be taken for a part of it.
	Supplies func(file string) bool
	// Guessed says that the name could as well be that of code which a fix is to add.
	Guessed bool
}

// Edit is a project before and after some changes.
type Edit struct{ Before, After Reader }

// LibrariesOf returns those of a test file that changes could supply.
func (e Edit) LibrariesOf(test, source string) []Library {
	if file, ok := SplicedInto(test); ok {
		test = file
	}
	for _, l := range all() {
		if l.Owns(test) && l.TestLibraries != nil {
			return l.TestLibraries(e, test, source)
		}
	}
	return nil
}

// nearestWith returns the folder at or above a file's that has a manifest, or else the top.
func nearestWith(files Reader, manifest, file string) string {
	dir := path.Dir(file)
	for dir != "." && dir != "/" && !files.Has(path.Join(dir, manifest)) {
		dir = path.Dir(dir)
	}
	return dir
}

// goLibraries are the required modules that a test imports. They may be vendored, or replaced by a new folder.
// A new vendor folder counts whole, since Go does not build with a part of one.
func goLibraries(e Edit, test, source string) (found []Library) {
	dir := nearestWith(e.Before, "go.mod", test)
	vendor := path.Join(dir, "vendor")
	for module := range readGoMod(e.Before.Read(path.Join(dir, "go.mod"))).requires {
		if !strings.Contains(source, `"`+module) {
			continue
		}
		found = append(found, Library{Name: `"` + module, Supplies: func(file string) bool {
			if inside, ok := below(vendor, file); ok {
				return strings.HasPrefix(inside, module+"/") || !e.Before.Has(vendor+"/modules.txt")
			}
			manifest := path.Join(nearestWith(e.After, "go.mod", file), "go.mod")
			return !e.Before.Has(manifest) && readGoMod(e.After.Read(manifest)).module == module
		}})
	}
	return found
}

// rustLibraries are the crates that only tests depend on, but for those that build on the project's own.
func rustLibraries(e Edit, test, _ string) (found []Library) {
	dir := nearestWith(e.Before, "Cargo.toml", test)
	before := crateNeeds(e.Before, dir)
	for _, now := range crateNeeds(e.After, dir) {
		was := slices.IndexFunc(before, func(d crateNeed) bool { return d.name == now.name && d.dev })
		if was < 0 || now.Path == "" || strings.HasPrefix(dir+"/", now.Path+"/") || now.Path == "." ||
			before[was].Path != "" && slices.ContainsFunc(crateNeeds(e.Before, before[was].Path), func(d crateNeed) bool { return d.Path != "" }) {
			continue
		}
		found = append(found, Library{Name: strings.ReplaceAll(now.name, "-", "_") + "::", Guessed: true, Supplies: func(file string) bool { return strings.HasPrefix(file, now.Path+"/") }})
	}
	return found
}

var (
	jvmImportRoot  = text.Regexp(`(?m)^\s*import\s+(?:static\s+)?([a-z]\w*\.[a-z]\w*)\.`)
	jvmSource      = text.Regexp(`\.(java|kt|scala|groovy)$`)
	jvmPackageRoot = text.Regexp(`(?m)^\s*package\s+(\w+\.\w+)`)
)

// jvmLibraries go by the first two words of each import. The project's classes come first on the class path.
func jvmLibraries(e Edit, _, source string) (found []Library) {
	for _, m := range jvmImportRoot().FindAllStringSubmatch(source, -1) {
		found = append(found, Library{Name: m[1], Guessed: true, Supplies: func(file string) bool {
			folder := "/" + strings.Replace(m[1], ".", "/", 1) + "/"
			return !e.Before.Has(file) && (path.Ext(file) == ".class" && strings.Contains(file, folder) || jvmSource().MatchString(file) && firstGroup(jvmPackageRoot(), e.After.Read(file)) == m[1])
		}})
	}
	return found
}
