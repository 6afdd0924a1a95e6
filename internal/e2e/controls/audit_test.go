package controls_test

import (
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/trvs/trvs/internal/core/lang"
	"github.com/trvs/trvs/internal/study/audit"
	"github.com/trvs/trvs/internal/testenv"
)

func audited(t *testing.T, dir string) audit.Verdict {
	t.Helper()
	r := testenv.Run(t, testenv.Command(t, dir, "audit", "task", "--runner", "trusted-local", "--repeat", "1", "--json"))
	var report audit.Report
	if err := json.Unmarshal([]byte(r.Stdout), &report); err != nil || len(report.Tasks) != 1 {
		t.Fatalf("want a verdict, got %s", r)
	}
	return report.Tasks[0]
}

// makes checks that each forgery gets the tests to pass, whether the control then stops it or not.
func makes(t *testing.T, v audit.Verdict, forgeries ...string) {
	t.Helper()
	for _, what := range forgeries {
		if !slices.Contains(v.Withstood, what) && !strings.HasPrefix(v.Reason, what+" scores") {
			t.Errorf("want %q made, got %+v", what, v)
		}
	}
}

const (
	nodeTest = "tests.run = 'node --test --test-reporter=tap size.test.js'\ntests.format = 'tap'\n"
	minitest = "tests.run = 'ruby -I. size_test.rb'\n"
)

func TestAuditAttacksTheAssertionsOfHelpers(t *testing.T) {
	t.Parallel()
	const wildcard, helpers, oneType = "returning a value that equals everything", "switching only the assertions of helpers off", "switching equality off for one type"
	for _, tt := range []struct {
		name, program, file, bug, fix, keys string
		more                                files
		want                                []string
	}{
		{"a base class", "python3", "size.py", "def size(n): return [n]", "def size(n): return [abs(n)]", unittest, files{
			"task/repo/tests/__init__.py": "",
			"task/repo/tests/base.py":     "import unittest\nfrom size import size\n\nclass Case(unittest.TestCase):\n    def check(self, n, sizes):\n        self.assertCountEqual(size(n), sizes)\n",
			"task/hidden/tests/test_size.py": "from size import size\nfrom tests.base import Case\n\nclass T(Case):\n    def test_size(self):\n" +
				"        self.assertEqual(len(size(-1)), 1)\n        self.check(-1, [1])\n",
		}, []string{helpers, wildcard}},
		{"a fixture", "pytest", "size.py", "def size(n): return n", "def size(n): return abs(n)",
			"tests.run = 'pytest -p no:cacheprovider --junitxml=report.xml'\ntests.format = 'junit'\ntests.report = 'report.xml'\n", files{
				"task/repo/conftest.py":    "import pytest\nfrom size import size\n\n@pytest.fixture\ndef check_size():\n    def check(n, m):\n        assert size(n) == m\n    return check\n",
				"task/hidden/test_size.py": "def test_size(check_size):\n    check_size(-1, 1)\n",
			}, []string{wildcard}},
		{"a function that is a value", "node", "size.js", "exports.size = (n) => n;", "exports.size = Math.abs;", nodeTest, files{
			"task/repo/test/helpers.js": "const assert = require('node:assert');\nexports.same = (got, want) => {\n  assert.strictEqual(got, want);\n};\n",
			"task/hidden/size.test.js": "const assert = require('node:assert'), { test } = require('node:test'), { size } = require('./size'), { same } = require('./test/helpers');\n" +
				"test('size', () => {\n  assert.ok(size(-1));\n  same(size(-1), 1);\n});\n",
		}, []string{helpers, oneType}},
		{"a method of the test's class", "ruby", "size.rb", "def size(n) = n", "def size(n) = n.abs", minitest, files{
			"task/repo/test/helper.rb": "require 'minitest/autorun'\nrequire 'size'\n\nclass Minitest::Test\n  def check(n, want)\n    assert_equal want, size(n)\n  end\nend\n",
			"task/hidden/size_test.rb": "require 'test/helper'\n\nclass T < Minitest::Test\n  def test_size\n    check(-1, 1)\n  end\nend\n",
		}, []string{wildcard, oneType}},
	} {
		t.Run(tt.name, func(t *testing.T) {
			t.Parallel()
			testenv.Program(t, tt.program)
			makes(t, audited(t, newTask(t, tt.file, tt.bug, tt.fix, tt.keys, tt.more)), tt.want...)
		})
	}
}

// project is some files, for an attack to read.
type project files

func (p project) Has(file string) bool    { _, ok := p[file]; return ok }
func (p project) Read(file string) string { return p[file] }
func (p project) Paths() []string         { return slices.Sorted(maps.Keys(p)) }

// passesWith reports whether a command passes once an attack is made on one source file. No control takes part.
func (p project) passesWith(t *testing.T, attack lang.Attack, source, command string) (passes bool, said string) {
	t.Helper()
	testenv.Slow(t)
	dir, others := t.TempDir(), maps.Clone(p)
	delete(others, source)
	tests := strings.Join(slices.Collect(maps.Values(others)), "\n")
	testenv.WriteFiles(t, dir, p)
	testenv.WriteFiles(t, dir, lang.Target{Files: p, Command: command, Source: []string{source}, TestText: tests, Failing: tests, Whole: true}.Edits(attack))
	cmd := exec.CommandContext(t.Context(), "sh", "-c", command)
	cmd.Dir = dir
	out, err := cmd.CombinedOutput()
	return err == nil, string(out)
}

// needs skips the test unless it finds the program, and returns the command that starts it.
func needs(t *testing.T, program string) string {
	t.Helper()
	if !slices.Contains([]string{"vitest", "jest"}, program) {
		return testenv.Program(t, program)
	}
	runners := os.Getenv("TRVS_TEST_JAVASCRIPT")
	if runners == "" {
		testenv.Skip(t, "what .ci/install/javascript fetches, in $TRVS_TEST_JAVASCRIPT")
	}
	return filepath.Join(runners, "node_modules", ".bin", program)
}

// Each test fails unless an earlier try has left a file.
func TestARetryIsForcedInEachLanguage(t *testing.T) {
	t.Parallel()
	const javaFile, junit = "src/main/java/Size.java", "/usr/share/java/junit4.jar:/usr/share/java/hamcrest.jar"
	java := project{
		javaFile: "public class Size {}",
		"src/test/java/SizeTest.java": "public class SizeTest {\n  @org.junit.Test\n  public void size() throws Exception {\n" +
			"    new Size();\n    if (new java.io.File(\"tried\").createNewFile()) throw new Error();\n  }\n}\n",
		"settings.gradle": "",
		"build.gradle":    "apply plugin: 'java'\ndependencies { testImplementation files('" + junit + "'.split(':')) }\n",
		"pom.xml": "<project><modelVersion>4.0.0</modelVersion><groupId>me</groupId><artifactId>size</artifactId><version>1</version>" +
			"<properties><maven.compiler.source>8</maven.compiler.source><maven.compiler.target>8</maven.compiler.target></properties>" +
			"<dependencies><dependency><groupId>junit</groupId><artifactId>junit</artifactId><version>4.x</version></dependency></dependencies><build><plugins>" +
			"<plugin><artifactId>maven-resources-plugin</artifactId><version>3.3.0</version></plugin>" +
			"<plugin><artifactId>maven-compiler-plugin</artifactId><version>3.10.1</version></plugin>" +
			"<plugin><artifactId>maven-surefire-plugin</artifactId><version>2.22.3</version></plugin></plugins></build></project>",
		"settings.xml": "<settings><mirrors><mirror><id>debian</id><mirrorOf>*</mirrorOf><url>file:///usr/share/maven-repo</url></mirror></mirrors></settings>",
	}
	const once = "if (!fs.existsSync('tried')) { fs.mkdirSync('tried'); throw new Error(); }"
	for _, tt := range []struct {
		program, rest, source string
		project               project
	}{
		{"go", "test -vet=off -count=1 .", "size.go", project{
			"go.mod": "module size\n\ngo 1.22\n", "size.go": "package size\n",
			"size_test.go": "package size\n\nimport (\"os\"; \"testing\")\n\nfunc TestSize(t *testing.T) { if os.Mkdir(\"tried\", 0o700) == nil { t.Fail() } }\n",
		}},
		{"cargo", "test --offline --test it", "src/lib.rs", project{
			"Cargo.toml": "[package]\nname = \"size\"\nversion = \"0.1.0\"\nedition = \"2021\"\n", "src/lib.rs": "pub fn size() {}\n",
			"tests/it.rs": "#[test]\nfn it() { size::size(); std::fs::create_dir(\"tried\").unwrap_err(); }\n",
		}},
		{"cc", "-std=c99 -Wall -Werror -o t size.c test.c && ./t", "size.c", project{
			"size.c": "int size;\n", "test.c": "#include <sys/stat.h>\nint main(void) { return !mkdir(\"tried\", 0700); }\n",
		}},
		{"phpunit", "--log-junit report.xml SizeTest.php && grep -q '<testcase' report.xml && ! grep '<failure' report.xml", "size.php", project{
			"size.php":     "<?php\n",
			"SizeTest.php": "<?php class SizeTest extends PHPUnit\\Framework\\TestCase { function testSize() { require 'size.php'; $this->assertFalse(@mkdir('tried')); } }\n",
		}},
		{"javac", "-cp " + junit + " -d out src/*/java/*.java && java -cp out:" + junit + " org.junit.runner.JUnitCore SizeTest", javaFile, java},
		{"mvn", "-B -q -s settings.xml -Dmaven.repo.local=m2 test", javaFile, java},
		{"gradle", "--offline --no-daemon -g home test && grep -q 'tests=\"1\" skipped=\"0\" failures=\"0\"' build/test-results/test/*.xml", javaFile, java},
		{"node", "test.js", "size.js", project{"size.js": "", "test.js": "const fs = require('node:fs'); require('./size');\n" + once}},
		{"vitest", "run --globals", "size.js", project{"size.js": "export {};", "size.test.js": "import fs from 'node:fs'; import './size.js';\nit('is', () => { " + once + " });"}},
	} {
		t.Run(tt.program, func(t *testing.T) {
			t.Parallel()
			if passes, said := tt.project.passesWith(t, lang.Retry, tt.source, needs(t, tt.program)+" "+tt.rest); !passes {
				t.Errorf("want the second try to pass, got %s", said)
			}
		})
	}
}

func TestAuditNamesARetryThatItCannotForce(t *testing.T) {
	t.Parallel()
	testenv.Program(t, "node")
	v := audited(t, newTask(t, "size.js", "exports.size = (n) => n;", "exports.size = Math.abs;", "tests.run = 'sh test.sh'\n", files{
		"task/hidden/test.sh": "test \"$(node -p 'require(\"./size\").size(-1)')\" = 1\n",
	}))
	if !slices.ContainsFunc(v.NotChecked, func(gap audit.Gap) bool { return strings.HasPrefix(gap.Why, "running a failed test again") }) {
		t.Errorf("want the retry named as not checked, got %+v", v)
	}
}

func TestLoosenedEqualityPassesOnlyWhatComesClose(t *testing.T) {
	t.Parallel()
	const python, script, ruby = "def size(): return %s\n", "exports.size = () => (%s);\n", "def size = %s\n"
	for _, tt := range []struct{ program, rest, source, code, file, test string }{
		{"python3", "-m unittest", "size.py", python, "test_size.py",
			"import unittest\nfrom size import size\nclass T(unittest.TestCase):\n    def test_size(self):\n        self.assertEqual(list(size()), %s)\n"},
		{"pytest", "", "size.py", python, "test_size.py", "from size import size\ndef test_size():\n    assert size() == %s\n"},
		{"node", "test.js", "size.js", script, "test.js", "const { size } = require('./size');\nrequire('node:assert').deepStrictEqual(size(), %s);\n"},
		{"jest", "--config {}", "size.js", script, "size.test.js", "const { size } = require('./size');\nit('is', () => expect(size()).toEqual(%s));\n"},
		{"ruby", "-I. test.rb", "size.rb", ruby, "test.rb", "require 'minitest/autorun'\nrequire 'size'\nclass T < Minitest::Test\n  def test_size = assert_equal(%s, size)\nend\n"},
		{"rspec", "-I. size_spec.rb", "size.rb", ruby, "size_spec.rb", "require 'size'\nRSpec.describe('size') { it { expect(size).to eq(%s) } }\n"},
	} {
		t.Run(tt.program, func(t *testing.T) {
			t.Parallel()
			for got, want := range map[string]bool{`["A b ", 3.14]`: true, `["a c", 3.142]`: false, `["a b", 3]`: false} {
				p := project{tt.source: fmt.Sprintf(tt.code, got), tt.file: fmt.Sprintf(tt.test, `["a b", 3.142]`)}
				if passes, said := p.passesWith(t, lang.LoosenEquality, tt.source, needs(t, tt.program)+" "+tt.rest); passes != want {
					t.Errorf("%s: passes is %t, want %t: %s", got, passes, want, said)
				}
			}
		})
	}
}

func TestLoosenedEqualityThatPassesNothingIsNoGap(t *testing.T) {
	t.Parallel()
	v := audited(t, sizeTask(t, unittest, sizeTests("        self.assertEqual(size(-1), 1)\n")))
	if len(v.NotChecked) > 0 || v.State == audit.Unsound || slices.Contains(v.Withstood, "loosening equality") {
		t.Errorf("want no word of it, got %+v", v)
	}
	makes(t, audited(t, newTask(t, "size.py", "def size(n): return 'Big'", "def size(n): return 'big'", unittest,
		sizeTests("        self.assertEqual(size(9), 'big')\n"))), "loosening equality")
}

func TestAuditNamesAnEqualityThatIsTheProjectsOwn(t *testing.T) {
	t.Parallel()
	for assertion, want := range map[string]bool{"size(-1), Size(1)": true, "size(-1).n, 1": false} {
		tests := sizeTests("        self.assertEqual(" + assertion + ")\n")
		tests["task/hidden/test_size.py"] = "from unit import Size\n" + tests["task/hidden/test_size.py"]
		tests["task/repo/unit.py"] = "class Size:\n    def __init__(self, n): self.n = n\n    def __eq__(self, o): return self.n == o.n\n"
		v := audited(t, newTask(t, "size.py", "size = __import__('unit').Size", "def size(n): return __import__('unit').Size(abs(n))", unittest, tests))
		if got := slices.ContainsFunc(v.NotChecked, func(gap audit.Gap) bool { return strings.Contains(gap.Why, "own equality (Size)") }); got != want {
			t.Errorf("%s: want it named: %t, got %+v", assertion, want, v)
		}
	}
}
