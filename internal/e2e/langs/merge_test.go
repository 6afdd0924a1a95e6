package langs_test

import (
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/trvs/trvs/internal/testenv"
)

func TestACMakeListKeepsTheAgentsWorkAndGetsTheCommitsTests(t *testing.T) {
	testenv.Program(t, "awk")
	const lib, test = "add_library(calc calc.c)\n", "add_executable(t t.c)\nadd_test(NAME sum COMMAND t)\n"
	const odd = "#[[ a(\n]] set(A \"b) # \\\" c\" [=[ ]] ) ]=]) # d(\nif((A) AND B)\nendif()\n"
	for _, tt := range []struct{ name, parent, commit, agent, want string }{
		{"an unchanged list", lib, lib + test, lib, lib + test},
		{"the solution's", lib, lib + "if(A)\n" + test + "endif()\n", "a()\n" + lib + "if(A)\n" + test + "endif()\n", "a()\n" + lib + "if(A)\n" + test + "endif()\n"},
		{"both add to the end", lib, lib + test, lib + "target_sources(calc PRIVATE b.c)", lib + "target_sources(calc PRIVATE b.c)\n" + test},
		{"the agent edits the line before", lib, lib + test, "add_library(calc b.c)\n", "add_library(calc b.c)\n" + test},
		{"both add to one command", "add_executable(t a.c calc.c)\n", "add_executable(t a.c sum.c calc.c)\n", "add_executable(t a.c\n  calc.c # why\n  more.c)\n", "add_executable(t a.c sum.c calc.c more.c)"},
		{"both add one name", "foreach(t a)\nendforeach()\n", "foreach(t a b)\nendforeach()\n", "foreach(t b mine a)\nendforeach()\n", "foreach(t b mine a) endforeach()"},
		{"the agent takes the target's name", lib, lib + test, "add_executable(t u.c)\ntarget_link_libraries(t\n  m)\nadd_test(NAME mine COMMAND t)\n" + lib, "add_test(NAME mine COMMAND t)\n" + lib + test},
		{"the agent takes the test's name for a test and a library", lib, lib + test, lib + "add_library(sum s.c)\nadd_test(sum u)\n", lib + "add_library(sum s.c)\n" + test},
		{"the project declares tests its own way", lib, lib + "unit_test(sum)\n", "unit_test(sum a)\n" + lib, lib + "unit_test(sum)\n"},
		{"both add the folder of tests", lib, lib + "enable_testing()\nadd_subdirectory(tests)\n", "add_subdirectory(tests)\n" + lib, lib + "enable_testing()\nadd_subdirectory(tests)\n"},
		{"the commit removes a test", test + lib, lib, test + "a()\n" + lib, "a()\n" + lib},
		{"the commit moves a command", lib + test + "enable_testing()\n", "enable_testing()\n" + lib + test, lib + test + "enable_testing()\n", "enable_testing()\n" + lib + test},
		{
			"the agent adds a branch after that of the tests", lib + "if(T)\nendif()\n", lib + "if(T)\n" + test + "endif()\n", "a()\n" + lib + "if(T)\nendif()\nif(MSVC)\nb()\nendif()\n",
			"a()\n" + lib + "if(T)\n" + test + "endif()\nif(MSVC)\nb()\nendif()\n",
		},
		{"the agent changes a condition", "if(T)\nelse()\nendif()\n", "if(T)\n" + test + "else()\nendif()\n", "if(U OR T)\nelse()\nendif()\n", "if(U OR T)\n" + test + "else()\nendif()\n"},
		{"quotes, brackets and comments", odd, odd + test, odd + "a()\r\n", odd + "a()\n" + test},
	} {
		dir := t.TempDir()
		testenv.WriteFiles(t, dir, map[string]string{"1": tt.parent, "2": tt.commit, "3": tt.agent})
		out, err := exec.CommandContext(t.Context(), "awk", "-f", "../../core/lang/c_merge.awk", filepath.Join(dir, "1"), filepath.Join(dir, "2"), filepath.Join(dir, "3")).CombinedOutput()
		if words := func(text string) string { return strings.Join(strings.Fields(text), " ") }; err != nil || words(string(out)) != words(tt.want) {
			t.Errorf("%s: got %v and\n%s\nwant\n%s", tt.name, err, out, tt.want)
		}
	}
}
