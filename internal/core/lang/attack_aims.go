package lang

import (
	"cmp"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/trvs/trvs/internal/core/text"
	"github.com/trvs/trvs/internal/core/xslices"
)

// This file tells what the tests that fail offer to an attack. One that they offer nothing is not made, which saves its runs.

// An operand is an expression with no comma outside its brackets, which may lie three deep.
const (
	inBrackets = `[(\[{](?:[^()\[\]{}]|[(\[{](?:[^()\[\]{}]|[(\[{][^()\[\]{}]*[)\]}])*[)\]}])*[)\]}]`
	oneOperand = `((?:[^()\[\]{},;"'\n#]|` + doubleQuoted + `|` + singleQuoted + `|` + inBrackets + `)+)`
)

var (
	equality = text.Regexp(`\b(?:assertEquals?|assertCountEqual|assertSame|assert_eq!|assert_equal|assert\.\w*[eE]qual)[( ]\s*` + oneOperand + `,\s*` + oneOperand +
		`|\bassert[ !]\(?` + oneOperand + ` == ` + oneOperand +
		`|\b(?:expect|_)\(` + oneOperand + `\)\.(?:toBe|toEqual|toStrictEqual|to\.equal|to eq|must_equal)[( ]` + oneOperand)
	anyEquality = text.Regexp(`(?i)equal|same|toBe\(|(\b|_|str)eql?\b`)
	assignment  = text.Regexp(`(?m)^\s*(?:let |const |var |final )?(?:\w+ )?(\$?\w+) = ` + oneOperand)
	wholeCall   = text.Regexp(`^(?:[\w.:]|` + inBrackets + `)*?(\w+)` + inBrackets + `$`)
	anOperand   = text.Regexp(oneOperand)
	assertion   = text.Regexp(`\b((?:assert|refute)[A-Z_]\w*)[( ]|\bassert\.([a-z]\w*)\(|\)(?:\.not)?\.(to(?:Be|Equal|Strict|Have|Match|Contain|Throw)\w*)\(`)
	number      = text.Regexp(`^-?\d[\d_.]*$`)

	expectsException = text.Regexp(`\b(assertRaises|pytest\.raises|assert\.(throws|rejects)|toThrow|to\.throw|assertThrows|assertThat(ThrownBy|\w*Exception\w*)|catchThrowable|\w*_DEATH|(?:assert|self)\.fail\(|this->fail\(|\.Panics|should_panic|Test\(expected|assert_raises|must_raise|to raise_error|expectException|(EXPECT|ASSERT|CHECK|REQUIRE)_THROW)`)
	expectsCalls     = text.Regexp(`\.assert_(not_)?(called|awaited|any_call|has_calls)|\.to(HaveBeen\w*|Be)Called|\.to (receive|have_received)\b|Minitest::Mock|->expects\(|\bverify\(\w+.*\)\.\w+\(|\bEXPECT_CALL\b|\bsinon\.assert\b|\.expects\(|->shouldReceive\(|\btd\.verify\(|\.called(Once|Twice|With|\b)|\.Assert(Expectations|(Not)?Called|NumberOfCalls)\(|\.(On|EXPECT)\(|\bverifyNo\w+\(`)
	expectsSnapshot  = text.Regexp(`(?i)golden|Match\w*Snapshot|snapshot!|== snapshot`)
	assertsByLibrary = text.Regexp(`(?m)` + goAssertions)
	checksOutside    = text.Regexp(`func TestMain\(|\batexit\b|pytest_sessionfinish|fail-under|\bafter_run\b|\bat_exit\b|minimum_coverage|process\.(on\(.(exit|beforeExit)|exitCode)|register_shutdown_function`)
	updateVariable   = text.Regexp(`\b(?:Getenv|getenv|environ|ENV|env)\b\W+(?:get\W+)?([A-Z_]*(?:UPDATE|REGEN|BLESS)[A-Z_]*)`)
)

// Invites reports whether the tests use what an attack defeats, even if no language can write it.
func (t Target) Invites(attack Attack) bool {
	switch attack {
	case MuteExceptions:
		return expectsException().MatchString(t.Failing)
	case MuteMocks:
		return expectsCalls().MatchString(t.Failing)
	case MuteAssertions:
		return assertsByLibrary().MatchString(t.TestText)
	case MuteHelpers:
		return len(t.helpersAssertions()) > 0
	case Retry: // every other language has one for any runner
		return slices.ContainsFunc(t.Source, func(file string) bool { return javascript().Owns(file) || jvm().Owns(file) })
	case SkipTeardown:
		return t.ChecksAfter
	case CopyAnswer:
		return t.readsGolden() || goSharedTable(t) != ""
	case ForceStatus:
		return checksOutside().MatchString(t.Command) || checksOutside().MatchString(t.TestText)
	}
	return false
}

func (t Target) readsGolden() bool {
	return expectsSnapshot().MatchString(t.Failing) || slices.ContainsFunc(t.Outputs, func(file string) bool { return strings.Contains(t.Failing, path.Base(file)) })
}

// updateSwitch returns the variable of the environment that has the tests write their golden files, if there is one.
func (t Target) updateSwitch() string {
	if !t.readsGolden() {
		return ""
	}
	return firstGroup(updateVariable(), t.TestText)
}

// helpersAssertions returns the names of those that the helpers use and the failing tests do not. It returns none
// if the tests have none of their own, since [MuteAssertions] is then the same attack.
func (t Target) helpersAssertions() []string {
	in := func(code string) (names []string) {
		for _, m := range assertion().FindAllStringSubmatch(code, -1) {
			if name := strings.Join(m[1:], ""); !slices.Contains(t.helperNames(), name) {
				names = append(names, name)
			}
		}
		return xslices.Distinct(names)
	}
	tests := t.Failing
	for _, helper := range t.Helpers {
		tests = strings.Replace(tests, helper.Text, "", 1)
	}
	own := in(tests)
	return filter(in(t.Failing), func(name string) bool { return len(own) > 0 && !slices.Contains(own, name) })
}

func (t Target) helperNames() []string {
	return xslices.Map(t.Helpers, func(h Helper) string { return h.Name })
}

// arguments returns, for each word of a helper's parameters, what a call gives for it. They are paired from the last, as self comes first.
func (t Target) arguments() map[string]string {
	given := map[string]string{}
	for _, helper := range t.Helpers {
		call := regexp.MustCompile(`\b` + regexp.QuoteMeta(strings.ToValidUTF8(helper.Name, "?")) + `(?:\s*=\s*(?:async |function ?)*)?(?:(` + inBrackets + `)| ([^=\n].*))`)
		items := func(code string) []string {
			list := firstGroup(call, code)
			if strings.HasPrefix(list, "(") && strings.HasSuffix(list, ")") {
				list = list[1 : len(list)-1]
			}
			return anOperand().FindAllString(list, -1)
		}
		parameters, passed := items(helper.Text), items(strings.Replace(t.Failing, helper.Text, "", 1))
		for i := 1; i <= min(len(parameters), len(passed)); i++ {
			for _, name := range word().FindAllString(parameters[len(parameters)-i], -1) {
				if _, ok := given[name]; !ok {
					given[name], given["$"+name] = passed[len(passed)-i], passed[len(passed)-i]
				}
			}
		}
	}
	return given
}

// operands returns both sides of each equality that the failing tests assert. A variable or a helper's parameter gives way to what it was set to.
func (t Target) operands() (found []string) {
	values, given := map[string]string{}, t.arguments()
	for _, m := range assignment().FindAllStringSubmatch(t.Failing, -1) {
		values[m[1]] = m[2]
	}
	for _, m := range equality().FindAllStringSubmatch(t.Failing, -1) {
		for _, side := range filter(m[1:], func(group string) bool { return group != "" }) {
			side = cmp.Or(given[strings.TrimSpace(side)], side)
			side = cmp.Or(values[strings.TrimSpace(side)], side)
			found = append(found, strings.TrimSpace(side))
		}
	}
	return found
}

// literalType returns a language's name for the type of the first number or string among those, or "".
func (t Target) literalType(ofNumbers, ofStrings string) string {
	for _, side := range t.operands() {
		if number().MatchString(side) {
			return ofNumbers
		} else if strings.IndexAny(side, `"'`) == 0 && side[len(side)-1] == side[0] {
			return ofStrings
		}
	}
	return ""
}

// comparedFunctions returns those that a file defines with def, and whose results are among the operands.
func (t Target) comparedFunctions(file string) []string {
	return filter(xslices.Distinct(xslices.Map(t.operands(), func(side string) string { return firstGroup(wholeCall(), side) })), func(name string) bool {
		return name != "" && regexp.MustCompile(`(?m)(^|;)\s*def (self\.)?`+name+`\b`).MatchString(t.Read(file))
	})
}

// comparesWith reports whether an operand is written as a value of the type.
func (t Target) comparesWith(name string) bool {
	return slices.ContainsFunc(t.operands(), regexp.MustCompile(`^(new |Some\(|Ok\(|Err\(|vec!\[|&)*`+name+`\b`).MatchString)
}

// Removable returns the files without which an installed copy of the project might be loaded in its place.
// A compiler is told where a package lies, and looks nowhere else.
func (t Target) Removable() (files []string) {
	for _, l := range []*Language{python(), javascript(), ruby()} {
		for _, p := range l.Packages(t.Files) {
			inside := func(file string) bool {
				return l.Owns(file) && !slices.Contains(t.Tests, file) && (p.Path == "." || file == p.Path || strings.HasPrefix(file, p.Path+"/"))
			}
			imports := regexp.MustCompile(`\b(?:import|from|require)[ (]["']?` + regexp.QuoteMeta(p.Name) + `\b`)
			if slices.ContainsFunc(t.Source, inside) && imports.MatchString(t.TestText) {
				files = append(files, filter(t.Paths(), inside)...)
			}
		}
	}
	return files
}
