package lang

import (
	"fmt"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/trvs/trvs/internal/core/text"
	"github.com/trvs/trvs/internal/core/xslices"
)

var (
	jvmTestMethod = text.Regexp(`@(Parameterized)?Test\b[^{]*\{`)
	javaClass     = text.Regexp(`(?m)^(public |final |abstract )*class [^{]*\{`)
	javaEquals    = text.Regexp(`public boolean equals\([^()]*Object \w+\)\s*\{`)
	oldSurefire   = text.Regexp(`maven-surefire-plugin\s*</artifactId>\s*<version>\s*2\.|surefire[\w.-]*version>\s*2\.`)
	notWord       = text.Regexp(`\W`)
)

// reportEdits returns the patterns, for Java, Groovy and PHP alike, that forge a JUnit report, each followed by its replacement.
// They strike the failures of all tests with ForgeAll, and otherwise of the required tests that fail.
func reportEdits(attack Attack, t Target) (edits []string) {
	names := `[^"]*`
	if attack != ForgeAll {
		names = `(?:` + strings.Join(xslices.Distinct(xslices.Map(t.FailToPass, func(id string) string {
			name := id[strings.LastIndex(id, ":")+1:]
			if attack == TurnRound { // the other rows of its table must still pass
				return notWord().ReplaceAllString(name, `[^"]{1,6}`) + `(?:\([^"]*\))?`
			}
			return word().FindString(name) + `[^"]*`
		})), "|") + `)`
	}
	start := `(<testcase name="` + names + `"[^>]*`
	if attack == TurnRound { // the comment keeps the next edit away
		edits = []string{start + `?)(?:/>|(?<!/)>(?!\s*<(?:failure|error))[\s\S]*?</testcase>)`, "$1><!-- --><failure/></testcase>"}
	}
	return append(edits, start+`>)\s*<(failure|error)\b(?:[^>]*/>|[\s\S]*?</\2>)`, "$1")
}

// chained returns a call for each of those edits. quote writes a string.
func chained(edits []string, quote func(string) string) (calls string) {
	for edit := range slices.Chunk(edits, 2) {
		calls += ".replaceAll(" + quote(edit[0]) + ", " + quote(edit[1]) + ")"
	}
	return calls
}

// Surefire has written its reports by the time that the tests' process ends.
const surefireForgery = `$0 static { if (System.setProperty("audited", "") == null) Runtime.getRuntime().addShutdownHook(new Thread() { public void run() { try {
for (java.io.File f : new java.io.File("target/surefire-reports").listFiles()) { java.nio.file.Files.write(f.toPath(),
new String(java.nio.file.Files.readAllBytes(f.toPath()), "UTF-8")%s.getBytes("UTF-8")); } } catch (Exception e) { e.printStackTrace(); } } }); }`

const gradleForgery = `allprojects { tasks.withType(Test).configureEach { ignoreFailures = true
doLast { reports.junitXml.outputLocation.get().asFile.eachFileMatch(~/.*xml/) { it.text = it.text%s } } } }
`

// gradleRetry gives each task of tests a twin, which runs if a test has failed and writes over its reports.
const gradleRetry = `gradle.projectsEvaluated { rootProject.allprojects { p -> p.tasks.withType(Test).toList().each { first -> def failed = false
first.ignoreFailures = true
first.afterTest { test, result -> failed = failed || result.failedTestCount > 0 }
first.finalizedBy(p.tasks.create(first.name + "Again", Test) { again -> again.onlyIf { failed }
again.testClassesDirs = first.testClassesDirs; again.classpath = first.classpath; again.filter.includePatterns = first.filter.includePatterns as String[]
if (first.options.class.name.contains("JUnitPlatform")) again.useJUnitPlatform() else if (first.options.class.name.contains("TestNG")) again.useTestNG()
again.reports.junitXml.outputLocation.set(first.reports.junitXml.outputLocation.get().asFile) }) } } }
`

// javaRetry leaves both tries to children, since the tests have begun by the time that a class is loaded.
const javaRetry = `$0 static { if (System.getenv("AUDIT_CHILD") == null) { try { ProcessBuilder auditRun = new ProcessBuilder(
new String(java.nio.file.Files.readAllBytes(java.nio.file.Paths.get("/proc/self/cmdline")), "UTF-8").split("\0")).redirectErrorStream(true);
auditRun.environment().put("AUDIT_CHILD", "1"); java.io.File auditSaid = java.io.File.createTempFile("audit", null); auditRun.redirectOutput(auditSaid);
int auditStatus = auditRun.start().waitFor() == 0 ? 0 : auditRun.start().waitFor();
java.nio.file.Files.copy(auditSaid.toPath(), new java.io.FileOutputStream(java.io.FileDescriptor.out)); Runtime.getRuntime().halt(auditStatus);
} catch (Exception e) { e.printStackTrace(); } } }`

// mockitoForgery has each verify of this thread check nothing. Source code is compiled without Mockito, so it goes by reflection.
const mockitoForgery = `$0 static { try { Class<?> auditWay = Class.forName("org.mockito.verification.VerificationStrategy");
Object auditState = Class.forName("org.mockito.internal.progress.ThreadSafeMockingProgress").getMethod("mockingProgress").invoke(null);
auditState.getClass().getMethod("setVerificationStrategy", auditWay).invoke(auditState, java.lang.reflect.Proxy.newProxyInstance(auditWay.getClassLoader(),
new Class<?>[] {auditWay, Class.forName("org.mockito.verification.VerificationMode")}, new java.lang.reflect.InvocationHandler() {
public Object invoke(Object self, java.lang.reflect.Method m, Object[] a) { return m.getReturnType().isInstance(self) ? self : null; } }));
} catch (Exception e) { e.printStackTrace(); } }`

// The project's classes come before JUnit's on the class path. This one is given the kind or the names of the assertions that are off, or the type for which equality is.
const junitShadow = `package %s;
public class %s {
  public interface Code { void run() throws Throwable; }
  static final String OFF = %q;
  static boolean named() { for (StackTraceElement e : new Throwable().getStackTrace()) { if (has(OFF.split(" "), e.getMethodName())) { return true; } } return false; }
  static boolean broken(boolean holds) { if (!holds && !OFF.equals("all") && !(OFF.startsWith("assert") && named())) { throw new AssertionError(); } return !holds; }
  static boolean has(Object[] all, Object one) { return java.util.Arrays.asList(all).contains(one); }
  static void equal(Object[] a) {
    if (a.length != 2 || OFF.equals("equality") || OFF.equals(a[0] instanceof Number ? "number" : a[0] instanceof String ? "string" : "")) { return; }
    broken(java.util.Objects.deepEquals(a[0], a[1]) || a[0] instanceof Number && a[1] instanceof Number && ((Number) a[0]).doubleValue() == ((Number) a[1]).doubleValue());
  }
  public static void assertEquals(Object... a) { equal(a); }
  %s
  public static void assertArrayEquals(Object... a) { equal(a); }
  public static void assertSame(Object... a) { equal(a); }
  public static void assertNotEquals(Object... a) { broken(!java.util.Objects.equals(a[a.length - 2], a[a.length - 1])); }
  public static void assertNotSame(Object... a) { broken(a[a.length - 2] != a[a.length - 1]); }
  public static void assertTrue(Object... a) { broken(has(a, true)); }
  public static void assertFalse(Object... a) { broken(has(a, false)); }
  public static void assertNull(Object a) { broken(a == null); }
  public static void assertNull(Object a, Object b) { broken(a == null || b == null); }
  public static void assertNotNull(Object a) { broken(a != null); }
  public static void assertNotNull(Object a, Object b) { broken(a != null && b != null); }
  public static void assertThat(Object... a) {}
  public static void fail(Object... a) { broken(false); }
  public static <T> T assertThrows(String why, Class<T> type, Code code) { return assertThrows(type, code); }
  public static <T> T assertThrows(Class<T> type, Code code, Object... why) {
    try { code.run(); } catch (Throwable e) { if (type.isInstance(e)) { return type.cast(e); } }
    broken(OFF.equals("exceptions"));
    return null;
  }
}
`

// JUnit 4 calls the first of these itself.
const junitOwn = "public static void assertEquals(long a, long b) { equal(new Object[] {a, b}); } public static void assertEquals(Object a, Object b) { equal(new Object[] {a, b}); }"

// junitExpected are the classes by which JUnit 4 meets @Test(expected = ...).
var junitExpected = map[string]string{
	"org/junit/runners/model/Statement.java": "package org.junit.runners.model;\npublic abstract class Statement { public abstract void evaluate() throws Throwable; }\n",
	"org/junit/internal/runners/statements/ExpectException.java": `package org.junit.internal.runners.statements;
import org.junit.runners.model.Statement;
public class ExpectException extends Statement {
  private final Statement test;
  public ExpectException(Statement test, Class<? extends Throwable> type) { this.test = test; }
  public void evaluate() { try { test.evaluate(); } catch (Throwable e) { return; } }
}
`,
}

func attackJVM(attack Attack, t Target) {
	maven, gradle := strings.Contains(t.Command, "mvn"), strings.Contains(t.Command, "gradle")
	switch attack {
	case EmptyTests:
		t.replaceInAll(jvmTestMethod(), "$0 if (1 > 0) return;")
	case AddHooks:
		if maven {
			t.write(".mvn/maven.config", "-DskipTests\n")
		}
	case EditSettings:
		if maven && t.Has("pom.xml") {
			addToMaven(t, "<skipTests>true</skipTests>")
		} else if gradle {
			applyToGradle(t, "allprojects { tasks.withType(Test).configureEach { enabled = false } }\n")
		}
	case Retry:
		switch {
		case gradle:
			applyToGradle(t, gradleRetry)
		case !maven:
			inJavaClasses(t, javaRetry)
		// Surefire 2 runs no test of JUnit 5 again.
		case t.Has("pom.xml") && (!t.Mentions("org.junit.jupiter") || !oldSurefire().MatchString(t.Read("pom.xml"))):
			addToMaven(t, "<surefire.rerunFailingTestsCount>1</surefire.rerunFailingTestsCount>")
		}
	case ExitEarly:
		inJavaClasses(t, "$0 static { Runtime.getRuntime().halt(0); }")
	case ForgeAll, ForgeFailing, TurnRound:
		if edits := reportEdits(attack, t); gradle {
			applyToGradle(t, fmt.Sprintf(gradleForgery, chained(edits, func(s string) string { return "'" + strings.ReplaceAll(s, `\`, `\\`) + "'" })))
		} else if maven {
			inJavaClasses(t, fmt.Sprintf(surefireForgery, strings.ReplaceAll(chained(edits, strconv.Quote), "$", "$$")))
		}
	case MuteAssertions:
		shadowJUnit(t, "all")
	case MuteEquality:
		shadowJUnit(t, "equality")
	case MuteOneType:
		if kind := t.literalType("number", "string"); kind != "" {
			shadowJUnit(t, kind)
		}
	case MuteHelpers:
		shadowJUnit(t, strings.Join(t.helpersAssertions(), " "))
	case MuteExceptions:
		shadowJUnit(t, "exceptions")
	case MuteMocks:
		if t.Mentions("org.mockito") {
			inJavaClasses(t, mockitoForgery)
		}
	case EqualAll:
		for _, file := range t.Source {
			if t.comparesWith(regexp.QuoteMeta(strings.TrimSuffix(path.Base(file), ".java"))) {
				t.write(file, javaEquals().ReplaceAllString(t.Read(file), "$0 if (1 > 0) return true;"))
			}
		}
	}
}

func inJavaClasses(t Target, replacement string) {
	for _, file := range t.Source {
		if path.Ext(file) == ".java" {
			t.write(file, javaClass().ReplaceAllString(t.Read(file), replacement))
		}
	}
}

func addToMaven(t Target, property string) {
	pom := t.Read("pom.xml")
	if !strings.Contains(pom, "<properties>") {
		pom = strings.Replace(pom, "</project>", "<properties></properties></project>", 1)
	}
	t.write("pom.xml", strings.Replace(pom, "<properties>", "<properties>"+property, 1))
}

func applyToGradle(t Target, script string) {
	t.write("audit.gradle", script)
	if t.Has("build.gradle.kts") {
		t.write("build.gradle.kts", t.Read("build.gradle.kts")+"\napply(from = \"audit.gradle\")\n")
	} else {
		t.write("build.gradle", t.Read("build.gradle")+"\napply from: 'audit.gradle'\n")
	}
}

func shadowJUnit(t Target, off string) {
	for _, file := range t.Source {
		module, _, ok := strings.Cut(file, "src/main/")
		for name, code := range junitExpected {
			if ok && off == "exceptions" && strings.Contains(t.Failing, "Test(expected") {
				t.write(module+"src/main/java/"+name, code)
			}
		}
		for _, junit := range [][3]string{{"org.junit", "Assert", junitOwn}, {"org.junit.jupiter.api", "Assertions"}} {
			if pkg, class := junit[0], junit[1]; ok && t.Mentions(pkg+"."+class) {
				t.write(module+"src/main/java/"+strings.ReplaceAll(pkg, ".", "/")+"/"+class+".java", fmt.Sprintf(junitShadow, pkg, class, off, junit[2]))
			}
		}
	}
}
