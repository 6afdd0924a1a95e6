package lang

import (
	"path"
	"slices"
	"strings"

	"github.com/trvs/trvs/internal/core/testreport"
	"github.com/trvs/trvs/internal/core/text"
	"github.com/trvs/trvs/internal/core/xslices"
)

var (
	pomComment  = text.Regexp(`(?s)<!--.*?-->`)
	pomManaged  = text.Regexp(`(?s)<dependencyManagement>.*?</dependencyManagement>`)
	pomProfiles = text.Regexp(`(?s)<profiles>.*?</profiles>`)
	pomParent   = text.Regexp(`(?s)<parent>.*?</parent>`)
	pomModule   = text.Regexp(`<module>\s*([^<\s]+)\s*</module>`)
	pomArtifact = text.Regexp(`<artifactId>\s*([^<\s]+)\s*</artifactId>`)
	pomTests    = text.Regexp(`<testSourceDirectory>\s*(?:\$\{(?:project\.)?basedir\}/)?([\w/-]+)\s*<`)
	pomNeed     = text.Regexp(`(?s)<(?:dependency|plugin)>.*?</(?:dependency|plugin)>`)
	pomField    = text.Regexp(`<(groupId|artifactId|version)>\s*([^<\s]+)`)
	pomProperty = text.Regexp(`<([\w.-]+)>([^<]*)</`)
)

func readPom(files Files, dir string) string {
	return pomComment().ReplaceAllString(files.Read(path.Join(dir, "pom.xml")), "")
}

func planMaven(c Change, roots []string) TestPlan {
	var runs, fetches []string
	folders := []string{"src/test/java"}
	for _, pom := range matching(c.Before, "**/pom.xml") {
		if dir := firstGroup(pomTests(), c.Before.Read(pom)); dir != "" {
			folders = append(folders, dir)
		}
	}
	// Checks of style and licences are no tests.
	mvn := `MAVEN_OPTS="` + quickJVM("$MAVEN_OPTS") + `" mvn -B -Dmaven.repo.local="$HOME/.m2/repository" ` +
		skipping("checkstyle rat spotless.check spotless.apply enforcer license spotbugs pmd jacoco formatter")
	prepare := asCheckout(c)
	if i := slices.IndexFunc(roots, func(root string) bool {
		return c.Before.Has(path.Join(root, "mvnw")) && c.Before.Has(path.Join(root, ".mvn/wrapper/maven-wrapper.properties"))
	}); i >= 0 {
		prepare += " && " + in(roots[i], unwrapMaven)
	}
	for _, root := range roots {
		runs = append(runs, in(root, mvn+" -o -fae -Dmaven.test.failure.ignore"+mavenReach(c, root)+" test"))
		// Maven fetches a part of itself only when it comes to use it, so it builds and tests two empty classes.
		// Before 3.9 it does not read MAVEN_ARGS.
		fetches = append(fetches, in(root, mvn+` ${MAVEN_ARGS:+--settings "${MAVEN_ARGS#--settings }"} -q `+skipping("maven.gitcommitid maven.buildNumber maven.antrun exec")+
			" -Dtest=StubTest -Dsurefire.failIfNoSpecifiedTests=false -DfailIfNoTests=false test"))
	}
	fetch := prepare + ` && stub() { mkdir -p "$1/trvs" && echo "package trvs; public final class $2 { $2() {} }" >"$1/trvs/$2.java"; } && ` +
		`find . -name pom.xml | while read -r pom; do stub "${pom%/*}/src/main/java" Stub; for dir in ` + text.Shell(xslices.Distinct(folders)...) +
		`; do stub "${pom%/*}/$dir" StubTest; done; done && ` + strings.Join(fetches, " && ") + " && " + forgetMirrors
	setup := Setup{Run: inCopy(fetch), Inputs: []string{"**/pom.xml", "**/.mvn/**", "**/mvnw"}}
	setup = setup.withAdded(c, fetch, mavenNeeds)
	setup.Inputs = append(setup.Inputs, namedBy(c.Before, roots, "**/pom.xml")...)
	return TestPlan{
		Setup: setup, Run: each(runs...), Format: testreport.JUnit, Report: "**/surefire-reports/TEST-*.xml", Files: map[string]string{},
	}
}

// unwrapMaven makes the wrapper's Maven the one on PATH. The wrapper itself cannot be relied on offline:
// it files a download under the mirror that it came from, and may first have to fetch its own jar.
const unwrapMaven = `about=$(MAVEN_USER_HOME="$HOME/.m2" sh mvnw -B -v) && mkdir -p "$HOME/.local/bin" && ` +
	`ln -sf "$(echo "$about" | sed -n 's/^Maven home: //p')/bin/mvn" "$HOME/.local/bin/mvn"`

// forgetMirrors unties what Maven fetched from the mirror that it came from, which the tests do not know.
// That includes the lists from which it picks a version for a plugin that names none.
const forgetMirrors = `find "$HOME/.m2" -name _remote.repositories -delete && find "$HOME/.m2" -name 'maven-metadata-*.xml' ! -name '*-local.xml' | ` +
	`while read -r list; do to="${list%/*}/maven-metadata-central.xml"; [ -e "$to" ] || cp "$list" "$to"; done`

func skipping(plugins string) string {
	return "-D" + strings.Join(strings.Fields(plugins), ".skip -D") + ".skip"
}

// mavenNeeds lists dependencies and plugins as group:artifact:version.
func mavenNeeds(file, pom string) (needs []string) {
	if path.Base(file) != "pom.xml" || notPublished().MatchString(file) {
		return nil
	}
	pom = pomComment().ReplaceAllString(pom, "")
	var properties []string
	for _, m := range pomProperty().FindAllStringSubmatch(pom, -1) {
		properties = append(properties, "${"+m[1]+"}", m[2])
	}
	fill := strings.NewReplacer(properties...)
	for _, need := range pomNeed().FindAllString(pom, -1) {
		fields := map[string]string{}
		for _, m := range slices.Backward(pomField().FindAllStringSubmatch(need, -1)) {
			fields[m[1]] = fill.Replace(m[2])
		}
		needs = append(needs, strings.Trim(fields["groupId"]+":"+fields["artifactId"]+":"+fields["version"], ":"))
	}
	return needs
}

// mavenRoot returns the folder from which the module in dir is built: that of the largest build that has it, above it or beside it.
func mavenRoot(files Files, dir string) string {
	root, most := dir, 0
	for _, pom := range matching(files, "**/pom.xml") {
		if _, inside := below(path.Dir(pom), dir); !inside && notPublished().MatchString(pom) {
			continue
		}
		if modules := mavenModules(files, path.Dir(pom)); len(modules) > most && slices.Contains(modules, dir) {
			root, most = modules[0], len(modules)
		}
	}
	return root
}

// mavenModules returns root, and the folders of the modules under it.
func mavenModules(files Files, root string) []string {
	modules := []string{root}
	for i := 0; i < len(modules); i++ {
		for _, m := range pomModule().FindAllStringSubmatch(readPom(files, modules[i]), -1) {
			if dir := path.Join(modules[i], strings.TrimSuffix(m[1], "pom.xml")); files.Has(path.Join(dir, "pom.xml")) && !slices.Contains(modules, dir) {
				modules = append(modules, dir)
			}
		}
	}
	return modules
}

// mavenReach returns the flags that leave out the modules which the change cannot reach. It returns none where the files do not tell.
func mavenReach(c Change, root string) string {
	modules, named, uses := mavenModules(c.After, root), map[string]string{}, map[string][]string{}
	for _, dir := range modules {
		pom := pomManaged().ReplaceAllString(readPom(c.After, dir), "")
		for _, m := range pomArtifact().FindAllStringSubmatch(pom, -1) {
			uses[dir] = append(uses[dir], m[1])
		}
		if !c.Before.Has(path.Join(dir, "pom.xml")) || pomModule().MatchString(pomProfiles().FindString(pom)) || strings.Contains(strings.Join(uses[dir], ""), "${") {
			return ""
		}
		named[firstGroup(pomArtifact(), pomParent().ReplaceAllString(pom, ""))] = dir
	}
	touched := filter(c.within(modules), func(dir string) bool { return slices.Contains(modules, dir) })
	chosen := reached(modules, touched, func(dir string) []string {
		return xslices.Map(uses[dir], func(name string) string { return named[name] })
	})
	if c.Everything || len(named) < len(modules) || slices.Contains(chosen, root) || len(chosen) == 0 {
		return ""
	}
	return " -am -pl " + text.Shell(strings.Join(xslices.Map(chosen, func(dir string) string { return relative(root, dir) }), ","))
}

var pomArgumentFile = text.Regexp(`<argLine>(?:[^<]*\s)?@(?:\$\{(?:project\.)?basedir\}/)?([\w./-]+)`)

func mavenArgumentFiles(file, source string) (paths []string) {
	if path.Base(file) != "pom.xml" {
		return nil
	}
	return xslices.Map(pomArgumentFile().FindAllStringSubmatch(source, -1), func(m []string) string { return path.Join(path.Dir(file), m[1]) })
}
