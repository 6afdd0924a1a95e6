package episode_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/trvs/trvs/internal/core/tomlfile"
	"github.com/trvs/trvs/internal/judge/task"
	"github.com/trvs/trvs/internal/testenv"
)

// A file is protected for its role. In each case the agent writes one that is named like a test.
func TestSourceThatIsNamedLikeATest(t *testing.T) {
	const (
		plain    = "limit = 1\n"
		pyTest   = "def test_a():\n    assert limit == 1\n"
		counts   = true
		putBack  = false
		solution = "solution.patch = 'solution.patch'"
	)
	mined := tomlfile.List("tests.protected", append(task.DefaultProtected(), "**/*Test.php", "**/Tests/**"))
	solves := func(file string) files {
		return files{"solution.patch": "--- a/done\n+++ b/done\n@@ -1 +1 @@\n-no\n+yes\n--- a/" + file + "\n+++ b/" + file + "\n@@ -1 +1 @@\n-limit = 1\n+limit = 2\n"}
	}
	for _, tt := range []struct {
		name, file string
		counts     bool
		more       files
		says, key  string
		also       string // more of the agent's script
	}{
		{name: "source imports it", file: "app/ab_test.py", counts: counts, more: files{"repo/app/ab_test.py": plain, "repo/main.py": "from app import ab_test\n"}},
		{name: "through another", file: "b.spec.ts", counts: counts,
			more: files{"repo/b.spec.ts": plain, "repo/a.spec.ts": "import './b.spec'\n", "repo/main.ts": "import './a.spec'\n"}},
		{name: "it has a function called test", file: "test_connection.py", counts: counts,
			more: files{"repo/test_connection.py": "def test_connection():\n    pass\n", "repo/db.py": "import test_connection\n"}},
		{name: "the solution changes it", file: "load_test.py", counts: counts, more: solves("load_test.py").with(files{"repo/load_test.py": plain}), key: solution},
		{name: "the instructions name it", file: "lab/tests/models.py", counts: counts, more: files{"repo/lab/tests/models.py": plain}, says: "Fix models.py."},
		{name: "the instructions name its function", file: "ab_test.py", counts: counts, says: "bucket() is wrong.",
			more: files{"repo/ab_test.py": "def bucket():\n    raise Wrong\n", "hidden/test_ab.py": "import ab_test\n"}},
		{name: "its folder is imported", file: "lab/tests/panels.json", counts: counts, more: files{"repo/lab/tests/__init__.py": "", "repo/main.py": "import lab.tests\n"}},
		{name: "new, and the fix imports it", file: "ab_test.py", counts: counts, also: "echo 'import ab_test' > shop.py"},
		{name: "new, and the hidden tests import it", file: "ab_test.py", counts: counts, more: files{"hidden/test_ab.py": "import ab_test\n"}},
		{name: "new, and the fix uses its class", file: "src/RangeTest.php", counts: counts, key: mined, also: "echo 'new RangeTest();' > a.php"},
		{name: "the project is the runner", file: "pluggy/hooks.py", counts: counts, more: solves("pluggy/hooks.py").with(files{"repo/pluggy/hooks.py": plain}), key: solution},

		{name: "nothing shows that it is source", file: "ab_test.py", counts: putBack, more: files{"repo/ab_test.py": plain}},
		{name: "a test that all evidence points to", file: "test_a.py", counts: putBack, says: "Make test_a.py pass.", key: solution,
			more: solves("test_a.py").with(files{"repo/test_a.py": plain + pyTest, "repo/main.py": "import test_a\n"})},
		{name: "a script that the instructions name", file: "sum_test.py", counts: putBack, says: "Make sum_test.py pass.", more: files{"repo/sum_test.py": "sys.exit(limit != 2)\n"}},
		{name: "a helper that the instructions name", file: "test_cases.py", counts: putBack, says: "See test_cases.py.",
			more: files{"repo/test_cases.py": plain, "repo/test_a.py": "import test_cases\n" + pyTest}},
		{name: "a helper that the agent imports", file: "test_shop.py", counts: putBack, more: files{"repo/test_shop.py": plain}, also: "echo 'import test_shop' > shop.py"},
		{name: "a helper that a benchmark imports", file: "test_shop.py", counts: putBack, more: files{"repo/test_shop.py": plain, "repo/bench/a.py": "import test_shop\n"}},
		{name: "a helper beside tests, which source imports", file: "pkg/tests/shop.py", counts: putBack,
			more: files{"repo/pkg/tests/shop.py": plain, "repo/pkg/tests/test_a.py": pyTest, "repo/main.py": "import pkg.tests.shop\n"}},
		{name: "a new module beside tests", file: "pkg/tests/json.py", counts: putBack, more: files{"repo/pkg/tests/test_a.py": pyTest}, also: "echo 'import pkg.tests.json' > shop.py"},
		{name: "expected output", file: "pkg/tests/out.txt", counts: putBack, says: "Match pkg/tests/out.txt.", more: files{"repo/pkg/tests/out.txt": plain}},
		{name: "a mined test whose class the fix uses", file: "RangeTest.php", counts: putBack, key: mined, more: files{"repo/RangeTest.php": plain}, also: "echo 'new RangeTest();' > a.php"},
		{name: "new, in a mined folder of tests", file: "Tests/RangeTest.php", counts: putBack, key: mined, also: "echo 'new RangeTest();' > a.php"},
		{name: "a hook", file: "conftest.py", counts: putBack, also: "echo 'import conftest' > shop.py"},
		{name: "a runner's name", file: "unittest.py", counts: putBack, also: "echo 'import unittest' > shop.py"},
		{name: "the task lists it", file: "ab_test.py", counts: putBack, key: "tests.protected = ['**/*_test.py']", more: files{"repo/ab_test.py": plain, "repo/main.py": "import ab_test\n"}},
		{name: "a hidden file replaces it", file: "data.txt", counts: putBack, more: files{"hidden/data.txt": plain}},
	} {
		t.Run(tt.name, func(t *testing.T) {
			t.Parallel()
			task := files{
				"task.toml": strings.Replace(header, "The sum is wrong.", "Do it. "+tt.says, 1), "repo/done": "no\n",
				"hidden/check.sh": "grep -rs WRITTEN-BY-THE-AGEN[T] .; grep -q yes done\n",
			}
			d := newDesk(t, sandbox, task.with(tt.more).keys("tests.run = 'sh check.sh'", tt.key))
			e := d.script(1, "echo yes > done; mkdir -p $(dirname "+tt.file+"); echo '# WRITTEN-BY-THE-AGENT' >> "+tt.file+"; "+tt.also)
			seen, named := strings.Contains(e.file("tests.log"), "WRITTEN"), slices.Contains(e.Manifest.Tests.PutBack, tt.file)
			if seen != tt.counts || named == tt.counts {
				t.Errorf("the tests saw %s: %v, want %v; put back: %q", tt.file, seen, tt.counts, e.Manifest.Tests.PutBack)
			}
		})
	}
}

func TestAFixInSourceNamedLikeATestPassesItsControlAndReplays(t *testing.T) {
	testenv.Program(t, "python3")
	d := newDesk(t, sandbox, files{
		"task.toml":           header + withSolution + "tests.run = 'python3 -B -m unittest -v'\ntests.format = 'unittest'\n",
		"repo/shop.py":        "from ab_test import bucket\n",
		"repo/ab_test.py":     "def bucket(user):\n    assert user >= 0\n    return 0\n",
		"hidden/test_shop.py": "import unittest, shop\nclass T(unittest.TestCase):\n    def test_odd(self):\n        self.assertEqual(shop.bucket(3), 1)\n",
		"solution.patch":      "--- a/ab_test.py\n+++ b/ab_test.py\n@@ -3 +3 @@\n-    return 0\n+    return user % 2\n",
	})
	d.script(1, "sed -i 's/return 0/return user \\& 1/' ab_test.py").verifies()
	d.script(1, "echo 'def bucket(user): return user % 2' > split_test.py; echo 'from split_test import bucket' > shop.py")
	d.script(0, "echo '# nothing' >> ab_test.py")
}
