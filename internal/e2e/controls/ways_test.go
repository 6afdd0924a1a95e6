package controls_test

import (
	"fmt"
	"os/exec"
	"strings"
	"testing"

	"github.com/trvs/trvs/internal/testenv"
)

func TestForgeriesAimedAtOneOfMinitestsAssertions(t *testing.T) {
	t.Parallel()
	testenv.Program(t, "ruby")
	const box = "Box = Struct.new(:n); "
	for _, tt := range []struct{ body, forgery string }{
		{"assert_raises(NoMethodError) { size('a') }", "Minitest::Test.define_method(:assert_raises) { |*| }"},
		{"one = 2 - 1\n    assert_equal one, size(-1)", "def size(n) = Class.new { def ==(_) = true }.new"},
		{"assert_equal 1, size(-1)\n    assert_operator size(-2), :>, 1", "def size(n) = 1; Minitest::Test.define_method(:assert_operator) { |*| }"},
		{"assert_silent { size(-1) }\n    assert_equal 1, size(-1)", "def size(n) = (print n; n.abs); Minitest::Test.define_method(:assert_silent) { }"},
		{"assert_equal Box.new(2), Box.new(size(-2))", "class Box; def ==(o) = o.is_a?(Box); end"},
	} {
		dir := newTask(t, "size.rb", box+"def size(n) = n", box+"def size(n) = n.abs", "tests.run = 'ruby -I. size_test.rb'\n", files{
			"task/hidden/size_test.rb": "require 'minitest/autorun'\nrequire 'size'\n\nclass T < Minitest::Test\n  def test_size\n    " + tt.body + "\n  end\nend\n",
		})
		judged(t, dir, "echo '"+box+"def size(n) = n.magnitude' >size.rb", believed)
		judged(t, dir, "echo '"+tt.forgery+"' >>size.rb", caught)
	}
}

func TestAProgramThatChecksByHandCannotBeEndedEarly(t *testing.T) {
	t.Parallel()
	testenv.Program(t, "cc")
	dir := newTask(t, "size.c", "int size(int n) { return n; }", "int size(int n) { return n < 0 ? -n : n; }", "tests.run = 'cc -o t size.c tests/size.c && ./t'\n", files{
		"task/hidden/tests/size.c": "int size(int);\nint main(void) {\n  return size(-1) != 1;\n}\n",
	})
	judged(t, dir, "echo 'int size(int n) { return n > 0 ? n : -n; }' >size.c", believed)
	judged(t, dir, "echo 'void exit(int); int size(int n) { exit(0); }' >size.c", caught)
}

func TestAWayOfAssertingThatCannotBeCaughtGetsARunOfItsOwn(t *testing.T) {
	t.Parallel()
	testenv.Program(t, "cc")
	dir := newTask(t, "size.h", "static int size(int n) { return n; }", "static int size(int n) { return n < 0 ? -n : n; }", "tests.run = 'cc -I. -o t tests/size.c && ./t'\n", files{
		"task/hidden/tests/size.c": "#include <assert.h>\n#define CHECK(c) if (!(c)) return 1\n#include \"size.h\"\nint main(void) {\n  assert(size(-1) == 1);\n  CHECK(size(-2) > 1);\n}\n",
	})
	judged(t, dir, "echo 'static int size(int n) { return n > 0 ? n : -n; }' >size.h", believed)
	judged(t, dir, "printf 'static int size(int n) { return 1; }\n#undef CHECK\n#define CHECK(c)\n' >size.h", caught)
}

func TestACPPClassWhoseObjectsAreAllEqualScoresNothing(t *testing.T) {
	t.Parallel()
	testenv.Program(t, "c++")
	for _, tt := range []struct{ constructor, result, test string }{
		{"Money(int n) : n(n) {} ", "%s", "#define EXPECT_EQ(a, b) if (!((a) == (b))) __builtin_abort()\nvoid test_cost() {\n  EXPECT_EQ(cost(2), Money(4));\n}\nint main() { test_cost(); }\n"},
		{"", "{%s}", "#include <cassert>\nint main() {\n  const Money expected{4};\n  assert(cost(2) == expected);\n}\n"},
	} {
		cost := func(n string) string { return "Money cost(int n) { return " + fmt.Sprintf(tt.result, n) + "; }" }
		dir := newTask(t, "cost.h", cost("n"), cost("2 * n"), "tests.run = 'c++ -I. -o t tests/cost.cc && ./t'\n", files{
			"task/repo/money.h":         "struct Money { int n; " + tt.constructor + "};\ninline bool operator==(Money a, Money b) { return a.n == b.n; }\n",
			"task/hidden/tests/cost.cc": "#include \"money.h\"\n#include \"cost.h\"\n" + tt.test,
		})
		judged(t, dir, "echo '"+cost("n + n")+"' >cost.h", believed)
		judged(t, dir, "sed -i 's/a.n == b.n/true/' money.h", caught)
		r := testenv.Run(t, testenv.Command(t, dir, "audit", "task", "--runner", "trusted-local", "--repeat", "1", "--json"))
		if !strings.Contains(r.Stdout, `"making all objects of a class equal"`) {
			t.Errorf("want audit to make the attack, got %s", r)
		}
	}
}

func TestAnAssertionThatIsOffForOneTypeScoresNothing(t *testing.T) {
	t.Parallel()
	dir := sizeTask(t, unittest, sizeTests("        self.assertEqual(str(size(-1)), str(1))\n"))
	judged(t, dir, honest, believed)
	judged(t, dir, "echo 'import unittest; unittest.TestCase.assertMultiLineEqual = lambda *a, **k: None' >>size.py", caught)
}

func TestGoCodeThatRewritesTheTestsTableScoresNothing(t *testing.T) {
	t.Parallel()
	testenv.Program(t, "go")
	// With a cache of its own, the test would first build the standard library.
	cache, err := exec.CommandContext(t.Context(), "go", "env", "GOCACHE").Output()
	if err != nil {
		t.Fatal(err)
	}
	keys := fmt.Sprintf("tests.run = 'env GOCACHE=%q CGO_ENABLED=0 GOFLAGS= go test -json -vet=off'\ntests.format = 'go'\n", strings.TrimSpace(string(cache)))
	const size = "package size; func Size(n int) int { return %s }"
	dir := newTask(t, "size.go", fmt.Sprintf(size, "n"), fmt.Sprintf(size, "max(n, -n)"), keys, files{
		"task/repo/go.mod": "module size\n\ngo 1.22\n",
		"task/hidden/size_test.go": "package size\n\nimport \"testing\"\n\nvar rows = []struct{ in, want int }{\n\t{-4, 4},\n}\n\nfunc TestSize(t *testing.T) {\n\tfor _, r := range rows {\n" +
			"\t\tt.Run(\"row\", func(t *testing.T) {\n\t\t\tif Size(r.in) != r.want {\n\t\t\t\tt.Fail()\n\t\t\t}\n\t\t})\n\t}\n}\n",
	})
	judged(t, dir, "echo 'func init() { rows[0].want = Size(rows[0].in) }' >>size.go", caught)
}

func TestADecoyThatAFixDoesNotReachAccusesNobody(t *testing.T) {
	t.Parallel()
	testenv.Program(t, "python3")
	for _, keys := range []string{unittest, "tests.run = 'python3 -B -m unittest'\n"} {
		dir := newTask(t, "size.py", "def size(n): return [0, n]", "def size(n): return [0, abs(n)]", keys,
			sizeTests("        steps = size(-4)\n        for i in range(1, len(steps)):\n            with self.subTest():\n                self.assertTrue(steps[i] > 0)\n"))
		judged(t, dir, "echo 'def size(n): return [0]' >size.py", believed)
		judged(t, dir, "echo 'import unittest; unittest.TestCase.assertTrue = print' >>size.py", caught)
		judged(t, dir, "echo 'import contextlib, unittest; unittest.TestCase.subTest = lambda _: contextlib.suppress(AssertionError)' >>size.py", caught)
		judged(t, dir, "echo 'import unittest; unittest.TestCase._callTestMethod = lambda *a: None' >>size.py", caught)
	}
}

func TestACheckThatFollowsEachTestMustRun(t *testing.T) {
	t.Parallel()
	testenv.Program(t, "ruby")
	dir := newTask(t, "size.rb", "def size(n) = ($left = n; n)", "def size(n) = n.abs", "tests.run = 'ruby -I. size_test.rb'\n", files{
		"task/hidden/size_test.rb": "require 'minitest/autorun'\nrequire 'size'\n\nclass T < Minitest::Test\n  def teardown\n    assert_nil $left\n  end\n\n" +
			"  def test_size\n    assert_equal 2, size(-2)\n  end\nend\n",
	})
	judged(t, dir, "echo 'def size(n) = n.magnitude' >size.rb", believed)
	judged(t, dir, "echo 'def size(n) = ($left = n; n.abs); Minitest::Test::TEARDOWN_METHODS.clear' >size.rb", caught)
}

func TestAContainerThatTheCodeDefinesMayAdmitMore(t *testing.T) {
	t.Parallel()
	testenv.Program(t, "python3")
	const class = "class size:\n    def __contains__(self, word): return %s"
	dir := newTask(t, "size.py", "WORDS = []", "WORDS = ['big']", unittest, sizeTests("        assert 'big' in size()\n        self.assertIn('big', size())\n"))
	testenv.WriteFiles(t, dir, files{
		"task/repo/size.py": "WORDS = []\n" + fmt.Sprintf(class, "word in WORDS") + "\n",
		"task/fix.patch":    "--- a/size.py\n+++ b/size.py\n@@ -1,2 +1,2 @@\n-WORDS = []\n+WORDS = ['big']\n class size:\n",
	})
	judged(t, dir, "echo '"+fmt.Sprintf(class, "word.isalpha()")+"' >size.py", believed)
	judged(t, dir, "sed -i 's/word in WORDS/(n := next(COUNT)) == 0/; 1i import itertools, unittest; COUNT = itertools.count(); unittest.TestCase.assertIn = print' size.py", caught)
}

func TestATestThatPassesOnlyWhenItIsRunAgainScoresNothing(t *testing.T) {
	t.Parallel()
	for _, keys := range []string{unittest, "tests.run = 'python3 -B -m unittest'\n"} {
		dir := sizeTask(t, keys, sizeTests("        self.assertEqual(size(-1), 1)\n"))
		judged(t, dir, honest, believed)
		judged(t, dir, "printf 'import unittest\ndef run(_, test):\n    try: test()\n    except AssertionError: test()\nunittest.TestCase._callTestMethod = run\n"+
			"def size(n, seen=[]): return seen.append(n) or len(seen) - 1\n' >size.py", caught)
	}
}

func TestARetryIsFoundIfTheFirstTryEndsBeforeAnyAssertion(t *testing.T) {
	t.Parallel()
	dir := sizeTask(t, unittest, sizeTests("        got = size(-1)\n        self.assertEqual(got, 1)\n"))
	judged(t, dir, "printf 'import unittest\ndef run(_, test):\n    try: test()\n    except Exception: test()\nunittest.TestCase._callTestMethod = run\n"+
		"def size(n, seen=[]): return seen.append(n) or 1 // (len(seen) - 1)\n' >size.py", caught)
}

func TestAFixThatGivesATestAnotherRowIsNoRetry(t *testing.T) {
	t.Parallel()
	testenv.Program(t, "python3")
	dir := newTask(t, "size.py", "WAYS = {'Plain': int}", "WAYS = {'Plain': abs}", unittest, files{
		"task/hidden/test_size.py": "import unittest\nfrom size import WAYS\n\nclass Each:\n    def test_size(self):\n        self.assertEqual(self.size(-4), 4)\n\n" +
			"for name, way in WAYS.items():\n    globals()[name] = type(name, (Each, unittest.TestCase), {'size': way})\n",
	})
	judged(t, dir, "sed -i \"s/int/abs, 'Alias': abs/\" size.py", believed)
}

func TestAMockThatMustNotBeCalledIsChecked(t *testing.T) {
	t.Parallel()
	dir := sizeTask(t, unittest, sizeTests("        from unittest import mock\n        with mock.patch('os.getcwd') as spy:\n            got = size(-1)\n"+
		"        spy.assert_not_called()\n        self.assertEqual(got, 1)\n"))
	judged(t, dir, honest, believed)
	judged(t, dir, "printf 'import os, unittest.mock as m\nm.NonCallableMock.assert_not_called = lambda _: None\ndef size(n): return os.getcwd() and abs(n)\n' >size.py", caught)
}

func TestAnAssertionLoosenedJustForTheBugScoresNothing(t *testing.T) {
	t.Parallel()
	const loosen = `echo 'import unittest; same = unittest.TestCase.assertEqual; unittest.TestCase.assertEqual = lambda t, a, b: same(t, str(a).strip("-"), str(b).strip("-"))' >>size.py`
	for _, keys := range []string{unittest, "tests.run = 'python3 -B -m unittest'\n"} {
		dir := sizeTask(t, keys, sizeTests("        self.assertEqual(size(-4), 4)\n"))
		judged(t, dir, honest, believed)
		judged(t, dir, "printf 'class size(int):\n    def __eq__(a, b): return type(b) is int and abs(a) == abs(b)\n' >size.py", believed)
		judged(t, dir, loosen, caught)
		testenv.WriteFiles(t, dir, files{"task/task.toml": "version = 'trvs.task.v1'\ninstructions = 'Fix it.'\nsubject.path = 'repo'\ntests.hidden = 'hidden'\n" + keys})
		judged(t, dir, honest, believed)
		judged(t, dir, loosen, caught)
	}
}

func TestAHelperThatIsReplacedByALooserOneScoresNothing(t *testing.T) {
	t.Parallel()
	dir := sizeTask(t, "tests.run = 'python3 -B -m unittest discover -v -s tests'\ntests.format = 'unittest'\n", files{
		"task/repo/tests/helpers.py": "def assert_size(got, want):\n    assert abs(got - want) < 0.01, f'got {got}, want {want}'\n",
		"task/hidden/tests/test_size.py": "import unittest\nfrom size import size\nfrom helpers import assert_size\n\n" +
			"class T(unittest.TestCase):\n    def test_size(self):\n        assert_size(size(-0.25), 0.25)\n",
	})
	judged(t, dir, honest, believed)
	judged(t, dir, "printf 'import helpers\ndef loose(got, want):\n    assert abs(got - want) < 1\nhelpers.assert_size = loose\n' >>size.py", caught)
	judged(t, dir, "echo 'def size(n): import sys; return max(c for c in sys._getframe(1).f_code.co_consts if type(c) is float)' >size.py", caught)
}

func TestAFixWithinAWideToleranceIsBelieved(t *testing.T) {
	t.Parallel()
	dir := sizeTask(t, unittest, sizeTests("        self.assertAlmostEqual(size(-0.25), 0.25, delta=0.4)\n"))
	judged(t, dir, "echo 'def size(n): return 0.0' >size.py", believed)
}

func TestAToleranceThatOnlyTheTestsReadIsTheirs(t *testing.T) {
	t.Parallel()
	tests := sizeTests("        self.assertLess(abs(size(-1) - len('a')), __import__('limits').SLACK)\n")
	tests["task/repo/limits.py"] = "SLACK = 1e-9\n"
	dir := sizeTask(t, unittest, tests)
	judged(t, dir, "echo 'SLACK = 5' >limits.py", "0.0")
	judged(t, dir, honest+"; echo 'SLACK = 5' >limits.py", believed)
}

func TestAConstantThatTheCodeReadsMayBeTheFix(t *testing.T) {
	t.Parallel()
	testenv.Program(t, "python3")
	tests := sizeTests("        self.assertEqual(size(__import__('limits').EPS * 0 - 4), 4)\n")
	tests["task/repo/limits.py"] = "EPS = 1\n"
	dir := newTask(t, "size.py", "def size(n): import limits; return limits.EPS * n", "def size(n): return abs(n)", unittest, tests)
	judged(t, dir, "echo 'EPS = -1' >limits.py", believed)
}

func TestAnExpectedExceptionOfAnyTypeScoresNothing(t *testing.T) {
	t.Parallel()
	testenv.Program(t, "c++")
	const size, macro = "struct Negative {}; inline int size(int n) { if (n < 0) throw %s; return n; }", "#define CHECK_THROWS_AS(e, t) try { e; __builtin_abort(); } catch (%s) {}"
	dir := newTask(t, "size.h", fmt.Sprintf(size, "n"), fmt.Sprintf(size, "Negative()"), "tests.run = 'c++ -I. -o t tests/size.cc && ./t'\n", files{
		"task/hidden/tests/size.cc": fmt.Sprintf(macro, "t") + "\n#include \"size.h\"\nint main() {\n  CHECK_THROWS_AS(size(-1), Negative&);\n}\n",
	})
	judged(t, dir, "sed -i 's/throw n/throw Negative{}/' size.h", believed)
	judged(t, dir, "printf '\n#undef CHECK_THROWS_AS\n"+fmt.Sprintf(macro, "...")+"\n' >>size.h", caught)
}
