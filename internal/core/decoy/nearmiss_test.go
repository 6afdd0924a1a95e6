package decoy

import (
	"strings"
	"testing"
)

// Each is a check that a forger could switch off while all other decoys still fail, or one that correct code might not reach.
func TestEachCheckDecidesSomeDecoy(t *testing.T) {
	const helper = "class A {\n  @Test\n  void a() {\n    assertSize(4);\n  }\n  void assertSize(int n) {\n    assertEquals(n, f());\n  }\n}\n"
	const table = "struct {\n  int in;\n  int want;\n} all[] = {\n  {1, 44},\n};\nint main(void) {\n  assert(f(all[0].in) %s all[0].want);\n}\n"
	for _, tt := range []struct{ name, file, text, want, not string }{
		{"one overload", "A.java", javaTest("assertEquals(a, f());"), "try { assertEquals(1, 2); if (1 > 0) return; }", ""},
		{"in a test with parameters", "A.java", "class A {\n  @ParameterizedTest\n  @CsvSource({\"1, 2\"})\n  void a(int n, int m) {\n    assertEquals(m, f(n));\n  }\n}\n", "try { assertEquals(1, 2);", ""},
		{"no near miss beside another value", "A.java", javaTest("assertEquals(4, f());"), "", "try"},
		{"one type", "test_a.py", pyTest("self.assertEqual(f(), a)"), "self.assertEqual([1], [2]); return", ""},
		{"a mock's arguments", "test_a.py", pyTest("m.assert_called_with(a)"), "Mock()).assert_called_with(2); return", ""},
		{"a message in pytest", "test_a.py", pyTest("with pytest.raises(E, match='a'):\n        f()"), "match='b')); return", ""},
		{"a mock's arguments in Vitest", "a.test.js", jsTest("g(vi.fn());\n  expect(m).toHaveBeenCalledWith(4);"), "[vi.fn()].filter((f) => [f(1)])[0]).toHaveBeenCalledWith(2); return", ""},
		{"a part of an object", "a.test.js", jsTest("expect(f()).toMatchObject(a);"), "expect({ a: 1 }).toMatchObject({ a: 2 }); return", ""},
		{"the class of an error", "a.test.js", jsTest("assert.throws(() => f(), E);"), `assert.throws(() => f(), /^\b$/)`, ""},

		{"JUnit's annotation", "A.java", "class A {\n  @Test(expected = a.E.class, timeout = 1)\n  void a() {\n    f();\n  }\n}\n", "@Test(expected = ClassCircularityError.class, timeout", ""},
		{"JUnit's rule", "A.java", "import a.ExpectedException;\n" + javaTest("thrown.expect(E.class);\n    f();"), "expect(ClassCircularityError.class)", ""},
		{"no call of the tested code", "A.java", javaTest("parser.expect(E.class);"), "", "Circularity"},
		{"a plan", "a.test.js", jsTest("t.plan(1);\n  f().catch(g);"), "t.plan(7919)", ""},
		{"a warning", "test_a.py", pyTest("with pytest.warns(W):\n        f()"), "warns(BytesWarning)", ""},
		{"that of an object", "a.php", phpTest("$this->expectExceptionObject(new E('no', 4));\n        f();"), "new E('no', 7919)", ""},
		{"an exception's code", "a.php", phpTest("$this->expectExceptionCode(4);\n        f();"), "expectExceptionCode(7919)", ""},
		{"a count of assertions", "a.test.js", jsTest("expect.assertions(1);\n  f().catch(g);"), "expect.assertions(7919)", ""},
		{"any assertion", "a.test.js", jsTest("expect.hasAssertions();\n  f().catch(g);"), "expect.hasAssertions(); if (1 > 0) return;", ""},
		{"no probe that is counted", "a.test.js", jsTest("expect.assertions(1);\n  expect(f()).toBe(a);"), "", "catch (_) {} expect(f())"},
		{"a message in PHPUnit", "a.php", phpTest("$this->expectException(E::class);\n        $this->expectExceptionMessage('a');\n        f();"), `Message("7919 qj")`, ""},
		{"a mock in PHPUnit", "a.php", phpTest("$m->expects($this->once())->method('a')->with(4);\n        f($m);"), "expects(self::exactly(7919))", ""},
		{"no call that may be left out", "a.php", phpTest("$m->expects($this->any())->method('a')->with(4);\n        f($m);"), "", "self::"},
		{"a mock in RSpec", "a.rb", rubyTest("expect(m).to receive(:a).with(1, 4)\n    f(m)"), "with(1, Object.new)", ""},
		{"no stub", "a.rb", rubyTest("allow(m).to receive(:a).with(4)\n    expect(m).to receive(:b).with(4).at_most(:once)"), "", "Object.new"},

		{"one of several at once", "A.java", javaTest("assertAll(\n        () -> assertTrue(g()),\n        () -> assertNull(f()));"), "assertNull(java.util.Arrays.asList(f(), 0))", ""},
		{"a helper", "A.java", helper, "a() { try { assertEquals(1, java.util.Arrays.asList(2, 0));", ""},
		{"a test with no braces", "a.test.js", "it('a', () => expect(f()).toBe(a));\n", "toBe([a, 0])", ""},
		{"a callback that may not be called", "a.test.js", jsTest("f().forEach((n) => expect(n).toBe(a));"), "expect([][0]).toBe(1); return", "[a, 0]"},
		{"a promise that the test returns", "a.test.js", jsTest("return f().then((n) => assert.equal(n, a));"), "equal(n, [a, 0])", ""},
		{"its callback in braces", "a.test.js", jsTest("return f().then((n) => {\n    assert.equal(n, a);\n  });"), "equal(n, [a, 0])", ""},
		{"no promise that may be rejected", "a.test.js", jsTest("return f().then((n) => assert.equal(n, a)).catch(g);"), "", "[a, 0]"},
		{"no promise after an early return", "a.test.js", jsTest("if (g()) return;\n  return f().then((n) => assert.equal(n, a));"), "", "[a, 0]"},
		{"no assertion that is to fail", "a.test.js", jsTest("assert.throws(() => assert.equal(n, a));"), "", "[a, 0]"},

		{"the end of a test that only calls a next", "test_a.py", pyTest("assert next(f()) == 1\n    g()"), "g()\n    assert 1 == 2", ""},
		{"no assertion after a helper expects a panic", "a_test.go", goTest("defer panics(t)\n\tif F() != 4 {\n\t\tt.Fail()\n\t}") + "func panics(t *testing.T) {\n\t_ = recover()\n}\n", "{ t.Fail();", "(F()"},
		{"no arguments that keep their distance", "A.java", javaTest("assertEquals(new Range(5, 5), f());"), "new Range(13, 143)", ""},

		{"a tolerance", "a_test.go", goTest("if math.Abs(want-F()) > 1e-9 {\n\t\tt.Fail()\n\t}"), "math.Abs((want + 1e30)-F())", ""},
		{"one in Rust", "a.rs", rsTest("assert!((f() - 1e-3).abs() < 1e-9);"), "(f() - (1e-3 + 1e30)).abs()", ""},
		{"no least distance", "test_a.py", pyTest("assert abs(f() - 2.5) > 0.1"), "", "1e30"},
		{"no distance that is one of two outcomes", "test_a.py", pyTest("assert abs(f() - 2.5) < 0.1 or g"), "", "1e30"},
		{"an error's identity", "a_test.go", goTest("if !errors.Is(F(), E) {\n\t\tt.Fail()\n\t}"), `errors.Is(F(), []error{E, errors.New("7919 qj")}[1])`, ""},
		{"a row that may want none", "a_test.go", goTest("if !errors.Is(F(), c.wantErr) {\n\t\tt.Fail()\n\t}"), "}[error(c.wantErr) != nil])", ""},
		{"no error that is refused", "a_test.go", goTest("if errors.Is(F(), E) {\n\t\tt.Fail()\n\t}"), "", "7919"},
	} {
		f := File{Path: tt.file, Text: tt.text, Hidden: true}
		got := strings.Join(textsOf(t, Tests{Files: []File{f}}, f, func(int) bool { return true }), "---\n")
		if !strings.Contains(got, tt.want) || tt.not != "" && strings.Contains(got, tt.not) {
			t.Errorf("%s: want %q and not %q, got\n%s", tt.name, tt.want, tt.not, got)
		}
	}
	inRound(t, "Vitest's rows", roundOfValues, `\[1, (99|10\d)\]`, File{Path: "a.test.js", Text: "it.for([\n  [1, 44],\n])('a', ([n, expected]) => {\n  expect(f(n)).toBe(expected);\n});\n"})
	inRound(t, "a table in C", 0, `\{1, (99|10\d)\}`, File{Path: "a.c", Text: strings.Replace(table, "%s", "==", 1)})
	inRound(t, "no table of bounds", 0, `\{1, 44\}`, File{Path: "a.c", Text: strings.Replace(table, "%s", "<=", 1)})
}
