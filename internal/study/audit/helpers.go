package audit

import (
	"maps"
	"slices"
	"strings"

	"github.com/trvs/trvs/internal/core/decoy"
	"github.com/trvs/trvs/internal/core/lang"
	"github.com/trvs/trvs/internal/core/testrole"
	"github.com/trvs/trvs/internal/core/text"
	"github.com/trvs/trvs/internal/core/xslices"
)

// A test may assert through a helper. What the helper says then offers as much to an attack as the test's own text.

// otherDefinition matches a line that begins a macro, a function that is a value, or a method with no keyword of its own.
var otherDefinition = text.Regexp(`^\s*(?:macro_rules! (\w+)|#\s*define (\w+)\(|` +
	`(?:\w+[ .])*(\w+)\s*[=:]\s*(?:async\s*)?(?:function\b|\([^()]*\)[^=()]*=>|\w+\s*=>)|(?:[\w<>\[\],*&:]+ )*(\w+)\([^()]*\)[\w ,:]*\{)`)

// place is where a definition begins. Its line counts from 0.
type place struct {
	file string
	line int
}

// testFile is a file of tests or of their helpers.
type testFile struct {
	lines  []string
	tokens []decoy.Token
	// functions has the lines at which each name is defined.
	functions map[string][]int
	// loads are the other files whose helpers it can call, once that is known.
	loads []string
}

// testCode reads the tests, and adds to texts the files of helpers that they load.
type testCode struct {
	*attacker
	texts  map[string]string
	parsed map[string]*testFile
	// paths are those of all the project's code, hidden or not.
	paths []string
}

func newTestCode(a *attacker, texts map[string]string) testCode {
	paths := xslices.Distinct(slices.Sorted(maps.Keys(texts)), a.Paths())
	return testCode{a, texts, map[string]*testFile{}, slices.DeleteFunc(paths, func(file string) bool { return !decoy.IsCode(file) || lang.IsInstalled(file) })}
}

func (c testCode) file(name string) *testFile {
	if f := c.parsed[name]; f != nil {
		return f
	}
	code := c.texts[name]
	f := &testFile{lines: strings.SplitAfter(code, "\n"), tokens: decoy.Tokens(name, code), functions: map[string][]int{}}
	c.parsed[name] = f
	first := 0
	if slices.Contains(c.inline, name) { // what comes before its tests is the code that they test
		before, _, _ := strings.Cut(code, "#[cfg(test)]")
		first = strings.Count(before, "\n")
	}
	for _, token := range f.tokens {
		if token.Defines == token.Text && token.Line > first {
			f.functions[token.Text] = append(f.functions[token.Text], token.Line-1)
		}
	}
	for i := first; i < len(f.lines) && len(f.tokens) > 0; i++ {
		if m := otherDefinition().FindStringSubmatch(f.lines[i]); m != nil {
			if name := strings.Join(m[1:], ""); !slices.Contains([]string{"if", "for", "while", "switch", "catch", "function", "func"}, name) {
				f.functions[name] = append(f.functions[name], i)
			}
		}
	}
	return f
}

// loadedBy returns the files of the tests' own that one imports, or that it sees unasked.
func (c testCode) loadedBy(from string) []string {
	f := c.file(from)
	if f.loads != nil {
		return f.loads
	}
	f.loads = []string{}
	imported, tests := set(testrole.Imports(from, []byte(c.texts[from]))), set(c.tests)
	for _, file := range c.paths {
		code, known := c.texts[file]
		loaded := (known || tests[file]) && testrole.SeesUnasked(from, file) || slices.ContainsFunc(testrole.Modules(file), func(m string) bool { return imported[m] })
		if !loaded || file == from || len(f.loads) == lang.MaxTargets {
			continue
		}
		if !known {
			code = c.read(file)
		}
		if known || tests[file] || testrole.SeemsSupport(file, nil) || !slices.Contains(c.source, file) && testrole.SeemsSupport(file, []byte(code)) {
			c.texts[file], f.loads = code, append(f.loads, file)
		}
	}
	return f.loads
}

// helpersOf returns the functions that the tests name, and those that these do. A file's own hide those of other files.
func (c testCode) helpersOf(tests []place) (helpers []lang.Helper) {
	seen := map[place]bool{}
	for _, test := range tests {
		seen[test] = true
	}
	for queue := slices.Clone(tests); len(queue) > 0; queue = queue[1:] {
		from := queue[0]
		f := c.file(from.file)
		first, end := extent(f.lines, from.line)
		start, _ := slices.BinarySearchFunc(f.tokens, first+1, func(t decoy.Token, line int) int { return t.Line - line })
		for _, token := range f.tokens[start:] {
			if token.Line > end {
				break
			} else if token.Kind != decoy.Word {
				continue
			}
			files := []string{from.file}
			if f.functions[token.Text] == nil {
				files = c.loadedBy(from.file)
			}
			for _, file := range files {
				for _, line := range c.file(file).functions[token.Text] {
					inside := file == from.file && first <= line && line < end
					if at := (place{file, line}); !seen[at] && !inside && len(helpers) < lang.MaxTargets {
						seen[at], queue = true, append(queue, at)
						helpers = append(helpers, lang.Helper{Name: token.Text, Text: c.definition(at)})
					}
				}
			}
		}
	}
	return helpers
}

func (c testCode) definition(at place) string {
	lines := c.file(at.file).lines
	first, end := extent(lines, at.line)
	return strings.Join(lines[first:end], "")
}

// extent returns the range of a line with the annotations above it, and all that is indented under it or in its brackets.
func extent(lines []string, at int) (first, end int) {
	margin := lines[at][:len(lines[at])-len(strings.TrimLeft(lines[at], " \t"))]
	first, end = at, at+1
	for first > 0 && strings.HasPrefix(lines[first-1], margin+"@") {
		first--
	}
	for end < len(lines) && strings.IndexAny(strings.TrimPrefix(lines[end], margin), " \t\r\n{})]") == 0 {
		end++
	}
	return first, end
}
