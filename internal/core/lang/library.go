package lang

import (
	"maps"
	"path"
	"slices"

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
