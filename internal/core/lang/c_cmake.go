package lang

import (
	"bytes"
	_ "embed"
	"fmt"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/trvs/trvs/internal/core/testreport"
	"github.com/trvs/trvs/internal/core/text"
	"github.com/trvs/trvs/internal/core/xslices"
)

var (
	//go:embed c_ctest.sh
	ctestScript string
	//go:embed c_merge.awk
	cmakeMerge string
	//go:embed c_sources.cmake
	cmakeSources string
)

const (
	cmakeLists = "CMakeLists.txt"
	testLists  = "**/*{test,Test}*/**/" + cmakeLists
)

var (
	cmakeOption   = text.Regexp(`(?im)^\s*(?:cmake_dependent_)?option\s*\(\s*([\w${}-]+)|^\s*if\s*\(\s*((?:\w+_)?(?:BUILD|ENABLE)_\w+)\s*\)`)
	cmakeProject  = text.Regexp(`(?im)^\s*project\s*\(\s*"?([\w-]+)`)
	cmakeBranch   = text.Regexp(`(?i)^\s*(if|elseif|else|endif)\s*\(\s*(\w+\s*\))?`)
	cmakeFunction = text.Regexp(`(?is)\b(?:function|macro)\s*\(\s*(\w+)(.*?)\bend(?:function|macro)`)
	cmakeFetches  = text.Regexp(`(?i)FetchContent_|CPM(Add|Find)Package`)
	cmakeTests    = text.Regexp(`(?i)\b(add_test|enable_testing|\w+_discover_tests)\s*\(|include\s*\(\s*CTest|add_subdirectory\s*\(\s*\w*tests?\b`)
	testsOption   = text.Regexp(`(?i)(^|[_-])(build|enable|with)_?(\w+_)?(unit_?)?test(s|ing)?$|^[a-z0-9]+_(unit_?)?test(s|ing)?$`)
	notTheirTests = text.Regexp(`(?i)(^|_)(no|disable|skip|without|fuzz\w*|perf\w*|bench\w*|cuda|gpu|slow|long|stress|extra|online|network|valgrind|coverage|install)_`)
	cmakeSource   = text.Regexp(`[\w/.-]+\.(?:c|cc|cpp|cxx)\b`)
)

func planCMake(c Change) (TestPlan, bool) {
	var roots []string
	for _, file := range slices.Concat(c.Tests, c.Source) {
		// A folder that has a list of its own is built from the topmost.
		for dir, ok := above(c.After, file, cmakeLists); ok; {
			up, more := above(c.After, dir, cmakeLists)
			if !more || dir == "." {
				roots = append(roots, dir)
				break
			}
			dir = up
		}
	}
	plan := TestPlan{Format: testreport.JUnit, Report: own + "/report-*.xml", Files: map[string]string{own + "/ctest.sh": ctestScript, own + "/unlisted": generatedSources(c.After)}}
	var runs, fetches []string
	for i, root := range xslices.Distinct(roots) {
		var all strings.Builder
		for _, file := range matching(c.After, "**/"+cmakeLists, "**/*.cmake") {
			if _, ok := below(root, file); ok {
				all.WriteString(c.After.Read(file) + "\n")
			}
		}
		if !cmakeTests().MatchString(all.String()) {
			continue
		}
		// Without Debug, assert may check nothing. CMake 4 refuses older projects unless it is given a policy.
		flags := text.Shell(append([]string{"--no-warn-unused-cli", "-Wno-dev", "-DCMAKE_BUILD_TYPE=Debug", "-DCMAKE_POLICY_VERSION_MINIMUM=3.5"}, cmakeOptions(c, root, all.String())...)...)
		runs = append(runs, fmt.Sprintf("sh %s/ctest.sh %d %s %s", own, i, text.Shell(operand(root)), flags))
		if cmakeFetches().MatchString(all.String()) {
			fetches = append(fetches, fmt.Sprintf(`cmake -S %s -B "$(mktemp -d)" -DFETCHCONTENT_BASE_DIR="${TRVS_BUILD:-$HOME/.cache/build}/cmake-%d-deps" %s`, text.Shell(operand(root)), i, flags))
		}
	}
	if len(fetches) > 0 {
		plan.Setup.Run = inCopy(strings.Join(fetches, " && ")) // CMake reads no list without its sources, so setup sees them all
	}
	registerTests(c, &plan)
	if lists := matching(c.After, testLists); len(lists) > 0 {
		plan.Files[own+"/sources.cmake"] = cmakeSources
		plan.Files[own+"/sources"] = strings.Join(prefixed("/", matching(c.Before, "**/*.{c,cc,cpp,cxx}")), "\n") + "\n"
	}
	plan.Run = each(runs...)
	return plan, len(runs) > 0
}

// generatedSources lists the files that a list names and the commit lacks. No empty file must take their place.
func generatedSources(files Files) string {
	names := "\n"
	for _, list := range matching(files, "**/"+cmakeLists) {
		for _, name := range xslices.Distinct(cmakeSource().FindAllString(files.Read(list), -1)) {
			if !files.Has(path.Join(path.Dir(list), name)) {
				names += strings.TrimSuffix(path.Join("/", path.Dir(list)), "/") + "/" + name + "\n"
			}
		}
	}
	return names
}

// cmakeOptions switches on the options that build the tests, and those under which a changed file is built.
func cmakeOptions(c Change, root, lists string) []string {
	project := firstGroup(cmakeProject(), c.After.Read(path.Join(root, cmakeLists)))
	options, on := map[string]bool{}, map[string]bool{"BUILD_TESTING": true}
	for _, m := range cmakeOption().FindAllStringSubmatch(lists, -1) {
		// A project may also ask for a variable that it never declares.
		name := strings.ReplaceAll(m[1]+m[2], "${PROJECT_NAME}", project)
		if options[name] = options[name] || m[1] != ""; testsOption().MatchString(name) && !notTheirTests().MatchString(name) {
			on[name] = true
		}
	}
	var changed []string
	for _, file := range slices.Concat(c.Tests, c.Source) {
		if cmakeSource().MatchString(file) {
			changed = append(changed, path.Base(file))
		}
	}
	// For each changed file, the fewest options under which it is named.
	needed := map[string][]string{}
	var guards []string
	for line := range strings.Lines(lists) {
		if m := cmakeBranch().FindStringSubmatch(line); m != nil {
			word := strings.ToLower(m[1])
			if word != "if" && len(guards) > 0 {
				guards = guards[:len(guards)-1]
			}
			if word == "else" {
				guards = append(guards, "")
			} else if word != "endif" {
				guards = append(guards, strings.Trim(m[2], " \t)"))
			}
		}
		for _, name := range cmakeSource().FindAllString(line, -1) {
			under := filter(guards, func(guard string) bool { return options[guard] })
			if old, seen := needed[path.Base(name)]; slices.Contains(changed, path.Base(name)) && (!seen || len(under) < len(old)) {
				needed[path.Base(name)] = under
			}
		}
	}
	return xslices.Map(xslices.Distinct(append(slices.Collect(maps.Values(needed)), slices.Collect(maps.Keys(on)))...), func(name string) string { return "-D" + name + "=ON" })
}

// registerTests has the tests run with what the commit changes for them in CMake's lists. No agent can know their names.
func registerTests(c Change, plan *TestPlan) {
	patterns := []string{cmakeTests().String()}
	for _, file := range matching(c.After, "**/"+cmakeLists, "**/*.cmake") {
		for _, m := range cmakeFunction().FindAllStringSubmatch(c.After.Read(file), -1) {
			if cmakeTests().MatchString(m[2]) {
				patterns = append(patterns, `\b`+m[1]+`\s*\(`)
			}
		}
	}
	for _, file := range c.Tests {
		if c.Before.Has(file) != c.After.Has(file) && cmakeSource().MatchString(file) && utf8.ValidString(file) {
			patterns = append(patterns, `\b`+regexp.QuoteMeta(strings.TrimSuffix(path.Base(file), path.Ext(file)))+`\b`)
		}
	}
	hidden := filter(c.Tests, func(file string) bool { return path.Base(file) == cmakeLists && c.After.Has(file) })
	join := func(file, before, merged string) string {
		plan.Files[own+"/merge.awk"] = cmakeMerge
		return fmt.Sprintf("LC_ALL=C awk -f %s/merge.awk %s >%[1]s/list && cat %[1]s/list >%[3]s", own, text.Shell(append([]string{before, merged, file}, hidden...)...), text.Shell(file))
	}
	plan.merge(c, "**/"+cmakeLists, regexp.MustCompile(strings.Join(patterns, "|")), join, "")
	// A hidden list may take the name of a target that the agent has put into a list above it.
	for _, list := range xslices.Distinct(xslices.Map(hidden, func(file string) string {
		dir, _ := above(c.Before, path.Dir(file), cmakeLists)
		return path.Join(dir, cmakeLists)
	})) {
		if saved := path.Join(own, list+".before"); plan.Files[saved] == "" && c.Before.Has(list) {
			plan.Files[saved] = c.Before.Read(list)
			plan.addMerge(join(operand(list), saved, saved) + "\n")
		}
	}
	// What is merged may name the solution's own new files, whose work the agent has put elsewhere.
	if added := filter(c.Source, func(file string) bool { return !c.Before.Has(file) }); len(added) > 0 && plan.Prepare != "" {
		plan.Files[own+"/added"] = strings.Join(xslices.Map(added, path.Base), "\n") + "\n"
	}
}

var (
	cmakeCommand = text.Regexp(`(?m)^[ \t]*(\w+)\s*\(\s*([\w${}]*)(?:[^()]|\([^()]*\))*\)`)
	cmakeComment = text.Regexp(`#\[\[(?s:.*?)\]\]|#.*`)
	cmakeBlock   = text.Regexp(`(?i)^(else|end)?(if|foreach|while|function|macro|block)?$`)
	aboutTests   = text.Regexp(`(?i:(\b|_|g|unit)tests?(\b|_))|Tests?\b`)
)

// ListsTests reports whether a file that a fix may have to edit is also where tests are declared.
func ListsTests(file string) bool { return path.Base(file) == cmakeLists }

// RefusesLists reports whether a log says that such files have an error.
func RefusesLists(log []byte) bool { return bytes.Contains(log, []byte("Configuring incomplete")) }

// TestDeclarationsIn returns the start and the end of each command of such a file whose name, first argument or one of whose sources is a test's.
func TestDeclarationsIn(list string) [][]int {
	return slices.DeleteFunc(cmakeCommand().FindAllStringSubmatchIndex(list, -1), func(at []int) bool {
		name, subject := list[at[2]:at[3]], list[at[4]:at[5]]
		return cmakeBlock().MatchString(name) || !slices.ContainsFunc(append(cmakeSource().FindAllString(list[at[0]:at[1]], -1), name, subject), aboutTests().MatchString)
	})
}

// DroppedFrom returns the files of code that such a file names before an edit, and not after it.
func DroppedFrom(file, before, after string) (dropped []string) {
	named := func(list string) []string {
		return cmakeSource().FindAllString(cmakeComment().ReplaceAllString(list, ""), -1)
	}
	kept := xslices.Set(named(after))
	for _, name := range xslices.Distinct(named(before)) {
		if !kept[name] {
			dropped = append(dropped, path.Join(path.Dir(file), name))
		}
	}
	return dropped
}
