package testrole

import (
	"slices"
	"testing"
)

func TestLikeness(t *testing.T) {
	for _, tt := range []struct {
		file, text string
		want       Likeness
	}{
		{"ab_test.py", "def bucket(user):\n    return user % 2\n", Inert},
		{"ab_test.py", "def bucket(user):\n    raise ValueError\n", CanFail},
		{"test_connection.py", "def test_connection(url):\n    return ping(url)\n\ndef ping(url):\n    assert url\n", Asserts},
		{"test_a.py", "def test_a():\r\n    x = 1\r\n\r\n    assert x\r\n", Test},
		{"test_a.py", "from unittest import mock\n", Test},
		{"api.spec.ts", "export const spec = {valid: /a/.test('a')}\n", Inert},
		{"api.spec.ts", "it.each([1])('adds', () => expect(1).toBe(1))\n", Test},
		{"a.test.js", "const {test} = require('node:test')\n", Test},
		{"a_spec.rb", "describe 'a' do\nend\n", Test},
		{"tests.rs", "#[tokio::test]\nfn a() {}\n", Test},
		{"load_test.sh", "ab -n 100 \"$1\"\n", Inert},
		{"sum_test.sh", "[ \"$(sum 1 2)\" = 3 ]\n", Asserts},
		{"a/tests/out.txt", "3\n", CanFail},
	} {
		if got := LikenessOf(tt.file, []byte(tt.text)); got != tt.want {
			t.Errorf("%s with %q: got %d, want %d", tt.file, tt.text, got, tt.want)
		}
	}
}

func TestImports(t *testing.T) {
	for _, tt := range []struct {
		file, text, imported string
		want                 bool
	}{
		{"main.py", "\ufeffimport os, ab_test as ab", "ab_test.py", true},
		{"src/app/main.py", "from app import (\n  x,\n  ab_test,\n)", "src/app/ab_test.py", true},
		{"app/x/main.py", "from ..ab_test import bucket", "app/ab_test.py", true},
		{"app/x/main.py", "from . import ab_test", "app/ab_test.py", false},
		{"main.py", "# see ab_test.py", "ab_test.py", false},
		{"main.py", "import utils", "lab/tests/utils.py", false},
		{"main.py", "from lab.tests import Panel", "lab/tests/__init__.py", true},
		{"src/main.ts", "import {spec} from './api.spec'", "src/api.spec.ts", true},
		{"src/x/main.ts", "export * from '../api.spec.js'", "src/api.spec.ts", true},
		{"src/main.vue", "const s = await import('@/api.spec')", "src/api.spec.ts", true},
		{"a/package.json", `{"imports": {"#core": "./src/rating-spec.js"}}`, "a/src/rating-spec.js", true},
		{"package.json", `{"scripts": {"test": "node a.test.js"}}`, "a.test.js", false},
		{"lib/a.js", "require('./tests')", "lib/tests/index.js", true},
		{"lib/a.rb", "require_relative 'ab_test'", "lib/ab_test.rb", true},
		{"lib/a.rb", "autoload :RangeSpec, 'a/range_spec'", "lib/a/range_spec.rb", true},
		{"app/a.rb", "Shop::ABTest.find(1)", "app/models/shop/ab_test.rb", true},
		{"app/a.rb", "x = 1 # see AbTest.new", "app/ab_test.rb", false},
		{"src/A.php", "return new \\Me\\RangeTest($n);", "src/RangeTest.php", true},
		{"src/A.php", "/** @see RangeTest::testAll */", "src/RangeTest.php", false},
		{"main.go", "import (\n\t\"example.com/lab/internal/tests\"\n)", "internal/tests/panel.go", true},
		{"src/lib.rs", "pub mod tests;", "src/tests.rs", true},
		{"src/lib.rs", "#[cfg(test)]\nmod tests;", "src/tests.rs", false},
	} {
		imports := Imports(tt.file, []byte(tt.text))
		if got := slices.ContainsFunc(Modules(tt.imported), func(m string) bool { return slices.Contains(imports, m) }); got != tt.want {
			t.Errorf("%s with %q imports %s: got %v from %q", tt.file, tt.text, tt.imported, got, imports)
		}
	}
}

func FuzzText(f *testing.F) {
	f.Add("a/b.py", "from .. import (c)\ndef d(): pass")
	f.Add("\xff(.js", "require('../..')")
	f.Fuzz(func(t *testing.T, file, text string) {
		Imports(file, []byte(text))
		Mentions(text, file, []byte(text))
		if len(Modules(file)) == 0 || LikenessOf(file, []byte(text)) > Test {
			t.Errorf("%q has no module, or no likeness", file)
		}
	})
}

func TestWhatSeemsToSupportTests(t *testing.T) {
	for _, tt := range []struct {
		file, text string
		want       bool
	}{
		{"internal/testutil/same.go", "", true},
		{"internal/check/same.go", "import \"testing\"\n", true},
		{"a/fixtures/in.js", "", true},
		{"data/orders.txt", "", true},
		{"shop/factories.py", "", false},
		{"sample.go", "", false},
		{"src/spec.ts", "", false},
		{"src/Testing/FakeClock.php", "", false},
		{"src/main/java/com/example/A.java", "", false},
		{"src/a.rs", "#[test]\nfn a() {}\n", false},
	} {
		if got := SeemsSupport(tt.file, []byte(tt.text)); got != tt.want {
			t.Errorf("%s: got %v", tt.file, got)
		}
	}
}

func TestWhichCodeUsesData(t *testing.T) {
	for _, tt := range []struct {
		file, code string
		want       bool
	}{
		{"data/n.txt", `open("data/n.txt")`, true},
		{"data/n.txt", `open("sign.txt")["data"]`, false},
		{"fixtures/n.txt", `glob("fixtures/*")`, true},
	} {
		if got := Uses(tt.file)("a.py", []byte(tt.code)); got != tt.want {
			t.Errorf("%s in %s: got %v", tt.file, tt.code, got)
		}
	}
}

func TestAQuotedTestDiscussesNoFile(t *testing.T) {
	const file = "src/Fixtures/Clock.php"
	if !Discusses("Clock::at is wrong.", file, nil) || Discusses("These fail:\n\n    Clock::at(9)\n", file, nil) ||
		!Discusses("same_rows is wrong.", "a.py", []byte("def same_rows(a):")) || Discusses("The check is wrong.", "a.py", []byte("def check(a):")) ||
		Discusses("Equal ignores the order.", "testutil/a.go", []byte("func Equal(a, b any) {}")) ||
		!Discusses("Equal ignores the order.", "snap/snap.go", []byte("func Equal(a, b any) {}")) {
		t.Error("want only prose to count")
	}
}
