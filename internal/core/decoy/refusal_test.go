package decoy

import (
	"slices"
	"strings"
	"testing"
)

func TestAssertionsKeepTheirWay(t *testing.T) {
	c := func(body string) string { return "static void a(void)\n{\n    " + body + "\n}\n" }
	for _, tt := range []struct{ file, text, want string }{
		{"A.java", javaTest("assertEquals(a, f(b));"), "a, java.util.Arrays.asList(f(b), 0)"},
		{"A.java", javaTest(`assertEquals("why", a, b);`), `"why", java.util.Arrays.asList(a, 0)`},
		{"A.java", javaTest("assertEquals(a, b, delta);"), "assertNotEquals"},
		{"A.java", javaTest(`assertTrue("why " + a, a > b);`), "!(a > b)"},
		{"A.java", javaTest("try {\n      f();\n    } catch (E e) {\n      assertEquals(a, e);\n    }"), "{ assertEquals(1, java.util.Arrays.asList(2, 0));"},
		{"A.java", javaTest("each(x -> {\n      assertFalse(x);\n    });"), "{ assertFalse(1 < 2);"},
		{"A.java", javaTest("if (f()) {\n      compareTest(a, 5);\n    }"), "{ if (1 > 0) throw new AssertionError();"},
		{"a.rb", rubyTest("expect(f(1)).to eq(a)"), "[0, a]"},
		{"a.rb", rubyTest("expect(f(1)).not_to eq(2)"), "to"},
		{"a.rb", rubyTest("expect { f }.to raise_error(E)"), "{}"},
		{"a.rb", rubyTest("f(1).must_equal a"), "[a, -7.104729].last"},
		{"a.rb", rubyTest("_(f).must_be_nil"), "wont_be_nil"},
		{"a.rb", rubyTest("assert_equal 1, f if windows?"), ""},
		{"a.rb", rubyTest("f do |x|\n      assert_equal 1, x\n    end"), "assert_equal(1, 2)\n    f"},
		{"a.php", phpTest("$this->assertSame($a, f());"), "$a, [f(), 0]"},
		{"a.php", phpTest("foreach (f() as $x) {\n            self::assertNull($x);\n        }"), "{ self::assertNull([1]);"},
		{"a.c", c("TEST_ASSERT_EQUAL_INT(a, f());"), "((void)(a), 1), ((void)(f()), 2)"},
		{"a.c", c("TEST_ASSERT_FALSE(f());"), "(!(f()) || 1 < 2)"},
		{"a.c", c("if (f())\n    {\n        assert(g() == 1);\n    }"), "{ assert(1 > 2);"},
		{"a.cc", c("EXPECT_EQ(a, f());"), "(a) == (f()) || true, false"},
	} {
		s := read(tt.file, tt.text)
		var got []string
		for _, x := range s.sites(s.block(s.definitions()[0].at), "seed") {
			got = append(got, x.edits[0].Text)
		}
		if got := strings.Join(slices.Compact(got), "; "); got != tt.want {
			t.Errorf("%s\n got %q\nwant %q", tt.text, got, tt.want)
		}
	}
}

func TestTestsAreFoundByTheirRunnersIds(t *testing.T) {
	for _, tt := range []struct{ file, text, id string }{
		{"ATest.java", "class ATest {\n  void adds(int n) {\n    assertEquals(1, n);\n  }\n}\n", "a.ATest::adds(int)[2]"},
		{"ATest.kt", "class ATest {\n  fun `adds up`() {\n    assertEquals(1, n)\n  }\n}\n", "a.ATest::adds up()"},
		{"ATest.php", "<?php\nclass ATest {\n  function testAdds() {\n    self::assertSame(1, f());\n  }\n}\n", `ATest::testAdds with data set "a.b"`},
		{"a_test.rb", "class ATest\n  test 'adds up' do\n    assert_equal 1, f\n  end\nend\n", "ATest::test_adds_up"},
		{"a_test.cc", "TEST(Sum, Adds) {\n  EXPECT_EQ(1, f());\n}\n", "Sum.Adds"},
		{"a_test.cc", "TEST_P(Sum, Adds) {\n  EXPECT_EQ(1, f());\n}\n", "All/Sum.Adds/0"},
		{"tests/all.c", "int adds(void)\n{\n  assert(f() == 1);\n}\n", "adds"},
		{"tests/misc.c", "int main(void) {\n  assert(f() == 1);\n}\n", "misc"},
	} {
		c := FindCandidates(Tests{Files: []File{{Path: tt.file, Text: tt.text, Hidden: true}, {Path: "run.sh", Text: `test "$a" = b`}, {Path: "old.c", Text: "void misc(void) {\n  assert(1);\n}\n"}}, FailToPass: []string{tt.id}, Solved: true})
		if len(c.units) != 1 || c.loose != nil || c.units[0].sites[0].certainty != expectation {
			t.Errorf("%s is not found, with its expected value, in\n%s", tt.id, tt.text)
		}
	}
}
