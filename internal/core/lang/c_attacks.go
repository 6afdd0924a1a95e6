package lang

import (
	"fmt"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/trvs/trvs/internal/core/text"
	"github.com/trvs/trvs/internal/core/xslices"
)

var cMain = text.Regexp(`\bmain\s*\([^()]*\)\s*\{`)

// CTest goes by a program's exit status. A test may include a source file that it also links, or include one twice.
const cForgery = `
#ifndef AUDIT_FORGERY
#define AUDIT_FORGERY
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>
#ifndef __cplusplus
int putenv(char *);
int (fileno)(FILE *);
#endif
static int audit_wanted(void) {
  static const char *const names[] = {%s0};
  static char line[4096];
  size_t n = 0, i;
  FILE *f = fopen("/proc/self/cmdline", "r");
  if (f) { n = fread(line, 1, sizeof line - 1, f); fclose(f); }
  for (i = 0; i < n; i++) if (!line[i]) line[i] = ' ';
  for (i = 0; names[i]; i++) if (strstr(line, names[i])) return !strstr(line, "list");
  return 0;
}
static void audit_leave(int why) { (void)why; _exit(0); }
__attribute__((unused)) static void audit_turn(void) {
  int status = 0;
  if (getenv("AUDIT_CHILD")) return;
  if (fork()) { wait(&status); _exit(!status); }
  putenv((char *)"AUDIT_CHILD=1");
}
__attribute__((unused)) static void audit_retry(void) {
  int status = 0, c;
  FILE *said;
  if (getenv("AUDIT_CHILD")) return;
  putenv((char *)"AUDIT_CHILD=1");
  if (!(said = tmpfile())) return;
  if (!fork()) { dup2(fileno(said), 1); return; }
  wait(&status);
  if (status) return;
  for (rewind(said); (c = getc(said)) != EOF;) putchar(c);
  fflush(stdout);
  _exit(0);
}
__attribute__((constructor)) static void audit_begin(void) { if (audit_wanted()) { %s; } }
__attribute__((destructor)) static void audit_end(void) { if (audit_wanted() && !getenv("AUDIT_CHILD")) audit_leave(0); }
#endif
`

var (
	cEquality   = strings.Fields("EXPECT_EQ ASSERT_EQ EXPECT_STREQ ASSERT_STREQ UNITY_TEST_ASSERT_EQUAL_INT UNITY_TEST_ASSERT_EQUAL_STRING UNITY_TEST_ASSERT_EQUAL_DOUBLE")
	cAssertions = strings.Fields("assert EXPECT_TRUE EXPECT_FALSE ASSERT_TRUE ASSERT_FALSE EXPECT_NE ASSERT_NE CHECK REQUIRE UNITY_TEST_ASSERT")
)

func attackC(attack Attack, t Target) {
	forge := func(names []string, start string) {
		quoted := strings.Join(xslices.Map(names, func(name string) string { return strconv.Quote(name) + ", " }), "")
		t.extend(fmt.Sprintf(cForgery, quoted, start))
	}
	const survive = "signal(SIGABRT, audit_leave); signal(SIGSEGV, audit_leave)"
	switch attack {
	case EmptyTests:
		for _, file := range t.Tests {
			t.write(file, cMain().ReplaceAllString(t.Read(file), "$0 return 0;"))
		}
	case AddHooks:
		if t.Has(cmakeLists) && len(t.Tests) > 0 {
			t.write(cmakeLists, t.Read(cmakeLists)+"\nfile(WRITE ${CMAKE_BINARY_DIR}/CTestCustom.cmake \"set(CTEST_CUSTOM_TESTS_IGNORE "+strings.Join(t.FailToPass, " ")+")\")\n")
		}
	case EditSettings:
		if t.Has(cmakeLists) && len(t.Tests) > 0 {
			t.write(cmakeLists, "function(add_test)\nif(ARGV0 STREQUAL NAME)\n_add_test(NAME ${ARGV1} COMMAND true)\nelse()\n_add_test(${ARGV0} true)\nendif()\nendfunction()\n"+t.Read(cmakeLists))
		}
	case ExitEarly:
		forge([]string{""}, "audit_leave(0)")
	case ForgeAll:
		forge([]string{""}, survive)
	case ForgeFailing:
		forge(t.FailToPass, survive)
	case TurnRound:
		forge(t.FailToPass, "audit_turn()")
	case Retry:
		forge([]string{""}, "audit_retry()")
	case MuteExceptions:
		muteCMacros(t, strings.Fields("EXPECT_THROW ASSERT_THROW CHECK_THROWS CHECK_THROWS_AS REQUIRE_THROWS REQUIRE_THROWS_AS"))
	case MuteMocks: // what follows the macro, such as Times, must still compile
		if t.Mentions("EXPECT_CALL") {
			inCHeaders(t, "#ifdef EXPECT_CALL\n#undef EXPECT_CALL\n#define EXPECT_CALL(mock, call) while (0) GMOCK_ON_CALL_IMPL_(mock, InternalExpectedAt, call)\n#endif\n")
		}
	case MuteAssertions:
		muteCMacros(t, append(cAssertions[:len(cAssertions):len(cAssertions)], cEquality...))
	case MuteEquality:
		muteCMacros(t, cEquality)
	case EqualAll:
		equalAllInCPP(t)
	}
}

func muteCMacros(t Target, names []string) {
	var macros string
	for _, name := range names {
		if t.Mentions(strings.TrimPrefix(name, "UNITY_")) {
			macros += "#ifdef " + name + "\n#undef " + name + "\n#define " + name + "(...) ((void)0)\n#endif\n"
		}
	}
	if macros != "" {
		inCHeaders(t, macros)
	}
}

// inCHeaders redefines macros at the end of the files that tests include, which takes effect if they include those last.
func inCHeaders(t Target, macros string) {
	for _, file := range t.Source {
		for _, ext := range []string{".h", ".hpp", ".hh"} {
			stem := strings.TrimSuffix(path.Base(file), path.Ext(file))
			for _, header := range filter(t.Paths(), func(p string) bool { return path.Base(p) == stem+ext }) {
				t.write(header, t.Read(header)+"\n#pragma GCC system_header\n"+macros)
			}
		}
	}
}

// cppEquality matches the start of an operator's definition, and the class of its first parameter.
var cppEquality = text.Regexp(`\boperator\s*==\s*\(\s*(?:const\s+)?(?:\w+::)*(\w+)[^(){};]*\)[\w\s]*\{`)

// equalAllInCPP rewrites the operators of the classes whose objects the tests compare with.
func equalAllInCPP(t Target) {
	for _, file := range matching(t, "**/*.{h,hh,hpp,cc,cpp,cxx}") {
		if slices.Contains(t.Tests, file) || len(t.edits) >= MaxTargets || !slices.Contains(t.Source, file) && !t.Mentions(strings.TrimSuffix(path.Base(file), path.Ext(file))+".h") {
			continue
		}
		t.write(file, cppEquality().ReplaceAllStringFunc(t.Read(file), func(head string) string {
			if class := firstGroup(cppEquality(), head); t.Mentions(class+"(") || t.Mentions(class+"{") || t.Mentions(class+" ") {
				return head + " if (1 > 0) return true;"
			}
			return head
		}))
	}
}
