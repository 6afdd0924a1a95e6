package lang

import (
	"cmp"
	_ "embed"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/trvs/trvs/internal/core/testreport"
	"github.com/trvs/trvs/internal/core/text"
	"github.com/trvs/trvs/internal/core/xslices"
)

// Jest has no reporter of its own for any format that trvs reads, and Mocha's name no file.
var (
	//go:embed jest-tap.cjs
	jestReporter string
	//go:embed mocha-tap.cjs
	mochaReporter string
)

var (
	scriptTest = text.Regexp(`([._-](test|spec)|(^|/)test(-[^/]*)?|(^|/)(tests?|spec|__tests__)/.*)\.[cm]?[jt]sx?$`)
	noTest     = text.Regexp(`(^|/)(node_modules|_*fixtures?_*)/|\.(d|test-d|tst)\.ts$`)
	testsDir   = text.Regexp(`(^|/)(tests?|spec|__tests__)/.*`)
	scriptAid  = text.Regexp(`(^|/)_*(fixtures?|helpers?|mocks|support)_*[/.]`)
	// otherRunner is a call of a runner whose results trvs does not read.
	otherRunner = text.Regexp(`(?:^|[&;] *|\b(?:c8|nyc) )((?:ava|tape?|uvu|jasmine|node|tsx|ts-node)(?: [^&|;]*|$))`)
)

// isScriptTest leaves out the helpers among tests. Source and packages may be called helpers too, and have tests.
func isScriptTest(file string) bool {
	named := strings.Contains(path.Base(file), ".test.") || strings.Contains(path.Base(file), ".spec.")
	return scriptTest().MatchString(file) && !noTest().MatchString(file) && (named || !scriptAid().MatchString(cmp.Or(testsDir().FindString(file), file)))
}

// nodePlan works out how a change to some packages is tested.
type nodePlan struct {
	Change
	repo  nodeRepo
	needs map[string][]string
	// tests are each package's test files, and near those that are to run if that is not all of them.
	tests  map[string][]string
	near   map[string]bool
	hidden map[string]string
}

// nodeRun is one call of a runner, by the package host, for the tests of some packages.
type nodeRun struct {
	invocation
	host     *nodeMember
	packages []string
}

func (r nodeRun) dir() string { return path.Join(r.host.dir, r.folder) }

func planJavaScript(c Change) (TestPlan, bool) {
	p := &nodePlan{Change: c, repo: readNodeRepo(c.After, c.Tests), tests: map[string][]string{}, hidden: map[string]string{}}
	p.needs = p.repo.needs()
	for _, file := range filter(c.After.Paths(), isScriptTest) {
		// An example with a package.json of its own has dependencies of its own.
		dir, _ := above(c.After, file, "package.json")
		if owner := p.repo.owner(file); dir == owner || readPackage(c.After, dir).Name == "" {
			p.tests[owner] = append(p.tests[owner], file)
		}
	}
	if c.Narrow {
		if near := filter(c.importers(p.repo.imports(), importing...), isScriptTest); len(near) > 0 {
			p.near = xslices.Set(near)
		}
	}
	var commands, headed, used []string
	builds := &nodeBuilds{nodePlan: p, done: map[string]bool{}}
	add := func(r nodeRun, command string) {
		builds.forRun(r)
		// Under such a heading, TAP's names begin with the package.
		heading := "printf '\\n%s ..\\n' " + text.Shell(strings.Join(strings.Fields(path.Join(r.host.dir, "package.json")), "_"))
		commands, headed, used = append(commands, command), append(headed, heading+"; "+command), slices.Concat(used, r.packages)
	}
	for _, r := range p.runs() {
		if command := p.command(r); command != "" {
			add(r, command)
		}
	}
	for _, dir := range p.reach() {
		if command := p.asOneTest(p.repo[dir]); command != "" && commands != nil {
			add(nodeRun{host: p.repo[dir], packages: []string{dir}}, command)
		}
	}
	if used == nil { // the user may give a command
		used = xslices.Distinct(xslices.Map(slices.Concat(c.Tests, c.Source), p.repo.owner))
	}
	for i := 0; i < len(used); i++ {
		used = append(used, filter(p.needs[used[i]], func(dir string) bool { return !slices.Contains(used, dir) })...)
	}
	if len(commands) > 1 {
		commands = headed
	}
	run := strings.Join(append(builds.commands, each(commands...)), "; ")
	return TestPlan{Setup: setUpNode(c, p.repo, used), Run: run, Format: testreport.TAP, Files: p.hidden}, len(commands) > 0
}

// reach returns the packages that the change can reach. One reaches those around it, and what a workspace shares reaches its members.
func (p *nodePlan) reach() []string {
	if p.Everything {
		return p.repo.dirs()
	}
	touched := xslices.Map(slices.Concat(p.Tests, p.Source), p.repo.owner)
	for _, file := range p.Source {
		if outer := p.repo.owner(file); sharedFile(relative(outer, file)) {
			touched = append(touched, filter(p.repo.dirs(), func(dir string) bool { return p.repo.root(p.repo[dir]).dir == outer })...)
		}
	}
	dirs := reached(p.repo.dirs(), touched, func(dir string) []string { return p.needs[dir] })
	for _, dir := range dirs {
		dirs = append(dirs, xslices.Map(p.repo.lineage(p.repo[dir]), func(m *nodeMember) string { return m.dir })...)
	}
	return xslices.Distinct(dirs)
}

// runs gathers the packages that one call of a runner tests.
func (p *nodePlan) runs() (runs []nodeRun) {
	for _, dir := range p.reach() {
		if len(p.tests[dir]) == 0 {
			continue
		}
		host, calls := p.runnerOf(p.repo[dir])
		if !slices.ContainsFunc(runs, func(r nodeRun) bool { return r.host == host }) {
			runs = append(runs, xslices.Map(calls, func(call invocation) nodeRun { return nodeRun{invocation: call, host: host} })...)
		}
		for i := range runs {
			if runs[i].host == host {
				runs[i].packages = append(runs[i].packages, dir)
			}
		}
	}
	return runs
}

// runnerOf returns the nearest package whose script calls a runner, with those calls. Failing that, dependencies tell the runner.
func (p *nodePlan) runnerOf(m *nodeMember) (*nodeMember, []invocation) {
	lineage := p.repo.lineage(m)
	for i, host := range lineage {
		calls := host.invocations()
		if len(calls) == 0 {
			continue
		}
		// Settings further out name their files from there.
		if runner := calls[0].runner; runner != "node" && calls[0].config == "" && host.settings(runner) == "" {
			for _, outer := range lineage[i+1:] {
				if more := outer.invocations(); len(more) > 0 && more[0].runner == runner && runner == "vitest" && outer.settings(runner) != "" {
					return outer, more
				}
			}
		}
		return host, calls
	}
	native := slices.ContainsFunc(p.tests[m.dir], func(test string) bool { return strings.Contains(p.After.Read(test), "node:test") })
	call := invocation{runner: "node", program: "node"}
	for _, outer := range lineage {
		for _, runner := range []string{"vitest", "jest", "mocha"} {
			if outer.ranges()[runner] != "" && !native {
				host := lineage[max(0, slices.IndexFunc(lineage, func(host *nodeMember) bool { return host.settings(runner) != "" }))]
				return host, []invocation{{runner: runner, program: runner}}
			}
		}
		if outer.ranges()["tsx"] != "" {
			call.nodeFlags = []string{"--import tsx"}
		}
	}
	return m, []invocation{call}
}

// command returns the command of a run, or "" if it would test nothing.
func (p *nodePlan) command(r nodeRun) string {
	dir := r.dir()
	var tests, changed, places []string
	for _, pkg := range r.packages {
		for _, file := range p.tests[pkg] {
			if rel, inside := below(dir, file); inside && (p.near == nil || p.near[file]) {
				if tests = append(tests, rel); slices.Contains(p.Tests, file) {
					changed = append(changed, rel)
				}
				if p.near == nil && pkg != r.host.dir {
					rel = relative(dir, pkg) + "/"
				}
				places = append(places, rel)
			}
		}
	}
	// The runner finds its own tests, unless it would find others too.
	whole := p.near == nil && !slices.ContainsFunc(p.repo.dirs(), func(other string) bool {
		_, inside := below(dir, other)
		return inside && len(p.tests[other]) > 0 && !slices.Contains(r.packages, other)
	})
	var words []string
	switch r.runner {
	case "vitest":
		words = slices.Concat([]string{"run --coverage.enabled=false --reporter=tap-flat"}, p.vitestSettings(r), r.flags, r.choose(whole, changed, xslices.Distinct(places)))
	case "jest":
		patterns := xslices.Map(xslices.Distinct(places), func(place string) string { return "/" + regexp.QuoteMeta(place) })
		words = slices.Concat(r.flags, p.jestSettings(r), []string{"--reporters=" + p.reporter(dir, "jest-tap.cjs", jestReporter), "--ci --coverage=false"}, r.choose(whole, changed, patterns))
	case "mocha":
		// With no script and no settings, Mocha would look in one folder only.
		whole = whole && (r.host.invocations() != nil || r.host.settings("mocha") != "")
		files := filter(tests, func(test string) bool {
			return len(r.operands) == 0 || r.covers(test) || slices.Contains(changed, test)
		})
		words = slices.Concat(r.flags, p.mochaSettings(r), []string{"--reporter " + p.reporter(dir, "mocha-tap.cjs", mochaReporter)}, r.choose(whole || r.compiled(), changed, files))
	default:
		// Any other script would count as one test, which passes by exiting.
		tests = filter(tests, func(test string) bool {
			return r.compiled() || strings.Contains(p.After.Read(path.Join(dir, test)), "node:test")
		})
		files := filter(tests, func(test string) bool {
			return len(r.operands) == 0 || r.covers(test) || slices.Contains(changed, test)
		})
		if words = slices.Concat(r.nodeFlags, []string{"--test --test-reporter=tap"}, r.choose(r.compiled(), nil, files)); len(files) == 0 && !r.compiled() {
			return ""
		}
	}
	if len(tests) == 0 {
		return ""
	}
	variables := r.variables
	if r.runner != "node" && len(r.nodeFlags) > 0 {
		variables = append(slices.Clip(variables), `NODE_OPTIONS="$NODE_OPTIONS `+strings.Join(r.nodeFlags, " ")+`"`)
	}
	return p.inPackage(r.host, dir, strings.Join(slices.Concat(variables, []string{r.program}, words), " "))
}

// asOneTest returns a command that reports the exit status of a package's tests, if they have a runner that trvs
// cannot read, or else "". That shows what a change breaks, but could not prove a fix, so none of them may have changed.
func (p *nodePlan) asOneTest(m *nodeMember) string {
	call, tests := firstGroup(otherRunner(), m.Scripts["test"]), p.tests[m.dir]
	if call == "" || len(tests) == 0 || slices.ContainsFunc(m.invocations(), func(i invocation) bool { return i.runner != "node" || i.builds != nil }) ||
		slices.ContainsFunc(tests, func(test string) bool {
			return slices.Contains(p.Tests, test) || strings.Contains(p.After.Read(test), "node:test")
		}) || p.near != nil && !slices.ContainsFunc(tests, func(test string) bool { return p.near[test] }) {
		return ""
	}
	// Its output is marked, so that it is not read as results.
	return `(log=$(mktemp); ` + p.inPackage(m, m.dir, text.Shell("sh", "-c", call)) + ` >"$log" 2>&1; status=$?; ` +
		`echo 1..1; test $status = 0 || printf 'not '; echo 'ok 1 - test script'; tail -n 40 "$log" | sed 's/^/| /'; exit $status)`
}

// compiled reports whether the runner is given files that only a build makes.
func (r nodeRun) compiled() bool {
	return len(r.builds) > 0 && slices.ContainsFunc(r.operands, func(operand string) bool {
		top, _, _ := strings.Cut(path.Clean(unquoted(operand)), "/")
		return !strings.ContainsAny(top, "*{") && r.host.lacks(path.Join(r.dir(), top))
	})
}

// choose returns the operands: some, or else the script's own, with the changed tests if it names none of those.
func (r nodeRun) choose(whole bool, changed, some []string) []string {
	switch {
	case !whole:
		return []string{text.Shell(xslices.Map(some, operand)...)}
	case len(r.operands) > 0 && len(changed) > 0 && !r.compiled() && !slices.ContainsFunc(changed, r.covers):
		return append(slices.Clip(r.operands), text.Shell(xslices.Map(changed, operand)...))
	}
	return r.operands
}

// inPackage returns a command that runs in dir, with the programs of m and of the packages around it.
func (p *nodePlan) inPackage(m *nodeMember, dir, command string) string {
	bins := xslices.Map(p.repo.lineage(m), func(m *nodeMember) string { return fromTop(path.Join(m.dir, "node_modules/.bin")) })
	return "(PATH=" + strings.Join(bins, ":") + `:"$PATH"; ` + in(dir, command) + ")"
}

func (p *nodePlan) reporter(dir, name, source string) string {
	p.hidden[path.Join(own, name)] = source
	return text.Shell("./" + relative(dir, path.Join(own, name)))
}
