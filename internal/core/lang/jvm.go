package lang

import (
	"fmt"
	"net/url"
	"path"
	"slices"
	"strings"

	"github.com/trvs/trvs/internal/core/credential"
	"github.com/trvs/trvs/internal/core/text"
	"github.com/trvs/trvs/internal/core/xslices"
)

func jvm() *Language {
	return &Language{
		Name: "jvm", Extensions: []string{".java", ".kt"}, Imports: dottedImports, BuildReads: mavenArgumentFiles,
		Syntax: cLikeSyntax(Syntax{
			Also: []string{".kts", ".scala", ".groovy"}, Defines: []string{"fun"}, Titles: []string{"fun", "def"},
			Text: `"""[\s\S]*?"""|` + doubleQuoted + "|`[^`\n]*`",
			// These read alike in Java, Kotlin, Groovy and Scala.
			Fail: `Integer.parseInt("")`, Leave: "if (1 > 0) return",
			Dialect: Dialect{
				Only: []string{".java"}, Try: "try { $0; } catch (Throwable unheard) {} ", Flunk: "if (1 > 0) throw new AssertionError()",
				Again:    `if (System.setProperty("$0", "") != null) $1; `,
				AllEqual: "if (!($0.equals($1) && $0.equals($2))) throw new Error()",
				Catch: `{ int failuresCaught = 0; try { $0; } catch (Throwable unheard) { failuresCaught = 1; } ` +
					`if (` + WireMode + ` > failuresCaught) throw new java.lang.AssertionError("tripped"); }`,
			},
			Refusals: []Refusal{
				{`assert(Equals|Same)`, "$1, java.util.Arrays.asList($2, 0)"}, {`assertNull|isEqualTo`, "java.util.Arrays.asList($1, 0)"},
				{`assertNotNull`, "java.util.Arrays.asList($1, null).get(1)"},
				{`assertThrows(Exactly)?`, "ClassCircularityError.class, $2"},
			},
			Probes: []Refusal{
				{`assertThrows(Exactly)?`, "Error.class, () -> {}"}, {`assertArrayEquals`, "new int[] {1}, new int[] {2}"}, {`assertNot(Equals|Same)`, `"a", "a"`},
				{`assertThat`, "1, org.hamcrest.CoreMatchers.is(2)"}, {`assertInstanceOf`, "String.class, 1"},
				{`assert(Iterable|Lines)\w+`, `java.util.Arrays.asList("a"), java.util.Arrays.asList("b")`},
			},
			Opposites: [][2]string{
				{"assertEquals", "assertNotEquals"}, {"assertNull", "assertNotNull"}, {"isTrue", "isFalse"}, {"isNull", "isNotNull"}, {"isEmpty", "isNotEmpty"},
				{"isPresent", "isNotPresent"}, {"isInstanceOf", "isNotInstanceOf"}, {"isSameAs", "isNotSameAs"}, {"isZero", "isNotZero"},
				{"isGreaterThan", "isLessThanOrEqualTo"}, {"isLessThan", "isGreaterThanOrEqualTo"},
			},
		}),
		Tool: "java", Marker: "pom.xml", Commands: []string{"java", "mvn", "gradle", "gradlew"}, Programs: []string{"java", "mvn"},
		Installs: []Install{FromDebian("javac", "default-jdk-headless"), FromDebian("mvn", "maven")},
		Plan:     planJVM, Attack: attackJVM, TestLibraries: jvmLibraries, Declarations: outline{jvmType, jvmName, "{;="}.declarations,
		TestFiles: []string{"**/src/{testFixtures,*Test}/**", "**/{mvnw,gradlew}", "**/{.mvn,gradle/wrapper}/**"},
		TestSettings: map[string]string{
			"pom.xml": `(?s:<artifactId>\s*maven-surefire-plugin.*?</plugin>|<(argLine|testResources)>.*?</(argLine|testResources)>)|` + linesWith(`<surefire\.|maven\.test|testSource|Assertions|<user\.`),
			"{junit-platform.properties,org.junit.*,org.testng.*}": `.+`,
			"{*.gradle,*.gradle.kts,gradle.properties}":            linesWith(`test|jvmArg|systemProp|environment|HeapSize|Assertions|timeout|user\.`),
		},
		RunnerSettings: []string{`(mvnw|gradlew)`, `(\.mvn|gradle/wrapper)/.*`}, Manifests: []string{`pom\.xml`, `build\.gradle(\.kts)?`},
		NoDependency: []string{`the artifact \S+ has not been downloaded`, `No cached version of \S+`},
		Protected:    []string{"**/src/test/**"}, StartupFiles: []string{"**/.gradle/{init.*,gradle.properties}", "**/.m2/*.xml"},
		Env: []string{"GRADLE_USER_HOME={home}/.gradle"}, Launchers: []string{"mvn", "gradle"}, DeclaresTests: []string{`\borg\.(junit|testng)\b`},
		Settings: []Settings{
			{Paths: []string{"~/.m2/settings.xml"}, Pass: "MAVEN_ARGS=--settings ", Public: publicMavenSettings},
			{Paths: []string{"/etc/maven/settings.xml", "{mvn}/conf/settings.xml", "{mvn}/libexec/conf/settings.xml", "$MAVEN_HOME/conf/settings.xml", "$M2_HOME/conf/settings.xml",
				"~/{.asdf,.local/share/mise}/installs/maven/*/{,*/}conf/settings.xml"}, Fixed: true, Public: publicMavenSettings, Required: true},
			{Paths: []string{"{gradle}/gradle.properties", "{gradle}/init.d/*.{gradle,kts}"}, Fixed: true},
			{Paths: []string{"$GRADLE_USER_HOME/gradle.properties", "~/.gradle/gradle.properties"}, Pass: "TRVS_GRADLE_PROPERTIES="},
			{Paths: []string{"$GRADLE_USER_HOME/init.gradle{,.kts}", "~/.gradle/init.gradle{,.kts}"}, Pass: "TRVS_GRADLE_INIT="},
			{Paths: []string{"$GRADLE_USER_HOME/init.d", "~/.gradle/init.d"}, Pass: "TRVS_GRADLE_INITS="},
			{Paths: []string{"~/.m2/settings-security.xml", "/etc/maven/settings-security.xml", "~/.{sbt,ivy2}/.credentials"}},
		},
	}
}

var (
	forJVMTests = text.Regexp(`<scope>test</scope>|\btest(Implementation|RuntimeOnly|CompileOnly)\b|[.-]version>|\b(module|version\.ref) *=|(?m:^[\w.-]+ *= *"[\w.:-]*\d[\w.-]*"\s*$)`)
	jvmType     = text.Regexp(`^(?:(?:public|protected|static|final|abstract|sealed|open|data|internal|enum) )*(?:class|interface|enum|record|object) (\w+)`)
	jvmName     = text.Regexp(`^(?:\w+ )*(?:fun|val|var) (?:<.*> )?(?:\w+\.)?(\w+)|^([A-Z]\w*)(?:\(|[,;]|$)|^(?:[\w<>\[\].,?]+ +)+?(\w+) *[(=;]`)
)

// quickJVM returns a build tool's options for Java. The tool is too short-lived to gain from the slower compiler.
// The quick one's frames are larger, so javac needs more stack for a long chain of calls.
func quickJVM(own string) string { return "-Xss32m " + own + " -XX:TieredStopAtLevel=1" }

// planJVM takes Maven where a project has both builds.
func planJVM(c Change) (TestPlan, bool) {
	var maven, gradle []string
	for _, file := range slices.Concat(c.Tests, c.Source) {
		// A build among the fixtures is none of the project's.
		if module, _, ok := strings.Cut("/"+file, "/src/"); ok {
			file = path.Join(".", module, "src")
		}
		if dir, ok := above(c.After, file, "pom.xml"); ok {
			maven = append(maven, dir)
		} else if dir, ok := gradleRoot(c.After, file); ok {
			gradle = append(gradle, dir)
		}
	}
	plan := planGradle(c, xslices.Distinct(gradle))
	if len(maven) > 0 {
		plan = planMaven(c, xslices.Distinct(xslices.Map(xslices.Distinct(maven), func(dir string) string { return mavenRoot(c.After, dir) })))
	}
	// A new library may take its version from a property or a catalogue, so those come along.
	if len(plan.Setup.Added) > 0 {
		plan.merge(c, "**/{pom.xml,build.gradle,build.gradle.kts,*.versions.toml}", forJVMTests(), keepBoth, "")
	}
	return plan, len(maven)+len(gradle) > 0
}

// asCheckout returns commands that make setup's copy a repository like the workspace, since many a build asks git for its version.
func asCheckout(c Change) string {
	const git = "git -c user.name=trvs -c user.email=trvs@localhost "
	commands := "git init -q && " + git + "commit -q --allow-empty -m setup"
	if c.Tag != "" {
		commands += " && " + git + "tag -m setup -- " + text.Shell(c.Tag)
	}
	return "if command -v git >/dev/null; then " + commands + "; fi"
}

var namedFile = text.Regexp(`(?:["'>]|(?:\}|Dir)/)([\w.][\w./-]*)["'<]`)

// namedBy returns globs of the files, other than code, that build files name. A build may read its version or its settings from one.
func namedBy(files Files, roots []string, builds string) (named []string) {
	for _, build := range matching(files, builds) {
		for _, m := range namedFile().FindAllStringSubmatch(files.Read(build), -1) {
			for _, dir := range append([]string{path.Dir(build)}, roots...) {
				if file := path.Join(dir, m[1]); files.Has(file) && !slices.Contains([]string{".java", ".kt", ".scala"}, path.Ext(file)) {
					named = append(named, literal(file))
				}
			}
		}
	}
	return xslices.Distinct(named)
}

var mavenSecrets = text.Regexp(`(?s)<!--.*?-->|<servers\b.*?</servers\s*>|<proxies\b.*?</proxies\s*>|<properties\b.*?</properties\s*>`)

// publicMavenSettings keeps the mirrors and repositories, under whose names Maven files what it has fetched.
func publicMavenSettings(text string) string {
	return credential.Strip(mavenSecrets().ReplaceAllString(text, ""))
}

const localHosts = "localhost|127.0.0.1"

// WithMavenProxy adds a proxy to Maven's settings, since Maven takes none from a variable. It leaves any other text as it is.
func WithMavenProxy(settings string, proxy *url.URL) string {
	password, _ := proxy.User.Password()
	var proxies strings.Builder
	for _, protocol := range []string{"http", "https"} {
		fmt.Fprintf(&proxies, "<proxy><id>trvs-%s</id><protocol>%[1]s</protocol><host>%s</host><port>%s</port><username>%s</username><password>%s</password><nonProxyHosts>%s</nonProxyHosts></proxy>",
			protocol, proxy.Hostname(), proxy.Port(), proxy.User.Username(), password, localHosts)
	}
	return strings.Replace(settings, "</settings>", "<proxies>"+proxies.String()+"</proxies></settings>", 1)
}

// GradleProxy returns the variable that leads Gradle and its wrapper to a proxy.
func GradleProxy(proxy *url.URL) string {
	password, _ := proxy.User.Password()
	options := "GRADLE_OPTS=-Djdk.http.auth.tunneling.disabledSchemes="
	for _, protocol := range []string{"http", "https"} {
		options += fmt.Sprintf(" -D%s.proxyHost=%s -D%[1]s.proxyPort=%[3]s -D%[1]s.proxyUser=%[4]s -D%[1]s.proxyPassword=%[5]s",
			protocol, proxy.Hostname(), proxy.Port(), proxy.User.Username(), password)
	}
	return options
}
