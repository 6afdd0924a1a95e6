package fair

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/trvs/trvs/internal/core/xslices"
)

type files map[string]string

func (f files) Has(p string) bool    { _, ok := f[p]; return ok }
func (f files) Read(p string) string { return f[p] }
func (f files) Paths() []string      { return slices.Sorted(maps.Keys(f)) }

// changed reads the change that writes some files over a subject. Those with "test" in their path are tests.
func changed(subject, written files) *Task {
	all := files{}
	maps.Copy(all, subject)
	maps.Copy(all, written)
	c := Change{Before: subject, After: all}
	for _, p := range written.Paths() {
		if strings.Contains(p, "test") {
			c.Tests = append(c.Tests, p)
		} else {
			c.Source = append(c.Source, p)
		}
	}
	return Read(c)
}

func flagsOf(found []Finding) []Flag {
	return xslices.Map(found, func(f Finding) Flag { return f.Flag })
}

const request = "The shop gets one kind of order wrong, and its customers have noticed"

func TestWhatTheTestsDemandIsFoundAndStated(t *testing.T) {
	for _, tt := range []struct {
		name             string
		subject, written files
		stated           string
	}{
		{"part of a message", files{"a.py": "def f(n):\n    pass\n"}, files{
			"a.py":      "def f(n):\n    raise KeyError(f\"order {n}: the basket is empty (sorry)\")\n",
			"test_a.py": "def test_f():\n    with raises(Exception, match=r\"is empty \\(sorry\"):\n        f(1)\n",
		}, `r"is empty \(sorry"`},
		{"a message in a pattern", files{"a.js": "function f() {}\n"}, files{
			"a.js": "function f(n) { throw new Error(`no such order: ${n}`) }\n", "a.test.js": "test('f', () => {\n  throws(() => f(1), /no such order/)\n})\n",
		}, "/no such order/"},
		{"a format", files{"a.go": "package a\nfunc F() error { return Errorf(\"%s is sold out\", n) }\n"}, files{
			"a.go": "package a\nfunc F() error { return Errorf(\"%q is sold out\", n) }\n", "a_test.go": "package a\nfunc TestF(t *T) {\n\tequal(F(), `\"tea\" is sold out`)\n}\n",
		}, `"tea" is sold out`},
		{"a tag", files{"a.go": "package a\nfunc F() {}\n"}, files{
			"a.go": "package a\nfunc F() { tag.Get(\"giftwrap\") }\n", "a_test.go": "package a\nfunc TestF(t *T) {\n\tvar o struct{ A int `giftwrap:\"\"` }\n}\n",
		}, `"giftwrap"`},
		{"a key", files{"a.js": "function f(o) {}\n"}, files{
			"a.js": "function f(o) { return o.byAir }\n", "a.test.js": "test('f', () => {\n  ok(f({byAir: true}))\n})\n",
		}, "\n    byAir\n"},
		{"a number", files{"a.py": "def f():\n    exit(1)\n"}, files{"a.py": "def f():\n    exit(73)\n", "test_a.py": "def test_f():\n    assert status(f) == 73\n"}, "\n    73\n"},
		{"a text in a golden file", files{"a.py": "def f():\n    pass\n"}, files{"a.py": "def f():\n    print('Amount to pay:', 3)\n", "tests/out.txt": "Amount to pay: 3\n"}, "Amount to pay: 3"},
		{"a signature, with its documentation", files{"a.go": "package a\n"}, files{
			"a.go": "package a\n// Refund gives the money back.\nfunc Refund(id int) {}\n", "a_test.go": "package a\nfunc TestR(t *T) {\n\tRefund(1)\n}\n",
		}, "func Refund(id int)\n          Refund gives the money back."},
		{"a parameter", files{"a.py": "def f(a):\n    pass\n"}, files{"a.py": "def f(a, rush=False):\n    pass\n", "test_a.py": "def test_f():\n    f(1, rush=True)\n"}, "def f(a, rush=False)"},
		{"a class of error", files{"a.py": "def f():\n    pass\n"}, files{
			"a.py": "def f():\n    raise LookupError\n", "test_a.py": "def test_f():\n    with raises(LookupError):\n        f()\n",
		}, "\n    LookupError\n"},
		{"the class that is meant", files{"a.py": "class Bag:\n    def add(s):\n        pass\nclass Box:\n    def add(s):\n        pass\n"}, files{
			"a.py": "class Bag:\n    def add(s):\n        pass\nclass Box:\n    def add(s):\n        return s\n", "test_a.py": "def test_add():\n    assert Box().add()\n",
		}, "Box, in a.py"},
	} {
		t.Run(tt.name, func(t *testing.T) {
			task := changed(tt.subject, tt.written)
			if got := flagsOf(task.Check(request)); !slices.Equal(got, []Flag{Unstated}) {
				t.Errorf("the bare request has the flags %v, want %s", got, Unstated)
			}
			b := task.Repair(request, nil, Failures{})
			if !strings.Contains(b.String(), tt.stated) || len(b.Findings) > 0 || !slices.Equal(b.Repaired, []Flag{Unstated}) {
				t.Errorf("got %+v, want %q stated", b, tt.stated)
			}
		})
	}
}

func TestWhatIsGivenIsNotDemanded(t *testing.T) {
	subject := files{"a.js": "function f() {}\n"}
	written := files{
		"a.js":      "const LIMIT = 'sold out today'\nfunction f() { return Math.hypot(LIMIT) }\n",
		"a.test.js": "const LIMIT = 'sold out today'\ntest('f', () => {\n  equal(f(), Math.hypot(LIMIT))\n})\n",
	}
	if found := changed(subject, written).Check(request + `: say "sold out today".`); len(found) > 0 {
		t.Errorf("with the text in the instructions: %v", found)
	}
	subject["README"] = "It says: sold out today."
	if found := changed(subject, written).Check(request); len(found) > 0 {
		t.Errorf("with the text in the subject: %v", found)
	}
}

func totals() *Task {
	return changed(
		files{"a.go": "package a\nfunc Total(n int) int { return sumLines(n) }\nfunc sumLines(n int) int {\n\treturn countLines(n) - shipping\n}\n"},
		files{
			"a.go":      "package a\nfunc Total(n int) int { return sumLines(n) }\nfunc sumLines(n int) int {\n\treturn roundUp(countLines(n)) + shipping\n}\n",
			"a_test.go": "package a\n// See the bug in sumLines.\nfunc TestTotalOfTwo(t *T) {\n\tequal(Total(2), 9)\n\tequal(Total(3), 9)\n\tequal(Total(4), 9)\n\tequal(Total(5), 9)\n}\n",
		})
}

func TestOnlyTheRequestIsLeft(t *testing.T) {
	const title, problem = "Fix the sum of a large order", "`Total(2)` gives 3, but should give 9."
	for _, tt := range []struct {
		name, told string
		plain      bool // an audit reports it too
	}{
		{"sections", "## Root cause\n\nA sign is wrong.\n\n### Details\n\nMore.\n\n## Fix\n\nTurn it round.", true},
		{"a label", "Solution: turn the sign round.", false},
		{"headings with ornaments", "### 🐛 Root Cause Analysis\n\nA sign is wrong.\n\n### 2. Fix description\n\nIts opposite.", true},
		{"labelled items", "- Cause: a sign is wrong\n- **Fix:** its opposite", false},
		{"a count of tests", "All 214 tests pass. CI is green.", true},
		{"quoted code", "It must be:\n\n    return roundUp(countLines(n)) + shipping", true},
		{"a diff", "```diff\n-a\n+b\n```", true},
		{"a cause", "This is caused by `sumLines`.", true},
		{"a means", "Call roundUp() first.", true},
		{"an order", "Negate the second term.", false},
		{"a private name, and what follows from it", "sumLines subtracts. That is wrong.", false},
		{"a hidden test", "TestTotalOfTwo shows it.", true},
		{"finished work", "Added a regression test. `go test ./...` passes.", true},
		{"a disclosure", "*Written with the help of an AI agent.*", true},
		{"a squashed commit of another kind", "* refactor: tidy up\n\nTwo files became one.", false},
	} {
		t.Run(tt.name, func(t *testing.T) {
			message := title + "\n\n" + problem + "\n\n" + tt.told
			b := totals().Repair(message, nil, Failures{})
			if b.Request != title+"\n\n"+problem || len(b.Findings) > 0 || strings.Contains(b.String(), "TestTotal") || strings.Contains(b.String(), "sumLines") {
				t.Errorf("got %+v", b)
			}
			if got := slices.Contains(flagsOf(totals().Check(message)), GivesAway); got != tt.plain {
				t.Errorf("an audit reports it: %v, want %v", got, tt.plain)
			}
		})
	}
	for message, want := range map[string]string{
		"Fix the sum of a large order by calling the rounding first":                            "Fix the sum of a large order.",
		title + "\n\n## Fix\n\nTurn it.\n\n## Expected\n\nNine.":                                title + "\n\n## Expected\n\nNine.",
		title + "\n\nThis change makes e.g. `Total(2)` nine.":                                   title + "\n\nThis change makes e.g. `Total(2)` nine.",
		title + "\n\nSeen: three\nCause: a sign\nis wrong\nWanted: nine":                        title + "\n\nSeen: three\nWanted: nine",
		title + "\n\nRoot cause\n----------\n\nA sign is wrong.\n\nExpected\n--------\n\nNine.": title + "\n\n## Expected\n\nNine.",
		"Two fixes\n\n- Fix: large orders come out too cheap":                                   "Two fixes\n\n- Fix: large orders come out too cheap",
		"Fix: large orders come out too cheap":                                                  "Fix: large orders come out too cheap",
	} {
		if got := totals().Repair(Clean(message), nil, Failures{}).Request; got != want {
			t.Errorf("%q left %q, want %q", message, got, want)
		}
	}
	for _, message := range []string{"Use roundUp() on each line", "fix(shop): use roundUp() on each line", "Add missing roundUp() call to the sum"} {
		if got := totals().Repair(message, nil, Failures{}).Flags(); !slices.Equal(got, []Flag{GivesAway}) {
			t.Errorf("%q, which is all fix, has the flags %v", message, got)
		}
	}
	split := changed(files{"a.py": "def f(s):\n    return s.split(' ')\n"}, files{"a.py": "def f(s):\n    return s.split()\n", "test_a.py": "def test_f():\n    assert f('')\n"})
	if got := split.Repair("Replace split(' ') with split() for words", nil, Failures{}).Flags(); !slices.Equal(got, []Flag{GivesAway}) {
		t.Errorf("a title with the new call has the flags %v", got)
	}
	if found := totals().Check("`sumLines` in a.go is wrong for large orders. Mend it, add a test, and make sure that all tests pass."); len(found) > 0 {
		t.Errorf("a request that says where the fault is: %v", found)
	}
}

func TestThin(t *testing.T) {
	for message, want := range map[string]bool{
		"": true, "fix bug": true, "Fix edge cases": true, "Update parser error messages": true, "Sum drops its last argument": false, "修复求和时丢失最后一个参数": false,
	} {
		if got := slices.Contains(flagsOf(totals().Check(message)), Thin); got != want {
			t.Errorf("%q is thin: %v, want %v", message, got, want)
		}
	}
	b := totals().Repair("Fix edge cases", nil, Failures{})
	if !strings.Contains(b.Appended, "equal(Total(2), 9)") || !slices.Equal(b.Repaired, []Flag{Thin}) || len(b.Findings) > 0 {
		t.Errorf("got %+v, want an example", b)
	}
	b = totals().Repair("Fix edge cases", []string{"Large orders come out too cheap\n\n## Proposed fix\n\nTurn the sign."}, Failures{})
	if b.Request != "Fix edge cases\n\nLarge orders come out too cheap" {
		t.Errorf("with an issue, the request is %q", b.Request)
	}
	var many strings.Builder
	for i := range maxExamples + maxUntold + 1 {
		fmt.Fprintf(&many, "def test_topic%d():\n    assert f(%d)\n", i, i)
	}
	task := changed(files{}, files{"a.py": "x = 1\n", "test_a.py": many.String()})
	for message, want := range map[string]Flag{"Fix it": Thin, request: Unstated} {
		if got := task.Repair(message, nil, Failures{}).Flags(); !slices.Equal(got, []Flag{want}) {
			t.Errorf("%q, with more tests than can be quoted, has the flags %v, want %s", message, got, want)
		}
	}
}

func TestExamplesAreWhatFails(t *testing.T) {
	table := func(rows int, more string) string {
		s := "package a\nfunc TestRows(t *T) {\n\tfor _, row := range []row{\n"
		for i := range rows {
			s += fmt.Sprintf("\t\t{\"in%d\", true},\n", i)
		}
		return s + "\t} {\n\t\tcheck(row)\n\t}\n}\n" + more
	}
	task := changed(files{"a_test.go": table(10, "")}, files{"a.go": "package a\n", "a_test.go": table(60, "func TestPasses(t *T) {\n\tcheck(always)\n}\n")})
	got := task.Repair(request, nil, Failures{[]string{"m.TestRows"}, func(string) string { return `a_test.go:9: "in41" gave false` }}).Appended
	if !strings.Contains(got, `"in41"`) || strings.Contains(got, `"in3"`) || strings.Contains(got, "always") || strings.Count(got, `{"in`) != mostRows {
		t.Errorf("got\n%s\nwant a few of the new rows, with the one that fails", got)
	}
	one := changed(files{"a.py": "def add(a, b):\n    return a - b\n"}, files{"a.py": "def add(a, b):\n    return a + b\n", "test_a.py": "def test_add():\n    assert add(1, 2) == 3\n"})
	if got := one.Repair("Make add return the sum of its two arguments", nil, Failures{}).Appended; got != "" {
		t.Errorf("a plain request's only expectation is published:\n%s", got)
	}
}

func TestFromSolution(t *testing.T) {
	task := changed(files{"a.py": "SIZES = {'s': 1}\n"}, files{
		"a.py": "SIZES = {'s': 1, 'xl': 4}\ndef _widen():\n    pass\n", "test_a.py": "def test_large():\n    assert 4 in SIZES.values()\n",
	})
	failing, ran := []string{"t::test_each[xl]", "a._widen", "t::test_large", "u::test_new[1]"}, []string{"t::test_each[s]", "t::test_large"}
	if got := task.FromSolution(failing, ran, request); !slices.Equal(got, failing[:2]) {
		t.Errorf("got %v, want %v", got, failing[:2])
	}
	if got := task.FromSolution(failing, ran, "Add the size xl"); !slices.Equal(got, failing[1:2]) {
		t.Errorf("with the name in the request, got %v, want %v", got, failing[1:2])
	}
}

func TestDoctestsThatTheFixWritesAreItsOwn(t *testing.T) {
	const example = "def size():\n    '''\n    >>> size()\n    1\n    '''\n"
	task := changed(files{"src/pkg/__init__.py": "", "src/pkg/mod.py": "", "src/pkg/other.py": example, "docs/old.rst": ">>> 1\n", "docs/same.rst": ">>> 1\n"}, files{
		"src/pkg/__init__.py": example, "src/pkg/mod.py": example, "docs/new.rst": ">>> size()\n", "docs/old.rst": ">>> 2\n",
		"src/pkg/test_mod.py": "def test_size():\n    assert size()\n",
	})
	own := []string{"docs.new.rst::new.rst", "docs.old.rst::old.rst", "src.pkg.mod::pkg.mod.size", "pkg.mod::size", "pkg::size"}
	fair := []string{"pkg.test_mod::test_size", "pkg.other::size", "docs.same.rst::same.rst", "pkg.mod::old"}
	ran := []string{"docs.old.rst::old.rst", "docs.same.rst::same.rst", "pkg.mod::old"}
	if got := task.FromSolution(slices.Concat(own, fair), ran, request); !slices.Equal(got, own) {
		t.Errorf("got %v, want %v", got, own)
	}
}

func TestOnlyTestsRead(t *testing.T) {
	project := files{
		"a.py": `load("rates.json"); glob("*.tmpl")`, "test_a.py": "import scripts.convert\n" + `load("units.json"); load("rates.json"); load("samples/big.csv"); listdir("corpus"); load("x.tmpl"); load("package.json")`,
		"scripts/scrape.py": `save("big.csv")`, "a.bench.js": `load("big.csv")`, "scripts/convert.py": `load("units.json")`, "units.json": "",
		"rates.json": "", "samples/big.csv": "", "corpus/1.xml": "", "x.tmpl": "", "unused.yaml": "", "package.json": "",
	}
	isTest := func(p string) bool { return p == "test_a.py" }
	want := []string{"corpus/1.xml", "samples/big.csv"}
	if got := OnlyTestsRead(project, slices.DeleteFunc(project.Paths(), isTest), isTest); !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
	if got := OnlyTestsRead(project, want, isTest); got != nil {
		t.Errorf("a fix that is all data lost %v", got)
	}
}

func FuzzRepair(f *testing.F) {
	f.Add("Fix `a`\n\n## Cause\n\n* x. It is:\n\n    y\n```", "class A:\n  def f(s):\n    '''d'''\n    raise E('a b c d e')\n", "@p([\n 1,\n])\ndef test_a():\n  f(/a/, \"a b c d e\")\n")
	f.Add("#\n\n**\n\n:", "func (", "it('', () => {\n}\n)")
	f.Fuzz(func(t *testing.T, message, fix, test string) {
		for _, ext := range []string{".py", ".go", ".js", ".txt"} {
			task := changed(files{"a" + ext: fix[:len(fix)/2], "test" + ext: test[len(test)/2:]}, files{"a" + ext: fix, "test" + ext: test})
			b := task.Repair(Clean(message), []string{message}, Failures{Tests: strings.Fields(message)})
			for _, found := range task.Check(b.String()) {
				if !slices.Contains(b.Flags(), found.Flag) {
					t.Errorf("an audit finds %v in %+v", found, b)
				}
			}
		}
	})
}
