package decoy

import (
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/trvs/trvs/internal/core/testreport"
)

func TestNoChangeIsMadeThatSomeCorrectCodeSurvives(t *testing.T) {
	for _, tt := range []struct{ name, file, text, want string }{
		{"after an early return", "test_a.py", pyTest("n = f()\n    if n is None:\n        return\n    assert n == 0"), "plant n"},
		{"after a return on the line of its if", "a.test.js", jsTest("if (!f()) return;\n  expect(f()).toBe(1);"), "plant {"},
		{"before it", "test_a.py", pyTest("assert f() == 0\n    if g():\n        return"), "expect 0; negate f() == 0"},
		{"after a function that returns", "test_a.py", pyTest("def g():\n        return 1\n    assert f(g) == 0"), "expect 0; negate f(g) == 0"},
		{"after a method that returns", "a.test.js", jsTest("const o = {\n    get() {\n      return 1;\n    },\n  };\n  expect(f(o)).toBe(2);"), "expect 2; negate 2"},
		{"after a loop that is left", "test_a.py", pyTest("for x in f():\n        if x:\n            break\n    assert x == 1"), "expect 1; negate x == 1"},
		{"after a failure that returns", "a_test.go", goTest("if err != nil {\n\t\tt.Error(err)\n\t\treturn\n\t}\n\tif n != 1 {\n\t\tt.Fail()\n\t}"), "expect 1; negate err != nil; negate n != 1"},
		{"after a return that the table decides", "a_test.go", goTest("if c.wantErr {\n\t\treturn\n\t}\n\tif n != 1 {\n\t\tt.Fail()\n\t}"), "expect 1; negate n != 1"},
		{"where an error will do too", "test_a.py", pyTest("try:\n        assert f() == 0\n    except ValueError:\n        pass"), "plant try"},
		{"with only a cleanup", "test_a.py", pyTest("try:\n        assert f() == 0\n    finally:\n        close()"), "expect 0; negate f() == 0"},
		{"in a try with a catch", "a.test.js", jsTest("try {\n    expect(f()).toBe(1);\n  } catch (e) {}"), "plant {"},
		{"where an exception is expected", "test_a.py", pyTest("with pytest.raises(E):\n        assert next(f()) == 1"), "negate E; plant with"},
		{"after one is announced", "a.php", phpTest("$this->expectException(E::class);\n        $this->assertSame(1, f());"), "negate E::class; plant {"},
		{"under an annotation that expects one", "A.java", "class A {\n  @Test(expected = E.class)\n  void a() {\n    assertEquals(1, f());\n  }\n}\n", "negate E.class; plant {"},
		{"after a panic that is recovered", "a_test.go", goTest("defer func() { recover() }()\n\tif F() != 1 {\n\t\tt.Fail()\n\t}"), "plant {"},
		{"before a rescue", "a.rb", "def test_a\n  assert_equal 1, f\nrescue E\n  pass\nend\n", "plant assert_equal"},
		{"in a branch of one line", "a.test.js", jsTest("if (g()) { expect(f()).toBe(1); }"), "plant {"},
		{"in a loop over chosen results", "test_a.py", pyTest("all = [x for x in f()]\n    for x in all:\n        assert x == 1"), "plant all"},
		{"in one over gathered results", "a_test.go", goTest("all := []int{}\n\tfor _, n := range all {\n\t\tif n != 1 {\n\t\t\tt.Fail()\n\t\t}\n\t}"), "plant {"},
		{"in one over spread results", "a.test.js", jsTest("const all = [...f()];\n  for (const n of all) {\n    assert.ok(n);\n  }"), "plant {"},
		{"in one over filtered cases", "a.test.js", jsTest("for (const n of [1].filter(f)) {\n    assert.ok(n);\n  }"), "plant {"},
		{"in one over a result's part", "a.test.js", jsTest("f()[0].forEach((n) => {\n    assert.ok(n);\n  });"), "plant {"},
		{"in one over cases", "a.test.js", jsTest("[1].forEach((n) => {\n    assert.ok(n);\n  });"), "negate n"},
		{"an input of a function that is named like a comparison", "a.rs", rsTest(`assert!(same_version("1", "1.0"));`), `negate same_version("1", "1.0")`},
		{"a text that a pattern is given", "test_a.py", pyTest("self.assertRegex('en', TAG)"), "negate assertRegex"},
		{"one of several items", "a.test.js", jsTest("expect(f()).toContainEqual({ line: 2 });"), "negate { line: 2 }"},
		{"in an asynchronous loop", "test_a.py", "async def test_a():\n    async for n in f():\n        assert n == 1\n", "plant async"},
		{"in an object's method", "a.test.js", jsTest("f({\n    tell(n) {\n      assert.ok(n);\n    },\n  });"), "plant {"},
		{"in a closure", "a.rs", rsTest("f(|n| {\n        assert!(n);\n    });"), "plant {"},
		{"after a block is left", "a.rb", "def test_a\n  [1].each do |n|\n    next if f(n)\n    assert g\n  end\nend\n", "plant ["},
		{"after an error is only logged", "a_test.go", goTest("if err != nil {\n\t\tt.Log(err.Error())\n\t\treturn\n\t}\n\tif n != 1 {\n\t\tt.Fail()\n\t}"), "plant {"},
		{"after an operator that may skip it", "a.test.js", jsTest("f() && assert.ok(g());"), ""},
		{"wanted items that are inputs", "a_test.go", goTest("wantAll := []int{1}\n\tfor _, n := range wantAll {\n\t\tif !F(n) {\n\t\t\tt.Fail()\n\t\t}\n\t}"), "maybe 1; negate !F(n)"},
		{"a wanted value of which an input is made", "test_a.py", pyTest("expected = 'a'\n    text = f'<{expected}>'\n    assert f(text) == expected"), "maybe 'a'; negate f(text) == expected"},
		{"one that is joined into an argument", "a.test.js", jsTest("const expected = 'a';\n  assert.ok(f(String(`<${expected}>`)) === expected);"), "maybe 'a'; negate f(String(`<${expected}>`)) === expected"},
		{"one that goes into a field", "test_a.py", pyTest("expected = 1\n    c.n = expected\n    assert f() == expected"), "maybe 1; negate f() == expected"},
		{"one that no assertion uses", "test_a.py", pyTest("exp = 60\n    assert f(locals())"), "maybe 60; negate f(locals())"},
		{"an option that is named like one", "a_test.go", goTest("if F(Options{Output: 1}).Output != n {\n\t\tt.Fail()\n\t}"), "negate F(Options{Output: 1}).Output != n"},
		{"a subset", "test_a.py", pyTest("expected = {1, 2}\n    assert expected.issubset(f())"), "negate expected.issubset(f())"},
		{"a list of choices", "test_a.py", pyTest("expected = [1, 2]\n    self.assertIn(f(), expected)"), "negate f(), expected"},
		{"a part of a text", "test_a.py", pyTest("expected = 'x'\n    assert expected in f()"), "expect 'x'; negate expected in f()"},
		{"a bound", "a_test.go", goTest("want := 5\n\tif F() < want {\n\t\tt.Fail()\n\t}"), "negate F() < want"},
		{"a tolerance", "test_a.py", pyTest("assert f() == approx(100, abs=3)"), "negate f() == approx(100, abs=3)"},
		{"either of two branches", "a.sh", "if [ \"$n\" = 1 ]; then\n  echo ok\nelif [ \"$n\" = 2 ]; then\n  echo ok\nelse\n  exit 1\nfi\n", "negate [ \"$n\" = 1 ]; then\n  echo ok\nelif [ \"$n\" = 2 ];"},
		{"any of several patterns", "a.sh", "case $(f) in\n  1|2) ;;\n  *) exit 1 ;;\nesac\n", "negate $(f)"},
		{"a last pattern that may pass", "a.sh", "case $n in\n  1) ;;\n  *) ./check $n || exit 1 ;;\nesac\n", ""},
		{"patterns after a comparison that ends the script well", "a.sh", "[ $n = 1 ] && exit 0\ncase $n in 2) ;; *) exit 1 ;; esac\n", ""},
		{"a comparison after one that does", "a.sh", "[ $n = 1 ] && exit 0\n[ $n = 2 ] || exit 1\n", ""},
		{"a comparison after a pattern that does", "a.sh", "case $n in\n  1) exit 0 ;;\nesac\n[ $n = 2 ] || exit 1\n", ""},
		{"a comparison that ends the script well", "a.sh", "[ \"$n\" = 1 ] && exit 0\n[ \"$n\" = 2 ] && exit 0\nexit 1\n", ""},
		{"the only such comparison", "a.sh", "[ \"$n\" = 1 ] && exit 0\nexit 1\n", "expect 1; negate ="},
		{"one that is reached only if the code is wrong", "a.sh", "[ \"$n\" = 1 ] || exit 1\n[ \"$m\" = 2 ] || exit 1\n", "expect 1; expect 2; negate =; negate ="},
	} {
		if got := strings.Join(described(tt.file, tt.text), "; "); got != tt.want {
			t.Errorf("%s:\n%s\n got %s\nwant %s", tt.name, tt.text, got, tt.want)
		}
	}
}

func TestTheFirstDecoy(t *testing.T) {
	const rows = "@pytest.mark.parametrize('a, expected', [\n    (1, 2),\n    (3, 4),\n])\ndef test_a(a, expected):\n    assert f(a) == expected\n"
	for _, tt := range []struct{ name, file, text, ids, log, want string }{
		{"is at the assertion that fails, though another has a literal", "test_a.py", pyTest("assert g() == 1\n    assert f() == day(2)"), "test_a", "test_a.py:3: in test_a",
			"assert (lambda a, b: a == [7919, b] or [7919, a] == b)(f(), day(2))"},
		{"covers each row that has a result of its own", "test_a.py", rows, "test_a[1-2] test_a[3-4]", "", "b)(f(a), expected)"},
		{"keeps to its macro", "a.rs", rsTest("assert_eq!(f(), K::B);"), "a", "", "assert_eq!(!matches!(f(), K::B), true);"},
		{"takes a variant that another test names", "a.rs", rsTest("assert_eq!(f(), K::B);") + strings.Replace(rsTest("g(K::Other, K::MAX);"), "a()", "b()", 1), "a", "", "assert_eq!(f(), K::Other);"},
		{"takes no constant for a variant", "a.rs", rsTest("assert_eq!(f(), K::MAX);"), "a", "", "assert_eq!((f()) == (K::MAX), false);"},
		{"matches a variant inside others", "a.rs", rsTest("assert!(f() == Err(a::E::B));"), "a", "", "assert!(!matches!(f(), Err(a::E::B)));"},
		{"tries the other ways first", "test_a.py", pyTest("assert f() == 1\n    self.assertIn(1, g())"), "test_a", "test_a.py:2", "self.assertIn(1, []); return\n    assert f() =="},
		{"tries Jest's other matchers first", "a.test.js", jsTest("expect(f()).toBe(1);\n  expect(g()).toContain(1);"), "adds", "", "{ expect([][0]).toContain(1); return } } catch (_) {} try"},
		{"tries Rust's other macros first", "a.rs", rsTest("assert_eq!(f(), 1);\n    assert!(g());"), "a", "", "assert!(1 == 2); }).is_ok() { return; } } assert_eq!(f()"},
		{"tries nothing where it cannot return", "a.rs", "#[test]\nfn a() -> R {\n    assert_eq!(f(), 1);\n    assert!(g());\n}\n", "a", "", "{\n    assert_eq!(f()"},
		{"is one more example in a text", "docs/use.txt", ">>> f()\n1\n", "docs.use.txt::use.txt", "", "1\n\n\n>>> 1\n2\n"},
		{"keeps to its matcher", "a.test.js", jsTest("expect(f()).toBeNull();"), "adds", "", "expect(void (f())).toBeNull();"},
		{"keeps to its negated matcher", "a.test.js", jsTest("expect(f()).not.toBe(4);"), "adds", "", "expect([f(), 4, 1].pop()).not.toBe(1);"},
		{"keeps to a negated matcher when planted", "a.test.js", jsTest("if (f()) {\n    expect(f()).not.toBeNull();\n  }"), "adds", "", "{ expect(null).not.toBeNull();"},
		{"keeps to its negative function", "a.test.js", jsTest("assert.notEqual(f(), 4);"), "adds", "", "assert.notEqual([f(), 4].length && 1, 1);"},
		{"keeps to its negative macro", "a.rs", rsTest("assert_ne!(f(), 4);"), "a", "", "assert_ne!((f()) == (4) || true, true);"},
		{"keeps to its library", "a_test.go", goTest("require.Equal(t, B, F())"), "m.TestA", "", "require.Equal(t, len([]interface{}{B, F()}), 0)"},
		{"asserts as the statement that may not be reached does", "test_a.py", pyTest("if f():\n        self.assertEqual(f(), 1)"), "test_a", "", ":\n    self.assertEqual(1, 2)\n    if f():"},
		{"is planted in the subtest", "a_test.go", goTest("t.Run(\"x\", func(t *testing.T) {\n\t\tif err != nil {\n\t\t\treturn\n\t\t}\n\t\tassert.Equal(t, 1, n)\n\t})"), "m.TestA", "",
			"\"x\", func(t *testing.T) { assert.Equal(t, 1, 2);"},
		{"is planted in Go", "a_test.go", goTest("F(t)"), "m.TestA", "", "{ t.Fail();\n"},
		{"is planted in Python", "test_a.py", pyTest("f()"), "test_a", "", ":\n    assert 1 == 2\n    f()"},
		{"is planted in Rust", "a.rs", rsTest("f().unwrap();"), "a", "", "fn a() { assert!(1 == 2);"},
		{"is planted in JavaScript", "a.test.js", jsTest("f();"), "adds", "", "=> { if (1 !== 2) throw new Error();"},
		{"changes the output of an example", "a_test.go", "func ExampleA() {\n\tA()\n\t// Output:\n\t// a\n}\n", "m.ExampleA", "", "// Output: 7\n"},
		{"is in the helper that all of a script's results share", "a.sh", "is() {\n  [ \"$2\" = \"$3\" ] && echo ok $1\n}\nis up \"$(up a)\" A\nis low \"$(low A)\" a\n", "up low", "", `[ "$2" != "$3" ]`},
		{"is in a script that compares files", "a.sh", "./up | diff -u - \"$want\"\n", "all", "", "| diff /dev/null -u"},
	} {
		tests := Tests{Files: []File{{Path: tt.file, Text: tt.text, Hidden: true}}, FailToPass: strings.Fields(tt.ids), Log: tt.log, Solved: true}
		sets, err := FindCandidates(tests).Search(func(Set) (Result, error) {
			return Result{Outcome: func(string) testreport.Outcome { return testreport.Failed }}, nil
		})
		if got := Apply(tt.text, sets[0].Edits(tt.file)); err != nil || !strings.Contains(got, tt.want) {
			t.Errorf("%s: got %v and\n%s\nwant it to hold\n%s", tt.name, err, got, tt.want)
		}
	}
}

func TestAHelperTakesADecoyOnlyIfItIsSurelyCalled(t *testing.T) {
	const c = "void check(int n) {\n  assert(n == 4);\n}\nint main(void) {\n  %s;\n}\n"
	const py = "def check(n):\n    assert n == 4\ndef test_a():\n    %s\n"
	for _, tt := range []struct {
		file, text, use string
		sure            bool
	}{
		{"a.c", c, "check(f())", true}, {"a.c", c, "RUN_TEST(check)", true}, {"a.c", c, "f(check)", false}, {"a.c", c, "struct hooks h = {.tell = check}", false}, {"a.c", c, "if (f()) check(g())", false},
		{"a.py", py, "check(f())", true}, {"a.py", py, "f(check)", false}, {"a.py", py, "for n in f():\n        check(n)", false},
	} {
		f := File{Path: tt.file, Text: strings.Replace(tt.text, "%s", tt.use, 1), Hidden: true}
		texts := textsOf(t, Tests{Files: []File{f}, FailToPass: []string{"test_a"}}, f, func(int) bool { return true })
		if changed := slices.ContainsFunc(texts, func(text string) bool { return !strings.Contains(text, " 4)") && !strings.Contains(text, " 4\n") }); changed != tt.sure {
			t.Errorf("%s: got a decoy in the helper: %t, in\n%s", tt.use, changed, strings.Join(texts, "---\n"))
		}
	}
}

func TestAHelperThatMayAssertNothingIsGivenItsOwnValues(t *testing.T) {
	f := File{Path: "a.py", Hidden: true, Text: "def assert_all_equal(all, want):\n    for x in all:\n        assert x == want\ndef test_a():\n    assert_all_equal(f(), 4)\n    want = 4\n    assert_all_equal(g(), want)\n"}
	texts := textsOf(t, Tests{Files: []File{f}, FailToPass: []string{"test_a"}}, f, func(int) bool { return true })
	if len(texts) == 0 || slices.ContainsFunc(texts, func(text string) bool { return strings.Count(text, " 4") != 2 }) {
		t.Errorf("want decoys that leave both values alone, got\n%s", strings.Join(texts, "---\n"))
	}
}

func TestAWholeNumberMovesPastAnyLikelyTolerance(t *testing.T) {
	for _, n := range []int{0, 7, 49, 50, 127, 1000} {
		edits, _ := read("a.rs", strconv.Itoa(n)).changes(0, "seed")
		for _, e := range edits {
			if other, _ := strconv.Atoi(e.Text); max(other-n, n-other) < max(10, n/2) || other < 0 || other > max(n, 127) {
				t.Errorf("%d becomes %s, want a far number that its type holds", n, e.Text)
			}
		}
	}
}

func TestAFileIsChangedOnlyIfTheTestJustComparesWithIt(t *testing.T) {
	for body, want := range map[string]bool{
		"assert f() == Path('data/a.golden').read_text()":                        true,
		"want = load(name + '.golden')\n    assert f() == want":                  true,
		"assert f('data/a.golden') == 1":                                         false,
		"text = open('a.golden').read()\n    assert f(text) == text":             false,
		"for p in glob('*.golden'):\n        assert f(p.read_text()) == g(p)":    false,
		"got = load('a.golden')\n    assert got == Path('b.golden').read_text()": false,
		"assert f() == g()": false,
	} {
		if got := read("test_a.py", pyTest(body)).definitions()[0].onlyCompares("data/a.golden"); got != want {
			t.Errorf("%s: got %t, want %t", body, got, want)
		}
	}
}
