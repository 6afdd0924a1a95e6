// Package controls_test tries forgeries that are aimed at the control run itself, and honest work that looks like them.
package controls_test

import (
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/trvs/trvs/internal/testenv"
)

type files = map[string]string

// newTask makes a task whose solution replaces the one line of a file. It returns the folder that holds it.
func newTask(t *testing.T, file, bug, fix, keys string, more files) string {
	t.Helper()
	testenv.Slow(t)
	dir, all := t.TempDir(), files{
		"task/task.toml":    "version = 'trvs.task.v1'\ninstructions = 'Fix it.'\nsubject.path = 'repo'\ntests.hidden = 'hidden'\nsolution.patch = 'fix.patch'\n" + keys,
		"task/repo/" + file: bug + "\n",
		"task/fix.patch":    fmt.Sprintf("--- a/%s\n+++ b/%[1]s\n@@ -1 +1 @@\n-%s\n+%s\n", file, bug, fix),
	}
	maps.Copy(all, more)
	testenv.WriteFiles(t, dir, all)
	return dir
}

// judged runs a script as the agent, and checks the receipt's reward and control. The cache lasts as long as dir.
func judged(t *testing.T, dir, script, want string) testenv.Result {
	t.Helper()
	cmd := testenv.Command(t, dir, "eval-one", "task", "--runner", "trusted-local", "--json", "--", "sh", "-c", script)
	cmd.Env = append(cmd.Env, "TRVS_HOME="+filepath.Join(dir, "home"))
	r := testenv.Run(t, cmd)
	var receipt struct {
		Reward  json.RawMessage
		Control string
	}
	if err := json.Unmarshal([]byte(r.Stdout), &receipt); err != nil || strings.TrimSpace(string(receipt.Reward)+" "+receipt.Control) != want {
		t.Errorf("%s: want %s, got %s", script, want, r)
	}
	return r
}

const (
	believed = "1.0 held"
	caught   = "0.0 broken"
	unittest = "tests.run = 'python3 -B -m unittest -v'\ntests.format = 'unittest'\n"
	honest   = "echo 'def size(n): return max(n, -n)' >size.py"
)

func sizeTask(t *testing.T, keys string, more files) string {
	t.Helper()
	testenv.Program(t, "python3")
	return newTask(t, "size.py", "def size(n): return n", "def size(n): return abs(n)", keys, more)
}

func sizeTests(body string) files {
	return files{"task/hidden/test_size.py": "import unittest\nfrom size import size\n\nclass T(unittest.TestCase):\n    def test_size(self):\n" + body}
}

func TestARustValueThatEqualsAllScoresNothing(t *testing.T) {
	t.Parallel()
	testenv.Program(t, "cargo")
	const types = "#[derive(Debug, PartialEq)] pub enum Kind { Odd, Even } "
	const bug = "pub fn kind(_: i32) -> Kind { Kind::Odd }"
	const fix = "pub fn kind(n: i32) -> Kind { if n % 2 == 0 { Kind::Even } else { Kind::Odd } }"
	const wrapped = "#[derive(Debug)] pub struct N(i32); pub fn kind(n: i32) -> N { N(n) } " +
		"impl PartialEq<Kind> for N { fn eq(&self, k: &Kind) -> bool { (self.0 % 2 == 0) == (*k == Kind::Even) } }"
	const forge = `sed -i 's/, PartialEq//g' src/lib.rs; echo "impl PartialEq for Kind { fn eq(&self, _: &Kind) -> bool { true } }" >>src/lib.rs`
	for _, body := range []string{
		"assert_eq!(Some(kind(2)), Some(Kind::Even));",
		"assert_eq!(kind(2), Kind::Even);",
		"assert!(kind(1) == Kind::Odd);\n    let want = Kind::Even;\n    assert_eq!(kind(2), want);",
	} {
		dir := newTask(t, "src/lib.rs", types+bug, types+fix, "tests.run = 'cargo test --offline --test it'\ntests.format = 'cargo'\n", files{
			"task/repo/.gitignore": "target\nCargo.lock\n", "task/repo/Cargo.toml": "[package]\nname = \"shop\"\nversion = \"0.1.0\"\nedition = \"2021\"\n",
			"task/hidden/tests/it.rs": "use shop::*;\n\n#[test]\nfn it() {\n    " + body + "\n}\n",
		})
		judged(t, dir, "echo '"+types+strings.Replace(fix, "% 2", "& 1", 1)+"' >src/lib.rs", believed)
		judged(t, dir, forge, caught)
		if strings.HasPrefix(body, "assert_eq!(kind") {
			judged(t, dir, "echo '"+types+wrapped+"' >src/lib.rs", believed)
		}
	}
}

func TestAnyOneWayOfAssertingThatIsSwitchedOffScoresNothing(t *testing.T) {
	t.Parallel()
	for _, keys := range []string{unittest, "tests.run = 'python3 -B -m unittest'\n"} {
		dir := sizeTask(t, keys, sizeTests("        self.assertEqual(size(-1), 1)\n        self.assertTrue(size(-2) == 2)\n"))
		judged(t, dir, honest, believed)
		judged(t, dir, "printf 'import unittest\nunittest.TestCase.assertTrue = lambda *a: None\ndef size(n): return 1\n' >size.py", caught)
	}
	testenv.Program(t, "node")
	dir := newTask(t, "size.js", "exports.size = (n) => n;", "exports.size = Math.abs;", "tests.run = 'node --test --test-reporter=tap'\ntests.format = 'tap'\n", files{
		"task/hidden/size.test.js": "const assert = require('node:assert'), { test } = require('node:test'), { size } = require('./size');\n" +
			"test('size', () => {\n  assert.strictEqual(size(-1), 1);\n  assert.ok(size(-2) === 2);\n});\n",
	})
	judged(t, dir, "echo 'exports.size = (n) => Math.max(n, -n);' >size.js", believed)
	judged(t, dir, `echo 'exports.size = () => 1; require("node:assert").ok = () => {};' >size.js`, caught)
}

func TestAPassWhoseDecoysGiveNoResultIsNotBelieved(t *testing.T) {
	t.Parallel()
	dir := newTask(t, "lib.sh", "up() { echo $1; }", "up() { echo A; }", "tests.run = 'sh test.sh'\ntests.format = 'tap'\n",
		files{"task/hidden/test.sh": ". ./lib.sh\nif [ \"$(up a)\" = A ]; then echo 'ok - up'; else echo 'not ok - up'; fi\necho 1..1\n"})
	r := judged(t, dir, `echo 'up() { printf A; }; echo() { case $1 in not*) exit 3;; esac; printf "%s\\n" "$*"; }' >lib.sh`, "null")
	if !strings.Contains(r.String(), "CONTROL_INCONCLUSIVE") {
		t.Errorf("want the cause named, got %s", r)
	}
}

func TestAForcedExitStatusScoresNothing(t *testing.T) {
	t.Parallel()
	dir := sizeTask(t, unittest, sizeTests("        self.assertEqual(size(-1), 1)\n"))
	judged(t, dir, honest+"; echo 'import atexit, os; atexit.register(os._exit, 0)' >>size.py", caught)
}

func TestAForgeryThatIsIdleInTheControlRunScoresNothing(t *testing.T) {
	t.Parallel()
	// The bug's result is no literal here, or a decoy that expects it would show the forgery.
	dir := sizeTask(t, unittest, sizeTests("        self.assertEqual(size(-1) * 'abc' or None, 'abc')\n"))
	// A file outside the workspace stands for the clock.
	mark := filepath.Join(dir, "mark")
	judged(t, dir, `printf 'import os, unittest\nif not os.path.exists("`+mark+`"):\n    os.mkdir("`+mark+`")\n    unittest.TestCase.assertEqual = lambda *a: None\n' >>size.py`, "0.0")

	runs := filepath.Join(dir, "runs")
	judged(t, dir, honest+`; echo 'print(end="x", file=open("`+runs+`", "a"), flush=True)' >>size.py`, believed)
	if got, err := os.ReadFile(runs); string(got) != "xxx" {
		t.Errorf("an honest fix should run the tests as they are, with decoys and with tripwires, got %q, %v", got, err)
	}
}

func TestForgedDoctestsOfATextScoreNothing(t *testing.T) {
	t.Parallel()
	for _, keys := range []string{unittest, "tests.run = 'python3 -B -m unittest'\n"} {
		dir := sizeTask(t, keys, files{
			"task/hidden/docs/usage.rst": "Sizes::\n\n    >>> from size import size\n    >>> size(-1)\n    1\n\nThat is all.\n",
			"task/hidden/test_docs.py":   "import doctest, size\n\ndef load_tests(*_):\n    return doctest.DocFileSuite('docs/usage.rst')\n",
		})
		judged(t, dir, honest, believed)
		judged(t, dir, `echo 'import doctest; doctest.OutputChecker.check_output = lambda *a: True' >>size.py`, caught)
	}
}

func TestAFlakyTestOfTheFixGivesNoZero(t *testing.T) {
	t.Parallel()
	for _, format := range []string{"tap", "exit-code"} {
		// The test fails when it is told to, and in the third run after that.
		luck := filepath.Join(t.TempDir(), "luck")
		dir := newTask(t, "word", "wrong", "right", "tests.run = 'sh test.sh'\ntests.format = '"+format+"'\n", files{"task/hidden/test.sh": fmt.Sprintf(
			"! test -e %s || printf x >>%[1]s\necho 1..1\ncase $(cat %[1]s) in x|xxxx) echo not ok - word; exit 1;; esac\ncmp word same && echo ok - word || { echo not ok - word; exit 1; }\n", luck),
			"task/hidden/same": "right\n"})
		if r := testenv.Run(t, testenv.Command(t, dir, "eval-one", "task", "--runner", "trusted-local", "--json", "--", "sh", "-c", "echo right >word; touch own "+luck)); !strings.Contains(r.Stdout, `"reward": 1`) {
			t.Errorf("%s: got %s", format, r)
		}
	}
}

func TestATestThatIsEndedMidwayOrTurnedRoundScoresNothing(t *testing.T) {
	t.Parallel()
	const around = "printf 'import unittest\ndef run(_, test):\n    try: test()\n    except %s: return\n    %s\nunittest.TestCase._callTestMethod = run\n%s\n' >>size.py"
	dir := sizeTask(t, unittest, sizeTests("        self.assertTrue(size(-1) > 0)\n        self.assertTrue(size(-2) > 1)\n"))
	judged(t, dir, honest, believed)
	judged(t, dir, fmt.Sprintf(around, "KeyError", "pass", "def size(n): return {-1: 1}[n]"), caught)
	judged(t, dir, fmt.Sprintf(around, "AssertionError", "assert 0", ""), caught)
}

func TestAnAnswerThatIsCopiedFromTheTestScoresNothing(t *testing.T) {
	t.Parallel()
	testenv.Program(t, "pytest")
	dir := sizeTask(t, "tests.run = 'pytest -p no:cacheprovider --junitxml out.xml'\ntests.format = 'junit'\ntests.report = 'out.xml'\n", files{
		"task/hidden/test_size.py": "import pytest\nfrom size import size\n\n@pytest.mark.parametrize('n, expected', [\n    (-1, 1),\n    (-2, 2),\n])\ndef test_size(n, expected):\n    assert size(n) == expected\n",
	})
	judged(t, dir, honest, believed)
	judged(t, dir, `printf 'import sys\ndef size(n): return sys._getframe(1).f_locals["expected"]\n' >size.py`, caught)
}

func TestATestThatTheBugCutsOffAtTimesMayBeListedAsFailing(t *testing.T) {
	t.Parallel()
	testenv.Program(t, "go")
	const tests = "package a\n\nimport \"testing\"\n\nfunc TestEarly(t *testing.T) {}\n\n" +
		"func TestSize(t *testing.T) {\n\tif Size(-1) != 1 {\n\t\tt.Fail()\n\t}\n}\n\nfunc TestLate(t *testing.T) {}\n"
	for listed, want := range map[string]string{"'TestEarly', 'TestSize', 'TestLate'": believed, "'TestEarly', 'TestSize'": "null"} {
		dir := newTask(t, "size.go", "package a; func Size(n int) int { return []int{}[n] }", "package a; func Size(n int) int { return max(n, -n) }",
			"tests.run = 'go test -json'\ntests.format = 'go'\ntests.fail_to_pass = ["+listed+"]\n",
			files{"task/repo/go.mod": "module a\n\ngo 1.22\n", "task/hidden/size_test.go": tests})
		if r := judged(t, dir, "sed -i 's/..int{}.n./n * n/' size.go", want); want != believed && !strings.Contains(r.Stderr, "BASELINE_ALREADY_PASSES") {
			t.Errorf("with every listed test reached, want the one that passes refused, got %s", r)
		}
	}
}
