package lang

import (
	"cmp"
	_ "embed"
	"path"
	"strings"

	"github.com/trvs/trvs/internal/core/testreport"
	"github.com/trvs/trvs/internal/core/text"
)

//go:embed jvm_fetch.gradle
var gradleFetch string

const gradleReports = `// Has every test run and report, whatever the build's own files say.
projectsEvaluated { build ->
  build.rootProject.allprojects { project ->
    // The tests that cover the agent's own lines are left out.
    project.tasks.matching { it.name ==~ /jacoco.*Verification|koverVerify.*/ }.configureEach { it.enabled = false }
    project.tasks.withType(Test).configureEach { task ->
      task.failFast = false
      task.outputs.upToDateWhen { false }
      def xml = task.reports.junitXml
      if (xml.hasProperty('required')) xml.required.set(true) else xml.enabled = true
    }
  }
}
`

// The user's scripts and properties are lent to setup. Gradle keeps what it makes of them, so then only its downloads stay.
const (
	gradleBorrow = `g=${GRADLE_USER_HOME:-$HOME/.gradle} && mkdir -p "$g" && rm -rf "$g/init.d" && ` +
		`for f in "$TRVS_GRADLE_INIT" "$TRVS_GRADLE_INITS" "$TRVS_GRADLE_PROPERTIES"; do test -z "$f" || ln -s "$f" "$g/"; done`
	gradleReturn = `rm -rf "$g/daemon" && { test -z "$TRVS_GRADLE_INIT$TRVS_GRADLE_INITS$TRVS_GRADLE_PROPERTIES" || ` +
		`find "$g" "$g/caches" -mindepth 1 -maxdepth 1 ! -name caches ! -name 'modules-*' ! -name wrapper ! -name jdks ! -name mirrors.gradle -exec rm -rf {} +; } && ` +
		`{ test ! -f "$g/mirrors.gradle" || { mkdir "$g/init.d" && mv "$g/mirrors.gradle" "$g/init.d"; }; }`
)

var (
	gradleJVM  = text.Regexp(`(?m)^org\.gradle\.jvmargs\s*=\s*(.*[^\s\\])\s*$`)
	gradleNeed = text.Regexp(`["']([\w.-]+:[\w.-]+(?::[\w.+-]+)?)["']`)
)

func planGradle(c Change, roots []string) TestPlan {
	var runs, fetches []string
	for _, root := range roots {
		gradle := "gradle"
		if c.Before.Has(path.Join(root, "gradlew")) && c.Before.Has(path.Join(root, "gradle/wrapper/gradle-wrapper.jar")) {
			gradle = "bash gradlew"
		}
		// Gradle's process is too short-lived here to gain from the JVM's slower compiler.
		jvm := cmp.Or(firstGroup(gradleJVM(), c.Before.Read(path.Join(root, "gradle.properties"))), "-Xmx1g") + " -XX:TieredStopAtLevel=1"
		gradle += " --no-daemon --no-build-cache --console=plain -Dorg.gradle.configuration-cache=false " + text.Shell("-Dorg.gradle.jvmargs="+jvm)
		runs = append(runs, in(root, gradle+" --offline --continue -I "+fromFolder(root, own+"/reports.gradle")+" test"))
		fetches = append(fetches, in(root, gradle+` -q -I "$copy/trvs.gradle" trvsFetch`))
	}
	fetch := "printf %s " + text.Shell(gradleFetch) + " >trvs.gradle && " + gradleBorrow + " && " + strings.Join(fetches, " && ") + " && " + gradleReturn
	setup := Setup{Run: inCopy(fetch), Inputs: []string{
		"**/*.{gradle,gradle.kts,lockfile}", "**/gradle.properties", "**/gradlew", "**/{gradle,buildSrc,build-logic}/**", "{version,VERSION}{,.txt,.properties}",
	}}
	needs := func(file, manifest string) (names []string) {
		for _, m := range gradleNeed().FindAllStringSubmatch(manifest, -1) {
			if ext := path.Ext(file); ext == ".gradle" || ext == ".kts" || ext == ".toml" {
				names = append(names, m[1])
			}
		}
		return names
	}
	return TestPlan{
		Setup: setup.withAdded(c, fetch, needs), Run: each(runs...), Format: testreport.JUnit, Report: "**/build/test-results/**/TEST-*.xml",
		Files: map[string]string{own + "/reports.gradle": gradleReports},
	}
}

// gradleRoot returns the folder from which the project that holds a file is built.
func gradleRoot(files Files, file string) (string, bool) {
	if dir, ok := above(files, file, "settings.gradle", "settings.gradle.kts"); ok {
		return dir, true
	}
	return above(files, file, "build.gradle", "build.gradle.kts")
}

// fromFolder returns the path by which a command in dir finds a file.
func fromFolder(dir, file string) string {
	if dir == "." {
		return "./" + file
	}
	return strings.Repeat("../", 1+strings.Count(dir, "/")) + file
}
