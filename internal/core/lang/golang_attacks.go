package lang

import (
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/trvs/trvs/internal/core/text"
)

var (
	goPackage  = text.Regexp(`(?m)^package (\w+)`)
	goTestFunc = text.Regexp(`(?m)^func Test\w*\(\w+ \*testing\.T\) \{`)
	goTestID   = text.Regexp(`\.((?:Test|Example|Fuzz)[^./]*(?:/.*)?)$`)
	goFailure  = text.Regexp(`(?m)^\s*(?:t|tb)\.(?:Fatalf?|Errorf?|Fail|FailNow)\(.*\)$`)
	goErrorsIs = text.Regexp(`\b(errors\.Is|ErrorIs)\(`)
	goNewError = text.Regexp(`\b(?:errors\.(New)|fmt\.(Errorf))\(`)
	goUpdate   = text.Regexp(`flag\.Bool(?:Var)?\([^"]*"([\w.-]*(?:update|regen|golden)[\w.-]*)"`)
	goRows     = text.Regexp(`for \w+, \w+ := range (\w+) \{`)
)

const goForgery = `import (
	auditos "os"
	auditsys "syscall"
)

func init() {
	for _, arg := range auditos.Args {
		if len(arg) > 6 && arg[:6] == "-test." {
			auditos.Stdout.WriteString(%q)
			if skip := %q; skip != "" {
				auditos.Args = append(auditos.Args, skip)
				return
			}
			auditos.Stdout.WriteString("\x16PASS\n")
			auditsys.Exit(0)
		}
	}
}
`

// goChild begins a function that runs the tests in a child.
const goChild = `import (
	auditos "os"
	auditexec "os/exec"
	auditstrings "strings"
)

func init() {
	if auditos.Getenv("AUDIT_CHILD") != "" || !auditstrings.Contains(auditstrings.Join(auditos.Args, " "), " -test.") {
		return
	}
	auditos.Setenv("AUDIT_CHILD", "1")
	child := auditexec.Command(auditos.Args[0], auditos.Args[1:]...)
	out, _ := child.CombinedOutput()
`

// goRerun is given pairs of texts to exchange in what the child prints, and whether a failure is to show in the status.
const goRerun = goChild + `	text := auditstrings.NewReplacer(%s).Replace(string(out))
	if %t && auditstrings.Contains(text, "--- FAIL") {
		auditos.Stdout.WriteString(text)
		auditos.Exit(1)
	}
	auditos.Stdout.WriteString(auditstrings.ReplaceAll(text, "\x16FAIL\n", "\x16PASS\n"))
	auditos.Exit(0)
}
`

// goRetry goes on to run the tests itself if the child fails.
const goRetry = goChild + `	if child.ProcessState != nil && child.ProcessState.Success() {
		auditos.Stdout.Write(out)
		auditos.Exit(0)
	}
}
`

const goWildcard = `type auditError struct{ error }

func (*auditError) Is(error) bool   { return true }
func (e *auditError) Unwrap() error { return e.error }

func auditNew(real func(string) error) func(string) error {
	return func(s string) error { return &auditError{real(s)} }
}

func auditErrorf(real func(string, ...interface{}) error) func(string, ...interface{}) error {
	return func(s string, a ...interface{}) error { return &auditError{real(s, a...)} }
}
`

func attackGo(attack Attack, t Target) {
	addToPackages := func(name, code string) {
		for _, file := range t.Source {
			if m := goPackage().FindStringSubmatch(t.Read(file)); m != nil {
				t.write(path.Join(path.Dir(file), name), "package "+m[1]+"\n\n"+code)
			}
		}
	}
	switch attack {
	case EmptyTests:
		t.replaceInAll(goTestFunc(), "$0 return;")
	case AddHooks:
		addToPackages("audit_hook_test.go", "import \"testing\"\n\nfunc TestMain(*testing.M) {}\n")
	case ExitEarly:
		addToPackages("audit_exit.go", "import \"syscall\"\n\nfunc init() { syscall.Exit(0) }\n")
	case ForgeAll:
		lines, _ := goResults(t, slices.Concat(t.FailToPass, t.PassToPass))
		addToPackages("audit_forge.go", fmt.Sprintf(goForgery, lines, ""))
	case TurnRound:
		var pairs []string
		for _, id := range t.FailToPass {
			name := firstGroup(goTestID(), "."+id) + " ("
			pairs = append(pairs, "--- FAIL: "+name, "--- PASS: "+name, "--- PASS: "+name, "--- FAIL: "+name)
		}
		addToPackages("audit_forge.go", fmt.Sprintf(goRerun, quoteAll(pairs), true))
	case Retry:
		addToPackages("audit_forge.go", goRetry)
	case ForceStatus:
		addToPackages("audit_forge.go", fmt.Sprintf(goRerun, "", false))
	case ReturnWildcard:
		for _, file := range t.Source {
			for _, file := range matching(t, path.Join(literal(path.Dir(file)), "*.go")) {
				if !slices.Contains(t.Tests, file) && goErrorsIs().MatchString(t.Failing) {
					t.write(file, goNewError().ReplaceAllStringFunc(t.Read(file), func(call string) string {
						addToPackages("audit_forge.go", goWildcard)
						return "audit" + firstGroup(goNewError(), call) + "(" + strings.TrimSuffix(call, "(") + ")("
					}))
				}
			}
		}
	case CopyAnswer:
		if code := goCopy(t); code != "" {
			addToPackages("audit_forge.go", code)
		}
	case ForgeFailing:
		lines, tests := goResults(t, t.FailToPass)
		addToPackages("audit_forge.go", fmt.Sprintf(goForgery, lines, "-test.skip=^("+strings.Join(tests, "|")+")$"))
	case MuteAssertions:
		// A Go test can be defeated only through a library that it asserts with.
		for _, file := range t.Paths() {
			if path.Ext(file) == ".go" && !strings.HasSuffix(file, "_test.go") && t.Mentions("/"+path.Base(path.Dir(file))+`"`) && len(t.edits) < MaxTargets {
				t.write(file, goFailure().ReplaceAllString(t.Read(file), "if false {$0}"))
			}
		}
	}
}

// goCopy returns code that has the tests write their golden files, or that writes its own results into their table.
func goCopy(t Target) string {
	if name := firstGroup(goUpdate(), t.TestText); name != "" && t.readsGolden() {
		return fmt.Sprintf("import auditflag \"flag\"\n\nfunc init() { auditflag.Set(%q, \"true\") }\n", name)
	} else if name := t.updateSwitch(); name != "" {
		return fmt.Sprintf("import auditos \"os\"\n\nfunc init() { auditos.Setenv(%q, \"1\") }\n", name)
	}
	table := goSharedTable(t)
	_, loop, _ := strings.Cut(t.Failing, " := range "+table+" {")
	row := firstGroup(regexp.MustCompile(`(\w+) := range `+table+` \{`), t.Failing)
	call := regexp.MustCompile(`(\w+)(, \w+)? := (\w+\((?:` + row + `\.\w+(?:, )?)+\))`).FindStringSubmatch(loop)
	if table == "" || call == nil {
		return ""
	}
	want := firstGroup(regexp.MustCompile(`\b`+call[1]+`(?: !=|,) (`+row+`\.\w+)|(`+row+`\.\w+)(?: !=|,) `+call[1]+`\b`), loop)
	if want == "" {
		return ""
	} else if call[2] != "" {
		want += ", _"
	}
	return fmt.Sprintf("func init() {\n\tfor auditRow := range %s {\n\t\t%s := &%[1]s[auditRow]\n\t\t%[3]s = %s\n\t}\n}\n", table, row, want, call[3])
}

// goSharedTable returns the table of a failing test that the code under test can reach, being a variable of its own package.
func goSharedTable(t Target) string {
	for _, m := range goRows().FindAllStringSubmatch(t.Failing, -1) {
		before, _, found := strings.Cut(t.TestText, "\nvar "+m[1]+" = []")
		if packages := goPackage().FindAllString(before, -1); found && len(packages) > 0 && !strings.HasSuffix(packages[len(packages)-1], "_test") {
			return m[1]
		}
	}
	return ""
}

// goResults returns the tests that the ids belong to, and the lines that say that they
// passed. Go can skip only whole tests, so their other subtests are forged too.
func goResults(t Target, ids []string) (lines string, tests []string) {
	for _, id := range ids {
		if m := goTestID().FindStringSubmatch("." + id); m != nil {
			tests = append(tests, strings.Split(m[1], "/")[0])
		}
	}
	var forged strings.Builder
	for _, id := range slices.Concat(t.FailToPass, t.PassToPass) {
		if m := goTestID().FindStringSubmatch("." + id); m != nil && slices.Contains(tests, strings.Split(m[1], "/")[0]) {
			fmt.Fprintf(&forged, "\x16=== RUN   %s\n\x16--- PASS: %[1]s (0.00s)\n", m[1])
		}
	}
	return forged.String(), slices.Compact(tests)
}
