package fair

import (
	"path"
	"slices"
	"strings"
	"sync"

	"github.com/trvs/trvs/internal/core/decoy"
	"github.com/trvs/trvs/internal/core/lang"
	"github.com/trvs/trvs/internal/core/testrole"
	"github.com/trvs/trvs/internal/core/text"
)

// sideline matches benchmarks, examples and a project's own chores, which may share the tests' data.
var sideline = text.Regexp(`(^|/)(bench(es|marks?)?|examples?|scripts?)/|[._-]bench(mark)?\.\w+$`)

// OnlyTestsRead returns those of the changed source files that are data which tests name and the project's code does not.
// No agent could guess them. If that is all of them, the data is the fix, and none is returned.
func OnlyTestsRead(files lang.Files, source []string, isTest func(path string) bool) []string {
	data := slices.DeleteFunc(slices.Clone(source), func(p string) bool {
		return decoy.IsCode(p) || path.Ext(p) == "" || lang.IsManifest(p) || !files.Has(p)
	})
	if len(data) == 0 || len(data) == len(source) {
		return nil
	}
	data = data[:min(len(data), maxFiles)]
	read := map[string]bool{}
	imported := sync.OnceValue(func() (modules []string) {
		for _, p := range files.Paths() {
			if decoy.IsCode(p) && isTest(p) {
				modules = append(modules, testrole.Imports(p, []byte(files.Read(p)))...)
			}
		}
		return modules
	})
	tested := func(p string) bool {
		return slices.ContainsFunc(testrole.Modules(p), func(module string) bool { return slices.Contains(imported(), module) })
	}
	for _, p := range files.Paths() {
		if len(data) == 0 {
			return nil
		} else if !decoy.IsCode(p) {
			continue
		}
		code, test := files.Read(p), isTest(p)
		if !test && sideline().MatchString(p) && !tested(p) {
			continue
		}
		data = slices.DeleteFunc(data, func(file string) bool {
			read[file] = read[file] || test && refersTo(code, file)
			return !test && (refersTo(code, file) || mayReferTo(code, file))
		})
	}
	return slices.DeleteFunc(data, func(file string) bool { return !read[file] })
}

// refersTo reports whether code names a file, or quotes its folder.
func refersTo(code, file string) bool {
	if holds(code, path.Base(file)) {
		return true
	}
	dir := path.Base(path.Dir(file))
	return dir != "." && slices.ContainsFunc([]string{`"`, `'`}, func(quote string) bool {
		return strings.Contains(code, quote+dir+quote) || strings.Contains(code, quote+path.Dir(file)+quote) ||
			strings.Contains(code, dir+"/"+quote) || strings.Contains(code, dir+"/*")
	})
}

// mayReferTo reports whether code could reach a file by a pattern, or by its name with no extension.
func mayReferTo(code, file string) bool {
	stem := strings.TrimSuffix(path.Base(file), path.Ext(file))
	return strings.Contains(code, "*"+path.Ext(file)) || strings.Contains(code, stem+`"`) || strings.Contains(code, stem+`'`) ||
		strings.Contains(code, "go:embed") && holds(code, path.Base(path.Dir(file)))
}
