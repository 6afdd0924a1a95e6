package testreport

import (
	"strings"
	"testing"

	"github.com/trvs/trvs/internal/core/text"
)

func TestATestsOwnOutput(t *testing.T) {
	long := "not ok 1 - a\n" + strings.Repeat("# why\n", 99) + "# last"
	const twoFiles = "___ test_x ___\nE   one\ntests/test_a.py:2: Error\n___ test_x ___\n    source\nE   two\ntests/test_b.py:2: Error\n===== 2 failed"
	for _, tt := range []struct {
		name          string
		format        Format
		log, id, want string
	}{
		{"every line of it", TAP, long + "\nok 2 - b\n", "a", long},
		{"go, among parallel tests", Go, `{"Package":"m","Test":"TestA","Output":"one\n"}
{"Package":"m","Test":"TestB","Output":"other\n"}
{"Package":"m","Test":"TestA","Output":"two\n"}`, "m.TestA", "one\ntwo"},
		{"one name in two files", JUnit, twoFiles, "tests.test_b::test_x", "___ test_x ___\n    source\nE   two\ntests/test_b.py:2: Error"},
		{"one name in two classes", Unittest, "FAIL: test_x (t.A.test_x)\none\n=====\nFAIL: test_x (t.B.test_x)\ntwo\n", "t.B.test_x", "FAIL: test_x (t.B.test_x)\ntwo"},
		{"a runner with no headings", JUnit, "SumTest > adds() STARTED\nSumTest > adds() FAILED\n    expected 2\n", "SumTest::adds()", "SumTest > adds() FAILED\n    expected 2"},
		{"nothing of another's", TAP, "not ok 1 - ab\n# boom\n", "a", ""},
	} {
		if got := ReadOutput(tt.format, []byte(tt.log)).Of(tt.id); got != tt.want {
			t.Errorf("%s: got %q, want %q", tt.name, got, tt.want)
		}
	}
}

func FuzzOutput(f *testing.F) {
	for _, q := range quotations {
		f.Add(q.log, q.id)
	}
	f.Fuzz(func(t *testing.T, log, id string) {
		ReadOutput(Go, []byte(log)).Of(id)
		if got := ReadOutput(TAP, []byte(log)).Of(id); !strings.Contains(text.Colour().ReplaceAllString(log, ""), got) {
			t.Errorf("%q is no part of %q", got, log)
		}
	})
}
