package lang

import (
	"cmp"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/trvs/trvs/internal/core/text"
	"github.com/trvs/trvs/internal/core/xslices"
)

// nodeMember is one of a repository's packages.
type nodeMember struct {
	packageFile
	files Files
	dir   string
}

// nodeRepo holds a repository's packages by their folders. The top folder is always one.
type nodeRepo map[string]*nodeMember

var (
	scriptImport  = text.Regexp(`\b(?:from|import|require|mock|importActual|requireActual)\s*\(?\s*['"]([^'"\n]+)['"]`)
	pnpmMembers   = text.Regexp(`(?m)^packages:(.*(?:\n(?:[ \t#-].*)?)*)`)
	pnpmMember    = text.Regexp(`(?m)(?:^\s*- |[\[,])\s*['"]?([^\s'",\]]+)`)
	scriptEndings = []string{".js", ".jsx", ".mjs", ".cjs", ".ts", ".tsx", ".mts", ".cts"}
	// importing are the endings of the files that can import, and be imported.
	importing = append([]string{".vue", ".svelte", ".json"}, scriptEndings...)
)

// readNodeRepo leaves out examples and fixtures, unless they are members of a workspace or have tests of their own among the changed ones.
func readNodeRepo(files Files, changed []string) nodeRepo {
	repo := nodeRepo{".": {readPackage(files, "."), files, "."}}
	var doubtful []*nodeMember
	for _, file := range filter(files.Paths(), func(file string) bool {
		return strings.HasSuffix(file, "/package.json") && !strings.Contains(file, "node_modules/")
	}) {
		switch m := (&nodeMember{readPackage(files, path.Dir(file)), files, path.Dir(file)}); {
		case m.Name == "" && len(m.Scripts)+len(m.ranges()) == 0: // it only tells Node how to read a folder
		case notPublished().MatchString(file):
			doubtful = append(doubtful, m)
		default:
			repo[m.dir] = m
		}
	}
	for _, m := range doubtful {
		if repo.root(m) != m {
			repo[m.dir] = m
		}
	}
	for _, test := range filter(changed, isScriptTest) {
		if dir, _ := above(files, test, "package.json"); readPackage(files, dir).Scripts["test"] != "" {
			repo[dir] = &nodeMember{readPackage(files, dir), files, dir}
		}
	}
	return repo
}

func (r nodeRepo) dirs() []string { return slices.Sorted(maps.Keys(r)) }

// owner returns the folder of the package in which a file lies.
func (r nodeRepo) owner(file string) string {
	dir := path.Dir(file)
	for r[dir] == nil {
		dir = path.Dir(dir)
	}
	return dir
}

// lineage returns m and the packages around it, the nearest first.
func (r nodeRepo) lineage(m *nodeMember) []*nodeMember {
	if m.dir == "." {
		return []*nodeMember{m}
	}
	return append([]*nodeMember{m}, r.lineage(r[r.owner(m.dir)])...)
}

func (r nodeRepo) byName() map[string]*nodeMember {
	named := map[string]*nodeMember{}
	for _, dir := range r.dirs() {
		if m := r[dir]; m.Name != "" && named[m.Name] == nil {
			named[m.Name] = m
		}
	}
	return named
}

// ranges returns all that the package depends on.
func (p packageFile) ranges() map[string]string {
	ranges := map[string]string{}
	for _, more := range []map[string]string{p.OptionalDependencies, p.DevDependencies, p.Dependencies} {
		maps.Copy(ranges, more)
	}
	return ranges
}

// needs returns, for each package, the others that it declares or imports.
func (r nodeRepo) needs() map[string][]string {
	needs, named, files := map[string][]string{}, r.byName(), r["."].files
	if len(r) == 1 {
		return needs
	}
	for _, file := range filter(files.Paths(), func(file string) bool { return path.Ext(file) != ".json" && slices.Contains(importing, path.Ext(file)) }) {
		dir := r.owner(file)
		for _, found := range scriptImport().FindAllStringSubmatch(files.Read(file), -1) {
			if target := path.Join(path.Dir(file), found[1]); found[1][0] == '.' && !strings.HasPrefix(target, "..") {
				needs[dir] = append(needs[dir], r.owner(target+"/index"))
			} else if m := named[packageOf(found[1])]; m != nil {
				needs[dir] = append(needs[dir], m.dir)
			}
		}
	}
	for dir, m := range r {
		for _, name := range slices.Concat(slices.Collect(maps.Keys(m.ranges())), slices.Collect(maps.Keys(m.PeerDependencies))) {
			if other := named[name]; other != nil {
				needs[dir] = append(needs[dir], other.dir)
			}
		}
		needs[dir] = filter(xslices.Distinct(needs[dir]), func(other string) bool { return other != dir })
	}
	return needs
}

// packageOf returns the package that an import names.
func packageOf(specifier string) string {
	parts := strings.SplitN(specifier, "/", 3)
	if strings.HasPrefix(specifier, "@") && len(parts) > 1 {
		return parts[0] + "/" + parts[1]
	}
	return parts[0]
}

// imports returns what a file imports as [Language.Imports] does. A package of the repository stands for all of its source.
func (r nodeRepo) imports() func(file, source string) []string {
	named, sources := r.byName(), map[string][]string{}
	module := func(file string) string {
		if slices.Contains(importing, path.Ext(file)) {
			file = strings.TrimSuffix(file, path.Ext(file))
		}
		if path.Base(file) == "index" {
			return path.Dir(file)
		}
		return file
	}
	for _, file := range r["."].files.Paths() {
		if slices.Contains(importing, path.Ext(file)) && !scriptTest().MatchString(file) {
			sources[r.owner(file)] = append(sources[r.owner(file)], module("/"+file))
		}
	}
	return func(file, source string) (modules []string) {
		for _, found := range scriptImport().FindAllStringSubmatch(source, -1) {
			target := path.Join(path.Dir(file), found[1])
			switch m := named[packageOf(found[1])]; {
			case m != nil:
				modules = append(modules, sources[m.dir]...)
			case found[1][0] != '.': // an alias, as in @/a/b
				modules = append(modules, module(strings.TrimLeft(found[1], "@~#$/")))
			case r[target] != nil:
				modules = append(modules, sources[target]...)
			case r[r.owner(file)].lacks(target): // a build makes it, of any source
				modules = append(modules, sources[r.owner(file)]...)
			default:
				modules = append(modules, module("/"+target))
			}
		}
		return modules
	}
}

// lacks reports whether a path from the top names no file, folder or module of the repository.
func (m *nodeMember) lacks(target string) bool {
	stem := target
	if slices.Contains(scriptEndings, path.Ext(target)) {
		stem = strings.TrimSuffix(target, path.Ext(target))
	}
	return !m.files.Has(target) && len(entries(m.files, target)) == 0 &&
		!slices.ContainsFunc(importing, func(ending string) bool { return m.files.Has(stem + ending) })
}

// entryPoints returns the files, from the top, that those who import the package load.
func (m *nodeMember) entryPoints() []string {
	exports := xslices.Map(pythonString().FindAllStringSubmatch(string(m.Exports), -1), func(found []string) string { return found[1] })
	files := filter(exports, func(file string) bool {
		return strings.HasPrefix(file, "./") && slices.Contains(scriptEndings, path.Ext(file)) && !strings.Contains(file, ".d.")
	})
	if len(files) == 0 && m.Main != "" {
		files = []string{m.Main}
	}
	return xslices.Map(files, func(file string) string {
		if before, _, pattern := strings.Cut(file, "*"); pattern {
			file = path.Dir(before + "x")
		}
		return path.Join(m.dir, file)
	})
}

// unbuilt reports whether the package cannot be loaded until it has been built.
func (m *nodeMember) unbuilt() bool { return slices.ContainsFunc(m.entryPoints(), m.lacks) }

// workspaces returns the globs of the packages that are installed with m.
func (m *nodeMember) workspaces() (globs []string) {
	if list := pnpmMembers().FindStringSubmatch(readText(m.files, m.dir, "pnpm-workspace.yaml")); list != nil {
		return xslices.Map(pnpmMember().FindAllStringSubmatch(list[1], -1), func(found []string) string { return found[1] })
	}
	var nested struct {
		Packages jsontext.Value `json:"packages"`
	}
	_ = json.Unmarshal(m.Workspaces, &nested) // it is more often the list itself
	_ = json.Unmarshal([]byte(cmp.Or(string(nested.Packages), string(m.Workspaces))), &globs)
	return globs
}

// root returns the package in whose folder m is installed: that of its workspace, or else m itself.
func (r nodeRepo) root(m *nodeMember) *nodeMember {
	for _, outer := range r.lineage(m)[1:] {
		member := false
		for _, glob := range outer.workspaces() {
			if pattern, excluded := strings.CutPrefix(glob, "!"); doublestar.MatchUnvalidated(path.Clean(pattern), relative(outer.dir, m.dir)) {
				member = !excluded
			}
		}
		if member {
			return r.root(outer)
		}
	}
	return m
}
