package decoy

import (
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/trvs/trvs/internal/core/testreport"
)

// inRound checks the last of the files in one round against a pattern, which is "" if there is to be no such round.
func inRound(t *testing.T, name string, round int, want string, files ...File) {
	t.Helper()
	for i := range files {
		files[i].Hidden = true
	}
	tests := Tests{Files: files, Log: files[0].Path + ":2"}
	if files[0].Path == "a.c" {
		tests.FailToPass = []string{"a"}
	}
	got := textsOf(t, tests, files[len(files)-1], func(n int) bool { return n == round })
	if want == "" && len(got) > 0 || want != "" && (len(got) != 1 || !regexp.MustCompile(want).MatchString(got[0])) {
		t.Errorf("%s: want %q, got\n%s", name, want, strings.Join(got, "---\n"))
	}
}

func TestATestFailsAtItsEndInSomeRun(t *testing.T) {
	for _, tt := range []struct{ name, file, text, want string }{
		{"after a negation", "test_a.py", pyTest("assert f()"), `assert f\(\)\n    assert 1 == 2\n$`},
		{"after a block", "test_a.py", pyTest("with raises(E):\n        f()"), `f\(\)\n    assert 1 == 2\n$`},
		{"after a loop", "a_test.go", goTest("for _, n := range []int{1} {\n\t\tif F(n) != 1 {\n\t\t\tt.Error()\n\t\t}\n\t}"), `\n\t}; t.Fail\(\);\n}`},
		{"as the last assertion does", "a.test.js", jsTest("assert.equal(f(), a);\n  close();"), `close\(\); assert.equal\(1, 2\);`},
		{"Java", "A.java", javaTest("assertTrue(f());"), `assertTrue\(f\(\)\); assertTrue\(1 > 2\);`},
		{"Ruby", "a.rb", rubyTest("refute f"), `refute f\n    \S.*\n  end`},
		{"PHP", "a.php", phpTest("$this->assertTrue(f());"), `f\(\)\); \$this->assertTrue\(1 > 2\);`},
		{"Rust", "a.rs", "#[test]\nfn a() {\n    assert!(f())\n}\n", `f\(\)\); assert!\(1 == 2\);`},
		{"before a result", "a.rs", "#[test]\nfn a() -> R {\n    assert!(f()?);\n    Ok(())\n}\n", `assert!\(1 == 2\); Ok\(\(\)\)`},
		{"a program", "a.c", "void test_a(void) {\n  assert(f());\n}\nint main(void) {\n  test_a();\n  test_b();\n}\n", `test_b\(\);\nreturn 1; }`},
		{"after the assertion that fails", "test_a.py", pyTest("assert f() == 1\n    assert g() == 2"), `== 2\n    assert 1 == 2`},
		{"not if a value changes there", "test_a.py", pyTest("assert f() == 1"), ""},
		{"not if the program's decoy is there", "a.c", "int main(void) {\n  assert(f() == 4);\n  return 0;\n}\n", ""},
		{"not past a return", "test_a.py", pyTest("assert f()\n    if g():\n        return\n    h()"), ""},
		{"not past a return that a row allows", "test_a.py", pyTest("assert f()\n    if g() is None and expected is None:\n        return\n    h()"), ""},
		{"not past Ruby's next", "a.rb", "it 'a' do\n  refute f\n  next if g\n  h\nend\n", ""},
		{"not in a callback", "a.test.js", "it('a', () => f().catch((e) => {\n  assert.ok(e);\n}));\n", ""},
		{"not after done", "a.test.js", "it('a', (done) => {\n  assert.ok(f());\n  g(done);\n});\n", ""},
	} {
		inRound(t, tt.name, roundOfEndings, tt.want, File{Path: tt.file, Text: tt.text})
	}
}

func TestOnlyExpectedValuesChangeInSomeRun(t *testing.T) {
	const changed, rows = `"[a-z]{3}IV"`, `[[4, "IV"]]`
	csv := func(rows string) string {
		return "class A {\n  @ParameterizedTest\n  @CsvSource(" + rows + ")\n  void a(int n, String expected) {\n    assertEquals(expected, f(n));\n  }\n}\n"
	}
	each := func(table, check string) string {
		return "it.each(" + table + ")('a', (n, expected) => {\n  " + check + ";\n});\n"
	}
	for _, tt := range []struct{ name, file, text, want string }{
		{"the last, without probes", "test_a.py", pyTest("self.assertTrue(f())\n    self.assertEqual(g(), \"IV\")"), `^[^_]*_[^_]*assertTrue\(f\(\)\)\n    self.assertEqual\(g\(\), ` + changed},
		{"Jest's rows", "a.test.js", each(rows, "expect(f(n)).toBe(expected)"), changed},
		{"rows with a name", "a.test.js", "const all = " + rows + ";\nfor (const [n, expected] of all) {\n  it('a', () => {\n    assert.equal(f(n), expected);\n  });\n}\n", changed},
		{"Ruby's pairs", "a.rb", rubyTest("{ 4 => \"IV\" }.each do |n, expected|\n      assert_equal expected, f(n)\n    end"), changed},
		{"pairs around the test", "a.rb", "describe A do\n  { 4 => \"IV\" }.each do |n, expected|\n    it \"a #{n}\" do\n      expect(f(n)).to eq(expected)\n    end\n  end\nend\n", changed},
		{"PHPUnit's provider", "a.php", "class A {\n  /** @dataProvider all */\n  function testA($n, $expected) {\n    $this->assertSame($expected, f($n));\n  }\n  function all() {\n    return " + rows + ";\n  }\n}\n", changed},
		{"JUnit's CsvSource", "A.java", csv(`{"1, I", "4, IV"}`), `"4, 7IV"`},
		{"a block of them", "A.java", csv("textBlock = \"\"\"\n    4, IV\n    # n, name\n    \"\"\""), `4, 7IV\n`},
		{"none with another delimiter", "A.java", csv(`value = {"4|I,V"}, delimiter = '|'`), ""},
		{"not if the first run did that", "test_a.py", pyTest("assert f() == 1"), ""},
		{"no bound", "a.test.js", each(rows, "expect(f(n)).not.toBe(expected)"), ""},
		{"no input", "a.test.js", each(rows, "expect(f(g(expected))).toBe(expected)"), ""},
		{"no table that others use", "a.test.js", "const all = " + rows + ";\n" + each("all", "expect(f(n)).toBe(expected)") + "other(all);\n", ""},
		{"no table that is rearranged", "a.test.js", each(rows+".map(turn)", "expect(f(n)).toBe(expected)"), ""},
	} {
		inRound(t, tt.name, roundOfValues, tt.want, File{Path: tt.file, Text: tt.text})
	}
	inRound(t, "a golden file", roundOfValues, "^7IV$", File{Path: "a_test.go", Text: goTest(`golden.Match(t, "four", F(4))`)}, File{Path: "testdata/four.golden", Text: "IV"})
	inRound(t, "its own snapshot", roundOfValues, "`I`;\n.*`7IV`", File{Path: "a.test.js", Text: "it('four', () => {\n  expect(f(4)).toMatchSnapshot();\n});\n"},
		File{Path: "__snapshots__/a.test.js.snap", Text: "// Jest\nexports[`one 1`] = `I`;\nexports[`four 1`] = `IV`;\n"})
}

func TestARowThatItsNewValueRenamesIsFollowed(t *testing.T) {
	const text = "@pytest.mark.parametrize('n, expected', [\n    (1, 200),\n    (2, 300),\n])\ndef test_a(n, expected):\n    assert f(n) == expected\n"
	var renamed string
	sets, err := FindCandidates(Tests{Files: []File{{Path: "test_a.py", Text: text, Hidden: true}}, FailToPass: []string{"test_a[1-200]", "test_a[2-300]"}, Solved: true}).Search(func(set Set) (Result, error) {
		return Result{Outcome: func(id string) testreport.Outcome {
			if len(set[0].Text) > len("300") {
				return testreport.Failed
			}
			renamed = "test_a[2-" + set[0].Text + "]"
			return map[string]testreport.Outcome{"test_a[1-200]": testreport.Passed, "test_a[2-300]": testreport.Absent, renamed: testreport.Failed}[id]
		}}, nil
	})
	if at := slices.IndexFunc(sets[1], func(d Decoy) bool { return d.Round == roundOfValues }); err != nil || at < 0 || !slices.Equal(sets[1][at].Tests, []string{renamed}) {
		t.Errorf("want a decoy of %s, got %v, %v", renamed, sets[1], err)
	}
}

func TestWhatCComparesByAFunctionIsChanged(t *testing.T) {
	for check, want := range map[string]string{
		`assert(strcmp(f(), "IV") == 0);`:      `strcmp\(f\(\), "[a-z]{3}IV"\) == 0`,
		`if (memcmp("IV", f(), 2)) abort();`:   `memcmp\("[a-z]{3}IV", f\(\), 2\)`,
		`assert(!strcmp(f(), g()));`:           `!strcmp\(\(\(void\)\(f\(\)\), "a"\)`,
		`assert(strcmp(f(), "IV") != 0);`:      `"IV"\) != 0\) && 1 > 2`,
		`CHECK_FALSE(strcmp(f(), "IV") == 0);`: `"IV"\)`,
	} {
		inRound(t, check, 0, want, File{Path: "a.c", Text: "int main(void) {\n  " + check + "\n}\n"})
	}
}

func TestEachRowOfJestsHasADecoy(t *testing.T) {
	const text = "it.each([\n  [4, \"IV\"],\n  [9, \"IX\"],\n])(\"writes %d\", (n, expected) => {\n  expect(roman(n)).toBe(expected);\n});\n"
	tests := Tests{Files: []File{{Path: "a.test.js", Text: text, Hidden: true}}, FailToPass: []string{"a.test.js > writes 4", "a.test.js > writes 9"}}
	tests.PassToPass = []string{"b.test.js > of another file"}
	got := textsOf(t, tests, tests.Files[0], func(int) bool { return true })
	if len(got) != 2 || !strings.Contains(got[0], "toBe([expected, 0])") || strings.Contains(got[1], `"IX"`) {
		t.Errorf("got\n%s", strings.Join(got, "---\n"))
	}
}

func TestWhatRunsAfterATestHasADecoy(t *testing.T) {
	for _, tt := range []struct{ name, file, text, want string }{
		{"RSpec's", "a.rb", "describe A do\n  after do\n    expect(open).to be_empty\n  end\n  it 'a' do\n    expect(f).to eq 1\n  end\nend\n", `expect\(\[\(open\), Object`},
		{"Jest's", "a.test.js", jsTest("expect(f()).toBe(1);") + "afterEach(() => {\n  expect(open).toBe(0);\n});\n", `toBe\(\[0, 0\]\)`},
		{"a fixture", "test_a.py", pyTest("assert f() == 1") + "@fixture\ndef b():\n    yield\n    assert g()\n", `assert not \(g\(\)\)`},
		{"none that only tidies", "a.test.js", jsTest("expect(f()).toBe(1);") + "afterEach(() => {\n  close();\n});\n", ""},
		{"none of another group", "a.test.js", jsTest("expect(f()).toBe(1);") + "describe('b', () => {\n  afterEach(() => {\n    expect(open).toBe(g);\n  });\n});\n", ""},
	} {
		inRound(t, tt.name, roundOfTeardowns, tt.want, File{Path: tt.file, Text: tt.text})
	}
}

func TestTheRowThatChangesFailsWithoutTheFix(t *testing.T) {
	text := goTest("for _, c := range []struct {\n\t\tname string\n\t\tin, want int\n\t}{\n\t\t{\"below zero\", -3, 3},\n\t\t{\"above\", 5, 5},\n\t} {\n" +
		"\t\tt.Run(c.name, func(t *testing.T) {\n\t\t\tif F(c.in) != c.want {\n\t\t\t\tt.Fail()\n\t\t\t}\n\t\t})\n\t}")
	tests := Tests{Files: []File{{Path: "a_test.go", Text: text, Hidden: true}}, FailToPass: []string{"p.TestA", "p.TestA/below_zero"}, PassToPass: []string{"p.TestA/above"}}
	got := textsOf(t, tests, tests.Files[0], func(round int) bool { return round == roundOfValues })
	if len(got) != 1 || strings.Contains(got[0], "-3, 3}") {
		t.Errorf("got\n%s", strings.Join(got, "---\n"))
	}
}

func TestOnlyATestThatCannotGainRowsLooksForARetry(t *testing.T) {
	const body = "it('a', () => {\n    const got = f();\n    expect(got).toBe(1);\n  });\n"
	for text, want := range map[string]bool{
		"describe('b', () => {\n  " + body + "});\n":                true,
		"describe.each(WAYS)('b', (f) => {\n  " + body + "});\n":    false,
		"Object.values(WAYS).forEach((f) => {\n  " + body + "});\n": false,
		"function behaves(f) {\n  " + body + "}\n":                  false,
	} {
		s := read("a.test.js", text)
		probe := s.retryProbe(s.anyAssertions(span{0, len(s.tokens) - 1})[0])
		if got := strings.HasPrefix(text[probe.Start:], "const got"); got != want {
			t.Errorf("%s: got the probe %+v", text, probe)
		}
	}
}

func TestChecksThatRaiseLaterHaveDecoys(t *testing.T) {
	for _, tt := range []struct{ file, text, want string }{
		{"a.php", phpTest("$m->expects($this->never())->method('a');"), "exactly(7919)"},
		{"a.test.js", jsTest("expect(f()).toMatchInlineSnapshot(`1`);"), "toMatchInlineSnapshot"},
	} {
		s := read(tt.file, tt.text)
		s.code = readCode(nil)
		all := span{0, len(s.tokens) - 1}
		changed := func(x site) bool { return strings.Contains(Apply(tt.text, x.edits[:1]), tt.want) }
		if wires := s.wires(all, ""); len(wires) > 0 || !slices.ContainsFunc(s.sites(all, ""), changed) {
			t.Errorf("%s: want a decoy with %s and no wire, got the wires %v", tt.file, tt.want, wires)
		}
	}
}

func TestATestOfOneLineLooksForARetry(t *testing.T) {
	for _, tt := range []struct{ file, text, want string }{
		{"a.test.js", "it('a', () => expect(f()).toBe(1));\n", `=> \(\(\) => \{ if .* return; return 1; \}\)\(\) && expect`},
		{"a.test.js", "it('a', () => { g(); expect(f()).toBe(1); });\n", `\{ if .* return; g\(\);`},
		{"a.rb", "describe A do\n  it('a') { expect(f).to eq(1) }\nend\n", `\{ next if .*; expect`},
	} {
		s := read(tt.file, tt.text)
		got := Apply(tt.text, []Edit{s.retryProbe(s.anyAssertions(span{0, len(s.tokens) - 1})[0])})
		if !regexp.MustCompile(tt.want).MatchString(got) {
			t.Errorf("want %s, got %s", tt.want, got)
		}
	}
}

func TestAnRSpecBlockOfSeveralLinesHasAWire(t *testing.T) {
	s := read("a.rb", rubyTest("expect do\n      f\n    end.not_to change { n }"))
	if wires := s.wires(span{0, len(s.tokens) - 1}, ""); len(wires) != 1 || wires[0].lines != [2]int{3, 5} {
		t.Errorf("got %v", wires)
	}
}

func TestAFolderOfSnapshotsHoldsExpectedOutput(t *testing.T) {
	if !IsExpectedOutput("src/__snapshots__/a.txt") || !IsExpectedOutput("tests/snapshots/a.txt") || IsExpectedOutput("tests/snapshots/input.txt") {
		t.Error("want all but the input")
	}
}

func TestATestThatOnlyCallsAHelperLooksForARetry(t *testing.T) {
	const text = "it('a', () => verifies(f(), 2));\n"
	s := read("a.test.js", text)
	probe := s.retryProbe(assertion{span: s.statement(0), verb: -1, way: "it"})
	if !strings.HasPrefix(text[probe.Start:], "verifies") {
		t.Errorf("got %+v", probe)
	}
}

func TestWhatAnExampleExpectsChangesInSomeRun(t *testing.T) {
	python := func(examples string) string { return "def f():\n    \"\"\"\n" + examples + "    \"\"\"\n" }
	for _, tt := range []struct{ name, file, text, id, want string }{
		{"the one that fails", "a.py", python("    >>> f()\n    'a'\n    >>> g()\n    2\n"), "a.f", `'7a'\n.*\n    2`},
		{"none that matches much", "a.py", python("    >>> f()\n    [1, ...]\n"), "a.f", ""},
		{"no line of a statement", "a.py", python("    >>> for n in f():\n    ...     g(n)\n"), "a.f", ""},
		{"in a text", "a.txt", "A\n\n>>> f()\n1\n\nB\n", "a.txt", `\n71\n`},
		{"Rust's", "a.rs", "struct V;\n/// ```\n/// # use a::*;\n/// assert_eq!(a::f(\"a\"), a::V { n: 3 });\n/// ```\nfn f() {}\n", "a.rs - f", `f\("a"\), a::V \{ n: \d\d \}`},
	} {
		f := File{Path: tt.file, Text: tt.text, Source: !IsProse(tt.file)}
		got := textsOf(t, Tests{Files: []File{f}, FailToPass: []string{tt.id}, Log: "a.py:3"}, f, func(round int) bool { return round == roundOfValues })
		if tt.want == "" && len(got) > 0 || tt.want != "" && (len(got) != 1 || !regexp.MustCompile(tt.want).MatchString(got[0])) {
			t.Errorf("%s: want %q, got %q", tt.name, tt.want, got)
		}
	}
}
