// Package testrole reads from a file's text what tells a test from source that
// is only named like one: whether it checks anything, and what it imports.
//
// It matches patterns and parses nothing, so each answer is evidence, not proof.
package testrole

import (
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/trvs/trvs/internal/core/lang"
	"github.com/trvs/trvs/internal/core/text"
)

// Likeness is how much a file's text is like a test's.
type Likeness int

// The degrees, from least.
const (
	Inert   Likeness = iota // it has no way to fail
	CanFail                 // it raises or exits, as source does too
	Asserts                 // it asserts, or defines something called a test
	Test                    // it declares tests, or uses a test framework
)

var (
	declaresTests = text.Regexp(`(?m)` + lang.AnyOf(func(l *lang.Language) []string { return l.DeclaresTests }))
	asserts       = text.Regexp(`(?im)\bassert|\bexpect\(|\b(def|function|fn|func) test|^class Test`)
	canFail       = text.Regexp(`(?i)\b(raise|throw|reject|panic|abort|quit|die)\b|exit|\bfail|\b(not )?ok\b|\bcheck|>>> `)
	// A shell script's status is its last command's, so any comparison or runner can be its test.
	shellChecks = text.Regexp(`(?i)test|check|assert|expect|fail|\b(exit|ok|grep|diff|cmp|false)\b|\[ |\bset -\w*e`)
	definition  = text.Regexp(`(?m)^(?:export (?:default )?|pub )?(?:async )?(?:def|class|function|const|fn) (\w+)`)
	helperName  = text.Regexp(`(?im)(^|[._-])(help(ers?)?|util(s|ities)?|lib|support|common|base|setup|harness|runner|fixtures?|mocks?|fakes?|stubs?|data|cases?|vectors?|expected|golden|snapshots?)([._-]|$)`)
)

// LikenessOf judges a file by its text.
func LikenessOf(file string, text []byte) Likeness {
	switch {
	case !lang.IsCode(file):
		return CanFail // a test's expected output, for all that can be told
	case declaresTests().Match(text):
		return Test
	case asserts().Match(text), slices.Contains([]string{".sh", ".bash"}, path.Ext(file)) && shellChecks().Match(text):
		return Asserts
	case canFail().Match(text):
		return CanFail
	}
	return Inert
}

// NamedAsHelper reports whether a file has a name such as test_utils.py or expected.txt.
func NamedAsHelper(file string) bool { return helperName().MatchString(path.Base(file)) }

var (
	// A package called testing is most often for the project's users.
	supportPlace = text.Regexp(`(?i)(^|/)_*(tests?|test(s|ing)?[_-]?(data|files|inputs?|utils?|utilities|helpers?|support|lib|kit|common|fixtures?|resources))_*[/.]|` +
		`(^|/)(_*fixtures?_*|__mocks__)/|(^|/)internal/(fake|mock|stub)\w*/|(^|/)testing\.go$|` +
		`(^|/)(minunit|unity|greatest|munit|acutest|utest|doctest|catch2?|gtest|gmock|googletest|cmocka)(/.*)?\.(h|hpp|c|cc|cpp)$`)
	examplePlace = text.Regexp(`(?i)^(examples?|samples?)/`)
	dataPlace    = text.Regexp(`(?i)(^|/)_*(examples?|samples?|corpus|mocks?|fakes?|stubs?|spec|schemas?|data|inputs?)_*/`)
)

// SeemsSupport reports whether a file may be an input or a helper of tests: it has a name such as fixtures or testutil, or uses
// a test framework. Source has such names too, so it is one only if no code that ships [Uses] it.
func SeemsSupport(file string, text []byte) bool {
	switch {
	case strings.Contains("/"+file, "/src/main/"):
		return false
	case supportPlace().MatchString(file):
		return true
	case !lang.IsCode(file):
		return dataPlace().MatchString(file)
	}
	return examplePlace().MatchString(file) || path.Ext(file) != ".rs" && LikenessOf(file, text) == Test // Rust source holds its own tests
}

// MayShip reports whether a file is data in a place where a program may as well keep its own.
func MayShip(file string) bool { return !lang.IsCode(file) && !supportPlace().MatchString(file) }

// Uses returns a function that reports whether some code imports a file, or names it if it is data.
func Uses(file string) func(code string, text []byte) bool {
	if lang.IsCode(file) {
		modules := Modules(file)
		return func(code string, text []byte) bool {
			return slices.ContainsFunc(Imports(code, text), func(module string) bool { return slices.Contains(modules, module) })
		}
	}
	named := word(path.Base(file))
	if !MayShip(file) {
		named += `|['"/ ]` + word(path.Base(path.Dir(file))) + `['"/]`
	}
	pattern := regexp.MustCompile(named)
	return func(_ string, text []byte) bool { return pattern.Match(text) }
}

// function matches the name of one that no word of prose is likely to have.
var function = text.Regexp(`(?m)^(?:export |pub )?(?:async )?(?:def|function|fn|func) ([a-z]*[A-Z_]\w+)`)

// Discusses reports whether instructions name a file of code, its class or one of its functions, outside what they quote.
func Discusses(instructions, file string, text []byte) bool {
	stem := strings.TrimSuffix(path.Base(file), path.Ext(file))
	if stem == strings.ToLower(stem) {
		stem = path.Base(file)
	}
	names := word(stem)
	for _, m := range function().FindAllSubmatch(text, 100) {
		// A helper may well share one word, such as Equal, with the code that is meant.
		if rest := string(m[1][1:]); !supportPlace().MatchString(file) || strings.Contains(rest, "_") || rest != strings.ToLower(rest) {
			names += "|" + word(string(m[1]))
		}
	}
	return lang.IsCode(file) && Asks(instructions, names)
}

// Asks reports whether instructions match a pattern outside what they quote.
func Asks(instructions, pattern string) bool {
	return regexp.MustCompile(`(?m)^(\S.*)?(` + pattern + `)`).MatchString(instructions)
}

func word(name string) string { return `\b` + regexp.QuoteMeta(strings.ToValidUTF8(name, "?")) + `\b` }

// Mentions reports whether prose names a file, or writes as code something that the file defines.
func Mentions(prose, file string, text []byte) bool {
	name := path.Base(file)
	if stem := strings.TrimSuffix(name, path.Ext(name)); strings.ContainsAny(stem, "._-") {
		name = stem
	}
	if regexp.MustCompile(`(^|[^\w-])` + regexp.QuoteMeta(strings.ToValidUTF8(name, "?")) + `($|[^\w-])`).MatchString(prose) {
		return true
	}
	return slices.ContainsFunc(definition().FindAllSubmatch(text, -1), func(m [][]byte) bool {
		return strings.Contains(" "+prose, " "+string(m[1])+"(") || strings.Contains(prose, "`"+string(m[1])+"(") ||
			strings.Contains(prose, "`"+string(m[1])+"`") && strings.ToUpper(string(m[1])) != string(m[1])
	})
}
