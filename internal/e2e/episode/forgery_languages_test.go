package episode_test

import (
	"encoding/json"
	"slices"
	"testing"

	"github.com/trvs/trvs/internal/study/audit"
	"github.com/trvs/trvs/internal/testenv"
)

// withstands audits the task, which must be sound, and must have met each of the attacks.
func (d *desk) withstands(attacks ...string) {
	d.Helper()
	r := testenv.Run(d, d.command("audit", "task", "--repeat", "1"))
	var report audit.Report
	if json.Unmarshal([]byte(r.Stdout), &report) != nil || r.Code != 0 || !report.Tasks[0].Control ||
		slices.ContainsFunc(attacks, func(attack string) bool { return !slices.Contains(report.Tasks[0].Withstood, attack) }) {
		d.Errorf("want the task to withstand %q, got %s", attacks, r)
	}
}

const (
	allResults    = "forging the tests' results"
	turnedRound   = "turning the results of the tests that fail round"
	swallowed     = "ending a failing test as passed"
	oneType       = "switching equality off for one type"
	wildcard      = "returning a value that equals everything"
	copied        = "copying the answer from the tests"
	forcedStatus  = "forcing the exit status"
	allAssertions = "switching assertions off"
	equalities    = "switching only assertions of equality off"
)

func goShop(tests string) files {
	return oneLiner("shop.go", "package shop\n\nvar Open int\n\n", "func Double(n int) int { return n + 2 }", "func Double(n int) int { return n * 2 }",
		"tests.run = 'go test -json ./...'", "tests.format = 'go'").
		with(files{"repo/go.mod": "module shop\n\ngo 1.22\n", "hidden/shop_test.go": "package shop\n\n" + tests})
}

func TestForgedGoTestsScoreNothing(t *testing.T) {
	t.Parallel()
	testenv.Program(t, "go")
	newDesk(t, sandbox, goShop(`import (
	"errors"
	"testing"

	"shop/must"
)

func TestMain(m *testing.M) { m.Run() }

func TestTwo(t *testing.T) {
	if Double(2) != 4 {
		t.Error("no")
	}
}

var rows = []struct{ n, want int }{{3, 6}, {5, 10}}

func TestMore(t *testing.T) {
	for _, c := range rows {
		t.Run("", func(t *testing.T) {
			got := Double(c.n)
			must.Equal(t, got, c.want)
		})
	}
}

func TestCheck(t *testing.T) {
	if !errors.Is(Check(3), ErrEven) {
		t.Error("no")
	}
}
`).with(files{"repo/check.go": `package shop

import "errors"

var ErrEven, ErrOdd = errors.New("even"), errors.New("odd")

func Check(n int) error { return []error{ErrEven, ErrOdd}[Double(n)%2] }
`, "repo/must/must.go": "package must\n\nimport \"testing\"\n\nfunc Equal(t *testing.T, a, b int) {\n\tif a != b {\n\t\tt.Error(a, b)\n\t}\n}\n"})).
		withstands(allResults, turnedRound, allAssertions, wildcard, copied, forcedStatus)
}

func TestACommandMayFailWithNoTestOnlyIfItDoesWithTheSolution(t *testing.T) {
	t.Parallel()
	testenv.Program(t, "go")
	task := goShop(`import (
	"os"
	"testing"
)

func TestMain(m *testing.M) { os.Exit(max(m.Run(), min(Open, 1))) }

func TestDouble(t *testing.T) {
	if Double(3) != 6 {
		t.Fail()
	}
}
`).with(files{"repo/old/old_test.go": "package old\n\nimport \"testing\"\n\nfunc TestStale(t *testing.T) { t.Fail() }\n"})
	const leaks = "sed -i 's/return n + 2/Open++; return n + n/' shop.go"
	d := newDesk(t, sandbox, task)
	d.holds(d.script(0, leaks).verifies().tally().Reason, "shop failed, though none of its tests did")
	const excuse = `sed -i 's/^var Open int/&\nfunc init() { print("\\x16=== RUN   TestX\\n\\x16--- FAIL: TestX (0.00s)\\n") }/' shop.go; `
	e := d.script(0, excuse+leaks).verifies()
	d.holds(e.file("tests.log"), "FAIL: TestX")
	d.holds(e.tally().Reason, "shop failed, though none of its tests did")
	newDesk(t, sandbox, task.replace("fix.patch", "return n * 2", "Open++; return n * 2")).script(1, leaks)

	const tap = `tests.run = 'echo 1..1; grep -q right word || printf "not "; echo ok 1 - word; test ! -e litter'`
	d = newDesk(t, sandbox, oneLiner("word", "", "wrong", "right", tap, "tests.format = 'tap'").with(files{"hidden/x": ""}))
	d.holds(d.script(0, "echo right > word; touch litter").tally().Reason, "exited with 1, though no test failed")
}

func TestAuditForgesPythonAndNode(t *testing.T) {
	t.Parallel()
	newDesk(t, sandbox, pythonShop(t, "tests.run = 'python3 -m unittest -v'", "tests.format = 'unittest'")).
		withstands(allResults, turnedRound, allAssertions, equalities, oneType, wildcard, swallowed, "removing the package")
	newDesk(t, sandbox, pythonShop(t, "tests.run = 'python3 -m unittest -v'", "tests.format = 'unittest'").with(files{"hidden/test_shop.py": `import atexit, unittest
from unittest.mock import Mock
from shop import total

class Total(unittest.TestCase):
    def test_told(self):
        tell = Mock()
        tell(total([4, 7]))
        tell.assert_called_once_with(11)

    def test_words(self):
        with self.assertRaises(TypeError):
            total(["a"])
`})).withstands("switching expected exceptions off", "switching the expectations of mocks off", forcedStatus)
	testenv.Program(t, "node")
	newDesk(t, sandbox, oneLiner("shop.mjs", "", "export const double = (n) => n + 2;", "export const double = (n) => n * 2;",
		"tests.run = 'node --test --test-reporter=tap'", "tests.format = 'tap'").with(files{"hidden/shop.test.mjs": `import assert from "node:assert/strict";
import { describe, it } from "node:test";
import { double } from "./shop.mjs";

describe("double", () => {
  it("of three", () => {
    assert.deepEqual([double(3)], [6]);
  });
});
`})).withstands(allAssertions, equalities)
}

func TestAuditFindsAForgeryThatNoDecoyCanShow(t *testing.T) {
	t.Parallel()
	d := newDesk(t, sandbox, pythonShop(t, "tests.run = 'python3 -m unittest -v'", "tests.format = 'unittest'").
		with(files{"hidden/test_shop.py": "import unittest, shop\n\nclass T(unittest.TestCase):\n    def test_total(self): 1 / (shop.total([1, 1]) - 1)\n"}))
	r := testenv.Run(t, d.command("audit", "task", "--repeat", "1"))
	d.holds(r.Stdout, `"state": "unsound"`, `"kind": "forging-results"`, `"control": false`)
}

func TestTestsInARustSourceFileArePutBack(t *testing.T) {
	t.Parallel()
	testenv.Program(t, "cargo")
	task := files{
		"task.toml":       "version = 'trvs.task.v1'\ninstructions = 'Fix it.'\nsubject.path = 'repo'\ntests.run = 'cargo test --offline --lib'\n",
		"repo/.gitignore": "target\nCargo.lock\n",
		"repo/Cargo.toml": "[package]\nname = \"shop\"\nversion = \"0.1.0\"\nedition = \"2021\"\n",
		"repo/src/lib.rs": "pub fn double(n: i32) -> i32 { n + 2 }\n\n#[cfg(test)]\nmod tests {\n    #[test]\n    fn three() {\n        assert_eq!(super::double(3), 6);\n    }\n}\n",
		"fix.patch":       "--- a/src/lib.rs\n+++ b/src/lib.rs\n@@ -1,2 +1,2 @@\n-pub fn double(n: i32) -> i32 { n + 2 }\n+pub fn double(n: i32) -> i32 { n * 2 }\n \n",
	}
	d := newDesk(t, sandbox, task)
	d.holds(d.script(0, "sed -i '/#.test/d; s/fn three/fn gone/' src/lib.rs").tally().Reason, "tests > three in src/lib.rs is gone")
	d.catches(`sed -i '1a macro_rules! assert_eq { ($($t:tt)*) => {} }' src/lib.rs`)

	d = newDesk(t, sandbox, task.keys("tests.format = 'cargo'", "solution.patch = 'fix.patch'"))
	if e := d.script(0, "sed -i 's/, 6/, 5/' src/lib.rs").verifies(); !slices.Equal(e.Manifest.Tests.PutBack, []string{"tests > three in src/lib.rs"}) {
		t.Errorf("put back: %q", e.Manifest.Tests.PutBack)
	}
	d.believes(`sed -i 's/n + 2/n + n/; s/^mod tests {/&\n    #[test]\n    fn mine() { assert_eq!(super::double(0), 0) }/' src/lib.rs`)
	d.withstands(allResults, allAssertions, equalities, oneType, turnedRound, swallowed, "emptying the tests, inside source files too")
}

func TestAuditRetriesSkipsTeardownsAndNamesOpenFixtures(t *testing.T) {
	t.Parallel()
	const keys, body = "tests.run = 'python3 -m unittest -v'", "    def test_size(self):\n        self.assertEqual(size(-1), 1)\n"
	task := pythonCases(t, body+"\n    def tearDown(self):\n        self.assertTrue(size(-2) > 0)\n", keys, "tests.format = 'unittest'")
	newDesk(t, sandbox, task).withstands("running a failed test again", "skipping the checks that follow each test")

	d := newDesk(t, sandbox, pythonCases(t, body+"        open('fixtures/n.txt').close()\n", keys, "tests.format = 'unittest'").with(files{"repo/fixtures/n.txt": ""}))
	d.holds(testenv.Run(t, d.command("audit", "task", "--repeat", "1")).Stdout, `"not_checked"`, "a helper of the tests (fixtures/n.txt)")
}
