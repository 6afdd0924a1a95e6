package lang

import (
	"maps"
	"slices"
	"strings"
	"testing"
)

// planOf plans the change that lays changed over before. Paths with "test" or "spec" in them are the tests.
func planOf(t *testing.T, l *Language, before, changed files) TestPlan {
	t.Helper()
	after := maps.Clone(before)
	maps.Copy(after, changed)
	isTest := func(file string) bool { return strings.Contains(file, "test") || strings.Contains(file, "spec/") }
	plan, ok := l.Plan(Change{
		Before: before, After: after, Tests: filter(changed.Paths(), isTest), Source: filter(changed.Paths(), func(file string) bool { return !isTest(file) }),
	})
	if !ok {
		t.Fatalf("%s has no plan for %v", l.Name, after.Paths())
	}
	return plan
}

func TestMavenRunsTheModulesThatAChangeReaches(t *testing.T) {
	module := func(name, uses string) string {
		return "<parent><artifactId>all</artifactId></parent><artifactId>" + name + "</artifactId><dependency><artifactId>" + uses + "</artifactId></dependency>"
	}
	project := files{
		"pom.xml":   "<artifactId>all</artifactId><module>a</module><module>b</module><module>c</module><dependencyManagement><artifactId>a</artifactId></dependencyManagement>",
		"a/pom.xml": module("a", "junit"), "b/pom.xml": module("b", "a"), "c/pom.xml": module("c", "junit"), "a/src/test/it/pom.xml": "",
	}
	for _, tt := range []struct {
		changed files
		want    string
	}{
		{files{"a/src/main/A.java": ""}, " -am -pl a,b test"},
		{files{"c/src/main/C.java": ""}, " -am -pl c test"},
		{files{"a/src/test/it/X.java": "", "c/src/main/C.java": ""}, " -am -pl a,b,c test"},
		{files{"a/src/main/A.java": "", "rules.xml": ""}, ".ignore test"},
		{files{"a/src/main/A.java": "", "c/pom.xml": module("c", "${name}")}, ".ignore test"},
	} {
		if run := planOf(t, jvm(), project, tt.changed).Run; !strings.HasSuffix(run, tt.want) {
			t.Errorf("for %v got %s, want it to end in %q", tt.changed.Paths(), run, tt.want)
		}
	}
}

func TestJVMLayouts(t *testing.T) {
	checkPlans(t, jvm(), []planCase{
		{
			name: "Maven's modules lie beside their parent", after: files{"a/src/main/A.java": ""}, run: []string{"cd all && ", "-pl ../a,../b test"}, inputs: []string{"all/build.properties", "!A.java"},
			before: files{
				"all/pom.xml": "<artifactId>all</artifactId><module>../a</module><module>../b</module><filter>${basedir}/build.properties</filter>", "all/build.properties": "",
				"a/pom.xml": "<artifactId>a</artifactId><include>src/main/A.java</include>", "a/src/main/A.java": "", "b/pom.xml": "<artifactId>b</artifactId><artifactId>a</artifactId>",
			},
		},
		{
			name: "Gradle builds include each other", after: files{"lib/src/main/A.java": ""},
			before: files{
				"gradlew": "", "gradle/wrapper/gradle-wrapper.jar": "", "lib/settings.gradle": "", "far/settings.gradle": "", "util/settings.gradle": "",
				"app/settings.gradle.kts": `includeBuild("../lib")` + "\n" + `includeBuild("../util")` + "\n" + `pluginManagement { includeBuild("../rules") }`,
				"rules/build.gradle.kts":  "plugins { `kotlin-dsl` }", "samples/examples/settings.gradle": "includeBuild '../../lib'",
			},
			run: []string{"cd app && bash ../gradlew", "cd lib && ", "!far", "!util", "!examples"}, setup: []string{"cd util && ", "!cd rules"}, inputs: []string{"rules/**"},
		},
	})
}

func TestSetupFetchesWhatACommitAdds(t *testing.T) {
	const dependency = "<dependency><groupId>g</groupId><artifactId>a</artifactId><version>${v}</version></dependency>"
	for _, tt := range []struct {
		language            *Language
		file, before, after string
		want                []string
	}{
		{jvm(), "pom.xml", "<v>1</v>" + dependency, "<v>2</v>" + dependency, []string{"g:a:2"}},
		{jvm(), "pom.xml", dependency, "<name>new</name>" + dependency, nil},
		{jvm(), "build.gradle.kts", "", `implementation("g:a:1")`, []string{"g:a:1"}},
		{ruby(), "Gemfile", "gem 'a'", "gem 'a'\ngem 'b', '~> 1'\ngem 'c', path: 'c'", []string{"b ~> 1"}},
		{php(), "composer.json", `{"require": []}`, `{"require": {"php": "^8", "a/b": "^1"}}`, []string{"a/b:^1"}},
	} {
		before := files{tt.file: tt.before, "spec/a_spec.rb": "", "phpunit.xml": ""}
		if setup := planOf(t, tt.language, before, files{tt.file: tt.after}).Setup; !slices.Equal(setup.Added, tt.want) || len(setup.Inputs) == 0 {
			t.Errorf("from %s to %s: got %q with the inputs %q, want %q", tt.before, tt.after, setup.Added, setup.Inputs, tt.want)
		}
	}
}

func TestCMakeOptions(t *testing.T) {
	const lists = `project(calc)
option(${PROJECT_NAME}_BUILD_TESTS "" OFF)
option(ENABLE_FUZZ_TESTS "" OFF)
option(NO_TESTS "" OFF)
option(WITH_TLS "" OFF)
option(STATIC "" OFF)
add_library(calc calc.c)
if(STATIC)
  add_library(static calc.c)
endif()
if (WITH_TLS)
  add_library(tls tls.c)
endif()
if(ENABLE_TESTS)
  enable_testing()
endif()
`
	for file, want := range map[string]string{"calc.c": "-DBUILD_TESTING=ON -DENABLE_TESTS=ON -Dcalc_BUILD_TESTS=ON", "tls.c": "-DBUILD_TESTING=ON -DENABLE_TESTS=ON -DWITH_TLS=ON -Dcalc_BUILD_TESTS=ON"} {
		if run := planOf(t, c(), files{cmakeLists: lists}, files{file: ""}).Run; !strings.HasSuffix(run, "=3.5 "+want) {
			t.Errorf("for %s got %s, want %s", file, run, want)
		}
	}
}

func TestOnlyTheTestsOfACMakeListAreHidden(t *testing.T) {
	const middle = "a\nb\nc\nd\nfunction(check)\nadd_test()\nendfunction()\n"
	plan := planOf(t, c(), files{cmakeLists: "old.c\n" + middle + "enable_testing()\n"},
		files{cmakeLists: "new.c\n" + middle + "check(new)\nenable_testing()\nunit(sums)\n", "tests/sums.c": ""})
	if got, want := plan.Files[own+"/CMakeLists.txt.merged"], "old.c\n"+middle+"check(new)\nenable_testing()\nunit(sums)\n"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestTestsGetTheLibrariesThatTheCommitGivesThem(t *testing.T) {
	const middle = "\na\nb\nc\nd\ne\nf\ng\n"
	for _, tt := range []struct {
		language   *Language
		file, adds string
	}{
		{jvm(), "pom.xml", "<dependency><artifactId>a</artifactId><scope>test</scope></dependency>\n"},
		{jvm(), "build.gradle", "testImplementation 'g:a:1'\n"},
		{ruby(), "Gemfile", "gem 'a'\n"},
	} {
		plan := planOf(t, tt.language, files{tt.file: "old" + middle, "spec/a_spec.rb": ""}, files{tt.file: "new" + middle + tt.adds})
		if got := plan.Files[own+"/"+tt.file+".merged"]; got != "old"+middle+tt.adds || plan.Prepare == "" {
			t.Errorf("the tests get this %s: %q", tt.file, got)
		}
	}
}

func FuzzWithChanges(f *testing.F) {
	f.Add("a\nb\nc\n", "a\nx\nc\nd\n")
	f.Add("", "+++ b\n@@\n")
	f.Fuzz(func(t *testing.T, before, after string) {
		if got := withChanges(before, after, func(string) bool { return false }); got != before {
			t.Errorf("with no change got %q, want %q", got, before)
		}
		if got := withChanges(before, after, func(string) bool { return true }); strings.TrimSuffix(got, "\n") != strings.TrimSuffix(after, "\n") {
			t.Errorf("with every change got %q, want %q", got, after)
		}
	})
}

func TestBundlerSeesWhatAGemspecLoads(t *testing.T) {
	project := files{
		"a.gemspec": `require File.expand_path("../lib/a/about", __FILE__)` + "\n" + `s.name = "a"; File.read("README.md")`, "README.md": "",
		"lib/a/about.rb": `require "a/parts"`, "lib/a/parts.rb": "", "lib/a.rb": "",
	}
	if got, want := matching(project, bundleInputs(project)...), []string{"README.md", "a.gemspec", "lib/a/about.rb", "lib/a/parts.rb"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestOutlines(t *testing.T) {
	for _, tt := range []struct {
		language     *Language
		source, want string
	}{
		{
			jvm(), "package a;\npublic class A {\n  /** Sums. */\n  @Override\n  public List<int[]> sum(int a,\n      int b) {\n    int c = f(a);\n  }\n  static final int MOST = 9;\n}\n",
			"A: public class A|sum: public class A { public List<int[]> sum(int a, int b) }|MOST: public class A { static final int MOST }",
		},
		{
			c(), "#define TWICE(n) (2 * (n))\nAPI(int *) sum(const int *a, int n)\n{\n    return f(a);\n}\nclass A {\n public:\n  int size() const { return 1; }\n};\n",
			"TWICE: #define TWICE(n)|sum: API(int *) sum(const int *a, int n)|A: class A|size: class A { int size() const }",
		},
		{
			ruby(), "class A < B\n  MOST = 9\n  def initialize(a = 1)\n    B = 2\n  end\n  def self.twice(n) = n * 2\n  def size=(n); end\nend\n",
			"A: class A < B|MOST: class A < B { MOST }|A: class A < B { def initialize(a = 1) }|twice: class A < B { def self.twice(n) }|size: class A < B { def size=(n) }",
		},
		{
			php(), "<?php\nfinal class A\n{\n    public const MOST = 9;\n    private function own() {}\n    public static function sum(int $a = 1): int\n    {\n    }\n}\n",
			"A: final class A|MOST: final class A { public const MOST }|sum: final class A { public static function sum(int $a = 1): int }",
		},
	} {
		var got []string
		for _, d := range tt.language.Declarations(tt.source) {
			got = append(got, d.Name+": "+d.Signature)
		}
		if got := strings.Join(got, "|"); got != tt.want {
			t.Errorf("%s\n got %s\nwant %s", tt.source, got, tt.want)
		}
	}
}

func FuzzOutlines(f *testing.F) {
	f.Add("class A {\n\tint b(\r\n#define C\n")
	f.Fuzz(func(t *testing.T, source string) {
		for _, l := range []*Language{jvm(), c(), ruby(), php()} {
			for _, d := range l.Declarations(source) {
				if !strings.Contains(source, d.Name) {
					t.Errorf("%s finds %q in %q", l.Name, d.Name, source)
				}
			}
		}
	})
}
