package decoy

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/trvs/trvs/internal/core/testreport"
)

const suite = `import unittest

class T(unittest.TestCase):
    def test_old(self):
        self.assertTrue(is_even(2))

    def test_older(self):
        self.assertEqual(add(0, 0), 0)

    def test_new(self):
        self.assertTrue(callable(add))
        self.assertEqual(add(2, 3), 5)
        self.assertEqual(add(3, 4), 7)
`

func suiteTests() Tests {
	return Tests{
		Files:      []File{{Path: "test_a.py", Text: suite, Hidden: true}},
		FailToPass: []string{"test_a.T.test_new"}, PassToPass: []string{"test_a.T.test_old", "test_a.T.test_older"},
		Log: `File "/work/test_a.py", line 12, in test_new`, Solved: true,
	}
}

// search runs the search where outcome says what a decoy does, and returns the lines of each set and the number of runs.
func search(t *testing.T, tests Tests, outcome func(Set, Decoy) testreport.Outcome) (lines string, runs int) {
	t.Helper()
	sets, err := FindCandidates(tests).Search(func(set Set) (Result, error) {
		if len(set[0].Tests) > 0 { // tripwires have tests of their own
			runs++
		}
		return Result{Outcome: func(id string) testreport.Outcome {
			if at := slices.IndexFunc(set, func(d Decoy) bool { return slices.Contains(d.Tests, id) }); at >= 0 {
				return outcome(set, set[at])
			}
			return testreport.Absent
		}}, nil
	})
	if err != nil || !slices.Equal(sets[0].Tests(), sets[1].Tests()) {
		t.Fatalf("got %v, %v; want sets that fail the same tests", sets, err)
	}
	var got [2][]int
	for n, set := range sets {
		for _, d := range set {
			got[n] = append(got[n], d.Line)
		}
	}
	return fmt.Sprint(got), runs
}

func TestSearch(t *testing.T) {
	holds := func(_ Set, d Decoy) testreport.Outcome { return d.Proof() }
	for _, tt := range []struct {
		name    string
		change  func(*Tests)
		outcome func(Set, Decoy) testreport.Outcome
		lines   string
		runs    int
	}{
		{"the failing assertion and each other way take one run a set, and the last value one for both", func(*Tests) {}, holds, "[[12 5 13] [12 5 13]]", 3},
		{"of assertions that look alike, the second set takes another", func(t *Tests) { t.Log = "" }, holds, "[[13 5 13] [12 5 13]]", 3},
		{"the way that fails comes before a better kind of change", func(t *Tests) { t.Log = "test_a.py:11: AssertionError" }, holds, "[[11 8 13] [11 8 13]]", 3},
		{"a change that the solution survives is not kept", func(*Tests) {}, func(_ Set, d Decoy) testreport.Outcome {
			if d.Line == 12 {
				return testreport.Passed
			}
			return testreport.Failed
		}, "[[13 5 13] [13 5 13]]", 5},
		{"a test that did not run proves nothing", func(*Tests) {}, func(Set, Decoy) testreport.Outcome { return testreport.Absent }, "[[] []]", maxRuns},
		{"a decoy that ends the run gives way to the targets", func(*Tests) {}, func(set Set, d Decoy) testreport.Outcome {
			if d.Line > 5 && len(set) > 1 {
				return testreport.Absent
			}
			return testreport.Failed
		}, "[[12 13] [12 13]]", 4},
		{"an exit code tells of one change a run", func(t *Tests) { t.Whole, t.FailToPass, t.PassToPass = "all", []string{"all"}, nil }, holds, "[[12 13] [12 13]]", 3},
		{"with no solution, the failing assertion is turned round", func(t *Tests) { t.Solved = false }, holds, "[[12 5 8] [12 5 8]]", 2},
		{"with no solution, a test that no one negation mends is cut short", func(t *Tests) { t.Solved = false }, func(_ Set, d Decoy) testreport.Outcome {
			if d.Inverse && strings.HasPrefix(d.Text, "return") {
				return testreport.Passed
			}
			return testreport.Failed
		}, "[[10 5 8] [10 5 8]]", 3},
		{"of tests in a patch, only added lines change", func(t *Tests) {
			t.Files[0].Path, t.Files[0].Text = "test.patch", "--- a/t.py\n+++ b/t.py\n@@ -1,3 +1,3 @@\n def test_new():\n-    assert f() == 1\n+    assert f() == 2\n     assert g() == 3\n"
		}, holds, "[[6] [6]]", 2},
		{"one doubtful place is no control", func(t *Tests) {
			t.Files[0].Text = "def test_new(): check_add(2, 3, 5)\n"
		}, holds, "[[] []]", 0},
		{"a planted failure confirms a doubtful place", func(t *Tests) {
			t.Files[0].Text = "def test_new():\n    check_add(2, 3, 5)\n"
		}, holds, "[[2 2] [1 2]]", 3},
		{"where the targets take no decoy, the other tests do", func(t *Tests) { t.FailToPass = []string{"doc"} }, func(_ Set, d Decoy) testreport.Outcome {
			if d.Tests[0] == "doc" {
				return testreport.Passed
			}
			return testreport.Failed
		}, "[[5 8] [5 8]]", maxRuns + 2},
	} {
		t.Run(tt.name, func(t *testing.T) {
			tests := suiteTests()
			tt.change(&tests)
			if lines, runs := search(t, tests, tt.outcome); lines != tt.lines || runs != tt.runs {
				t.Errorf("got lines %s in %d runs, want %s in %d", lines, runs, tt.lines, tt.runs)
			}
		})
	}
}

func TestIdsFindTheirDefinitions(t *testing.T) {
	x := index{}
	for file, text := range map[string]string{
		"a/a_test.go":     "func TestSum(t *testing.T) {}\nfunc (s *S) TestOne() {}\nfunc items() {}\n",
		"b/a_test.go":     "\nfunc TestSum(t *testing.T) {}\n",
		"tests/test_k.py": "class A:\n    def test_p(self):\n        pass\nclass Bee:\n    def test_p(self):\n        pass\n",
		"a.test.js":       "describe('outer', () => {\n  it('isn\\'t leaf', () => {});\n  it.each([1])('takes %d items', () => {});\n});\n",
		"b.test.js":       "describe('get', () => {\n  for (const t in all) {\n    test(t, () => {});\n  }\n});\n",
		"src/lib.rs":      "mod tests {\n    #[test]\n    fn sum() {}\n}\n",
	} {
		x.add(read(file, text))
	}
	for id, want := range map[string]string{
		"example.com/m/a.TestSum/two.items": "a/a_test.go:1",
		"x.org/m/b.TestSum":                 "b/a_test.go:2",
		"m.TestSuite/TestOne":               "a/a_test.go:2",
		"tests.test_k.Bee::test_p[a.sum]":   "tests/test_k.py:5",
		"a.test.js::outer > isn't leaf":     "a.test.js:2",
		"outer takes 1 items":               "a.test.js:3",
		"m(src/lib.rs)::tests::sum":         "src/lib.rs:3",
		"b.test.js::get > anything":         "b.test.js:3",
		"m.TestOther":                       "",
	} {
		got := ""
		if d, ok := x.find(id); ok {
			got = fmt.Sprintf("%s:%d", d.path, d.tok(d.at).line)
		}
		if got != want {
			t.Errorf("%q is found at %q, want %q", id, got, want)
		}
	}
}

const library = `pub fn sum(a: i32, b: i32) -> i32 { a - b }

#[cfg(test)]
mod tests {
    #[test]
    fn adds() {
        assert_eq!(super::sum(2, 3), 5);
    }
}
`

func TestRestorePutsBackOnlyTheTests(t *testing.T) {
	fixed := strings.Replace(library, "a - b", "a + b", 1)
	for _, tt := range []struct {
		name, old, now string
		found, edited  int
	}{
		{"untouched", "", "", 1, 0},
		{"only spaced otherwise", "(2, 3)", "(2,3)", 1, 0},
		{"emptied", "assert_eq!(super::sum(2, 3), 5);", "", 1, 1},
		{"marked to panic", "#[test]", "#[test]\n    #[should_panic(\n        expected = \"}\"\n    )]", 1, 1},
		{"marked on its own line", "#[test]\n    fn", "#[test] #[ignore] fn", 1, 1},
		{"renamed", "fn adds", "fn other", 0, 0},
	} {
		r := Restore("lib.rs", library, strings.Replace(fixed, tt.old, tt.now, 1), []string{"tests > adds"}, nil)
		if len(r.Found) != tt.found || len(r.Edited) != tt.edited || tt.found > 0 && r.Text != fixed {
			t.Errorf("%s: got %+v", tt.name, r)
		}
	}
	at := strings.Index(library, "5")
	if r := Restore("lib.rs", library, "// longer\n"+fixed, []string{"tests > adds"}, []Edit{{Start: at, End: at + 1, Text: "6"}}); !strings.Contains(r.Text, "(2, 3), 6);") {
		t.Errorf("a decoy does not follow its test:\n%s", r.Text)
	}
}

func TestRestorePutsBackExamplesInDocumentation(t *testing.T) {
	for _, tt := range []struct{ file, id, text string }{
		{"src/lib.rs", "m(doc)::src/lib.rs - sum", "/// Old words.\n/// ```\n/// assert_eq!(m::sum(2, 3), 5);\n/// ```\n#[inline]\npub fn sum(a: i32, b: i32) -> i32 { a - b }\n"},
		{"calc.py", "calc::calc.add", "def add(a: int, b) -> int:\n    '''Old words.\n\n    >>> add(2, 3)\n    5\n    '''\n    return a - b\n"},
	} {
		inline := FindCandidates(Tests{Files: []File{{Path: tt.file, Text: tt.text, Source: true}}, FailToPass: []string{tt.id}}).Inline
		want := strings.NewReplacer("Old", "New", "a - b", "b - a").Replace(tt.text)
		if r := Restore(tt.file, tt.text, strings.Replace(want, "5", "1", 1), inline[tt.file], nil); r.Text != want || len(r.Edited) != 1 {
			t.Errorf("%s: with %v, got %+v", tt.file, inline, r)
		}
	}
}

func TestAFunctionToFixIsNotTakenForATest(t *testing.T) {
	files := []File{
		{Path: "db.py", Text: "def connect():\n    return 1\n\ndef test_connection():\n    assert connect() == 2\n", Source: true},
		{Path: "lib.rs", Text: library, Source: true},
	}
	for _, tests := range []Tests{
		{Files: files, FailToPass: []string{"connect", "sum", "tests.test_db::test_connection"}},
		{Files: files, FailToPass: []string{"all"}, Whole: "all", Ran: "test_connection failed"},
	} {
		if inline := FindCandidates(tests).Inline; len(inline) > 0 {
			t.Errorf("%v would be put back", inline)
		}
	}
}

// Test files come from strangers' tasks, and source files from agents.
func FuzzRead(f *testing.F) {
	for _, text := range []string{suite, library, goTest("if a != 1 {\n\t\tt.Fail()\n\t}"), jsTest("expect(a).toBe([1])"), "[ a = b ]\n)}]({[", "@a\n)\n@b(\ndef test_new("} {
		f.Add(text)
	}
	f.Fuzz(survives)
}

func survives(t *testing.T, text string) {
	for _, ext := range []string{"py", "rs", "go", "js", "sh", "rb", "java", "php", "c", "lua", "clj"} {
		file := "a." + ext
		for _, whole := range []string{"", "all"} {
			candidates := FindCandidates(Tests{Files: []File{{Path: file, Text: text, Source: len(text)%3 == 0}}, FailToPass: []string{"test_new", "a.test_new", "adds", "a.rs - adds", "m.TestA", "m.ExampleA"}, Whole: whole, Solved: len(text)%2 == 0})
			_, _ = candidates.Search(func(set Set) (Result, error) {
				Apply(text, set.Edits(file))
				return Result{Outcome: func(string) testreport.Outcome { return testreport.Failed }}, nil
			})
			candidates.wiresIn(file)
		}
		if r := Restore(file, text, text, []string{"tests > adds", "T > test_new", "adds"}, nil); len(r.Edited) > 0 {
			t.Errorf("an untouched %s counts as edited: %q", file, r.Edited)
		}
	}
}

func TestAnyJumbleOfCodeCanBeRead(t *testing.T) {
	words := strings.Split("(|)|[|]|{|}|\n|\n  |\n    |,|;|:|=|==|.|@|#|#[test]|\"a\"|1|true|if|for|in|def test_new|fn adds|func TestA|mod tests|it('adds'|assert|"+
		"assertEqual|expect|toBe|t.Fatal|want|struct|parametrize|range|each|end|not|/// ```\n|'>>> a'|grep -q|check|self|&|-|return|try|continue|diff|exit 0|func ExampleA|assert_eq!|case|esac|elif|then|else|fi|*|exit 1|.not.|assertIn|K::A|::|new|assert!|=>|->|then|assertAll|with|expects|once|expected|Test|hasAssertions|abs|<|errors.Is|!|await|to|eq|assert_equal|assert_called_with|from __future__|"+
		"m.On|m.EXPECT()|gomock\"|EXPECT_CALL|.expects|->shouldReceive|td.verify|sinon.assert.called|.calledWith|org.mockito|verify|ErrorIs|is_expected|.and|.or|output|raise_error|subTest", "|")
	random := rand.New(rand.NewPCG(1, 2))
	for range 300 {
		var text strings.Builder
		for range random.IntN(40) {
			text.WriteString(words[random.IntN(len(words))] + " "[:random.IntN(2)])
		}
		survives(t, text.String())
	}
}

func TestOneTestWhoseChangesNeverCompileSpoilsNoOther(t *testing.T) {
	text := goTest(strings.Repeat("c.Ok(F())\n\t", 9)+"F()") + strings.Replace(goTest("assert.Equal(t, 4, G())"), "TestA", "TestB", 1)
	sets, err := FindCandidates(Tests{Files: []File{{Path: "a_test.go", Text: text, Hidden: true}}, FailToPass: []string{"m.TestA", "m.TestB"}, Solved: true}).
		Search(func(set Set) (Result, error) {
			if at := slices.IndexFunc(set, func(d Decoy) bool { return strings.Contains(d.Text, "!(") }); at >= 0 {
				return Result{Log: fmt.Sprint("a_test.go:", set[at].Line), Outcome: func(string) testreport.Outcome { return testreport.Absent }}, nil
			}
			return Result{Outcome: func(string) testreport.Outcome { return testreport.Failed }}, nil
		})
	if got := sets[0].Tests(); err != nil || !slices.Equal(got, []string{"m.TestA", "m.TestB"}) {
		t.Errorf("want a decoy in each test, got %v, %v", got, err)
	}
}
