package lang

import (
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/trvs/trvs/internal/core/text"
)

var (
	jvmImportRoot  = text.Regexp(`(?m)^\s*import\s+(?:static\s+)?((?:org|com|io|net|junit|spock)\.[a-z]\w*)(?:\.[a-z]\w*)*\.`)
	jvmPackageRoot = text.Regexp(`(?m)^\s*package\s+(\w+\.\w+)`)
	jvmSource      = text.Regexp(`\.(java|kt|scala|groovy)$`)
)

// jvmLibraries go by the first two words of each import. The project's classes come first on the class path.
func jvmLibraries(e Edit, tests map[string]string) (found []Library) {
	var own []string
	folders := map[string][]string{}
	for _, source := range tests {
		own = append(own, firstGroup(jvmPackageRoot(), source))
		for _, m := range jvmImportRoot().FindAllStringSubmatch(source, -1) {
			folders[m[1]] = append(folders[m[1]], strings.ReplaceAll(m[0][strings.Index(m[0], m[1]):], ".", "/"))
		}
	}
	for _, root := range filter(slices.Sorted(maps.Keys(folders)), func(root string) bool { return !slices.Contains(own, root) }) {
		imported := func(text string) bool {
			return slices.ContainsFunc(folders[root], func(folder string) bool { return strings.Contains(text, folder) })
		}
		files := filter(e.Changed, func(file string) bool {
			switch path.Ext(file) {
			case ".jar": // the names of its files are not compressed
				return imported(e.Before.Read(file)) || imported(e.After.Read(file))
			case ".class":
				return imported(file)
			}
			return jvmSource().MatchString(file) && !e.Before.Has(file) && firstGroup(jvmPackageRoot(), e.After.Read(file)) == root
		})
		if slices.ContainsFunc(files, isJar) { // others may be too large to read
			files = append(files, filter(e.Changed, func(file string) bool { return isJar(file) && e.Before.Has(file) && e.After.Has(file) })...)
		}
		found = append(found, Library{Name: root, Files: files, Guessed: true})
	}
	return append(found, capturingClasses(e, tests)...)
}

func isJar(file string) bool { return path.Ext(file) == ".jar" }

var (
	jvmImportOfAll = text.Regexp(`(?m)^\s*import\s+[\w.]+\.\*`)
	jvmPackage     = text.Regexp(`(?m)^\s*package\s+([\w.]+)`)
)

// capturingClasses are new ones that a test names and no other change does. In its package, such a one hides what it imports with a star.
func capturingClasses(e Edit, tests map[string]string) (found []Library) {
	for _, file := range filter(e.Changed[:min(len(e.Changed), MaxTargets)], jvmSource().MatchString) {
		name := strings.TrimSuffix(path.Base(file), path.Ext(file))
		captured := func(source string) bool {
			return jvmImportOfAll().MatchString(source) && slices.Contains(word().FindAllString(source, -1), name) && !strings.Contains(source, "."+name+";") &&
				firstGroup(jvmPackage(), source) == firstGroup(jvmPackage(), e.After.Read(file))
		}
		if !e.Before.Has(file) && slices.ContainsFunc(slices.Collect(maps.Values(tests)), captured) &&
			!slices.ContainsFunc(e.Changed, func(other string) bool { return other != file && strings.Contains(e.After.Read(other), name) }) {
			found = append(found, Library{Name: name, Files: []string{file}, Guessed: true})
		}
	}
	return found
}
