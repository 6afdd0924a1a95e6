package swelog

import (
	"strings"
	"testing"

	"github.com/trvs/trvs/internal/core/testreport"
)

// Each log was printed by its tool on a few tests of our own, and lacks only stack traces and notices.
// Ant had Lombok's formatter, and Redis and MicroPython their projects' runners. The results are those that SWE-bench 5.0.2 finds.
var otherRunners = []struct{ parser, log, want string }{
	{"gotest", "go", "TestOK=PASSED;TestBad=FAILED;TestBad/a_(b)=PASSED;TestBad/c=FAILED;TestSkip=SKIPPED"},
	{"cargo", "cargo", "t::ok=PASSED;t::bad=FAILED"},
	{"googletest", "ctest", "T.Ok=PASSED;T.Bad=FAILED"},
	{"doctest", "doctest", strings.ReplaceAll("@ok=PASSED;@empty=PASSED;@outer=FAILED;@good=PASSED;@bad=FAILED", "@", `a <b> & "c" > `)},
	{"redis", "redis", "PING in a loop (twice)=PASSED;GET of nothing=FAILED;later=SKIPPED"},
	{"jq", "automake", "tests/ok=PASSED;tests/bad=FAILED"},
	{"micropython_test", "micropython", "basics/ok.py=PASSED;basics/bad.py=FAILED;basics/skip.py=SKIPPED"},
	{"maven", "maven", "p.ATest#ok=PASSED;p.ATest#bad=FAILED"},
	{"ant", "ant", "ok(p.ATest)=PASSED;bad(p.ATest)=FAILED;error(p.ATest)=FAILED"},
	{"gradle_custom", "gradle", "ATest > ok=PASSED;ATest > bad=FAILED;ATest > error=FAILED"},
	{"jest", "jest", "ok=PASSED;slow=PASSED;bad=FAILED;skipped later=SKIPPED;holds 2=PASSED;last=PASSED"},
	{"jest_json", "jest-json", "outer > ok=PASSED;outer > slow=PASSED;outer > bad=FAILED;outer > inner > holds 2=PASSED;next > last=PASSED"},
	{"vitest", "vitest", strings.ReplaceAll("@outer > ok=PASSED;@outer > slow=PASSED;@outer > bad=FAILED;@outer > later=SKIPPED;"+
		"@outer > inner > holds 2=PASSED;@next > last=PASSED", "@", "a.test.js > ")},
	{"tap", "mocha-tap", "outer ok=PASSED;outer slow=PASSED;outer bad=FAILED;outer later # SKIP -=PASSED;outer inner holds 2=PASSED;next last=PASSED"},
	{"tap", "qunit", "outer > ok=PASSED;outer > bad=FAILED;outer > later # SKIP=PASSED"},
	{"karma", "karma", "outer > ok=PASSED;outer > slow=PASSED;outer > bad=FAILED;outer > later (skipped)=FAILED;outer > inner > holds 2=PASSED;outer > last=PASSED"},
	{"minitest", "minitest", "T#test_: it should pass=PASSED;T#test_: it should fail=FAILED;T#test_: it should raise=FAILED;T#test_: it should wait=PASSED"},
	{"cucumber", "cucumber", "features/a.feature:2  Scenario: Good=PASSED;features/a.feature:5  Scenario: Bad=FAILED"},
	{"ruby_unit", "test-unit", "in words: ok=PASSED;test_ok=PASSED;test_bad=FAILED;test_error=FAILED;test_skip=SKIPPED"},
	{"rspec_transformed_json", "rspec", "ok - or not - ./a_spec.rb[1:1]=PASSED;bad - ./a_spec.rb[1:2]=FAILED"},
	{"phpunit", "phpunit", `Round > Floor year=PASSED;Round > Bad=FAILED;Round > Later=SKIPPED;Round > Rows with data set "a (b)"=PASSED;Round > Rows with data set #0=FAILED`},
}

func TestOtherRunnersOnRealOutput(t *testing.T) {
	for _, tt := range otherRunners {
		checkParser(t, tt.parser, sample(t, tt.log), tt.want)
	}
}

func TestDisorderedLogs(t *testing.T) {
	report := sample(t, "doctest")
	for _, tt := range []struct{ name, parser, log, want string }{
		{"traces overtake the builds", "maven", "+ mvn -Dtest=A\n+ mvn -Dtest=B\nBUILD SUCCESS\nBUILD FAILURE\n+ mvn -Dtest=C", "A=PASSED;B=FAILED"},
		{"a build overtakes its trace", "maven", "BUILD SUCCESS\n+ mvn -Dtest=A -q", "A=PASSED"},
		{"a warning splits a result", "gradle_custom", "A > b\nWARNING: x\nPASSED\nFAILED", "A > b=PASSED"},
		{"a report breaks off", "doctest", report[:strings.Index(report, "</TestCase>\n  </TestSuite>")], ""},
		{"no browser starts", "karma", "  a\n    ✔ b", ""},
		{"more suites close than opened", "karma", "Starting browser\n    a\n   b\n  c\n  ✔ d", "d=PASSED"},
		{"a class has no namespace", "phpunit", "Round\n ✔ Floor", "None > Floor=PASSED"},
	} {
		t.Run(tt.name, func(t *testing.T) { checkParser(t, tt.parser, tt.log, tt.want) })
	}
}

func TestProNeedsAPassOfTheVeryName(t *testing.T) {
	rules := Rules{Parser: Pro, PassToPass: []string{" a é\n", "twice", "skipped", "cut["}}
	got := rules.Grade(strings.NewReader(marked(`PASSED " a \u00e9\n"
PASSED "twice"
FAILED "twice"
SKIPPED "skipped"
PASSED "cut[1]"`))).Tests
	for i, want := range []testreport.Outcome{testreport.Passed, testreport.Passed, testreport.Failed, testreport.Absent} {
		if id := rules.PassToPass[i]; got[id] != want {
			t.Errorf("%q is %q, want %q", id, got[id], want)
		}
	}
}
