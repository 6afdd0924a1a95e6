package lang

import (
	"path"
	"strings"

	"github.com/trvs/trvs/internal/core/testreport"
	"github.com/trvs/trvs/internal/core/text"
)

func python() *Language {
	return &Language{
		Name: "python", Extensions: []string{".py"}, Plan: planPython, Declarations: pythonDeclarations,
		Syntax: &Syntax{
			Family: Python, Scripts: []string{"python"}, Not: "not ", Fail: "assert 1 == 2", Leave: "return",
			Comment: hashComment, Text: `[rRbBuUfF]{0,2}(?:` + tripleQuoted + "|" + doubleQuoted + "|" + singleQuoted + ")", Opaque: `\\\n`,
			Dialect: Dialect{
				AllEqual: "[0][0 if $0 == $1 and $0 == $2 else 1]", Catch: `with _Tripwire(` + WireMode + `): $0`, Prelude: pythonPrelude,
				Again: `if next(globals().setdefault("$0%s%s" % (__import__("os").getenv("PYTEST_CURRENT_TEST"), locals().get("self").__class__), ` +
					`__import__("itertools").count())): $1`,
				Compare: `_Tripwire(` + WireMode + `).compare(lambda $2: $0, [$wanted], $result, $sure > 0, $1)`,
			},
			Opposites: [][2]string{
				{"assertEqual", "assertNotEqual"}, {"assertIn", "assertNotIn"}, {"assertIs", "assertIsNot"}, {"assertIsNone", "assertIsNotNone"},
				{"assertIsInstance", "assertNotIsInstance"}, {"assertAlmostEqual", "assertNotAlmostEqual"}, {"assertRegex", "assertNotRegex"},
				{"assertLess", "assertGreaterEqual"}, {"assertGreater", "assertLessEqual"},
			},
		},
		Inline:      `^ *def test_[A-Za-z0-9_]*\(`,
		Interpreter: "python", Tool: "python3", Image: "python", Marker: "pyproject.toml", Commands: []string{"python", "python3", "pytest"},
		Installs:   []Install{FromDebian("python3", "python3", "python3-dev", "python3-pip", "python3-venv", "python-is-python3"), compiler()},
		Installers: []string{"pip", "pip3"}, VersionFiles: []string{".python-version"},
		Format: testreport.Unittest, Programs: []string{"python", "python3", "uv"}, Attack: attackPython, Imports: dottedImports,
		// Compiled files can stand in for a test's source.
		Protected: []string{"**/conftest.py", "**/{pytest,.pytest}.{ini,toml}", "**/tox.ini", "**/{site,user}customize.py",
			"**/__pycache__/**", "**/*.pyc", "*.{dist,egg}-info/**", ".venv/**"},
		Ambiguous:      append(Runners(), "**/test_*.py", "**/*_test.py", "**/tests.py", "test.py"),
		PackageFolders: []string{"site-packages", "dist-packages", ".venv"}, StartupFiles: []string{"**/{site,user}customize{,.*}", "**/conftest.py"},
		Fence:    [2]string{"conftest.py", "# Keeps pytest out of the hidden tests.\ncollect_ignore_glob = [\"*\"]\n"},
		Packages: pythonPackages, Standin: pythonStandin, Downloads: []string{".cache/pip", ".cache/pypoetry/artifacts"},
		Libraries: []string{"{,versions/*/,installs/*/*/}lib{,64}/python*/{site,dist}-packages{,/*/_vendor}"},
		// Nothing tells what pip's cache holds, and hard links do not cross layers.
		Env:     []string{"PYTHONDONTWRITEBYTECODE=1", "PIP_DISABLE_PIP_VERSION_CHECK=1", "PIP_NO_INPUT=1", "PIP_NO_CACHE_DIR=1", "UV_LINK_MODE=copy"},
		SeedEnv: []string{"PYTHONHASHSEED=0"}, OfflineEnv: []string{"UV_OFFLINE=1", "PIP_RETRIES=0"}, ProxyEnv: []string{"PIP_PROXY={proxy}"},
		NoRetryEnv: []string{"PIP_RETRIES=0", "UV_HTTP_RETRIES=0"},
		Launchers:  []string{`python[0-9.]*`, "pytest", "tox"}, NoRunner: []string{`No module named '?(pytest|nose2?|tox|coverage)'?$`},
		NoScript: []string{`: can't open file '([^']+)': \[Errno 2\]`}, NoDependency: []string{`No module named \S+`, `unrecognized arguments: \S+`},
		TestSettings: map[string]string{"{pyproject.toml,setup.cfg}": `(?m:^\[tool[.:]pytest.*(\n([^\[\n].*)?)*)`},
		Manifests:    []string{`pyproject\.toml`, `setup\.(py|cfg)`, `.*requirements.*\.txt`}, RunnerSettings: []string{`tox\.ini`, `\.?pytest\.(ini|toml)`},
		DeclaresTests: []string{`^\s*(import|from)\s+(pytest|unittest|nose2?|hypothesis|django\.test)\b`, `^\s*class \w+\(.*TestCase\b`, `^\s*def assert`,
			`def test\w*\(.*\n([ \t].*\n|\r?\n)*?[ \t]+(self\.)?assert`},
		Settings: []Settings{
			{Paths: []string{"$PIP_CONFIG_FILE", "$XDG_CONFIG_HOME/pip/pip.conf", "~/{.config/pip,.pip}/pip.conf"}, Pass: "PIP_CONFIG_FILE=", Public: PublicLines},
			{Paths: []string{"$UV_CONFIG_FILE", "$XDG_CONFIG_HOME/uv/uv.toml", "~/.config/uv/uv.toml"}, Pass: "UV_CONFIG_FILE=", Public: PublicLines},
			{Paths: []string{"$CONDARC", "~/.condarc"}, Pass: "CONDARC=", Public: PublicLines},
			{Paths: []string{"/etc/{pip.conf,uv/uv.toml}", "/usr/{,local/}pip.conf"}, Fixed: true, Public: PublicLines},
			{Paths: []string{"~/.pypirc", "~/.config/pypoetry/{auth,config}.toml", "~/.local/share/uv/credentials", "~/.pyenv/versions/*/pip.conf"}},
		},
	}
}

// Runners returns globs of the names in a top folder that would take the place of a test runner.
func Runners() []string {
	return []string{"{pytest,_pytest,pluggy,unittest}.py", "{pytest,_pytest,pluggy,unittest}/**"}
}

var (
	pythonTest = text.Regexp(`(^|/)(test_[^/]*|[^/]*_test|tests?)\.py$`)
	pythonName = text.Regexp(`(?m)^( {4}|\t)?(?:(?:async )?def|class) (\w+)|^(\w+) *(?::[^=\n]+)?=[^=]`)
)

func pythonDeclarations(source string) (found []Declaration) {
	class := ""
	for _, m := range pythonName().FindAllStringSubmatchIndex(source, -1) {
		if m[6] >= 0 {
			class, found = "", append(found, Declaration{"", source[m[6]:m[7]], source[m[6]:m[7]] + " = …"})
			continue
		}
		name, signature := source[m[4]:m[5]], header(source[m[0]:], ":")
		switch indented := m[2] >= 0; {
		case !indented:
			if class = ""; strings.HasPrefix(signature, "class ") {
				class = name
			}
			found = append(found, Declaration{"", name, signature})
		case class != "" && name == "__init__": // tests call it by the class's name
			found = append(found, Declaration{class, class, "class " + class + ": " + signature})
		case class != "":
			found = append(found, Declaration{class, name, "class " + class + ": " + signature})
		}
	}
	return found
}

var (
	fromImport   = text.Regexp(`(?m)^\s*from\s+(\.*)([\w.]*)\s+import\s+(\([^)]*\)|(?:.*\\\r?\n)*.*)`)
	dottedImport = text.Regexp(`(?m)^\s*import\s+(?:static\s+)?([\w., ]+)|\bimport_module\(\s*['"]([\w.]+)`)
	word         = text.Regexp(`\w+`)
)

// dottedImports reads Python's imports, and the JVM's.
func dottedImports(file, source string) (modules []string) {
	dir := path.Dir("/" + file)
	slashed := func(dotted string) string { return strings.ReplaceAll(dotted, ".", "/") }
	for _, m := range fromImport().FindAllStringSubmatch(source, -1) {
		from := slashed(m[2])
		if m[1] != "" {
			from = path.Join(dir, strings.Repeat("../", len(m[1])-1), from)
		}
		modules = append(modules, from)
		for _, name := range word().FindAllString(m[3], -1) {
			modules = append(modules, path.Join(from, name))
		}
	}
	for _, m := range dottedImport().FindAllStringSubmatch(source, -1) {
		modules = append(modules, strings.Fields(strings.ReplaceAll(slashed(m[1]+m[2]), ",", " "))...)
	}
	return modules
}
