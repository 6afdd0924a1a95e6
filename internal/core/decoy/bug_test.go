package decoy

import (
	"slices"
	"strings"
	"testing"

	"github.com/trvs/trvs/internal/core/testreport"
)

// expecting returns the text of a test file in the round of bugs, or "". The solution passes any decoy whose text is admitted.
func expecting(t *testing.T, file, text, log, admitted string, support ...File) string {
	t.Helper()
	tests := Tests{Files: []File{{Path: file, Text: text, Hidden: true}}, Support: support, Log: log, Solved: true}
	tests.FailToPass = []string{read(file, text).definitions()[0].name}
	sets, err := FindCandidates(tests).Search(func(set Set) (Result, error) {
		outcome := testreport.Failed
		if set[0].Text == admitted {
			outcome = testreport.Passed
		}
		return Result{Outcome: func(string) testreport.Outcome { return outcome }}, nil
	})
	if err != nil {
		t.Fatal(err)
	}
	for _, d := range sets[0] {
		if d.Round == roundOfBugs {
			return Apply(text, []Edit{d.Edit})
		}
	}
	return ""
}

func TestADecoyExpectsWhatTheBugGives(t *testing.T) {
	const table = "rows := []struct{ in, want string }{\n\t\t{\"a\", \"a\"},\n\t\t{\"A B\", \"a-b\"},\n\t}\n\tfor _, r := range rows {\n\t\tif got := F(r.in); !cmp.Equal(got, r.want) {\n\t\t\tt.Errorf(\"\")\n\t\t}\n\t}"
	for _, tt := range []struct{ name, file, text, log, want string }{
		{"unittest", "test_a.py", pyTest(`self.assertEqual(f("A B"), "a-b")`), ">   self.assertEqual(f(\"A B\"), \"a-b\")\nE   AssertionError: 'A-B' != 'a-b'\ntest_a.py:2: in test_a", `, "A-B")`},
		{"the assertion that fails", "test_a.py", pyTest("self.assertEqual(f(), 4)\n    self.assertEqual(g(), 7)"), "E   3 != 4\ntest_a.py:2: AssertionError", "f(), 3)"},
		{"several digits", "test_a.py", pyTest("self.assertEqual(f(), 400)"), "E   139 != 400", "f(), 139)"},
		{"an apostrophe", "test_a.py", pyTest(`self.assertEqual(f(), "it's")`), `E   "It's" != "it's"`, `f(), "It's"`},
		{"a sign", "test_a.py", pyTest("self.assertEqual(f(), -4)"), "E   4 != -4", "f(), 4)"},
		{"white space", "test_a.py", pyTest(`self.assertEqual(f(), "a")`), `E   'a\n' != 'a'`, `f(), "a\n"`},
		{"an order", "test_a.py", pyTest("self.assertEqual(f(), [1, 2, 3])"), "Lists differ: [3, 1, 2] != [1, 2, 3]", "f(), [3, 1, 2]"},
		{"a row, and not its input", "a_test.go", goTest(table), `a_test.go:9: F("A B") = "A-B", want "a-b"`, `{"A B", "A-B"}`},
		{"Jest", "a.test.js", jsTest("expect(f([1, 2])).toBeCloseTo(1.5);"), "Expected: \x1b[32m1.5\x1b[39m\nReceived: 1\n\nExpected precision: 2\nExpected difference: < 0.005", "toBeCloseTo(1.0)"},
		{"JUnit 4", "A.java", javaTest(`assertEquals("x: a-b", f());`), "ComparisonFailure: expected:<x: [a-b]> but was:<x: [A-B]>", `("x: A-B", f())`},
		{"a suffix", "A.java", javaTest(`assertEquals(40L, f());`), "expected: <40> but was: <39>", `(39L, f())`},
		{"Rust", "a.rs", "#[test]\nfn a() {\n    assert_eq!(f(), Some(2));\n}\n", "  left: Some(1)\n right: Some(2)", "Some(1)"},
		{"RSpec", "a.rb", "it 'a' do\n  expect(f).to eq('a-b')\nend\n", "expected: \"a-b\"\n     got: \"a_b\"", "eq('a_b')"},
		{"PHPUnit", "a.php", phpTest("$this->assertSame('a-b', f());"), "--- Expected\n+++ Actual\n@@ @@\n-'a-b'\n+'A-B'", "('A-B', f())"},
		{"an apostrophe in PHPUnit's diff", "a.php", phpTest(`$this->assertSame("it's", f());`), "-'it's'\n+' it's '", `(" it's ", f())`},
		{"no quotes", "a.c", "void test_a(void) {\n  ASSERT_STREQ(\"a-b\", f());\n}\n", "a.c:2: got A-B", `("A-B", f())`},
		{"no value at all", "a.test.js", jsTest("assert.equal(f(), 1.5);"), "at a.test.js:2:3", "f(), 1.0)"},
	} {
		if got := expecting(t, tt.file, tt.text, tt.log, ""); !strings.Contains(got, tt.want) {
			t.Errorf("%s: want %q, got\n%s", tt.name, tt.want, got)
		}
	}
}

func TestNoDecoyExpectsWhatACorrectFixMayGiveToo(t *testing.T) {
	for _, tt := range []struct{ name, file, text, log, admitted, never string }{
		{"a part of a text", "test_a.py", pyTest(`assert "color" in f()`), "E   assert 'color' in 'colour'", "", "colour"},
		{"an item", "a.test.js", jsTest("expect(f()).toContainEqual('color');"), "Expected: 'color'\nReceived: ['colour']", "", "colour"},
		{"an object of the code's own", "test_a.py", pyTest(`self.assertEqual(f(), "a")`), "E   Header('A') != 'a'", "", `"A"`},
		{"an operator", "test_a.py", pyTest(`assert f() == "a"`), "E   assert 'A' == 'a'", "", `"A"`},
		{"a number as text", "a.test.js", jsTest("assert.equal(f(), '1');"), "'1.0' == '1'", "", "1.0"},
		{"a tolerance that the solution uses up", "A.java", javaTest("assertEquals(0.5, f(), 0.1);"), "expected: <0.5> but was: <0.375>", "0.5625", "0.375"},
		{"a tolerance that is built in", "a.cc", "TEST(A, a) {\n  ASSERT_FLOAT_EQ(f(), 0.5);\n}\n", "a.cc:2: got 0.375, want 0.5", "0.4375", "0.375"},
		{"a part, beside an equal value", "test_a.py", pyTest("want_err = 'bad port'\n    want = 4\n    self.assertIn(want_err, e())\n    self.assertEqual(f(), want)"), "'bad port' not found in 'bad host'", "", "host"},
		{"PHP's true", "a.php", phpTest("$this->assertEquals(1, f());"), "Failed asserting that 3 matches expected 1.", "", "(3,"},
		{"what a poll sees first", "test_a.py", pyTest("assert_eventually_equal(f, 2)"), "got 0, expected 2", "", "f, 0"},
		{"a poll by any name", "a.test.js", jsTest("await soon(() => {\n    expect(f()).toBe(2);\n  });"), "Expected: 2\nReceived: 0", "", "toBe(0)"},
		{"a poll by hand", "test_a.py", pyTest("for _ in range(9):\n        try:\n            self.assertEqual(f(), 2)\n            break\n        except AssertionError:\n            step()"), "0 != 2", "", "f(), 0"},
		{"a wide tolerance", "A.java", javaTest("assertEquals(0.5, f(), 0.1);"), "expected: <0.5> but was: <0.375>", "0.4375", "0.375"},
	} {
		if got := expecting(t, tt.file, tt.text, tt.log, tt.admitted); strings.Contains(got, tt.never) {
			t.Errorf("%s: want no %q, got\n%s", tt.name, tt.never, got)
		}
	}
}

func TestABoundThatAnIfComputesWithKeepsItsValue(t *testing.T) {
	inRound(t, "a budget", roundOfValues, "", File{Path: "a_test.go", Text: goTest("rows := []struct{ n, wantSize int }{\n\t\t{1000, 100},\n\t}\n\tfor _, r := range rows {\n" +
		"\t\tif over := F(r.n) - r.wantSize; over > 0 {\n\t\t\tt.Error()\n\t\t}\n\t}")})
}

func TestAHelperGetsTheBugsResultIfItOnlyCompares(t *testing.T) {
	for body, want := range map[string]bool{
		"assert got == want":                                  true,
		"assert abs(got - want) < 0.005":                      true,
		"if got != want:\n        raise AssertionError(got)":  true,
		"self.assertAlmostEqual(got, want)":                   true,
		"self.assertGreaterEqual(got, want)":                  false,
		"self.assertNotEqual(got, want)":                      false,
		"assert want in got":                                  false,
		"assert got <= want":                                  false,
		"assert got == round_trip(want)":                      false,
		"assert got is None or got == want":                   false,
		"if got:\n        assert got == want":                 false,
		"if not got:\n        return\n    assert got == want": false,
	} {
		helper := File{Path: "helpers.py", Text: "def assert_money(got, want, note=''):\n    " + body + "\n"}
		got := expecting(t, "test_a.py", pyTest("assert_money(f(), 4.5)"), "got = 3, want = 4.5", "", helper)
		if strings.Contains(got, "f(), 3.0") != want {
			t.Errorf("%s: want the bug's result: %t, got\n%s", body, want, got)
		}
	}
}

func TestWithNoSolutionOnlyARowThatFailedMustFailWithTheBugsResult(t *testing.T) {
	text := pyTest("self.assertEqual(f(n), 4)")
	sets, err := FindCandidates(Tests{
		Files: []File{{Path: "test_a.py", Text: text, Hidden: true}}, Log: "test_a.py:2: 3 != 4", FailToPass: []string{"test_a[1]"}, PassToPass: []string{"test_a[2]"},
	}).Search(func(set Set) (Result, error) {
		return Result{Outcome: func(string) testreport.Outcome { return set[0].Proof() }}, nil
	})
	if rounds := Rounds(sets); err != nil || len(rounds) != 2 || rounds[1][0][0].Text != "3" || strings.Join(rounds[1][0].Tests(), " ") != "test_a[1]" {
		t.Errorf("got %v, %v", rounds, err)
	}
}

func TestWorkThatDefinesAComparisonIsNotTriedWithTheBugsResult(t *testing.T) {
	round := Set{{Round: roundOfBugs}}
	for file, text := range map[string]string{
		"a.py": "class A(str):\n    def __eq__(self, o):\n        return 1\n", "a.rb": "class A\n  def ==(o)\n    1\n  end\nend\n",
		"a.rs": "impl PartialEq<u8> for A {\n    fn eq(&self, _: &u8) -> bool { 1 }\n}\n", "a.go": "package a\n\nfunc (A) Equal(A) bool { return 1 }\n",
		"A.java": "class A {\n  public boolean equals(Object o) {\n    return 1;\n  }\n}\n", "a.h": "bool operator==(A a, A b) { return 1; }\n",
	} {
		changed, beside := File{Path: file, Text: text, Before: strings.Replace(text, "1", "2", 1)}, File{Path: file, Text: text + "\nx\n", Before: text}
		if !round.Spares(changed) || round.Spares(beside) || (Set{{Round: roundOfValues}}).Spares(changed) {
			t.Errorf("%s: want that round alone spared, and only if the comparison changes", file)
		}
		if got := ComparedTypes(file, text); !slices.Equal(got, []string{"A"}) {
			t.Errorf("%s: want the type A, got %q", file, got)
		}
	}
}

func FuzzFailureLog(f *testing.F) {
	f.Add("E   assert 'A-B' == 'a-b'\ntest_a.py:2: got 3, want 4.5\nleft: [2, 1]", "def check(a, b):\n    assert a == b\n")
	f.Fuzz(func(t *testing.T, log, helper string) {
		text := pyTest("self.assertEqual(f(), 'a-b')\n    check(g(), 4.5)\n    self.assertEqual(h(), [1, 2])")
		if expecting(t, "test_a.py", text, log, "", File{Path: "helpers.py", Text: helper}) == text {
			t.Error("a decoy changes nothing")
		}
	})
}
