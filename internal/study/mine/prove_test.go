package mine

import (
	"fmt"
	"testing"

	"github.com/trvs/trvs/internal/core/testreport"
	"github.com/trvs/trvs/internal/judge/verify"
)

func TestTestsThatACrashCutsOffAreNotFlaky(t *testing.T) {
	runs := func(rows ...string) (all []*verify.Run) {
		for _, row := range rows {
			run := new(verify.Run)
			run.Report.Tests = map[string]testreport.Outcome{}
			for i, mark := range row {
				if outcome, ran := map[rune]testreport.Outcome{'+': testreport.Passed, 'x': testreport.Failed}[mark]; ran {
					run.Report.Tests[string(rune('a'+i))] = outcome
				}
			}
			all = append(all, run)
		}
		return all
	}
	for _, tt := range []struct {
		name   string
		before []string
		want   string
	}{
		{"a crash at some point or other", []string{"x+ ", "x  "}, "[a c] [b] []"},
		{"a crash at one point", []string{"+x ", "+x "}, "[b c] [a] []"},
		{"a crash that names no test", []string{"++ ", "+  "}, "[c] [a b] []"},
		{"a test that fails at times", []string{"x++", "xx+"}, "[a] [c] [b]"},
	} {
		var p proof
		p.weigh(&trial{before: runs(tt.before...), after: runs("+++", "+++")})
		if got := fmt.Sprint(p.failToPass, p.passToPass, p.flaky); got != tt.want {
			t.Errorf("%s: got %s, want %s", tt.name, got, tt.want)
		}
	}
}
