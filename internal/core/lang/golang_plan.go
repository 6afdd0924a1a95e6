package lang

import (
	"cmp"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/trvs/trvs/internal/core/testreport"
	"github.com/trvs/trvs/internal/core/text"
	"github.com/trvs/trvs/internal/core/xslices"
)

// goMod is what mining needs of a go.mod.
type goMod struct {
	module, version string
	// requires holds versions by module, and forks the edits that replace one by another's release. The others are sets of modules.
	requires, forks map[string]string
	indirect, local map[string]bool
}

func readGoMod(source string) goMod {
	m, block := goMod{requires: map[string]string{}, forks: map[string]string{}, indirect: map[string]bool{}, local: map[string]bool{}}, ""
	for line := range strings.Lines(source) {
		code, comment, _ := strings.Cut(line, "//")
		words := strings.Fields(block + " " + strings.NewReplacer(`"`, "", "(", " ( ").Replace(code))
		if len(words) < 2 {
			continue
		}
		switch last := words[len(words)-1]; {
		case last == "(":
			block = words[0]
		case last == ")":
			block = ""
		case words[0] == "module":
			m.module = last
		case words[0] == "go":
			m.version = last
		case words[0] == "require" && len(words) == 3:
			m.requires[words[1]], m.indirect[words[1]] = last, strings.Contains(comment, "indirect")
		case words[0] == "replace" && strings.ContainsAny(last[:1], "./"):
			m.local[words[1]] = true
		case words[0] == "replace":
			m.forks[words[1]] = "-replace=" + strings.Replace(strings.Join(words[1:], "@"), "@=>@", "=", 1)
		}
	}
	return m
}

// goProject is the modules and packages of a change, by their folders.
type goProject struct {
	Change
	modules map[string]goMod
	files   map[string][]string
}

func readGoProject(c Change) goProject {
	p := goProject{c, map[string]goMod{}, map[string][]string{}}
	for _, file := range c.After.Paths() {
		if path.Ext(file) == ".go" && !strings.Contains("/"+file, "/testdata/") && !strings.Contains("/"+file, "/vendor/") {
			p.files[path.Dir(file)] = append(p.files[path.Dir(file)], file)
		}
	}
	for dir := range p.files {
		if root := p.root(dir); p.modules[root].requires == nil {
			p.modules[root] = readGoMod(p.goMod(root))
		}
	}
	return p
}

// goMod gives a commit from before modules the project's first, which is the nearest to what it needed then.
func (p goProject) goMod(root string) string {
	if file := path.Join(root, "go.mod"); p.After.Has(file) {
		return p.After.Read(file)
	}
	return cmp.Or(p.First("go.mod"), "module project")
}

func (p goProject) root(dir string) string {
	root, _ := above(p.After, dir+"/x", "go.mod")
	return root
}

// changed returns the changed packages. A fixture or a template belongs to the nearest one above it.
func (p goProject) changed(files ...string) []string {
	return xslices.Distinct(xslices.Map(files, func(file string) string {
		dir := path.Dir(file)
		for p.files[dir] == nil && dir != "." {
			dir = path.Dir(dir)
		}
		return dir
	}))
}

// reachedModules returns the changed modules, and those that are built with them and not with a release of them.
func (p goProject) reachedModules() []string {
	roots := slices.Sorted(maps.Keys(p.modules))
	if p.Everything {
		return roots
	}
	return reached(roots, xslices.Map(p.changed(slices.Concat(p.Tests, p.Source)...), p.root), func(root string) []string {
		_, workspace := above(p.After, root+"/x", "go.work")
		return filter(roots, func(other string) bool { return workspace || p.modules[root].local[p.modules[other].module] })
	})
}

// reachedPackages returns the changed packages, and those that import them or whose tests do, however indirectly.
func (p goProject) reachedPackages() []string {
	dirs, byImport := slices.Sorted(maps.Keys(p.files)), map[string]string{}
	for _, dir := range dirs {
		rel, _ := below(p.root(dir), dir)
		byImport[path.Join(p.modules[p.root(dir)].module, rel)] = dir
	}
	return xslices.Distinct(p.changed(p.Tests...), reached(dirs, p.changed(p.Source...), func(dir string) (needed []string) {
		for _, file := range p.files[dir] {
			for _, name := range goImported(p.After.Read(file)) {
				needed = append(needed, byImport[name])
			}
		}
		return needed
	}))
}

// patterns returns what go test is given in a module, or nothing if no test would run there.
func (p goProject) patterns(root string, dirs []string) (patterns []string) {
	for _, dir := range dirs {
		if p.root(dir) != root || !slices.ContainsFunc(p.files[dir], func(file string) bool { return strings.HasSuffix(file, "_test.go") }) {
			continue
		}
		rel, _ := below(root, dir)
		switch passedOver := rel != "." && (strings.Contains("/"+rel, "/_") || strings.Contains("/"+rel, "/.")); {
		case p.Narrow || passedOver && slices.Contains(p.changed(p.Tests...), dir):
			patterns = append(patterns, strings.TrimSuffix("./"+rel, "/."))
		case !passedOver:
			patterns = append(patterns, "./...")
		}
	}
	return xslices.Distinct(patterns)
}

func planGo(c Change) (TestPlan, bool) {
	p := readGoProject(c)
	dirs := slices.Sorted(maps.Keys(p.files))
	if c.Narrow {
		dirs = p.reachedPackages()
	}
	plan := TestPlan{Format: testreport.Go, Files: map[string]string{}, Setup: Setup{Inputs: []string{"**/go.{mod,sum,work,work.sum}"}}}
	var runs, fetches []string
	for _, root := range p.reachedModules() {
		patterns := p.patterns(root, dirs)
		if patterns == nil {
			continue
		}
		// Today's vet refuses code that was fine when it was written.
		runs = append(runs, in(root, "go test -json -vet=off "+text.Shell(patterns...)))
		if fetch := p.fetch(root, &plan); fetch != "" {
			fetches = append(fetches, p.withMembers(root, fetch))
		}
	}
	plan.Run, plan.Setup.Run = each(runs...), strings.Join(fetches, " && ")
	return plan, len(runs) > 0
}

// withMembers returns a fetch during which the go.work above root places the members that are required at a version
// that was never released. Unlike a build, go mod download would ask the proxy for them.
func (p goProject) withMembers(root, fetch string) string {
	top, workspace := above(p.Before, root+"/x", "go.work")
	var edits []string
	for dir, member := range p.modules {
		for _, user := range p.modules {
			if version := user.requires[member.module]; version == "v0.0.0" || strings.HasSuffix(version, "-00010101000000-000000000000") {
				edits = append(edits, "-replace="+member.module+"@"+version+"=./"+relative(top, dir))
			}
		}
	}
	if !workspace || edits == nil {
		return fetch
	}
	file := text.Shell(operand(path.Join(top, "go.work")))
	return "work=$(mktemp) && cp " + file + ` "$work" && go work edit ` + text.Shell(xslices.Distinct(edits)...) + " " + file + " && " + fetch + ` && cat "$work" >` + file
}

// fetch returns the command that downloads a module's dependencies. It notes in plan those that the change adds.
func (p goProject) fetch(root string, plan *TestPlan) string {
	mod, sum := path.Join(root, "go.mod"), path.Join(root, "go.sum")
	before, after := readGoMod(p.Before.Read(mod)), p.modules[root]
	if !p.Before.Has(mod) && root == "." {
		return printLines(strings.Split(p.goMod(root), "\n")) + " >go.mod && go mod download all"
	} else if p.Before.Has(path.Join(root, "vendor/modules.txt")) {
		return ""
	}
	edit := []string{"go", "mod", "edit"}
	for _, name := range slices.Sorted(maps.Keys(after.requires)) {
		// A release of one of the project's own modules may hold the commit's code.
		version, fork := after.requires[name], after.forks[name]
		ours := slices.ContainsFunc(slices.Collect(maps.Values(p.modules)), func(m goMod) bool { return m.module == name || strings.Contains(fork, "="+m.module+"@") })
		if (version != before.requires[name] || fork != "" && fork != before.forks[name]) && !ours && !after.local[name] {
			if fork != "" {
				edit = append(edit, fork)
			}
			if edit = append(edit, "-require="+name+"@"+version); !after.indirect[name] {
				plan.Setup.Added = append(plan.Setup.Added, name+"@"+version)
			}
		}
	}
	if len(edit) == 3 && len(before.requires) == 0 {
		return ""
	} else if len(edit) == 3 {
		return in(root, "go mod download")
	}
	if after.version != before.version && after.version != "" {
		edit = append(edit, "-go="+after.version)
	}
	had := xslices.Set(strings.Split(p.Before.Read(sum), "\n"))
	sums := filter(strings.Split(p.After.Read(sum), "\n"), func(line string) bool { return !had[line] })
	require := text.Shell(edit...) + " && " + printLines(sums) + " >>go.sum && go mod download"
	if !p.Before.Has(mod) {
		return `(cd "$(mktemp -d)" && go mod init added && ` + require + ")"
	}
	// The hidden tests may need a module that the agent has tidied away. Its sums are absent only where a build cache is warmed.
	saved := path.Join(own, sum+".added")
	plan.Files[saved] = "\n" + strings.Join(sums, "\n") + "\n"
	restore := "{ test ! -f " + text.Shell(saved) + " || { cat " + text.Shell(saved) + " >>" + text.Shell(operand(sum)) + " && " + in(root, text.Shell(edit...)) + "; }; }"
	plan.Prepare = strings.TrimPrefix(plan.Prepare+" && "+restore, " && ")
	return in(root, require)
}
