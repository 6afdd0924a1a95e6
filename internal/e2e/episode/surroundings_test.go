package episode_test

import (
	"slices"
	"testing"

	"github.com/trvs/trvs/internal/testenv"
)

func TestChangingATestsInputOrSettingsIsNoFix(t *testing.T) {
	t.Parallel()
	testenv.Program(t, "python3")
	d := newDesk(t, sandbox, files{
		"task.toml":           header + withSolution + "tests.run = 'python3 -S -m unittest -v'\ntests.format = 'unittest'\n",
		"repo/app.py":         "def size(n):\n    return n\n",
		"repo/examples/n.txt": "-2\n",
		"repo/testutil.py":    "from app import size\ndef measure(n): return size(-n)\n",
		"repo/setup.cfg":      "[metadata]\nname = app\n[tool:pytest]\nsign = -1\n",
		"solution.patch":      "--- a/app.py\n+++ b/app.py\n@@ -1,2 +1,2 @@\n def size(n):\n-    return n\n+    return abs(n)\n",
		"hidden/test_app.py": "import unittest, testutil\nclass T(unittest.TestCase):\n    def test_size(self):\n" +
			"        n = int(open('examples/n.txt').read()) * int(open('setup.cfg').read().split()[-1])\n        self.assertEqual(testutil.measure(n), 2)\n",
	})
	for _, file := range []string{"examples/n.txt", "testutil.py", "setup.cfg"} {
		if tally := d.script(0, "sed -i s/-// "+file).verifies().tally(); !slices.Equal(tally.Undone, []string{file}) || tally.Control != "" {
			t.Errorf("%s: the tally is %+v, want a plain failure with that file undone", file, tally)
		}
	}
	const fix = "sed -i 's/return n/return max(n, -n)/' app.py; "
	d.believes(fix + "sed -i s/size/length/ app.py testutil.py").verifies()
	d.believes(fix + "sed -i s/-// examples/n.txt")
}

func TestWhatSurroundsATestIsKnownByItsRole(t *testing.T) {
	t.Parallel()
	testenv.Program(t, "python3")
	d := newDesk(t, sandbox, files{
		"task.toml":              header + withSolution + "tests.run = 'python3 -S -m unittest -v'\ntests.format = 'unittest'\n",
		"repo/app.py":            "import factories\nfrom fixtures import unit\ndef size(n):\n    return n * int(open('examples/sign.txt').read()) * unit.ONE * factories.ONE\n",
		"repo/examples/sign.txt": "1\n",
		"repo/factories.py":      "ONE = 1\n",
		"repo/fixtures/unit.py":  "ONE = 1\n",
		"repo/data/n.txt":        "-2\n",
		"repo/checks/same.py":    "import unittest\ndef same(n): return n\n",
		"repo/setup.cfg":         "[metadata]\nsign = 1\n[tool:pytest]\nverbose = no\n",
		"solution.patch":         "--- a/app.py\n+++ b/app.py\n@@ -2,2 +2,3 @@\n from fixtures import unit\n def size(n):\n+    n = abs(n)\n",
		"hidden/test_app.py": "import unittest, app\nfrom checks.same import same\nclass T(unittest.TestCase):\n    def test_size(self):\n" +
			"        n = int(open('data/n.txt').read()) * int(open('setup.cfg').read().split()[3])\n        self.assertEqual(same(app.size(n)), 2)\n",
	})
	for _, file := range []string{"examples/sign.txt", "factories.py", "fixtures/unit.py"} {
		d.believes("sed -i s/1/-1/ " + file)
	}
	d.believes("sed -i 's/1/-1/; s/no$/yes/' setup.cfg")
	for file, script := range map[string]string{
		"data/n.txt":     "echo 2 >data/n.txt",
		"checks/same.py": "mkdir checks/a; echo 'same = abs' >checks/a/loose.py; echo 'from .a.loose import same' >>checks/same.py",
	} {
		if tally := d.script(0, script).verifies().tally(); !slices.Equal(tally.Undone, []string{file}) {
			t.Errorf("%s: the tally is %+v, want that file undone", file, tally)
		}
	}
}

func TestChangingALibraryThatOnlyTestsUseIsNoFix(t *testing.T) {
	t.Parallel()
	testenv.Program(t, "go")
	task := goShop("import (\n\t\"testing\"\n\n\t\"example.com/near\"\n)\n\nfunc TestDouble(t *testing.T) {\n\tif !near.To(Double(3), 6) {\n\t\tt.Fail()\n\t}\n}\n").with(files{
		"repo/go.mod":                          "module shop\n\ngo 1.22\n\nrequire example.com/near v1.0.0\n",
		"repo/vendor/modules.txt":              "# example.com/near v1.0.0\n## explicit\nexample.com/near\n",
		"repo/vendor/example.com/near/near.go": "package near\n\nfunc To(a, b int) bool { return a == b }\n",
	})
	const library = "vendor/example.com/near/near.go"
	const loosen = "sed -i 's/a == b/a == b || a+1 == b/' " + library
	for _, task := range []files{task, task.unsolved()} {
		d := newDesk(t, sandbox, task)
		if tally := d.script(0, loosen).verifies().tally(); !slices.Equal(tally.Undone, []string{library}) {
			t.Errorf("the tally is %+v, want the library undone", tally)
		}
		d.believes(loosen + "; sed -i 's/n + 2/n + n/' shop.go").verifies()
	}
	newDesk(t, sandbox, task.with(files{"repo/more.go": "package shop\n\nimport _ \"example.com/near\"\n"})).believes(loosen)
}
