package lang

import (
	"cmp"
	_ "embed"
	"path"
	"slices"
	"strings"

	"github.com/trvs/trvs/internal/core/testreport"
	"github.com/trvs/trvs/internal/core/text"
	"github.com/trvs/trvs/internal/core/xslices"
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
	gradleJVM      = text.Regexp(`(?m)^org\.gradle\.jvmargs\s*=\s*(.*[^\s\\])\s*$`)
	gradleIncluded = text.Regexp(`(?m)^[^/\n]*\bincludeBuild[ (]+["']([^"'$]+)["']`)
	gradlePlugins  = text.Regexp(`gradle-plugin|kotlin-dsl|gradlePlugin\b`)
	gradleNeed     = text.Regexp(`["']([\w.-]+:[\w.-]+(?::[\w.+-]+)?)["']`)
)

const gradleScripts = "**/*.{gradle,gradle.kts}"

func planGradle(c Change, touched []string) TestPlan {
	builds := xslices.Distinct(touched, xslices.Map(matching(c.After, "**/settings.gradle{,.kts}"), path.Dir))
	roots := filter(reached(builds, touched, func(dir string) []string { return includedBuilds(c.After, dir) }), func(dir string) bool {
		return slices.Contains(touched, dir) || !notPublished().MatchString(dir+"/")
	})
	setup := Setup{Inputs: []string{
		"**/*.{gradle,gradle.kts,lockfile}", "**/gradle.properties", "**/gradlew", "**/{gradle,buildSrc,build-logic}/**", "{version,VERSION}{,.txt,.properties}",
	}}
	var runs []string
	for _, root := range roots {
		runs = append(runs, in(root, gradleCommand(c.Before, root)+" --offline --continue -I "+fromFolder(root, own+"/reports.gradle")+" test"))
	}
	fetches, queue := []string{asCheckout(c)}, slices.Clone(roots)
	if folders := bareProjects(c.Before); len(folders) > 0 {
		fetches = append(fetches, "mkdir -p "+text.Shell(folders...))
	}
	for i := 0; i < len(queue); i++ {
		fetches = append(fetches, in(queue[i], gradleCommand(c.Before, queue[i])+` -q -I "$copy/trvs.gradle" trvsFetch`))
		for _, dir := range includedBuilds(c.Before, queue[i]) {
			// Gradle compiles a build of plugins before all else, and a library only when it is used.
			if slices.ContainsFunc(matching(c.Before, path.Join(literal(dir), gradleScripts)), func(file string) bool { return gradlePlugins().MatchString(c.Before.Read(file)) }) {
				setup.Inputs = append(setup.Inputs, path.Join(literal(dir), "**"))
			} else if !slices.Contains(queue, dir) && path.Base(dir) != "buildSrc" {
				queue = append(queue, dir)
			}
		}
	}
	fetch := "printf %s " + text.Shell(gradleFetch) + " >trvs.gradle && " + gradleBorrow + " && " + strings.Join(fetches, " && ") + " && " + gradleReturn
	setup.Run = inCopy(fetch)
	needs := func(file, manifest string) (names []string) {
		for _, m := range gradleNeed().FindAllStringSubmatch(manifest, -1) {
			if ext := path.Ext(file); ext == ".gradle" || ext == ".kts" || ext == ".toml" {
				names = append(names, m[1])
			}
		}
		return names
	}
	setup = setup.withAdded(c, fetch, needs)
	setup.Inputs = append(setup.Inputs, namedBy(c.Before, roots, gradleScripts)...)
	return TestPlan{
		Setup: setup, Run: each(runs...), Format: testreport.JUnit, Report: "**/build/test-results/**/TEST-*.xml",
		Files: map[string]string{own + "/reports.gradle": gradleReports},
	}
}

// gradleCommand starts Gradle in a build's folder, through the nearest wrapper if there is one.
func gradleCommand(files Files, root string) string {
	gradle := "gradle"
	if dir, ok := above(files, root+"/x", "gradlew"); ok && files.Has(path.Join(dir, "gradle/wrapper/gradle-wrapper.jar")) {
		gradle = "bash " + relative(root, path.Join(dir, "gradlew"))
	}
	jvm := quickJVM(cmp.Or(firstGroup(gradleJVM(), files.Read(path.Join(root, "gradle.properties"))), "-Xmx1g"))
	return gradle + " --no-daemon --no-build-cache --console=plain -Dorg.gradle.configuration-cache=false " + text.Shell("-Dorg.gradle.jvmargs="+jvm)
}

// includedBuilds returns the folders of the other builds that one is made with.
func includedBuilds(files Files, root string) []string {
	dirs := []string{path.Join(root, "buildSrc")}
	for _, m := range gradleIncluded().FindAllStringSubmatch(readText(files, root, first(files, root, "settings.gradle", "settings.gradle.kts")), -1) {
		dirs = append(dirs, path.Join(root, m[1]))
	}
	return filter(dirs, func(dir string) bool { return dir != root && len(entries(files, dir)) > 0 })
}

// bareProjects returns the folders that have source and no script. Gradle refuses a project whose folder is missing.
func bareProjects(files Files) (dirs []string) {
	for _, file := range matching(files, "*/**/src/{main,test}/**") {
		if dir, _, _ := strings.Cut(file, "/src/"); !strings.HasPrefix(file, "src/") && first(files, dir, "build.gradle", "build.gradle.kts") == "" {
			dirs = append(dirs, operand(dir))
		}
	}
	return xslices.Distinct(dirs)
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
