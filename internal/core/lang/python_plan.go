package lang

import (
	_ "embed"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/pelletier/go-toml/v2"

	"github.com/trvs/trvs/internal/core/testreport"
	"github.com/trvs/trvs/internal/core/text"
	"github.com/trvs/trvs/internal/core/xslices"
)

// Neither unittest nor Django writes a report, and what they print names no project.
//
//go:embed unittest-junit.py
var unittestReporter string

var (
	needsPytest   = text.Regexp(`(?m)^(import pytest|from pytest |(async )?def test|class Test\w*(\((object)?\))?:)`)
	importsPytest = text.Regexp(`(?m)^(import pytest|from pytest )`)
	choosesFiles  = text.Regexp(`(?m)^\s*python_files\b|--doctest-(modules|glob)`)
	testPaths     = text.Regexp(`(?ms)^\s*testpaths\s*=\s*(?:\[(.*?)\]|([^\n]*(?:\n[ \t]+[^\n=]+$)*))`)
	testInput     = text.Regexp(`(^|/)(data|testdata|fixtures)/`)
	notTheSuite   = text.Regexp(`(^|/)(\.[^/]*|node_modules|site-packages|vendor|third_party|docs?|examples?|scripts|benchmarks?|testdata|fixtures)/`)
)

// pythonRun is the tests of one project.
type pythonRun struct {
	*pythonMember
	// tests and changed are paths from the project's folder.
	tests, changed []string
	// narrow says that tests are only some of them, and inner are the folders of the projects inside this one.
	narrow bool
	inner  []string
	// report and prefix are where its results go, and what their names begin with.
	report, prefix string
}

func planPython(c Change) (TestPlan, bool) {
	repo := readPythonRepo(c.After)
	plan := TestPlan{Format: testreport.JUnit, Report: own + "/reports/*.xml", Files: map[string]string{}}
	var tested, commands []string
	pytest := false
	for _, r := range pythonRuns(c, repo) {
		django := r.django(plan.Files)
		switch tested = append(tested, r.dir); {
		case django != "":
			commands = append(commands, django)
		case r.usesPytest():
			commands, pytest = append(commands, r.pytest(plan.Files)), true
		default:
			commands = append(commands, r.unittest(plan.Files, ".", append([]string{"--files"}, r.tests...)...))
		}
	}
	if tested == nil { // the user may give a command
		tested = xslices.Distinct(xslices.Map(slices.Concat(c.Tests, c.Source), repo.owner))
	}
	var members []*pythonMember
	plan.Setup, members = setUpPython(c, repo, tested, pytest)
	// The tests find the workspace's code and its metadata even after a setup that the user gives.
	for _, m := range members {
		dir, files := m.distInfo()
		for name, content := range files {
			plan.Files[path.Join(own, "site", dir, name)] = content
		}
		if follow := m.followVersion(path.Join(own, "site", dir, "METADATA")); dir != "" && follow != "" {
			plan.Files[own+"/versions.sh"] += follow
			plan.Prepare = "test ! -f " + own + "/versions.sh || sh " + own + "/versions.sh"
		}
	}
	paths := append(importPaths(members), fromTop(own+"/site"))
	plan.Run = `export PYTHONPATH=` + strings.Join(paths, ":") + "; " + each(commands...)
	return plan, len(commands) > 0
}

// pythonRuns returns the tests of each project that the change can reach.
func pythonRuns(c Change, repo pythonRepo) (runs []pythonRun) {
	needs, touched := repo.needs(c.After), xslices.Map(slices.Concat(c.Tests, c.Source), repo.owner)
	dirs := reached(repo.dirs(), touched, func(dir string) []string { return needs[dir] })
	if c.Everything || repo["."].name == "" && slices.ContainsFunc(c.Source, func(file string) bool { return repo.owner(file) == "." && sharedFile(file) }) {
		dirs = repo.dirs()
	}
	isTest := func(file string) bool {
		outer, inner, _ := strings.Cut("/"+file, "/tests/")
		return pythonTest().MatchString(file) && (!notTheSuite().MatchString(outer+"/") && !testInput().MatchString(inner) || slices.Contains(c.Tests, file))
	}
	tests, narrow := filter(c.After.Paths(), isTest), false
	if c.Narrow {
		near := c.importers(pythonImports, ".py")
		hooks := filter(near, func(file string) bool { return path.Base(file) == "conftest.py" })
		near = filter(tests, func(test string) bool {
			return slices.Contains(near, test) || slices.ContainsFunc(hooks, func(hook string) bool { _, ok := below(path.Dir(hook), test); return ok })
		})
		if narrow = len(near) > 0 && len(near) < len(tests); narrow {
			tests = near
		}
	}
	for _, dir := range dirs {
		within := func(files []string) []string {
			return xslices.Map(filter(files, func(file string) bool { return repo.owner(file) == dir }), func(file string) string { return relative(dir, file) })
		}
		r := pythonRun{pythonMember: repo[dir], tests: within(tests), changed: within(filter(filter(c.Tests, c.After.Has), isTest)), narrow: narrow}
		for _, other := range repo.dirs() {
			if rel, inside := below(dir, other); inside && other != dir {
				r.inner = append(r.inner, rel)
			}
		}
		if r.report = own + "/reports/" + strconv.Itoa(len(runs)+1) + ".xml"; dir != "." {
			r.prefix = dir
		}
		if _, settings := pytestSettings(c.After, dir); len(r.tests) > 0 || !narrow && choosesFiles().MatchString(settings) {
			runs = append(runs, r)
		}
	}
	return runs
}

// sharedFile reports whether a file that lies in no inner project could matter to one: all but the settings of other tools could.
func sharedFile(file string) bool {
	return !strings.HasPrefix(file, ".") && !notTheSuite().MatchString(file)
}

// relative returns the way from the folder dir to a file. Both are from the top.
func relative(dir, file string) string {
	up := ""
	for ; ; dir, up = path.Dir(dir), up+"../" {
		if rel, ok := below(dir, file); ok {
			return operand(path.Clean(up + rel))
		}
	}
}

// settings returns the nearest settings for pytest, their folder, and a name for a copy.
func (r pythonRun) settings() (dir, name, settings string) {
	for dir = r.dir; ; dir = path.Dir(dir) {
		if name, settings = pytestSettings(r.files, dir); settings != "" || name[0] != '.' {
			return dir, name, settings + "\n"
		}
		if dir == "." {
			return r.dir, name, ""
		}
	}
}

func (r pythonRun) usesPytest() bool {
	_, _, settings := r.settings()
	return settings != "" || r.wants(true).names("pytest") || slices.ContainsFunc(r.tests, func(test string) bool {
		_, hooked := above(r.files, path.Join(r.dir, test), "conftest.py")
		return hooked || needsPytest().MatchString(r.read(test))
	})
}

func (r pythonRun) pytest(hidden map[string]string) string {
	// Given a file of settings, pytest reads no other.
	dir, name, settings := r.settings()
	hidden[path.Join(dir, name)] = settings + "\n"
	args := []string{"pytest", "-c", relative(r.dir, path.Join(dir, name)), "--rootdir", relative(r.dir, dir), "-p", "no:cacheprovider",
		"--maxfail", "0", "--continue-on-collection-errors", "--junitxml", relative(r.dir, r.report)}
	if strings.Contains(settings, "--cov") {
		args = append(args, "--cov-fail-under=0") // the tests that cover the agent's own lines are left out
	}
	if r.prefix != "" && dir == r.dir {
		args = append(args, "--junit-prefix", r.prefix)
	}
	if !strings.Contains(settings, "python_files") && slices.ContainsFunc(r.tests, func(test string) bool {
		return strings.HasPrefix(path.Base(test), "test") && !strings.Contains(path.Base(test), "_")
	}) {
		args = append(args, "-o", "python_files=test_*.py *_test.py test.py tests.py")
	}
	var paths []string
	if found := testPaths().FindStringSubmatch(settings); found != nil && dir == r.dir {
		paths = append(quoted(found[1]), strings.Fields(strings.Trim(found[2], `"'`))...)
	}
	outside := func(test string) bool {
		return !slices.ContainsFunc(paths, func(top string) bool { _, ok := below(path.Clean(top), test); return ok || strings.Contains(top, "*") })
	}
	switch {
	case r.narrow:
		args = append(args, r.tests...)
	case paths != nil:
		// With no operand, pytest goes by the project's own choice.
		if more := filter(r.changed, outside); len(more) > 0 {
			args = slices.Concat(args, filter(paths, func(top string) bool { return r.has(top) || len(entries(r.files, path.Join(r.dir, top))) > 0 }), more)
		}
	case !choosesFiles().MatchString(settings):
		args = append(args, xslices.Distinct(xslices.Map(r.tests, func(test string) string {
			top, _, _ := strings.Cut(strings.TrimPrefix(test, "./"), "/")
			return operand(top)
		}))...)
	}
	// As under python -m pytest, tests can import from the project's folder.
	return in(r.dir, `PYTHONPATH="$PWD:$PYTHONPATH" `+text.Shell(append(args, prefixed("--ignore=", r.inner)...)...))
}

// unittest returns a command that runs, in a folder of the project, what unittest-junit.py is given.
func (r pythonRun) unittest(hidden map[string]string, folder string, args ...string) string {
	const reporter = own + "/unittest-junit.py"
	dir := path.Join(r.dir, folder)
	hidden[reporter] = unittestReporter
	return in(dir, text.Shell(append([]string{"python3", relative(dir, reporter), relative(dir, r.report), r.prefix}, args...)...))
}

// django returns the command for Django's runner, or "" if the project has another.
func (r pythonRun) django(hidden map[string]string) string {
	if _, _, settings := r.settings(); settings != "" || slices.ContainsFunc(r.tests, func(test string) bool { return importsPytest().MatchString(r.read(test)) }) {
		return ""
	}
	labels := func(folder string) (labels []string) {
		for _, test := range r.tests {
			if rel, inside := below(folder, test); inside && r.narrow {
				labels = append(labels, strings.ReplaceAll(strings.TrimSuffix(rel, ".py"), "/", "."))
			}
		}
		return labels
	}
	// The script is the agent's to edit, so a copy of the commit's runs.
	run := func(file string, args ...string) string {
		folder, copied := path.Dir(file), ".trvs-"+path.Base(file)
		hidden[path.Join(r.dir, folder, copied)] = r.files.Read(path.Join(r.dir, file))
		return r.unittest(hidden, folder, slices.Concat([]string{copied}, args, labels(folder))...)
	}
	if file := first(r.files, r.dir, "runtests.py", "run_tests.py", "tests/runtests.py"); strings.Contains(r.read(file), "django") && !strings.Contains(r.read(file), "pytest") {
		return run(file)
	}
	settings := first(r.files, r.dir, "tests/test_settings.py", "tests/settings.py", "test_settings.py")
	for _, test := range slices.Concat(r.changed, r.tests) {
		dir, found := above(r.files, path.Join(r.dir, test), "manage.py")
		if folder, inside := below(r.dir, dir); found && inside && strings.Contains(r.read(folder+"/manage.py"), "django") {
			return run(path.Join(folder, "manage.py"), "test", "--noinput")
		}
	}
	if !strings.Contains(r.read(settings), "INSTALLED_APPS") {
		return ""
	}
	module := strings.ReplaceAll(strings.TrimSuffix(settings, ".py"), "/", ".")
	return r.unittest(hidden, ".", append([]string{"-m", "django", "test", "--noinput", "--settings=" + module}, labels(".")...)...)
}

// pytestSettings returns a copy of the project's settings for pytest, and a name for it.
func pytestSettings(files Files, root string) (name, settings string) {
	read := func(name string) string { return readText(files, root, name) }
	if name := first(files, root, "pytest.toml", ".pytest.toml", "pytest.ini", ".pytest.ini"); name != "" {
		return name, read(name)
	}
	var project struct {
		Tool struct {
			Pytest any `toml:"pytest"` // copied, never read
		} `toml:"tool"`
	}
	if toml.Unmarshal([]byte(read("pyproject.toml")), &project) == nil && project.Tool.Pytest != nil {
		if data, err := toml.Marshal(project); err == nil {
			return ".trvs-pytest.toml", string(data)
		}
	}
	if settings := section(read("tox.ini"), "[pytest]"); settings != "" {
		return ".trvs-pytest.ini", settings
	}
	if settings := section(read("setup.cfg"), "[tool:pytest]"); settings != "" {
		return ".trvs-pytest.cfg", settings
	}
	return ".trvs-pytest.ini", ""
}

// section returns one section of an INI file, with its heading.
func section(file, heading string) string {
	_, rest, found := strings.Cut("\n"+file, "\n"+heading)
	if !found {
		return ""
	}
	body, _, _ := strings.Cut(rest, "\n[")
	return heading + body
}
