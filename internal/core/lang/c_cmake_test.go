package lang

import "testing"

func TestOnlyCommandsForTestsAreTheirDeclarations(t *testing.T) {
	for command, want := range map[string]int{
		"create_test(DEFAULT path\n  joins)": 1, "add_executable(runner tests/a.c)": 1, "target_link_libraries(AllTests calc)": 1, "add_subdirectory(tests)": 1,
		"target_compile_definitions(calc PRIVATE SKIP_TEST)": 0, "add_definitions(-DSKIP_TEST)": 0, "if(BUILD_TESTS)": 0, "add_library(calc latest.c)": 0,
	} {
		if got := TestDeclarationsIn(command + "\n"); len(got) != want {
			t.Errorf("%s: got %d declarations, want %d", command, len(got), want)
		}
	}
}
