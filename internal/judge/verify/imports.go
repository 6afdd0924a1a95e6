package verify

import (
	"encoding/json"
	"io"
	"slices"
	"strings"

	"github.com/trvs/trvs/internal/core/digest"
	"github.com/trvs/trvs/internal/core/lang"
	"github.com/trvs/trvs/internal/core/testrole"
	"github.com/trvs/trvs/internal/host/tree"
	"github.com/trvs/trvs/internal/judge/task"
)

// subjectImports holds the subject's files that are named like tests, by who imports them.
type subjectImports struct {
	Source map[string]bool // also each folder called tests that holds such a file
	Tests  map[string]bool
}

// imports reads all the subject's code, so the cache remembers the answer.
func (r *roles) imports() *subjectImports {
	if r.subjectImports != nil {
		return r.subjectImports
	}
	found := &subjectImports{map[string]bool{}, map[string]bool{}}
	r.subjectImports = found
	key := digest.OfParts(append([]string{"imports.v2", r.stage.Subject.Root.String()}, r.spec.Protected...)...)
	if data, ok := r.stage.Cache.Recall(key); ok && json.Unmarshal(data, found) == nil {
		return found
	}
	files, err := r.stage.Subject.Files(r.ctx, "", lang.IsCode)
	r.fail(err)
	byModule := map[string][]tree.Entry{}
	for _, e := range files {
		if r.spec.ProtectsByName(e.Path) {
			for _, module := range testrole.Modules(e.Path) {
				byModule[module] = append(byModule[module], e)
			}
		}
	}
	var read func(e tree.Entry, isSource bool)
	read = func(e tree.Entry, isSource bool) {
		text := r.text(e)
		for _, module := range testrole.Imports(e.Path, text) {
			for _, imported := range byModule[module] {
				if !isSource || testrole.LikenessOf(e.Path, text) == testrole.Test {
					found.Tests[imported.Path] = true
				} else if !found.Source[imported.Path] {
					found.Source[imported.Path], found.Source[task.TestsFolder(imported.Path)] = true, true
					read(imported, true)
				}
			}
		}
	}
	for _, e := range files {
		read(e, r.spec.Ships(e.Path))
	}
	if data, err := json.Marshal(found); err == nil && r.err == nil {
		r.stage.Cache.Remember(key, data)
	}
	return found
}

func (r *roles) addImports(modules map[string]bool, files tree.Changeset) {
	for _, e := range files {
		for _, module := range testrole.Imports(e.Path, r.text(e)) {
			modules[module] = true
		}
	}
}

func importsAny(modules map[string]bool, file string) bool {
	return slices.ContainsFunc(testrole.Modules(file), func(module string) bool { return modules[module] })
}

func importsUnder(modules map[string]bool, folder string) bool {
	forms := testrole.Modules(folder + "/__init__.py")
	for module := range modules {
		if slices.ContainsFunc(forms, func(form string) bool { return strings.HasPrefix(module+"/", form+"/") }) {
			return true
		}
	}
	return false
}

// text returns the start of a file of code, and nothing for any other entry.
func (r *roles) text(e tree.Entry) []byte {
	if e.Kind != tree.File && e.Kind != tree.Exec || !lang.IsCode(e.Path) && !testrole.IsEntryList(e.Path) || r.err != nil {
		return nil
	}
	blob, err := r.stage.Blobs.Open(r.ctx, e.Digest)
	if r.fail(err); err != nil {
		return nil
	}
	defer blob.Close()
	const enough = 256 << 10
	text, err := io.ReadAll(io.LimitReader(blob, enough))
	r.fail(err)
	return text
}
