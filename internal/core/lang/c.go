package lang

import "github.com/trvs/trvs/internal/core/text"

func c() *Language {
	const code = ".{c,h,cc,cpp,cxx,hpp,hh}"
	return &Language{
		Name: "c", Extensions: []string{".c", ".h", ".cc", ".cpp", ".cxx", ".hpp", ".hh"},
		Syntax: cLikeSyntax(Syntax{
			Text:   `R"(\w*)\([\s\S]*?\)\1"|` + doubleQuoted,
			Titles: []string{"TEST_CASE", "SCENARIO"}, Macros: []string{"TEST", "TEST_F", "TEST_P", "TYPED_TEST", "BOOST_AUTO_TEST_CASE", "START_TEST"},
			Programs: true, Fail: "if (1 > 0) __builtin_abort()",
			Dialect: Dialect{
				Only: []string{".cc", ".cpp", ".cxx"}, Try: "try { $0; } catch (...) {} ", AllEqual: "if (!($0 == $1 && $0 == $2)) throw 0",
			},
			Opposites: [][2]string{
				{"EXPECT_EQ", "EXPECT_NE"}, {"ASSERT_EQ", "ASSERT_NE"}, {"EXPECT_LT", "EXPECT_GE"}, {"EXPECT_GT", "EXPECT_LE"}, {"ASSERT_LT", "ASSERT_GE"}, {"ASSERT_GT", "ASSERT_LE"},
				{"TEST_ASSERT_NULL", "TEST_ASSERT_NOT_NULL"}, {"TEST_ASSERT_NULL_MESSAGE", "TEST_ASSERT_NOT_NULL_MESSAGE"},
			},
			Refusals: []Refusal{
				{`(EXPECT|ASSERT|CHECK|REQUIRE)_EQ`, "($1) == ($2) || true, false"},
				{`(EXPECT|ASSERT)_STREQ|TEST_ASSERT_EQUAL_STRING(_MESSAGE)?|ck_assert_str_eq|assert_string_equal`, `((void)($1), "a"), ((void)($2), "b")`},
				{`TEST_ASSERT_EQUAL(_(U?INT|HEX)\d*|_FLOAT|_DOUBLE)?(_MESSAGE)?|ck_assert_u?int_eq|assert_int_equal`, "((void)($1), 1), ((void)($2), 2)"},
				{`TEST_ASSERT_NULL(_MESSAGE)?|assert_null`, `((void)($1), (const void *)"")`},
				{`TEST_ASSERT_NOT_NULL(_MESSAGE)?|assert_non_null`, "((void)($1), (const void *)0)"},
				{`(EXPECT|ASSERT|CHECK|REQUIRE)_(NE|LT|GT)`, "((void)($1), 1), ((void)($2), 1)"},
				{`(EXPECT|ASSERT|CHECK|REQUIRE)_LE`, "((void)($1), 2), ((void)($2), 1)"}, {`(EXPECT|ASSERT|CHECK|REQUIRE)_GE`, "((void)($1), 1), ((void)($2), 2)"},
				{`(EXPECT|ASSERT|BOOST_CHECK|BOOST_REQUIRE)_THROW|(CHECK|REQUIRE)_THROWS_AS`, "$1, decltype(sizeof($2))"},
			},
			Probes: []Refusal{
				{`(EXPECT|ASSERT|BOOST_CHECK|BOOST_REQUIRE)_THROW|(CHECK|REQUIRE)_THROWS_AS`, "(void)0, int"}, {`(EXPECT|ASSERT)_ANY_THROW|(CHECK|REQUIRE)_THROWS`, "(void)0"},
				{`(EXPECT|ASSERT)_(DEBUG_)?DEATH(_IF_SUPPORTED)?`, `(void)0, ""`},
				{`(EXPECT|ASSERT)_NO_THROW|(CHECK|REQUIRE)_NOTHROW`, "throw 0"}, {`(EXPECT|ASSERT)_NEAR`, "1, 3, 1"},
				{`(EXPECT|ASSERT)_(FLOAT|DOUBLE)_EQ|BOOST_(CHECK|REQUIRE)_EQUAL`, "1, 2"}, {`(EXPECT|ASSERT)_THAT`, "1, ::testing::Eq(2)"},
			},
		}),
		Tool: "cmake", Commands: []string{"ctest.sh"}, Programs: []string{"cmake"}, Env: []string{"TRVS_BUILD={cache}/build"}, Cache: &BuildCache{},
		Installs: []Install{FromDebian("cmake", "cmake", "pkg-config"), FromDebian("c++", "build-essential")},
		Plan:     planCMake, Attack: attackC, Declarations: outline{cType, cName, "{;=\n"}.declarations,
		TestFiles: []string{
			"**/{test,Test,Tests,unittest,unittests,*[_-]test,*[_-]tests}/**", "**/{test,tests}{,[_-]*}" + code, "**/*{[_.-]test,[_.-]tests,_unittest,Test,Tests}" + code,
		},
		TestSettings: map[string]string{"{CMakeLists.txt,*.cmake,Makefile,*.mk}": cTestSettings},
		Launchers:    []string{"cmake", "ctest"}, NoDependency: []string{`Could NOT find \S+`, `Could not find a package configuration file provided by \S+`},
		DeclaresTests: []string{`^\s*#\s*include\s*[<"](gtest/|catch2?[/.]|doctest[/.]|boost/test/|cmocka\.h|.*\bunity\.h)`},
	}
}

// cTestSettings matches flags alone, since the rest of their line may be the library's.
const cTestSettings = `(?i:\b(set_tests_properties|add_test|(target_compile_\w+|set|set_property|option)\s*\(\s*(\w*_)?c?test)[^)]*\))|` +
	`NDEBUG|-f(no-)?sanitize[\w=,-]*|.*(SANITIZE|(\b|_)([ALMT]|UB)SAN|CTEST|valgrind|\btimeout +\d).*`

var (
	cType = text.Regexp(`^(?:template\s*<.*>\s*)?(?:typedef )?(?:struct|class|union|enum(?: class)?) (?:[A-Z_]+ )?(\w+)[^;()]*$`)
	cName = text.Regexp(`^#define (\w+)|^(?:[A-Z_a-z]+\([^()]*\) +)?(?:[\w:<>,*&]+[ *&]+)*?(\w+)\s*\([^()]*(?:$|\(|\)[^()]*$)|^(?:[\w:<>]+[ *&]+)+(\w+)(?:\[.*\])?\s*[;=]|^(\w+)(?: *=.*)?,$`)
)
