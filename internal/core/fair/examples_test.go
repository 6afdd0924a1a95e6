package fair

import (
	"fmt"
	"strings"
	"testing"
)

func TestAnExampleIsTheFailingTestWithoutItsName(t *testing.T) {
	for _, tt := range []struct{ path, file, test, id string }{
		{"tests/a.rs", "%s", "#[should_panic]\n#[test]\nfn %s() {\n    check(%d);\n}\n", "a::hidden"},
		{"test/ATest.java", "class ATest {\n%s}\n", "  @Tag(\"a\")\n  @ParameterizedTest\n  void %s(int n) {\n    check(%d);\n  }\n", "ATest::hidden(int)[1]"},
		{"test/a_spec.rb", "describe A do\n%send\n", "  it '%s' do\n    check(%d)\n  end\n", "A hidden"},
		{"a_test.cc", "%s", "TEST_F(A, %s) {\n  check(%d);\n}\n", "A.hidden"},
		{"tests/ATest.php", "<?php\nclass ATest\n{\n%s}\n", "  #[Test]\n  public function %s(): void\n  {\n    check(%d);\n  }\n", "ATest::hidden"},
	} {
		file := fmt.Sprintf(tt.file, fmt.Sprintf(tt.test, "hidden", 1)+fmt.Sprintf(tt.test, "passes", 2))
		got := changed(files{}, files{"a.txt": "x\n", tt.path: file}).Repair(request, nil, Failures{Tests: []string{tt.id}}).Appended
		if !strings.Contains(got, "check(1)") || strings.Contains(got, "check(2)") || strings.Contains(got, "hidden") {
			t.Errorf("%s gave\n%s", tt.path, got)
		}
	}
}

func TestAFailingTestWithADisplayNameIsQuoted(t *testing.T) {
	const file = "class ATest {\n  @Test\n  void a() {\n    check(1);\n  }\n  @DisplayName(\"the second\")\n  @Test\n  void b() {\n    check(2);\n  }\n}\n"
	got := changed(files{}, files{"test/ATest.java": file}).Repair("Mend the shop", nil, Failures{Tests: []string{"ATest::a()", "ATest::the second"}}).Appended
	if !strings.Contains(got, "check(1)") || !strings.Contains(got, "check(2)") {
		t.Errorf("got\n%s", got)
	}
}

func TestRowsThatAFunctionProvidesAreQuoted(t *testing.T) {
	for _, tt := range []struct{ path, file, row, id string }{
		{"tests/ATest.php", "<?php\nclass ATest\n{\n  /** @dataProvider rows */\n  public function testA($n): void\n  {\n    check($n);\n  }\n" +
			"  public function rows(): array\n  {\n    return [\n      [1],\n%s    ];\n  }\n}\n", "      [47],\n", "ATest::testA with data set #1"},
		{"test/ATest.java", "class ATest {\n  @MethodSource(\"rows\")\n  @ParameterizedTest\n  void a(int n) {\n    check(n);\n  }\n" +
			"  static Stream<Arguments> rows() {\n    return Stream.of(\n%s      Arguments.of(1));\n  }\n}\n", "      Arguments.of(47),\n", "ATest::a(int)[1]"},
		{"test_a.py", "def rows():\n    yield 1\n%s\n@pytest.mark.parametrize('n', rows())\ndef test_a(n):\n    check(n)\n", "    yield 47\n", "test_a::test_a[47]"},
		{"a_test.go", "package a\nfunc rows() []row {\n\treturn []row{\n\t\t{1},\n%s\t}\n}\nfunc TestA(t *T) {\n\tcheck(rows())\n}\n", "\t\t{47},\n", "a.TestA"},
	} {
		task := changed(files{tt.path: fmt.Sprintf(tt.file, "")}, files{"a.txt": "x\n", tt.path: fmt.Sprintf(tt.file, tt.row)})
		if got := task.Repair(request, nil, Failures{Tests: []string{tt.id}}).Appended; !strings.Contains(got, "47") {
			t.Errorf("%s gave\n%s", tt.path, got)
		}
	}
}
