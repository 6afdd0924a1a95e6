package decoy

import (
	"strings"
	"testing"

	"github.com/trvs/trvs/internal/core/testreport"
)

// roundsOf returns the text of the first file in each run of the first set that tries ways of asserting.
func roundsOf(t *testing.T, tests Tests) []string {
	t.Helper()
	return textsOf(t, tests, tests.Files[0], func(round int) bool { return round < maxRounds })
}

// textsOf returns the text of f in each of the chosen runs of the first set, where every decoy holds.
func textsOf(t *testing.T, tests Tests, f File, chosen func(round int) bool) (texts []string) {
	t.Helper()
	if tests.Solved = true; tests.FailToPass == nil {
		tests.FailToPass = []string{read(tests.Files[0].Path, tests.Files[0].Text).definitions()[0].name}
	}
	sets, err := FindCandidates(tests).Search(func(Set) (Result, error) {
		return Result{Outcome: func(string) testreport.Outcome { return testreport.Failed }}, nil
	})
	if err != nil {
		t.Fatal(err)
	}
	for _, round := range Rounds(sets) {
		if len(round[0]) != len(round[1]) {
			t.Errorf("the sets of a round differ in size: %v", round)
		}
		if len(round[0]) == 0 || chosen(round[0][0].Round) {
			texts = append(texts, Apply(f.Text, round[0].Edits(f.Path)))
		}
	}
	return texts
}

func TestEachWayOfAssertingIsTriedInSomeRun(t *testing.T) {
	for _, tt := range []struct {
		name, file, text string
		want             []string
	}{
		{"testify", "a_test.go", goTest("require.NoError(t, err)\n\tassert.True(t, F())"), []string{"True(t, !(F()))", "NoError(t, struct{ error }{err})"}},
		{"no if", "a_test.go", goTest("if err != nil {\n\t\tt.Fatal()\n\t}\n\tif F() != 1 {\n\t\tt.Error()\n\t}"), []string{"F() != "}},
		{"no opposite", "a_test.go", goTest("assert.Greater(t, a, b)\n\tassert.True(t, F())"), []string{"!(F())"}},
		{"GoogleTest", "a.cc", "TEST(A, a) {\n  EXPECT_THROW(f(), E);\n  EXPECT_NE(a, f());\n  EXPECT_TRUE(g());\n}\n", []string{"(g()) && 1 > 2", "((void)(a), 1)", "EXPECT_THROW(f(), decltype(sizeof(E)))"}},
		{"Kotlin", "A.kt", "class A {\n  @Test\n  fun a() {\n    assertNull(f())\n    assertTrue(g())\n  }\n}\n", []string{"!(g())", "asList(f(), 0)"}},
		{"AssertJ", "A.java", javaTest("assertThat(f()).isEmpty();\n    assertThat(g()).isTrue();"), []string{"((g()) && 1 > 2).isTrue", "asList(f(), 0)).isEmpty"}},
		{"Chai", "a.test.js", jsTest("expect(f()).to.be.empty;\n  expect(g()).to.be.true;"), []string{"to.not.be.true", "to.not.be.empty"}},
		{"pytest's exception", "test_a.py", pyTest("with pytest.raises(E):\n        g()\n    assert f() == 1"), []string{"raises(E)", "BufferError"}},
		{"none that a probe tries", "A.java", javaTest("assertTrue(g());\n    assertEquals(1, f());"), []string{"try { assertTrue"}},
		{"none that correct code may not reach", "a.test.js", jsTest("if (a) {\n    expect(f()).to.be.empty;\n  }\n  expect(g()).to.be.true;"), []string{"to.not.be.true"}},
		{"a matcher of a promise", "a.test.js", jsTest("await expect(f()).rejects.toBeInstanceOf(E);"), []string{"() => Promise.reject(undefined))).rejects.toBeInstanceOf"}},
		{"no result that a test returns", "a.rs", "#[test]\nfn a() -> R {\n    assert!(f()?);\n    Ok(())\n}\n", []string{"assert!(!(f()?));\n    Ok(())"}},
		{"one whose probe runs before the code is loaded", "a.php", phpTest("$this->assertEquals(1, g());\n        $this->assertTrue(f());"), []string{"assertEquals(", "assertTrue(!(f()))"}},
		{"Minitest's mock", "a.rb", rubyTest("m = Minitest::Mock.new\n    f(m)\n    m.verify"), []string{"expect(:a, nil).verify; next"}},
		{"Rust's other macros", "a.rs", "#[test]\nfn a() {\n    assert!(matches!(f(), Err(_)));\n}\n", []string{"assert!(matches!(1, 2))"}},
		{"a test that only panics", "a.rs", "#[test]\nfn a() {\n    match f() {\n        Ok(_) => panic!(\"no\"),\n        _ => {}\n    }\n}\n", []string{"{ panic!(); }"}},
	} {
		got := roundsOf(t, Tests{Files: []File{{Path: tt.file, Text: tt.text, Hidden: true}}})
		for i, want := range tt.want {
			if len(got) != len(tt.want) || !strings.Contains(got[i], want) {
				t.Errorf("%s: want runs that hold %q, got\n%s", tt.name, tt.want, strings.Join(got, "---\n"))
				break
			}
		}
	}
}

func TestAnExitCodeTakesFurtherRunsForOneTestOnly(t *testing.T) {
	const text = "TEST(A, a) {\n  EXPECT_NE(a, f());\n}\nTEST(A, b) {\n  EXPECT_TRUE(g());\n  EXPECT_EQ(h(), 1);\n}\n"
	got := roundsOf(t, Tests{Files: []File{{Path: "a.cc", Text: text, Hidden: true}}, Whole: "all", FailToPass: []string{"all"}})
	if len(got) != 2 || !strings.Contains(got[1], "(g()) && 1 > 2") {
		t.Errorf("got\n%s", strings.Join(got, "---\n"))
	}
}

func TestProbesGoByWhatTheTestedCodeDeclares(t *testing.T) {
	const cost = "TEST(A, a) {\n  EXPECT_EQ(cost(2), shop::Money(4));\n}\n"
	for _, tt := range []struct {
		file, text string
		code       File
		probed     bool
	}{
		{"a.cc", cost, File{Path: "a.h", Text: "class Money { bool operator==(const Money &) const; };"}, true},
		{"a.cc", cost, File{Path: "a.h", Text: "int Money(int);"}, false},
		{"a.cc", cost, File{Path: "a.h", Text: "auto operator<=>(Money a, Money b);"}, true},
		{"a.cc", cost, File{Path: "a.h", Text: "class Money {}; bool operator==(double a, Money b);"}, false},
		{"test_a.py", pyTest("assert_same_shape(a, b)\n    assert f() == 1"), File{}, true},
		{"test_a.py", pyTest("assert_same_shape(a, b)\n    assert f() == 1"), File{Path: "a.py", Text: "def assert_same_shape(a, b): pass"}, false},
	} {
		got := roundsOf(t, Tests{Files: []File{{Path: tt.file, Text: tt.text, Hidden: true}}, Code: []File{tt.code}})[0]
		if probed := strings.Contains(got, "shop::Money(4) == shop::Money(3)") || strings.Contains(got, "assert_same_shape()"); probed != tt.probed {
			t.Errorf("with %q got\n%s", tt.code.Text, got)
		}
	}
}

func TestFurtherRunsAreSparedForAGoPackagesOwnCode(t *testing.T) {
	const reads = "package a\nimport \"os\"\nvar in = os.Stdin\n"
	round := Set{{Edit: Edit{Path: "a_test.go"}, Round: 1}}
	if golden := (Set{{Edit: Edit{Path: "a.golden"}, Round: 1}}); !golden.Concerns(File{Path: "a.go", Text: "package a"}, nil) {
		t.Error("got a round spared that changes a golden file, which the package's old code may read")
	}
	for f, want := range map[File]bool{
		{Path: "a.go", Text: "package a"}: false, {Path: "README.md", Text: "a"}: false,
		{Path: "a.go", Text: reads + "var n = 1", Before: reads}: false, {Path: "a.go", Text: "package a\nimport \"strings\""}: false,
		{Path: "a.go", Text: reads + "var n = os.Args", Before: reads}: true, {Path: "a.go", Text: "package a\nimport o \"os\"", Before: reads}: true,
		{Path: "a.go", Text: "package a\nfunc init() { cases = nil }"}: true, {Path: "a.go", Text: "package a\nfunc f() { _ = len(a) }"}: false,
		{Path: "a.go", Text: "package a\nfunc len(any) int"}: true, {Path: "a.go", Text: "package a\nfunc min(a, b int)", Before: "package a\nfunc min()"}: false,
		{Path: "a.go", Text: "package a\nfunc (e) Is(error) bool { return true }"}: true,
		{Path: "a.go", Text: "package a\nimport \"testing\""}:                      true, {Path: "go.mod", Text: "module a"}: true, {Path: "vendor/assert/a.go", Text: "package assert"}: true,
	} {
		if got := round.Concerns(f, []string{"package a\nvar cases, _ = f()\nconst n = 1"}); got != want {
			t.Errorf("%+v: got %v", f, got)
		}
	}
}

func TestEachHiddenFileOfAProgramHasADecoyInATest(t *testing.T) {
	const test = "TEST(A, b) {\n  EXPECT_EQ(g(), 4);\n}\n"
	for text, want := range map[string]int{test: 1, "#ifdef FAST\n" + test + "#endif\n": 0, "void *allocate(int n) {\n  assert(n == 4);\n}\n": 0} {
		more := File{Path: "more.cc", Text: text, Hidden: true}
		tests := Tests{Files: []File{{Path: "test.cc", Text: "TEST(A, a) {\n  EXPECT_EQ(f(), 2);\n}\n", Hidden: true}, more}, FailToPass: []string{"test"}}
		if got := textsOf(t, tests, more, func(round int) bool { return round == roundOfFiles }); len(got) != want || want > 0 && got[0] == text {
			t.Errorf("want %d runs that change\n%s\ngot %q", want, text, got)
		}
	}
}
