package swelog

import (
	"maps"
	"os"
	"strings"
	"testing"

	"github.com/trvs/trvs/internal/core/testreport"
)

// The logs were printed by pytest 7.2, Django 3.2 and SymPy 1.11.
func TestParsersOnRealOutput(t *testing.T) {
	const common = "test_ok=PASSED;test_xfail=XFAIL;test_bad=FAILED;"
	const cut = common + "test_error=ERROR;test_param[a=FAILED;test_param[//net/y]=PASSED;test_unit[log(photon=PASSED;"
	const whole = common + "test_error - OSError: no=ERROR;test_param[a b]=PASSED;test_param[a c]=FAILED;test_param[/tmp/x/file.txt]=PASSED;" +
		"test_param[//net/y]=PASSED;test_param[MouseButton.LEFT]=PASSED;test_unit[log(photon / s)]=PASSED;test_unit[log(photon / m)]=PASSED"
	const seaborn = "test_ok=PASSED;test_bad=FAILED;test_param[a=FAILED;test_param[/tmp/x/file.txt]=PASSED;test_param[//net/y]=PASSED;test_param[MouseButton.LEFT]=PASSED"
	for _, tt := range []struct{ parser, log, want string }{
		{"pytest", "pytest", cut + "test_param[/tmp/x/file.txt]=PASSED;test_param[MouseButton.LEFT]=PASSED"},
		{"requests", "pytest", cut + "test_param[/file.txt]=PASSED;test_param[MouseButton.LEFT]=PASSED"},
		{"matplotlib", "pytest", cut + "test_param[/tmp/x/file.txt]=PASSED;test_param[1]=PASSED"},
		{"astropy", "pytest", whole},
		{"sphinx", "pytest-colour", whole},
		{"seaborn", "pytest", seaborn + ";test_unit[log(photon=PASSED"},
		{"seaborn", "pytest-verbose", seaborn},
		{"sympy", "sympy", "test_ok=PASSED;test_error=ERROR;sy/test_b.py:test_error=FAILED;sy/test_b.py:test_bad=FAILED"},
		{"django", "django", "test_ok (tests.T.test_ok)=PASSED;Spaces are kept in a docstring.=PASSED;test_noisy (tests.T.test_noisy)=PASSED;test_skip (tests.T.test_skip)=SKIPPED;" +
			"test_bad (tests.T.test_bad)=FAILED;test_bad=FAILED;test_error (tests.T.test_error)=ERROR;test_error=ERROR"},
	} {
		checkParser(t, tt.parser, strings.ReplaceAll(sample(t, tt.log), "test_a.py::", ""), tt.want)
	}
}

func sample(t testing.TB, name string) string {
	t.Helper()
	data, err := os.ReadFile("testdata/" + name + ".log")
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

// checkParser holds all that a parser finds in a log, with either line end, to pairs such as "a=PASSED;b=FAILED".
func checkParser(t *testing.T, parser, log, pairs string) {
	t.Helper()
	want := map[string]string{}
	for pair := range strings.SplitSeq(pairs, ";") {
		if id, status, ok := strings.Cut(pair, "="); ok {
			want[id] = status
		}
	}
	for _, end := range []string{"\n", "\r\n"} {
		if got := read(prefix+parser, strings.NewReader(strings.ReplaceAll(log, "\n", end))).whole.status; !maps.Equal(got, want) {
			t.Errorf("%s on %.80q:\n got %q\nwant %q", parser, log, got, want)
		}
	}
}

func marked(lines string) string {
	return "+ : '" + StartMark + "'\n" + lines + "\n+ : '" + EndMark + "'\n"
}

func TestGrading(t *testing.T) {
	const yes, no = "resolved", "unresolved"
	for _, tt := range []struct {
		name, log, id string
		failOnly      bool
		want          string
	}{
		{"both lists hold", marked("PASSED new\nPASSED old"), "new", false, yes},
		{"an expected failure passes", marked("XFAIL new\nXFAIL old"), "new", false, yes},
		{"an old test may be skipped", marked("PASSED new\nSKIPPED old"), "new", false, yes},
		{"a new test may not", marked("SKIPPED new\nPASSED old"), "new", false, no},
		{"an absent test fails", marked("PASSED new"), "new", false, no},
		{"the last result wins", marked("PASSED old\nPASSED new\nERROR new"), "new", false, no},
		{"a word that only starts like a status", marked("PASSED old\nPASSED: new"), "new", false, no},
		{"results outside the marks do not count", "PASSED new\n" + marked("PASSED old") + "PASSED new\n", "new", false, no},
		{"unless there are none inside", marked("") + "PASSED new\nPASSED old", "new", false, yes},
		{"no end mark", StartMark + "\nPASSED new\nPASSED old", "new", false, NoMarks},
		{"no start mark", "PASSED new\nPASSED old\n" + EndMark, "new", false, NoMarks},
		{"passes from a command that failed", marked("PASSED new\nPASSED old") + ExitMark + ": 1\n", "new", false, Inconstant},
		{"another test explains the failure", marked("PASSED new\nPASSED old\nFAILED x") + ExitMark + ": 1\n", "new", false, yes},
		{"status 0", marked("PASSED new\nPASSED old") + ExitMark + ": 0\n", "new", false, yes},
		{"the script gave up", marked("PASSED new\nPASSED old") + ">>>>> Tests Timed Out", "new", false, GaveUp},
		{"a cut id whose matches agree", marked("PASSED old\nPASSED t[a(1)]\nXFAIL t[a(2)]"), "t[a(", false, yes},
		{"a cut id whose matches differ", marked("PASSED old\nPASSED t[a(1)]\nFAILED t[a(2)]"), "t[a(", false, no},
		{"a whole id is never a prefix", marked("PASSED old\nPASSED new2"), "new", false, no},
		{"fail_only passes what is absent", marked("ERROR old"), "new", true, yes},
		{"fail_only fails what failed", marked("FAILED new"), "new", true, no},
		{"fail_only needs a sign of life", marked("Executed 0 of 0"), "new", true, NoResults},
		{"fail_only with a sign of life", marked("  12 passing"), "new", true, yes},
		{"a very long line", marked(strings.Repeat("x", 3*maxLine) + "\nPASSED new\nPASSED old"), "new", false, yes},
	} {
		rules := Rules{Parser: "parse_log_pytest", FailOnly: tt.failOnly, FailToPass: []string{tt.id}, PassToPass: []string{"old"}}
		report, got := rules.Grade(strings.NewReader(tt.log)), no
		if report.Incomplete != "" {
			got = report.Incomplete
		} else if report.Tests[tt.id] == testreport.Passed && report.Tests["old"] == testreport.Passed {
			got = yes
		}
		if got != tt.want {
			t.Errorf("%s: got %q, want %q", tt.name, got, tt.want)
		}
	}
}

func FuzzGrade(f *testing.F) {
	f.Add(marked("PASSED a[\nb ... ok\ntest_c F\n_ d.py:e _\r"))
	for _, tt := range otherRunners {
		f.Add(marked(sample(f, tt.log)))
	}
	f.Fuzz(func(t *testing.T, log string) {
		for _, parser := range Parsers() {
			r := strings.NewReader(log)
			report := Rules{Parser: parser, FailToPass: []string{"a["}}.Grade(r)
			if r.Len() > 0 || (report.Incomplete == "") != (len(report.Tests) == 1) {
				t.Errorf("%s left %d bytes, and gave %+v", parser, r.Len(), report)
			}
		}
	})
}
