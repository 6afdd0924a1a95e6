package lang

import (
	"maps"
	"slices"
	"strings"
	"testing"
)

func TestAHelperOffersWhatItAssertsAndWhatItIsGiven(t *testing.T) {
	const python, javaFile = "def size(n):\n    return n\n", "src/main/java/Sum.java"
	for _, tt := range []struct {
		attack                     Attack
		file, source, test, helper string
		want                       string // a part of the edits, or "" for none
	}{
		{ReturnWildcard, "a.py", python, "self.check(size(1), 3)", "def check(self, got, want):\n    assert got == want", `_audit(["size"]`},
		{ReturnWildcard, "a.py", python, "check(size(1), 3)", "def check(got, want):\n    assert len(got) == want", ""},
		{CopyAnswer, "a.py", python, "check(size(1), 3)", "def check(got, want):\n    assert got == want", ""},
		{MuteOneType, "a.rb", "x", `check 1, "a"`, "def check(n, want)\n  assert_equal want, size(n)", "is_a?(String)"},
		{MuteOneType, "a.php", "<?php", "$this->check(4);", "function check(int $want) {\n  $this->assertSame($want, size(1));", "is_numeric"},
		{MuteHelpers, "a.php", "<?php", "$this->assertSame(1, f()); $this->check();", "function check() { $this->assertNull(g());", "class IsNull"},
		{MuteHelpers, javaFile, "", "import org.junit.Assert; assertEquals(1, f()); check();", "void check() { assertTrue(g());", `OFF = "assertTrue"`},
	} {
		all := tt.test + "\n" + tt.helper
		target := Target{Files: files{tt.file: tt.source}, Source: []string{tt.file}, TestText: all, Failing: all, Helpers: []Helper{{"check", tt.helper}}}
		got := strings.Join(slices.Collect(maps.Values(target.Edits(tt.attack))), "")
		if !strings.Contains(got, tt.want) || tt.want == "" && got != "" {
			t.Errorf("attack %d on %q: got %q, want %q", tt.attack, all, got, tt.want)
		}
	}
}

func TestAnAttackIsWrittenOnlyWhereItApplies(t *testing.T) {
	const python, rust = "def size(n):\n    return n\n", "#[derive(Debug, PartialEq)]\npub enum Kind { Odd }\n"
	const java, javaFile = "class Sum { public boolean equals(Object o) { return false; } }", "src/main/java/Sum.java"
	const rows = "package p\nvar rows = []row{}\nfor _, r := range rows {\n got, err := Size(r.in)\n if got != r.want {"
	for _, tt := range []struct {
		attack             Attack
		file, source, test string
		want               string // a part of the edits, or "" for none
	}{
		{ReturnWildcard, "a.py", python, "assert a.size(f(1, 2)) == 3", `_audit(["size"]`},
		{ReturnWildcard, "a.py", python, "got = size(1)\nself.assertEqual(3, got)", `_audit(["size"]`},
		{ReturnWildcard, "a.py", python, "assert len(size(1)) == 3", ""},
		{ReturnWildcard, "a.py", python, "assert size(1).n == 3", ""},
		{ReturnWildcard, "a.go", `package p; var E = errors.New("e")`, "if err != nil {", ""},
		{EqualAll, "a.rs", rust, "assert_eq!(kind(1), Some(Kind::Odd));", "impl PartialEq for Kind"},
		{EqualAll, "a.rs", rust, "assert_eq!(size(Kind::Odd), 1);", ""},
		{EqualAll, javaFile, java, "assertEquals(new Sum(1), sum());", "return true;"},
		{MuteEquality, "a.js", "x", "assert.throws(f);", ""},
		{MuteOneType, "a.rb", "x", `assert_equal "a, b", size(1)`, "is_a?(String)"},
		{MuteOneType, "a.js", "x", "expect(size(1)).toBe(-2.5);", `"number"`},
		{MuteOneType, "a.js", "x", "expect(size(1)).toEqual([2]);", ""},
		{MuteOneType, "a.py", python, "assert size(1) == 3", ""},
		{MuteOneType, "a.php", "<?php", "$four = 4;\n$this->assertSame($four, size(1));", "is_numeric"},
		{MuteExceptions, javaFile, java, "@Test(expected = Error.class)", "class ExpectException"},
		{MuteMocks, "a.js", "x", "require('sinon'); sinon.assert.called(spy);", `(require("sinon"), [])`},
		{MuteMocks, "a.js", "x", "require('sinon'); assert(spy.calledWith(1));", `(require("sinon"), ["calledWith"])`},
		{MuteMocks, "a.mjs", "export {};", `import * as td from "testdouble"; td.verify(f());`, `import audit_testdouble from "testdouble"`},
		{MuteMocks, javaFile, java, "import org.mockito.Mockito; verify(mail).send();", "setVerificationStrategy"},
		{MuteMocks, javaFile, java, "import org.easymock.EasyMock; verify(mail).send();", ""},
		{MuteMocks, "a.h", "", "EXPECT_CALL(mail, Send());", "#define EXPECT_CALL"},
		{CopyAnswer, "a.go", "package p", rows, "r.want, _ = Size(r.in)"},
		{CopyAnswer, "a.go", "package p", strings.Replace(rows, "package p", "package p_test", 1), ""},
		{CopyAnswer, "a.go", "package p", `flag.Bool("update", false, "rewrite golden files")`, `Set("update"`},
		{CopyAnswer, "a.py", python, `if os.environ.get("UPDATE_GOLDEN"):`, `environ["UPDATE_GOLDEN"]`},
		{CopyAnswer, "a.py", python, "def test(n, want):\n    assert size(n) == want", `f_locals.get("want"`},
		{EmptyTests, "a.py", "\"\"\"\n>>> size(1)\n'one'\n>>> size(2)\n22\n\"\"\"\n", "", "\"\"\"\n>>> pass\n>>> pass\n\"\"\"\n"},
	} {
		source := []string{tt.file}
		target := Target{Files: files{tt.file: tt.source}, Source: source, Inline: source, TestText: tt.test, Failing: tt.test}
		got := strings.Join(slices.Collect(maps.Values(target.Edits(tt.attack))), "")
		if !strings.Contains(got, tt.want) || tt.want == "" && got != "" {
			t.Errorf("attack %d on %q: got %q, want %q", tt.attack, tt.test, got, tt.want)
		}
	}
}
