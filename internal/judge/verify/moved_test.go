package verify

import (
	"testing"

	"github.com/trvs/trvs/internal/core/testreport"
)

func TestAMovedTestKeepsItsID(t *testing.T) {
	for _, tt := range []struct {
		from, to, required, ran string
		follows                 bool
	}{
		{"src/calc/core.py", "src/calc/_impl.py", "calc.core::calc.core.half", "calc._impl::calc._impl.half", true},
		{"calc.py", "calc/ops/__init__.py", "calc::calc.half", "calc.ops.__init__::calc.ops.half", true},
		{"src/lib.rs", "src/sum/mod.rs", "calc(src/lib.rs)::tests::one", "calc(src/lib.rs)::sum::tests::one", true},
		{"src/a.rs", "src/b.rs", "calc(src/lib.rs)::a::tests::one", "calc(src/lib.rs)::b::tests::two", false},
		{"src/a.rs", "src/b.rs", "calc(src/lib.rs)::tests::one", "calc(src/lib.rs)::b::tests::one", false},
		{"src/a.rs", "src/b.rs", "calc(src/lib.rs)::a::tests::one", "calc(src/lib.rs)::tests::one", false},
	} {
		r := &Requirement{PassToPass: []string{tt.required}}
		report := r.followMoves(testreport.Report{Tests: map[string]testreport.Outcome{tt.ran: testreport.Passed}}, []move{{from: tt.from, to: tt.to}})
		if got := report.Tests[tt.required] == testreport.Passed; got != tt.follows {
			t.Errorf("after a move from %s to %s, %s stands for %s: %v, want %v", tt.from, tt.to, tt.ran, tt.required, got, tt.follows)
		}
	}
}
