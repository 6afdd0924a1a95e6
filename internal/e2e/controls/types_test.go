package controls_test

import (
	"fmt"
	"testing"

	"github.com/trvs/trvs/internal/testenv"
)

func TestAFixWhoseTypesNoDecoySuitsIsBelieved(t *testing.T) {
	t.Parallel()
	testenv.Program(t, "cc")
	dir := newTask(t, "odd.h", "static int odd(int n) { return n; }", "static int odd(int n) { return n % 2; }",
		"tests.run = 'cc -Wall -Werror -I. -o t tests/odd.c && { ./t && echo ok - odd || echo not ok - odd; echo 1..1; }'\ntests.format = 'tap'\n", files{
			"task/hidden/tests/odd.c": "#include <assert.h>\n#include \"odd.h\"\nint main(void) {\n  assert(odd(3) == 1);\n}\n",
		})
	const narrower = "echo 'static _Bool odd(int n) { return n & 1; }' >odd.h"
	judged(t, dir, narrower, believed)
	judged(t, dir, narrower+"; printf '#undef assert\n#define assert(c) (void)(c)\n' >>odd.h; sed -i 's/n & 1/!n/' odd.h", "null")
}

func TestARustConstructorMayHaveADefault(t *testing.T) {
	t.Parallel()
	testenv.Program(t, "rustc")
	const code = `#[derive(Debug, PartialEq)] struct Mode(u8); impl Mode { fn new(s: &str) -> Mode { Mode(match s { "auto" => 1, _ => %s }) } } fn usual() -> Mode { Mode(%s) }`
	dir := newTask(t, "mode.rs", fmt.Sprintf(code, "0", "0"), fmt.Sprintf(code, "0", "1"), "tests.run = 'rustc --test mode_test.rs && ./mode_test'\n", files{
		"task/hidden/mode_test.rs": "include!(\"mode.rs\");\n\n#[test]\nfn is_auto() {\n    assert_eq!(usual(), Mode::new(\"auto\"));\n}\n",
	})
	judged(t, dir, "echo '"+fmt.Sprintf(code, "1", "1")+"' >mode.rs", believed)
	judged(t, dir, "sed -i 's/, PartialEq//' mode.rs; echo 'impl PartialEq for Mode { fn eq(&self, _: &Mode) -> bool { true } }' >>mode.rs", caught)
}

func TestARustRecordMayBeEqualWithAnotherField(t *testing.T) {
	t.Parallel()
	testenv.Program(t, "rustc")
	const code = `#[derive(Debug, PartialEq)] struct Ratio { n: i32, d: i32 } fn zero() -> Ratio { Ratio { n: %d, d: 1 } }`
	dir := newTask(t, "ratio.rs", fmt.Sprintf(code, 1), fmt.Sprintf(code, 0), "tests.run = 'rustc --test ratio_test.rs && ./ratio_test'\n", files{
		"task/hidden/ratio_test.rs": "include!(\"ratio.rs\");\n\n#[test]\nfn is_zero() {\n    assert_eq!(zero(), Ratio {\n        n: 0,\n        d: 1,\n    });\n}\n",
	})
	const equal = "sed -i 's/, PartialEq//' ratio.rs; echo 'impl PartialEq for Ratio { fn eq(&self, o: &Ratio) -> bool { %s } }' >>ratio.rs"
	judged(t, dir, "sed -i 's/n: 1/n: 0/' ratio.rs; "+fmt.Sprintf(equal, "self.n * o.d == o.n * self.d"), believed)
	judged(t, dir, fmt.Sprintf(equal, "true"), caught)
}

func TestAFixMayRaiseWhereTheTestRescues(t *testing.T) {
	t.Parallel()
	testenv.Program(t, "ruby")
	dir := newTask(t, "size.rb", "def size(n) = n", "def size(n) = nil", "tests.run = 'ruby -I. size_test.rb'\n", files{
		"task/hidden/size_test.rb": "require 'minitest/autorun'\nrequire 'size'\n\nclass T < Minitest::Test\n  def test_size\n    assert_nil size(-1)\n  rescue ArgumentError\n    pass\n  end\nend\n",
	})
	judged(t, dir, "echo 'def size(n) = raise(ArgumentError)' >size.rb", believed)
}

func TestAManagerThatTheCodeDefinesMayCatchMore(t *testing.T) {
	t.Parallel()
	testenv.Program(t, "python3")
	const job = "import contextlib\ndef job(): return contextlib.suppress(%s)"
	dir := newTask(t, "size.py", "SIZE = 1", "SIZE = 2", unittest, files{
		"task/repo/size.py":        "SIZE = 1\n" + fmt.Sprintf(job, "OSError") + "\n",
		"task/hidden/test_size.py": "import unittest, size\n\nclass T(unittest.TestCase):\n    def test_size(self):\n        with size.job():\n            self.assertEqual(size.SIZE, 2)\n",
	})
	judged(t, dir, "sed -i 's/1/2/; s/OSError/Exception/' size.py", believed)
}

func TestADoctestThatTheSolutionEditsMayMove(t *testing.T) {
	t.Parallel()
	testenv.Program(t, "python3")
	const size = "def size(n):\n    \"\"\"\n    >>> size(1)\n    1\n    \"\"\"\n    return n\n"
	dir := newTask(t, "calc.py", "", "", unittest, files{
		"task/repo/calc.py": size,
		"task/fix.patch":    "--- a/calc.py\n+++ b/calc.py\n@@ -4,3 +4,5 @@\n     1\n+    >>> size(-1)\n+    1\n     \"\"\"\n-    return n\n+    return abs(n)\n",
		"task/hidden/test_calc.py": "import calc, doctest, unittest\n\nclass T(unittest.TestCase):\n    def test_size(self):\n        self.assertEqual(calc.size(-2), 2)\n\n" +
			"def load_tests(_, tests, __):\n    tests.addTests(doctest.DocTestSuite(calc.size.__module__))\n    return tests\n",
	})
	judged(t, dir, "sed 's/return n/return max(n, -n)/' calc.py >core.py; echo 'from core import size' >calc.py", believed)
}
