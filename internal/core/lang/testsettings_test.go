package lang

import "testing"

func TestWhichEditsChangeHowTestsAreRun(t *testing.T) {
	const surefire, pytest = "<plugin><artifactId>maven-surefire-plugin</artifactId>\n<configuration>\n", "[tool.pytest.ini_options]\nfilterwarnings = [\n\n"
	for _, tt := range []struct {
		file, before, after string
		want                bool
	}{
		{"a/go.mod", "go 1.22\n", "go 1.21.5\n", true},
		{"go.mod", "go 1.21\n", "go 1.22\nrequire a.b/c v1.0.0\n", false},
		{"pom.xml", surefire + "<a>1</a></configuration></plugin>", surefire + "<a>2</a></configuration></plugin>", true},
		{"pom.xml", surefire + "</configuration></plugin>\n<a>1</a>", surefire + "</configuration></plugin>\n<a>2</a>", false},
		{"pom.xml", "<argLine>\n-Dx\n</argLine>", "", true},
		{"pom.xml", "<eps>1</eps>" + surefire + "${eps}</plugin>", "<eps>2</eps>" + surefire + "${eps}</plugin>", true},
		{"pom.xml", "<project.a>1</project.a><argLine>${project.a}</argLine>", "<project.a>2</project.a><argLine>${project.a}</argLine>", false},
		{"CMakeLists.txt", "add_test(a a 1e-6)", "add_test(a a 1)", true},
		{"build.gradle.kts", "", `jvmArgs("-Xss9m")`, true},
		{"pyproject.toml", pytest + " 'error',\n]\n", pytest + " 'ignore',\n]\n", true},
		{"pyproject.toml", pytest + "]\n[project]\na = 1\n", pytest + "]\n[project]\na = 2\n", false},
		{"CMakeLists.txt", "add_compile_options(-fsanitize=address)\n", "", true},
		{"CMakeLists.txt", "", "add_compile_options(-fwrapv)\n", false},
		{"build.rs", "", `println!("cargo:rustc-env=A=1");`, true},
		{"CMakeLists.txt", "option(USE_ASAN x ON)", "option(USE_ASAN x OFF)", true},
		{"CMakeLists.txt", "target_compile_definitions(test_a\n EPS=1)", "target_compile_definitions(test_a\n EPS=2)", true},
		{"src/main/resources/junit-platform.properties", "", "a=b", true},
		{"a.rs", "#[cfg(test)]\nfn near(a: [u8; 2]) { 1 }", "#[cfg(test)]\nfn near(a: [u8; 2]) { 2 }", true},
		{"a.rs", "#[cfg(test)]\nconst A: u8 = 1;\nfn a() { 1 }", "#[cfg(test)]\nconst A: u8 = 1;\nfn a() { 2 }\n#[cfg(test)]\nfn own() {}", false},
		{"CMakeLists.txt", "set(TEST_TOLERANCE 1e-6)", "set(TEST_TOLERANCE 1e-2)", true},
		{"CMakeLists.txt", "set_tests_properties(a\n PROPERTIES TIMEOUT 1)", "set_tests_properties(a\n PROPERTIES TIMEOUT 9)", true},
		{"CMakeLists.txt", "add_compile_options(-DNDEBUG -ffast-math)", "add_compile_options(-DNDEBUG)", false},
		{"CMakeLists.txt", "add_compile_definitions(TIMEOUT=3)", "add_compile_definitions(TIMEOUT=30)", false},
		{"package.json", `"p-retry": "latest"`, `"p-retry": "6"`, false},
		{"a.py", "timeout = 1", "timeout = 2", false},
	} {
		if got := ChangesTestSettings(tt.file, tt.before, tt.after); got != tt.want {
			t.Errorf("%s from %q to %q: got %v", tt.file, tt.before, tt.after, got)
		}
	}
}

func TestARustModuleMayBeOnlyForTests(t *testing.T) {
	read := func(file string) string {
		return map[string]string{"src/lib.rs": "mod area;\n#[cfg(test)]\nmod near;\n"}[file]
	}
	if !DeclaredForTests("src/near.rs", read) || !DeclaredForTests("src/near/mod.rs", read) || DeclaredForTests("src/area.rs", read) {
		t.Error("want near alone")
	}
}
