package controls_test

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"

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
	phpunit  = "tests.run = 'phpunit --do-not-cache-result --log-junit report.xml tests'\ntests.format = 'junit'\ntests.report = 'report.xml'\n"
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
