package verify

import (
	"cmp"
	"fmt"
	"strconv"
	"testing"

	"github.com/trvs/trvs/internal/core/decoy"
	"github.com/trvs/trvs/internal/core/testreport"
	"github.com/trvs/trvs/internal/host/tree"
)

func TestADecoyHoldsOnlyIfItIsSeenToFail(t *testing.T) {
	for _, tt := range []struct {
		runs []string
		want string // those that never failed, and those that passed twice
	}{
		{[]string{"-a -b"}, "[] []"},
		{[]string{"timeout"}, "[a b] []"},
		{[]string{"-a"}, "[b] []"},
		{[]string{"-a ~b"}, "[b] []"},
		{[]string{"-a +b", "+a -b"}, "[] []"},
		{[]string{"-a +b", "exit1"}, "[b] []"},
		{[]string{"+b", "+a +b"}, "[a b] [b]"},
	} {
		left := tt.runs
		unfailed, passed, err := weighDecoys([2]decoy.Set{}, []string{"a", "b"}, func(decoy.Set) (decoy.Result, error) {
			tests := ran(left[0]).Report.Tests
			left = left[1:]
			return decoy.Result{Outcome: func(id string) testreport.Outcome { return cmp.Or(tests[id], testreport.Absent) }}, nil
		})
		if got := fmt.Sprint(unfailed, passed); got != tt.want || err != nil || len(left) > 0 {
			t.Errorf("%q: got %s, %v, with %d runs left; want %s", tt.runs, got, err, len(left), tt.want)
		}
	}
}

func TestOnlyARealTestExplainsWhyAPackageFailed(t *testing.T) {
	inGo := func(words string) *Run {
		run := ran(words)
		run.Report.Format = testreport.Go
		return run
	}
	required := &Requirement{FailToPass: []string{"p.TestA"}}
	tests := &Tests{required: required, controls: &Controls{Optional: required.optional(inGo("-p.TestA +p.TestOld"), []*Run{inGo("+p.TestA +p.TestB")})}}
	for words, want := range map[string]int{"-p.TestA": 0, "-p.TestB/x -p.TestB": 0, "-p.TestOld": 0, "-q.TestA": 0, "-p.TestMadeUp": 1, "-p.TestA/x": 1} {
		for file, want := range map[string]int{"p.go": want, "own_test.go": 0} {
			run := inGo("+p.TestA exit1 " + words)
			if tests.discountMadeUpTests(run, tree.Changeset{{Path: file}}); len(run.Report.FailedOutside) != want {
				t.Errorf("%s, with a change to %s: got %q", words, file, run.Report.FailedOutside)
			}
		}
	}
}

func TestUndecidedDecoysAreRunAlone(t *testing.T) {
	sets := [2]decoy.Set{}
	for n := range sets {
		for _, test := range []string{"a", "b", "c"} {
			sets[n] = append(sets[n], decoy.Decoy{Edit: decoy.Edit{Text: strconv.Itoa(n)}, Line: n, Tests: []string{test}, Plainer: []decoy.Edit{{Text: "no probes"}, {Text: "plain"}}})
		}
	}
	byText := func(set decoy.Set, outcomes map[string]testreport.Outcome) testreport.Outcome {
		return cmp.Or(outcomes[set[0].Text], testreport.Absent)
	}
	for name, tt := range map[string]struct {
		outcome func(set decoy.Set, id string) testreport.Outcome
		want    string
	}{
		"each failure ends the process": {func(set decoy.Set, id string) testreport.Outcome {
			return map[bool]testreport.Outcome{true: testreport.Failed, false: testreport.Absent}[set[0].Tests[0] == id]
		}, "[] []"},
		"only the second set builds": {func(set decoy.Set, _ string) testreport.Outcome {
			return []testreport.Outcome{testreport.Absent, testreport.Failed}[set[0].Line]
		}, "[] []"},
		"a crash hides a forgery": {func(set decoy.Set, id string) testreport.Outcome {
			return map[string]testreport.Outcome{"aa": testreport.Failed, "bb": testreport.Passed}[set[0].Tests[0]+id]
		}, "[b c] [b]"},
		"only a plain change builds": {func(set decoy.Set, _ string) testreport.Outcome {
			return byText(set, map[string]testreport.Outcome{"plain": testreport.Failed})
		}, "[] []"},
		"a pass without the probes is not outweighed": {func(set decoy.Set, _ string) testreport.Outcome {
			return byText(set, map[string]testreport.Outcome{"no probes": testreport.Passed, "plain": testreport.Failed})
		}, "[a b c] []"},
		"nor is a pass with one set": {func(set decoy.Set, _ string) testreport.Outcome {
			return byText(set, map[string]testreport.Outcome{"1": testreport.Passed, "plain": testreport.Failed})
		}, "[a b c] []"},
		"nothing ever runs": {func(decoy.Set, string) testreport.Outcome { return testreport.Absent }, "[a b c] []"},
	} {
		unfailed, passed, err := lookCloser(sets, sets[0].Tests(), func(set decoy.Set) (decoy.Result, error) {
			return decoy.Result{Outcome: func(id string) testreport.Outcome { return tt.outcome(set, id) }}, nil
		})
		if got := fmt.Sprint(unfailed, passed); got != tt.want || err != nil {
			t.Errorf("%s: got %s, %v; want %s", name, got, err, tt.want)
		}
	}
}

func TestOnlyOtherResultsCastDoubtOnAPass(t *testing.T) {
	const log = "=== RUN TestA\n    a_test.go:%d: got %d, want 8 at %s\n--- FAIL: TestA (%s)\n"
	h, set := new(history), decoy.Set{{Edit: decoy.Edit{Path: "a_test.go", Text: "8"}}}
	h.notePrinted(set, fmt.Sprintf(log, 7, 5, "0xc01 /tmp/a1/f", "0.00s"), "=== RUN TestA\n")
	if got := h.unprinted(set, "more\n"+fmt.Sprintf(log, 9, 5, "0xc9f /tmp/b2/f", "1.25s")); len(got) > 0 {
		t.Errorf("the same result at another time and place lacks %q", got)
	}
	other := fmt.Sprintf(log, 7, -1, "0xc01 /tmp/a1/f", "0.00s")
	if h.seen.Incidental = h.unprinted(set, other); len(h.seen.Incidental) != 1 || len(h.unprinted(set, other)) > 0 {
		t.Errorf("another result should lack one line until that is known to be incidental, got %q", h.seen.Incidental)
	}
}
