package lang

import (
	_ "embed"
	"path"
	"slices"
	"strings"

	"github.com/trvs/trvs/internal/core/text"
)

// maxSpliced bounds the unchanged files whose tests a task carries, to keep it small.
const maxSpliced = 30

//go:embed rust_own.awk
var rustOwn string

// cfgTest matches the attribute of an item for tests, and toItem what may stand between that and the item's keyword.
const (
	cfgTest = `#\[cfg\((?:all\()?test[,)][^]]*\]`
	toItem  = `(?:\s*(?:#\[[^]]*\]|//.*))*\s*(?:pub(?:\(\w+\))? )?(?:async )?`
)

var (
	testModule = text.Regexp(`(?m)^#\[cfg\((?:all\()?test\b.*\]\s*(?:(?:#\[|//).*\s*)*(?:pub(?:\(\w+\))? )?mod (\w+)\s*[{;]`)
	// testItem is what rust_own.awk looks for, and more.
	testItem    = text.Regexp(`(?:` + cfgTest + `|(?m:^)#\[test\])` + toItem + `(\w+ \w+)`)
	testName    = text.Regexp(`#\[(?:\w+::)*test\b[^{]*?\bfn (\w+)`)
	standardUse = text.Regexp(`(?m)^((?:#\[cfg.*\]\s*)*)(?:pub(?:\(\w+\))? )?(use (?:::)?(?:std|core)::(?:[^;*]*|\w+::prelude::\*);)`)
	looseTest   = text.Regexp(`(?m)^\s*#\[(?:\w+::)*test[\](][^{]*\{`)
	// rustToken matches a brace, or the start of something that may hold one that does not count.
	rustToken = text.Regexp(`(?s)[{}]|//[^\n]*|/\*.*?\*/|\b[bc]?r#*"|"(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\[^u]|\\u\{\w+\}|\\x\w\w)'`)
)

// module is a module of tests at the top level of a source file.
type module struct {
	name       string
	start, end int
}

func testModules(source string) (found []module) {
	for _, m := range testModule().FindAllStringSubmatchIndex(source, -1) {
		end := m[1]
		if source[end-1] == '{' {
			end = blockEnd(source, end)
		} else if strings.Contains(source[m[0]:end], "macro_use") {
			continue // it must stay above those that use it
		}
		if end > 0 && (len(found) == 0 || m[0] >= found[len(found)-1].end) {
			found = append(found, module{source[m[2]:m[3]], m[0], end})
		}
	}
	return found
}

// blockEnd returns the offset after the brace that closes the one before at, or 0.
func blockEnd(source string, at int) int {
	for depth := 1; depth > 0; {
		m := rustToken().FindStringIndex(source[at:])
		if m == nil {
			return 0
		}
		token := source[at+m[0] : at+m[1]]
		switch at += m[1]; token[0] {
		case '{':
			depth++
		case '}':
			depth--
		case 'r', 'b', 'c':
			closing := `"` + strings.Repeat("#", strings.Count(token, "#"))
			length := strings.Index(source[at:], closing)
			if length < 0 {
				return 0
			}
			at += length + len(closing)
		}
	}
	return at
}

// replaceModules puts other text, or none, in place of each module of tests.
func replaceModules(source string, by map[string]string) string {
	for _, m := range slices.Backward(testModules(source)) {
		if text, ok := by[m.name]; ok {
			source = source[:m.start] + text + source[m.end:]
		} else {
			source = strings.TrimRight(source[:m.start], "\r\n") + source[m.end:]
		}
	}
	return source
}

func splitRust(before, after string) (fix string, ok bool) {
	old := map[string]string{}
	for _, m := range testModules(before) {
		old[m.name] = before[m.start:m.end]
	}
	loose := func(source string) (tests []string) {
		source = replaceModules(source, nil)
		for _, m := range looseTest().FindAllStringIndex(source, -1) {
			tests = append(tests, strings.TrimSpace(source[m[0]:max(m[1], blockEnd(source, m[1]))]))
		}
		return tests
	}
	return replaceModules(after, old), slices.Equal(loose(before), loose(after))
}

// SplicedInto returns the source file whose tests a hidden file holds, if it is such a file.
func SplicedInto(hidden string) (file string, ok bool) {
	file, ok = strings.CutPrefix(hidden, own+"/")
	return strings.TrimSuffix(file, ".tests"), ok && strings.HasSuffix(file, ".rs.tests")
}

// moduleOf returns a file's path less what tells a.rs from a/mod.rs.
func moduleOf(file string) string { return strings.TrimSuffix(strings.TrimSuffix(file, ".rs"), "/mod") }

// switchOffOwn is a command that passes each file under $src through rust_own.awk.
const switchOffOwn = `find "$src" -name '*.rs' -type f -exec grep -l 'cfg(.*test' {} + | while read -r file; do module=${file%.rs}; module=${module%/mod}; ` +
	`if awk -v file="${module#./}" -v known=` + own + `/items -f ` + own + `/own.awk <"$file" >"$new"; then cat "$new" >"$file"; fi; done`

// switchOffItems returns a command that switches off what rust_own.awk has marked, if the crate's tests do not build with it.
// Such an item may use a module or a file that is gone. But the fix may need one too, such as a clock for tests.
func switchOffItems(crate string) string {
	marked := `find ` + text.Shell("./"+path.Join(crate, "src")) + ` -name '*.rs' -type f -exec grep -lF '] /* own */ ' {} +`
	return `if ` + marked + ` | grep -q . && ! ` + in(crate, "cargo test --offline --tests --no-run") + ` >/dev/null 2>&1; then ` + marked +
		` | while read -r file; do sed 's|] /\* own \*/ |] #[cfg(any())] |' <"$file" >"$new"; cat "$new" >"$file"; done; fi`
}

// findModule defines home, which prints where the module $1 is now. One that has another name is known by its test $2.
const findModule = `home() { for f in "$1.rs" "$1/mod.rs"; do if [ -f "$f" ]; then echo "$f"; return; fi; done; ` +
	`test -z "$2" || find "$src" -name '*.rs' -type f -exec grep -lw "fn $2" {} + | grep -vxFf ` + own + `/homes | sort | head -n 1; }`

// splice returns commands that switch off the modules of tests in a crate's
// source files, whatever the agent made of them, and add the commit's own.
func splice(c Change, crate string, files map[string]string) []string {
	spare, steps := maxSpliced, []string{"src=" + text.Shell("./"+path.Join(crate, "src")), switchOffOwn}
	files[own+"/own.awk"] = rustOwn
	for _, file := range c.After.Paths() {
		dir, _ := above(c.After, file, "Cargo.toml")
		if _, inSource := below(path.Join(crate, "src"), file); path.Ext(file) != ".rs" || dir != crate && !inSource {
			continue
		}
		source, saved := c.After.Read(file), path.Join(own, file+".tests")
		for _, m := range testItem().FindAllStringSubmatch(source, -1) {
			files[own+"/items"] += moduleOf(file) + " " + m[1] + "\n"
		}
		if testName().MatchString(source) {
			files[own+"/homes"] += "./" + file + "\n"
		}
		modules := testModules(source)
		if len(modules) == 0 || dir != crate || strings.Contains("/"+file, "/tests/") {
			continue
		}
		if c.Before.Read(file) == source {
			if spare--; spare < 0 {
				continue
			}
		}
		// An attribute that was left at the end of the file lands on this item, not on the tests.
		files[saved] = "\nconst _: () = ();\n"
		var names []string
		for _, m := range modules {
			names, files[saved] = append(names, m.name), files[saved]+"\n"+withImports(source[m.start:m.end], source)+"\n"
		}
		off := `s/^(#\[.*\] *)?(pub(\([a-z]+\))? )?mod (` + strings.Join(names, "|") + `)([^A-Za-z0-9_]|$)/#[cfg(any())] &/`
		steps = append(steps, "file=$(home "+text.Shell("./"+moduleOf(file), firstGroup(testName(), c.Before.Read(file)))+`); if [ -n "$file" ]; then `+
			"sed -E "+text.Shell(off)+` <"$file" >"$new"; cat "$new" `+text.Shell(saved)+` >"$file"; fi`)
	}
	return steps
}

// withImports gives a module of tests what its file imports from the standard library, which another fix may not need.
// They come by a glob, so they clash neither with the module's own imports nor with the same ones of the agent's.
func withImports(module, source string) string {
	imports := ""
	for _, m := range standardUse().FindAllStringSubmatch(source, -1) {
		imports += "        " + m[1] + "pub(super) " + m[2] + "\n"
	}
	body, inline := strings.CutSuffix(module, "}")
	if imports == "" || !inline || !strings.Contains(body, "super::*") || strings.Contains(source, "extern crate std") || strings.Contains(source, "extern crate core") {
		return module
	}
	return body + "\n    #[allow(unused_imports)]\n    mod trvs_imports {\n" + imports + "    }\n    #[allow(unused_imports)]\n    use self::trvs_imports::*;\n}"
}
