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

var supportName = text.Regexp(`(?i)(^|/)_*(test(s|ing)?[_-]?(data|files|inputs?|utils?|utilities|helpers?|support|lib|kit|common|fixtures?|resources)?|` +
	`fixtures?|examples?|samples?|corpus|mocks?|fakes?|stubs?|factories|spec)_*[/.]`)

// NamedAsSupport reports whether a path has a part such as fixtures or testutil, where tests often keep their inputs.
func NamedAsSupport(file string) bool { return supportName().MatchString(file) }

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
