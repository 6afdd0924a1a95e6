package decoy

import (
	"slices"
	"strings"
	"testing"
)

// described gives each site of the text as its certainty and the text that it replaces.
func described(file, text string) (got []string) {
	s := read(file, text)
	for _, x := range s.sites(span{0, len(s.tokens) - 1}, "seed") {
		got = append(got, []string{"expect ", "negate ", "plant ", "maybe "}[x.certainty]+text[x.edits[0].Start:x.edits[0].End])
	}
	slices.Sort(got)
	return got
}

func goTest(body string) string { return "func TestA(t *testing.T) {\n\t" + body + "\n}\n" }
func pyTest(body string) string { return "def test_a(self):\n    " + body + "\n" }
func jsTest(body string) string { return "it('adds', () => {\n  " + body + "\n});\n" }
func rsTest(body string) string { return "#[test]\nfn a() {\n    " + body + "\n}\n" }

func TestExpectationsAreChangedAndInputsAreNot(t *testing.T) {
	for _, tt := range []struct{ file, text, want string }{
		{"a_test.go", goTest("if Sum(2, 3) != 5 {\n\t\tt.Fatal(\"wrong\")\n\t}"), "expect 5; negate Sum(2, 3) != 5"},
		{"a_test.go", "func TestA(t *testing.T) { is.Equal(t, Sum(2, 3), 5) }", "expect 5; negate Equal"},
		{"a_test.go", goTest(`assert.Equal(t, []string{"a"}, Split("b"), "why")`), `expect "a"; negate []string{"a"}, Split("b")`},
		{"a_test.go", goTest("if got := F(1); !reflect.DeepEqual(got, []int{7}) {\n\t\tt.Errorf(\"%v\", got)\n\t}"), "expect 7; negate !reflect.DeepEqual(got, []int{7})"},
		{"a_test.go", goTest("if d := cmp.Diff(a, b); d != \"\" {\n\t\tt.Error(d)\n\t}"), `negate d != ""`},
		{"a_test.go", goTest("if n != 1 && n != 2 {\n\t\tt.Fail()\n\t}"), "negate n != 1 && n != 2"},
		{"a_test.go", goTest("if n != 1 {\n\t\treturn\n\t}"), ""},
		{"a_test.go", goTest("for _, c := range []struct {\n\t\tin string\n\t\twant int\n\t}{\n\t\t{\"a\", 4},\n\t\t{in: \"b\", want: 6},\n\t} {\n\t\tif F(c.in) != c.want {\n\t\t\tt.Fail()\n\t\t}\n\t}"),
			"expect 4; expect 6; negate F(c.in) != c.want"},
		{"a_test.go", goTest("cases := []struct{ a, b string }{\n\t\t{\"a\", \"b\"},\n\t}"), `maybe "b"`},
		{"a_test.go", goTest("for _, w := range Warnings() {\n\t\tif w.Level != 1 {\n\t\t\tt.Fail()\n\t\t}\n\t}"), "plant {"},
		{"a_test.go", goTest("c.Assert(Sum(2, 3), qt.Equals, 5)"), "expect 5; negate qt.Equals"},
		{"a_test.go", goTest("c.Check(F(1), Not(Equals), 5)\n\tc.Assert(err, IsNil)"), "negate IsNil; negate Not(Equals)"},
		{"a_test.go", goTest(`c.Assert(F(1), qt.ErrorMatches, "no.*")`), "negate qt.ErrorMatches"},
		{"a_test.go", goTest("assert.True(t, F(1), why)"), "negate F(1)"},
		{"test_a.py", pyTest("check(f(1), 2)"), ""},
		{"a_test.go", goTest(`checkSum(t, "1+1", 2)`), "maybe 2"},
		{"test_a.py", pyTest("self.assertEqual(add(2, 3), 5, 'why')"), "expect 5; negate add(2, 3), 5"},
		{"test_a.py", pyTest("assert f('a')[0] == {'k': -1}, 'why'"), "expect 1; negate f('a')[0] == {'k': -1}"},
		{"test_a.py", pyTest("assert 'x' in out"), "expect 'x'; negate 'x' in out"},
		{"test_a.py", pyTest("assert n in [1, 2]"), "negate n in [1, 2]"},
		{"test_a.py", pyTest("assert n == 1 or n == 2"), "negate n == 1 or n == 2"},
		{"test_a.py", pyTest("assert n < 5"), "negate 5"},
		{"test_a.py", pyTest("self.assertNotEqual(n, 5)"), "negate n, 5"},
		{"test_a.py", pyTest("self.assertLessEqual(n, 500)"), "negate assertLessEqual"},
		{"test_a.py", pyTest("expected = '1.5'\n    assert str(f()) == expected"), "expect '1.5'; negate str(f()) == expected"},
		{"test_a.py", pyTest("expected = '1.5'\n    assert str(f(expected)) == expected"), "maybe '1.5'; negate str(f(expected)) == expected"},
		{"a.sh", "[ \"$n\" = 1 ] || [ \"$n\" = 2 ]\n[[ $n == 1 || $n == 2 ]]\n[ $n != 1 ] && [ $n != 2 ] && exit 1\n", ""},
		{"test_a.py", pyTest("self.assertIn(n, [1, 2])"), "negate n, [1, 2]"},
		{"test_a.py", pyTest("self.assertAlmostEqual(f(1), 0.5, delta=2)"), "expect 0.5; negate f(1), 0.5"},
		{"test_a.py", pyTest("with pytest.raises(ValueError):\n        f('bad')"), "negate ValueError"},
		{"test_a.py", pyTest("try:\n        f()\n    except E as e:\n        assert str(e) == 'no'"), "plant try"},
		{"test_a.py", "@pytest.mark.parametrize('a, expected', [\n    (1, 2),\n])\n" + pyTest("assert f(a) == expected"), "expect 2; negate f(a) == expected"},
		{"a.test.js", jsTest("expect(sum(2, 3)).toEqual({ n: 5 }); // toBe(1)"), "expect 5; negate { n: 5 }"},
		{"a.test.js", jsTest("expect(sum(2, 3)).not.toBe(4);"), "negate (sum(2, 3)).not.toBe(4)"},
		{"a.test.ts", jsTest("assert.ok(/[(']/.test(f('a')))"), "negate /[(']/.test(f('a'))"},
		{"a.test.mjs", jsTest("assert.strictEqual(f(1), `é`)"), "expect `é`; negate `é`"},
		{"lib.rs.tests", rsTest(`assert_eq!(f::<'a>('"', 2), Some(vec![r#"a"b"#]));`), `expect r#"a"b"#; negate assert_eq!`},
		{"a.rs", rsTest("assert_eq!(f(Half(1)), Half(2));"), "expect 2; negate f(Half(1)), Half(2)"},
		{"a.rs", rsTest("assert_eq!(P::new(1), P::new(2));"), "expect P::new(2); negate P::new(1), P::new(2)"},
		{"a.rs", rsTest(`assert_eq!(Mode::from(""), String::from("a"));`), `expect "a"; negate Mode::from(""), String::from("a")`},
		{"test_a.py", pyTest("assert registry.list('a') == list([2])"), "expect 2; negate registry.list('a') == list([2])"},
		{"a.test.js", jsTest("assert.deepEqual(list('a'), Rating.from(5));"), "negate Rating.from(5)"},
		{"A.java", javaTest("assertEquals(List.of(4), Rating.of(5));"), "expect 4; negate List.of(4), Rating.of(5)"},
		{"a.php", phpTest("$this->assertSame($a, Level::of(''));"), "negate $a, Level::of('')"},
		{"a.rs", rsTest(`assert!(f(1).is_ok(), "why");`), "negate f(1).is_ok()"},
		{"ATest.java", "class ATest {\n  @Test\n  void a() {\n    assertEquals(5, sum(2, 3));\n  }\n}\n", "expect 5; negate 5, sum(2, 3)"},
		{"a_test.rb", "def test_a\n  assert_equal 5, sum(2, 3)\nend\n", "expect 5; negate 5, sum(2, 3)"},
		{"a.t", "is(sum(2, 3), 5, 'adds');\n", "expect 5; negate is"},
		{"a.c", "int main(void) {\n  assert(sum(2, 3) == 5);\n}\n", "expect 5; negate sum(2, 3) == 5"},
		{"a.lua", "assert(sum(2, 3) == 5) -- 1\n", "expect 5; negate sum(2, 3) == 5"},
		{"a.clj", "(deftest a\n  (is (= 5 (sum 2 3))))\n", ""},
		{"check", "#!/bin/sh\nn=3\n[ \"$(./sum 2 \"3\")\" = 5 ] || exit 1\n./hi | grep -q hello\n", "expect 5; expect hello; negate ="},
		{"a.py", "\uFEFFx = '\xff'\r\nassert f(x) == 5\r\n", "expect 5; negate f(x) == 5"},
	} {
		if got := strings.Join(described(tt.file, tt.text), "; "); got != tt.want {
			t.Errorf("%s:\n%s\n got %s\nwant %s", tt.file, tt.text, got, tt.want)
		}
	}
}

func TestWhatAConstructorMayClampChangesToBothSides(t *testing.T) {
	for wanted, want := range map[string][2]string{"P::new(100)": {"new(50)", "new(203)"}, "P::new(vec![300])": {"[150]", "[603]"}, "P::from(1)": {"from(0)", "from(5)"}} {
		s := read("a.rs", rsTest("assert_eq!(f(), "+wanted+");"))
		sites := s.sites(span{0, len(s.tokens) - 1}, "seed")
		i := slices.IndexFunc(sites, func(x site) bool { return x.certainty == expectation })
		if i < 0 {
			t.Errorf("%s: no expected value is changed", wanted)
		} else if got := [2]string{sites[i].edits[0].Text, sites[i].edits[1].Text}; !strings.Contains(got[0], want[0]) || !strings.Contains(got[1], want[1]) {
			t.Errorf("%s: got %q, want %q", wanted, got, want)
		}
	}
}
