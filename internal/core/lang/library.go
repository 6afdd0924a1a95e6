package lang

import (
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/trvs/trvs/internal/core/text"
	"github.com/trvs/trvs/internal/core/xslices"
)

// A build takes a library from the project's own tree if it finds it there. So changes can supply the one that the tests assert with.

// Library is one that is no part of the project, and that only its tests may use.
type Library struct {
	// Name is what code that uses it holds.
	Name string
	// Files are the changed ones that would be taken for a part of it, and Folder is where the project has it, if anywhere.
	Files  []string
	Folder string
	// Guessed says that the name could as well be that of code which a fix is to add or to change.
	Guessed bool
	// Helper says that the project keeps it itself, so that a fix may have to keep it in step.
	Helper bool
}

// Edit is a project before and after some changes.
type Edit struct {
	Before, After Reader
	Changed       []string
}

// Libraries returns those that the changes supply. tests has the text of each test file.
func (e Edit) Libraries(tests map[string]string) (found []Library) {
	for _, l := range all() {
		own := map[string]string{}
		for file, source := range tests {
			if into, ok := SplicedInto(file); ok {
				file = into
			}
			if l.Owns(file) {
				own[file] = source
			}
		}
		if l.TestLibraries != nil {
			found = append(found, l.TestLibraries(e, own)...)
		}
	}
	return slices.DeleteFunc(found, func(l Library) bool { return len(l.Files) == 0 })
}

// nearestWith returns the folder at or above a file's that has a manifest, or else the top.
func nearestWith(files Reader, manifest, file string) string {
	dir := path.Dir(file)
	for dir != "." && dir != "/" && !files.Has(path.Join(dir, manifest)) {
		dir = path.Dir(dir)
	}
	return dir
}

// homesOf returns the folders of the manifests that the tests belong to.
func (e Edit) homesOf(tests map[string]string, manifest string) []string {
	return xslices.Distinct(xslices.Map(slices.Sorted(maps.Keys(tests)), func(file string) string { return nearestWith(e.Before, manifest, file) }))
}

// goLibraries are the required modules. A package of one may be vendored, or a new module may take its place.
// A new vendor folder counts whole, since Go does not build with a part of one.
func goLibraries(e Edit, tests map[string]string) (found []Library) {
	added := map[string][]string{}
	for _, file := range e.Changed {
		if manifest := path.Join(nearestWith(e.After, "go.mod", file), "go.mod"); len(tests) > 0 && !e.Before.Has(manifest) {
			added[manifest] = append(added[manifest], file)
		}
	}
	said := strings.Join(slices.Collect(maps.Values(tests)), "\n")
	for _, dir := range e.homesOf(tests, "go.mod") {
		manifest, vendor := path.Join(dir, "go.mod"), path.Join(dir, "vendor")
		before, after := readGoMod(e.Before.Read(manifest)), readGoMod(e.After.Read(manifest))
		vendored := filter(e.Changed, func(file string) bool { return strings.HasPrefix(file, vendor+"/") })
		for _, module := range slices.Sorted(maps.Keys(before.requires)) {
			l := Library{Name: `"` + module, Folder: vendor + "/" + module}
			if e.Before.Has(vendor + "/modules.txt") {
				l.Files = filter(vendored, func(file string) bool { return strings.HasPrefix(file, l.Folder+"/") && e.Before.Has(file) })
			} else if strings.Contains(said, l.Name) {
				l.Files = slices.Clone(vendored)
			}
			for own, files := range added {
				if after.local[module] && !before.local[module] || readGoMod(e.After.Read(own)).module == module {
					l.Files = append(l.Files, files...)
				}
			}
			found = append(found, l)
		}
	}
	return found
}

// helperCrate matches the name of one that is for tests. A workspace may name its own products only as dev-dependencies too.
var helperCrate = text.Regexp(`(^|[_-])(test|assert|approx|mock|fixture)`)

// rustLibraries are the crates that only tests depend on, if they are now taken from another folder or are named as helpers.
func rustLibraries(e Edit, tests map[string]string) (found []Library) {
	for _, dir := range e.homesOf(tests, "Cargo.toml") {
		before, after := crateNeeds(e.Before, dir), crateNeeds(e.After, dir)
		for _, now := range after {
			was := slices.IndexFunc(before, func(d crateNeed) bool { return d.name == now.name && d.dev })
			ships := slices.ContainsFunc(after, func(d crateNeed) bool { return d.name == now.name && !d.dev })
			if was < 0 || ships || now.Path == "" || strings.HasPrefix(dir+"/", now.Path+"/") || before[was].Path == now.Path && !helperCrate().MatchString(now.name) {
				continue
			}
			found = append(found, Library{
				Name: strings.ReplaceAll(now.name, "-", "_") + "::", Folder: now.Path, Guessed: true, Helper: before[was].Path == now.Path,
				Files: filter(e.Changed, func(file string) bool { return strings.HasPrefix(file, now.Path+"/") }),
			})
		}
	}
	return found
}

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
