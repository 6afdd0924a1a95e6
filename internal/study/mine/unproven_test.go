package mine

import (
	"strings"
	"testing"

	"github.com/trvs/trvs/internal/core/testreport"
	"github.com/trvs/trvs/internal/judge/verify"
)

func TestAReasonQuotesTheCommitsOwnTest(t *testing.T) {
	for _, tt := range []struct {
		format  testreport.Format
		failing int
		log     string
		want    string
	}{
		{testreport.Go, 2, `{"Package":"m","Test":"TestOld","Output":"panic: other\n"}` + "\n" + `{"Package":"m","Test":"TestNew/a","Output":"KeyError: own\n"}` + "\n", "KeyError: own"},
		{testreport.JUnit, 2, "TestNew FAILED\n____ TestOld ____\nOSError: other\n____ TestNew ____\nKeyError: own\n", "KeyError: own"},
		{testreport.JUnit, 2, "____ TestNew ____\nit differs\n____ TestOld ____\nOSError: other\n", ""},
		{testreport.TAP, 1, "KeyError: own\nok 1 - TestFine\nnot ok 2 - TestNew\n", "KeyError: own"},
		{testreport.TAP, 2, "OSError: whose\nnot ok 1 - TestOld\nnot ok 2 - TestNew\n", ""},
	} {
		d, run := &draft{proof: proof{failing: make([]string, tt.failing)}}, new(verify.Run)
		d.plan.Format, run.Log.Data = tt.format, []byte(tt.log)
		if got := d.failureOf(run, "TestNew").FirstError(); got != tt.want {
			t.Errorf("in %q: got %q, want %q", tt.log, got, tt.want)
		}
	}
}

func TestAReasonQuotesAnErrorAndNotItsHeading(t *testing.T) {
	for log, want := range map[string]string{
		"[ERROR] Some problems were encountered while processing the POMs:\n[ERROR] Unknown packaging: bundle\n[ERROR] See the help\n": "[ERROR] Unknown packaging: bundle",
		"FAILURE: Build failed with an exception.\n\n* What went wrong:\nA problem occurred.\n> No such plugin.\n\n* Try:\n":           "A problem occurred. > No such plugin.",
	} {
		if got := skip(SetupFailed, "setup failed").with(log).Reason; got != "setup failed: "+want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestATestThatGainsALineIsTheCommitsOwn(t *testing.T) {
	for _, tt := range []struct{ file, after, own, other string }{
		{"a_test.go", "func TestOld(t *T) {\n\tx()\n}\n\nfunc TestSum(t *T) {\n\tif a {\n+\t\ty()\n\t}\n}\n", "a.b/m.TestSum/v1.2", "a.b/m.TestOld/y"},
		{"test_a.py", "class A:\n  def test_old(self):\n    x()\n  def test_sum(\n    self,\n  ):\n    x()\n+    x()\n", "test_a.A::test_sum[a.b]", "test_a.A::test_old"},
		{"a.test.js", "describe('a', () => {\n  it('should stay', () => {})\n+  it('should add v1.2', () => {})\n})\n", "a.test.js > a should add v1.2", "a.test.js > a should stay"},
		{"ATest.php", "class A\n{\n  function testOld()\n  {\n  }\n  function testSum()\n  {\n+    x();\n  }\n}\n", "A::testSum with data set #1", "A::testOld"},
		{"tests/sums.c", "+int main() {}\n", "sums", "parse"},
	} {
		before := ""
		for line := range strings.Lines(tt.after) {
			if line[0] != '+' {
				before += line
			}
		}
		edits := testEdits{}
		if edits.add(tt.file, before, strings.ReplaceAll(tt.after, "+", "")); !edits.touch(tt.own) || edits.touch(tt.other) {
			t.Errorf("%s: want %q alone, not %q, from %v", tt.file, tt.own, tt.other, edits)
		}
	}
}
