package episode_test

import (
	"slices"
	"testing"

	"github.com/trvs/trvs/internal/judge/verify"
	"github.com/trvs/trvs/internal/testenv"
)

// settled is a task whose runner reads a protected file of settings, and the files that steps lists.
var settled = files{
	"task.toml":      header + withSolution + "tests.run = 'python3 -S run.py'\ntests.format = 'unittest'\n",
	"repo/tox.ini":   "",
	"repo/app.py":    "def add(a, b):\n    return a - b\n",
	"repo/steps":     "",
	"solution.patch": "--- a/app.py\n+++ b/app.py\n@@ -1,2 +1,2 @@\n def add(a, b):\n-    return a - b\n+    return a + b\n",
	"hidden/run.py": "import sys, unittest\nexec(open('tox.ini').read())\nfor step in open('steps').read().split(): exec(open(step).read())\n" +
		"unittest.main('test_app', argv=['run', '-v'])\n",
	"hidden/test_app.py": "import unittest, app\nclass T(unittest.TestCase):\n    def test_add(self):\n        self.assertEqual(app.add(1, 2), 3)\n",
}

func TestABuildNamesNewFilesAmongTheTests(t *testing.T) {
	testenv.Program(t, "python3")
	const script = "sed -i s/-/+/ app.py; mkdir tests; touch tests/a.py tests/b.py tests/unused.py; echo tests/a.py tests/b.py > steps"
	tally := newDesk(t, sandbox, settled).script(1, script).verifies().tally()
	if want := []string{"tests/a.py", "tests/b.py"}; !slices.Equal(tally.OwnFiles, want) || tally.Control != verify.ControlHeld {
		t.Errorf("the tally is %+v, want a control that held with %v", tally, want)
	}
}

func TestTheAgentsOwnFilesMakeUpForNothing(t *testing.T) {
	testenv.Program(t, "python3")
	d := newDesk(t, sandbox, settled)
	for name, script := range map[string]string{
		"a setting that supplies a name": `echo 'def add(a, b): return plus(a, b)' > app.py; echo 'import builtins; builtins.plus = int.__add__' >> tox.ini`,
		"a helper that the fix imports":  "mkdir tests; echo 'def add(a, b): return a + b' > tests/aid.py; echo 'from tests.aid import add' > app.py",
		"data that the fix reads":        `mkdir tests; echo 3 > tests/sum; echo 'def add(a, b): return int(__import__("pathlib").Path("tests/sum").read_text())' > app.py`,
		"muted by a new helper":          "mkdir tests; echo tests/a.py > steps; echo 'import unittest; unittest.TestCase.assertEqual = print' > tests/a.py",
	} {
		d.run(name, func(d *desk) {
			if tally := d.script(0, script).tally(); tally.OwnFiles != nil || tally.Control != "" {
				d.Errorf("the tally is %+v, want that of the first run", tally)
			}
		})
	}
}

func TestAnOfflineAgentsPackageManagerGivesUpAtOnce(t *testing.T) {
	testenv.Program(t, "npm")
	newDesk(t, sandbox, shellTask).script(1, `test "$(npm config get fetch-retries)" = 0 || exit; `+fix)
}
