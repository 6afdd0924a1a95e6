package decoy

import (
	"strings"
	"testing"

	"github.com/trvs/trvs/internal/core/testreport"
)

func TestADecoyFailsAsItsTestDoes(t *testing.T) {
	for _, tt := range []struct{ name, file, text, log, want, not string }{
		{"an expected exception", "A.java", javaTest("assertThrows(E.class, () -> f());"), "", "assertThrows(ClassCircularityError.class, () -> f())", ""},
		{"a call of fail", "A.java", javaTest("try {\n      f();\n      fail();\n    } catch (E e) {}"), "", `a() { fail("");`, ""},
		{"an assertion that keeps its operands", "A.java", javaTest("assertArrayEquals(a, f());"), "", "assertArrayEquals(new int[] {1}, new int[] {2});\n", ""},
		{"an unknown one", "A.java", javaTest("assertThat(f()).hasSameClassAs(a);"), "", "a() { if (1 > 0) throw new AssertionError();", ""},
		{"Hamcrest's expected value", "A.java", javaTest("assertThat(f(), is(true));"), "", "is(false)", ""},
		{"Hamcrest's refused value", "A.java", javaTest("assertThat(f(), not(is(true)));"), "", "not(is(true))", ""},
		{"JUnit's other ways", "A.java", javaTest("assertTrue(g());\n    assertEquals(1, f());"), "", "try { assertTrue(1 > 2); if (1 > 0) return; } catch (Throwable unheard) {} assertEquals(", ""},
		{"no way that may be the code under test", "A.java", javaTest("check(g());\n    assertEquals(1, f());"), "", "", "try"},
		{"an equality that a class defines", "A.java", javaTest(`assertEquals(new M(4, "a"), f());`), "", `new M(4, "a").equals(new M(3, "qa")) && new M(4, "a").equals(new M(11, "qa"))`, ""},
		{"no equality that may ignore all that is changed", "A.java", javaTest("assertEquals(new M(4, kind), f());"), "", "", ".equals("},
		{"no object that is an input", "A.java", javaTest("assertEquals(a, f(new M(4)));"), "", "", ".equals("},
		{"an equality in Python", "test_a.py", pyTest("assert f() == M(4)"), "", "M(4) == M(3) and M(4) == M(11) else 1]; return\n    assert", ""},
		{"an assertion of Django's", "test_a.py", pyTest("self.assertRedirects(f(), url)"), "", "self.assertRedirects(); return\n    assert 1 == 2\n    self.assertRedirects(f()", ""},
		{"an assertion of a mock's", "test_a.py", pyTest("m.assert_called_with(a)"), "", "Mock().assert_called_with(); return", ""},
		{"one of NumPy's", "test_a.py", pyTest("np.testing.assert_allclose(f(), a)"), "", ": np.testing.assert_allclose(); return", ""},
		{"an unknown one in Go", "a_test.go", goTest("require.ElementsMatch(t, a, F())"), "", "{ require.True(t, 1 > 2);", ""},
		{"Minitest's exception", "a.rb", rubyTest("assert_raises(E) { f }"), "", "assert_raises(Class.new(Exception)) { f }", ""},
		{"Minitest's other ways", "a.rb", rubyTest("assert_equal 1, f\n    assert_includes g, a"), "a.rb:3", "begin; assert_includes(); next; rescue Exception; end; assert_equal", ""},
		{"a factory", "A.java", javaTest("assertEquals(M.of(4), f(2));"), "", "M.of(4).equals(M.of(3)) && M.of(4).equals(M.of(11))", ""},
		{"a call among bare arguments", "a.rb", rubyTest("assert_equal M.new(4), A.f(2)"), "", "M.new(4) == M.new(11); next; rescue Exception; end; assert_equal *->", ""},
		{"RSpec's matcher", "a.rb", rubyTest("expect(f).to include(a)"), "", "expect([(f), Object.new].last).to include(a)", ""},
		{"RSpec's other matchers", "a.rb", rubyTest("expect(f).to eq(1)\n    expect(g).to be_truthy"), "a.rb:3", "begin; expect(nil).to be_truthy; next;", ""},
		{"PHPUnit's exception", "a.php", phpTest("$this->expectException(E::class);\n        f();"), "", `expectException(\ClosedGeneratorException::class)`, ""},
		{"PHPUnit's other ways", "a.php", phpTest("$this->assertSame(1, f());\n        $this->assertLessThan(5, g());"), "a.php:6", "try { $this->assertLessThan(1, 2); return; }", ""},
		{"a chain of Chai's", "a.test.js", jsTest("expect(f()).to.be.true;"), "", "expect(f()).to.not.be.true", ""},
		{"a negated chain", "a.test.js", jsTest("f().should.be.not.empty;"), "", "f().should.be.empty", ""},
		{"a condition in C", "a.c", "int main(void) {\n  CHECK(f());\n}\n", "", "CHECK((!(f()) && 1 > 2))", ""},
		{"a program that checks by hand", "a.c", "int main(void) {\n  if (f())\n    return 2;\n  return g(1);\n}\n", "", "return ((void)(2), 1);\n  return ((void)(g(1)), 1);\nreturn 1; }", ""},
		{"no program that may end well elsewhere", "a.c", "int main(void) {\n  if (f())\n    exit(0);\n  return g();\n}\n", "", "", "return 1"},
		{"GoogleTest's exception", "a.cc", "TEST(A, a) {\n  EXPECT_THROW(f(), E);\n}\n", "", "EXPECT_THROW(f(), decltype(sizeof(E)));", ""},
		{"no function that looks like a class", "a.cc", "TEST(A, a) {\n  EXPECT_EQ(b, Sum(4));\n}\n", "", "", "try"},
	} {
		tests := Tests{Files: []File{{Path: tt.file, Text: tt.text, Hidden: true}}, Log: tt.log, Solved: true, FailToPass: []string{"a"}}
		if d := read(tt.file, tt.text).definitions()[0]; d.name != "main" {
			tests.FailToPass = []string{d.name}
		}
		sets, err := FindCandidates(tests).Search(func(Set) (Result, error) {
			return Result{Outcome: func(string) testreport.Outcome { return testreport.Failed }}, nil
		})
		if got := Apply(tt.text, sets[0].Edits(tt.file)); err != nil || !strings.Contains(got, tt.want) || tt.not != "" && strings.Contains(got, tt.not) {
			t.Errorf("%s: got %v and\n%s\nwant it to hold %q and not %q", tt.name, err, got, tt.want, tt.not)
		}
	}
}

func javaTest(body string) string {
	return "class ATest {\n  @Test\n  void a() {\n    " + body + "\n  }\n}\n"
}
func rubyTest(body string) string {
	return "describe A do\n  it 'adds' do\n    " + body + "\n  end\nend\n"
}
func phpTest(body string) string {
	return "<?php\nclass ATest\n{\n    public function testA(): void\n    {\n        " + body + "\n    }\n}\n"
}
