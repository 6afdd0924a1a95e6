package lang

import (
	"maps"
	"path"
	"slices"
	"strings"
)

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
