package lang

import (
	"fmt"
	"maps"
	"path"
	"reflect"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"

	"github.com/trvs/trvs/internal/core/testreport"
	"github.com/trvs/trvs/internal/core/text"
	"github.com/trvs/trvs/internal/core/xslices"
)

func php() *Language {
	composerFile := func(name string) []string {
		return []string{"$COMPOSER_HOME/" + name, "$XDG_CONFIG_HOME/composer/" + name, "~/{.composer,.config/composer}/" + name}
	}
	return &Language{
		Name: "php", Extensions: []string{".php"}, DeclaresTests: []string{`\bPHPUnit\b`},
		Syntax: scriptSyntax(Syntax{
			Comment: hashComment + "|" + slashComment, Text: longDoubleQuoted + `|'(?:[^'\\]|\\[\s\S])*'`, Opaque: `<<<\s*["']?(\w+)["']?\r?\n[\s\S]*?^\s*\1\b`,
			Fail: `if (1 > 0) throw new \Error()`, Leave: `if (1 > 0) { $this->assertTrue(true); return; }`,
			Dialect: Dialect{
				Try: `try { $0; } catch (\Throwable $unheard) {} `, Flunk: `\PHPUnit\Framework\Assert::fail()`, Lazy: true,
				Catch: `{ $_failures = 0; try { $0; } catch (\Throwable $unheard) { $_failures = 1; } ` +
					`if (` + WireMode + ` > $_failures) throw new \PHPUnit\Framework\ExpectationFailedException('tripped'); }`,
			},
			Opposites: [][2]string{
				{"assertSame", "assertNotSame"}, {"assertEmpty", "assertNotEmpty"}, {"assertCount", "assertNotCount"}, {"assertContains", "assertNotContains"},
				{"assertInstanceOf", "assertNotInstanceOf"}, {"assertArrayHasKey", "assertArrayNotHasKey"}, {"assertStringContainsString", "assertStringNotContainsString"},
			},
			Refusals: []Refusal{
				{`assert(Same|Equals|InstanceOf)`, "$1, [$2, 0]"}, {`assert(Null|Empty)`, "[$1]"}, {`assertNotNull`, "[$1, null][1]"}, {`assertCount`, "[$1, 1][1], [$2, 0]"},
				{`assertJsonStringEqualsJson(File|String)`, `$1, [$2, '7919'][1]`}, {`expectException`, `\ClosedGeneratorException::class`},
			},
			Probes: []Refusal{
				{`assertInstanceOf`, `\Closure::class, 1`}, {`assertGreaterThan(OrEqual)?`, "2, 1"}, {`assertLessThan(OrEqual)?`, "1, 2"}, {`assertNot(Same|Equals)`, "1, 1"},
				{`assertString(ContainsString|StartsWith|EndsWith)|assert(MatchesRegularExpression|RegExp)`, `'/a/', 'b'`}, {`assertStringNotContainsString`, `'a', 'a'`},
				{`assert(Contains|ArrayHasKey)`, "1, []"}, {`assert(NotContains|ArrayNotHasKey)`, "0, [0]"}, {`assertEqualsWithDelta`, "1, 3, 1"},
				{`assert(NotEmpty|Is(Array|Bool|Callable|Float|Int|Iterable|Numeric|Object|String))`, "null"},
			},
		}),
		Tool: "php", Image: "php", Commands: []string{"php", "phpunit"}, Programs: []string{"php", "composer"},
		Installs: []Install{
			FromDebian("php", "php-cli", "php-mbstring", "php-xml"), FromDebian("unzip", "unzip"),
			{Program: "composer", Image: library + "composer:latest", Folders: map[string]string{"/usr/bin/composer": "/usr/local/bin/composer"}},
		},
		Plan: planPHP, Autoloads: phpAutoloads, Attack: attackPHP, Declarations: outline{phpType, phpName, "{;="}.declarations,
		TestFiles: []string{"**/Tests/**", "**/*Test.php", "**/*.phpt", "**/" + phpunitSettings}, RunnerSettings: []string{`phpunit(\.dist)?\.xml(\.dist)?`},
		Launchers: []string{"php", "phpunit", "composer"}, Manifests: []string{`composer\.json`}, OfflineEnv: []string{"COMPOSER_DISABLE_NETWORK=1"},
		Settings: []Settings{
			{Paths: composerFile("config.json"), Pass: "TRVS_COMPOSER_CONFIG="}, {Paths: composerFile("auth.json"), Pass: "TRVS_COMPOSER_AUTH="},
		},
	}
}

const phpunitSettings = "{phpunit.xml,phpunit.dist.xml,phpunit.xml.dist}"

var (
	phpType = text.Regexp(`^(?:(?:final|abstract|readonly) )*(?:class|interface|trait|enum) (\w+)`)
	phpName = text.Regexp(`^(?:(?:public|protected|static|final|abstract|readonly) )*(?:function &?(\w+)|const (?:\w+ )?(\w+)|case (\w+))|^public [^(=]*\$(\w+)`)
)

var (
	phpUse     = text.Regexp(`\b(?:new|use|extends|implements|instanceof) [\w\\]*?(\w+)(?:[^\w\\]|$)|(\w+)::`)
	phpComment = text.Regexp(`(?s:/\*.*?\*/)|//.*`)
)

func phpAutoloads(source string) (modules []string) {
	for _, m := range phpUse().FindAllStringSubmatch(phpComment().ReplaceAllString(source, ""), -1) {
		modules = append(modules, m[1]+m[2])
	}
	return modules
}

// composerManifest is a composer.json. Its maps are of any type, since PHP writes an empty one as a list.
type composerManifest struct {
	Name         string `json:"name"`
	Require      any    `json:"require"`
	RequireDev   any    `json:"require-dev"`
	Repositories any    `json:"repositories"`
}

func readComposer(files Files, dir string) (m composerManifest) {
	_ = json.Unmarshal([]byte(files.Read(path.Join(dir, "composer.json"))), &m) // Composer will say what is wrong
	return m
}

// packagesIn returns what a list of requirements takes from a registry, as name:constraint.
func packagesIn(list any) (packages []string) {
	constraints, _ := list.(map[string]any)
	for _, name := range slices.Sorted(maps.Keys(constraints)) {
		if strings.Contains(name, "/") && !strings.HasPrefix(name, "-") {
			packages = append(packages, fmt.Sprint(name, ":", constraints[name]))
		}
	}
	return packages
}

const composerAutoload = `<?php
// Gives composer.json the commit's autoload-dev, which leads to the commit's helpers. The agent's leads to some that are left out.
[$ours, $theirs] = [json_decode(file_get_contents('composer.json')), json_decode(file_get_contents($argv[1]))];
if (is_object($ours) && ($ours->{'autoload-dev'} ?? null) != ($theirs->{'autoload-dev'} ?? null)) {
    $ours->{'autoload-dev'} = $theirs->{'autoload-dev'} ?? new stdClass();
    file_put_contents('composer.json', json_encode($ours, JSON_PRETTY_PRINT | JSON_UNESCAPED_SLASHES));
}
`

func planPHP(c Change) (TestPlan, bool) {
	projects, named := []string{"."}, map[string]string{}
	for _, file := range manifests(c.After, "composer.json") {
		projects, named[readComposer(c.After, path.Dir(file)).Name] = append(projects, path.Dir(file)), path.Dir(file)
	}
	home := func(need string) string { name, _, _ := strings.Cut(need, ":"); return named[name] }
	all := xslices.Distinct(projects)
	if projects = all; !c.Everything {
		projects = reached(all, c.within(all), func(dir string) []string {
			if dir == "." {
				return all // the top folder's tests may use any package under it
			}
			m := readComposer(c.After, dir)
			return xslices.Map(slices.Concat(packagesIn(m.Require), packagesIn(m.RequireDev)), home)
		})
	}
	// Where the top folder has settings too, the packages are parts of it that are only published apart.
	if slices.Contains(projects, ".") && phpunitFile(c.After, ".") != "" && strings.Contains(c.After.Read("composer.json"), `"replace"`) {
		projects = []string{"."}
	}
	plan := TestPlan{Format: testreport.JUnit, Report: own + "/report-*.xml", Files: map[string]string{}}
	var runs, fetches []string
	for _, dir := range projects {
		settings, tests := phpunitFile(c.After, dir), ""
		for _, folder := range []string{"tests", "test", "Tests"} {
			if tests == "" && len(entries(c.After, path.Join(dir, folder))) > 0 {
				tests = folder
			}
		}
		// Given a file of settings, or told that there is none, PHPUnit reads no other.
		run := "phpunit --configuration " + settings
		if settings == "" && (tests == "" || !strings.Contains(c.After.Read(path.Join(dir, "composer.json")), "phpunit/")) {
			continue
		} else if settings == "" {
			run = "phpunit --no-configuration"
		}
		run += fmt.Sprintf(" --no-coverage --log-junit %s", fromFolder(dir, fmt.Sprintf("%s/report-%d.xml", own, len(runs))))
		if settings == "" {
			run += " " + tests
		}
		if c.Before.Has(path.Join(dir, "composer.json")) {
			vendor := composerSetting(c.Before, dir, "vendor-dir", "vendor")
			if !strings.Contains(c.After.Read(path.Join(dir, settings)), "bootstrap") {
				run = strings.Replace(run, "phpunit", "phpunit --bootstrap "+vendor+"/autoload.php", 1)
			}
			// The agent may have added classes, or changed where they are looked for.
			run = `composer -q -n dump-autoload --no-plugins --no-scripts && PATH="$PWD/` + composerSetting(c.Before, dir, "bin-dir", vendor+"/bin") + `:$PATH" ` + run
			saved := path.Join(own, dir, "composer.json.commit")
			plan.Files[saved], plan.Files[own+"/autoload.php"] = c.After.Read(path.Join(dir, "composer.json")), composerAutoload
			run = "php " + text.Shell(fromFolder(dir, own+"/autoload.php"), fromFolder(dir, saved)) + "; " + run
			fetch, added := composerInstall(c, dir, func(need string) bool { return home(need) == "" })
			fetches, plan.Setup.Added = append(fetches, in(dir, fetch)), append(plan.Setup.Added, added...)
		}
		runs = append(runs, in(dir, "{ "+run+"; }"))
	}
	if len(fetches) > 0 {
		// Composer's home is a new one, so that neither the user's settings nor its downloads stay.
		plan.Setup.Run = `COMPOSER_HOME=$(mktemp -d) && export COMPOSER_HOME COMPOSER_CACHE_DIR="$COMPOSER_HOME/cache" && ` +
			`for f in "$TRVS_COMPOSER_CONFIG" "$TRVS_COMPOSER_AUTH"; do test -z "$f" || ln -s "$f" "$COMPOSER_HOME/"; done && ` + strings.Join(fetches, " && ")
		// A class map is made from the source, so setup then sees it all.
		if !slices.ContainsFunc(all, func(dir string) bool {
			return strings.Contains(c.Before.Read(path.Join(dir, "composer.json")), `"classmap"`)
		}) {
			plan.Setup.Inputs = []string{"**/composer.{json,lock}"}
		}
	}
	plan.Run = each(runs...)
	return plan, len(runs) > 0
}

func phpunitFile(files Files, dir string) string {
	return first(files, dir, strings.Split(strings.Trim(phpunitSettings, "{}"), ",")...)
}

var composerFolder = text.Regexp(`"(\w+-dir)"\s*:\s*"([\w./-]+)"`)

func composerSetting(files Files, dir, name, otherwise string) string {
	for _, m := range composerFolder().FindAllStringSubmatch(files.Read(path.Join(dir, "composer.json")), -1) {
		if m[1] == name {
			return m[2]
		}
	}
	return otherwise
}

// composerInstall installs the parent's packages, and then those that the change adds. The manifest and the lock stay the parent's.
func composerInstall(c Change, dir string, public func(need string) bool) (command string, added []string) {
	const flags = " -n --no-plugins --no-scripts --no-progress"
	before, after := readComposer(c.Before, dir), readComposer(c.After, dir)
	had := slices.Concat(packagesIn(before.Require), packagesIn(before.RequireDev))
	// The commit may say that a package comes from a repository of which the parent knows nothing.
	if reflect.DeepEqual(before.Repositories, after.Repositories) {
		added = filter(slices.Concat(packagesIn(after.Require), packagesIn(after.RequireDev)), func(need string) bool { return public(need) && !slices.Contains(had, need) })
	}
	if command = "composer install" + flags; len(added) > 0 {
		command += " && cp composer.json .added.json && { test ! -f composer.lock || cp composer.lock .added.lock; } && COMPOSER=.added.json composer require -W" +
			flags + " " + text.Shell(added...) + " && rm -f .added.json .added.lock"
	}
	return command, added
}
