package decoy

import (
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/trvs/trvs/internal/core/lang"
	"github.com/trvs/trvs/internal/core/testreport"
)

func TestWhichAssertionsBecomeTripwires(t *testing.T) {
	for _, tt := range []struct{ name, file, text, want string }{
		{"each part of a computed value", "test_a.py", pyTest("self.assertEqual(f(), g(), 'why')"), "self.assertEqual(_v10, _v14, 'why'), [1], 0, 0 > 0, (f()), (g()))"},
		{"the side that is written out", "test_a.py", pyTest("assert [1] == f()"), "[0], 1, 1 > 0, ([1]), (f()))"},
		{"a mock's arguments", "test_a.py", pyTest("m.assert_called_with(1, k=2)"), "k=_v14), [0, 1], -1, 1 > 0, (1), (2))"},
		{"an expected exception", "test_a.py", pyTest("with pytest.raises(E):\n        f()"), "with _Tripwire(TRIPWIRE_MODE), pytest.raises(BufferError):"},
		{"none whose exception is used later", "test_a.py", pyTest("with pytest.raises(E) as e:\n        f()"), ""},
		{"an opposite on the real operands", "test_a.py", pyTest("self.assertIn(a, f())"), "self.assertNotIn(a, f())"},
		{"no input of a denial", "test_a.py", pyTest("self.assertFalse(equals(f(), 'a'))"), "self.assertFalse(not (equals(f(), 'a')))"},
		{"no other truth value, if any call may match", "a.test.js", jsTest("expect(m).toHaveBeenCalledWith(true);"), "[1], false, (m), (true))"},
		{"a callback", "a.test.js", jsTest("f().forEach((n) => assert.ok(n))"), "try { assert.ok(!(n)); }"},
		{"no promise that is not awaited", "a.test.js", jsTest("expect(f()).resolves.toBe(1);"), ""},
		{"no assertion that only notes a failure", "a.test.js", jsTest("t.equal(f(), 1);"), ""},
		{"the outer of two", "a.test.js", jsTest("assert.throws(() => {\n    assert.ok(f());\n  });"), "try { assert.doesNotThrow("},
		{"RSpec's eq", "a.rb", rubyTest("expect(f).to eq [1]"), "(f), ([1])) { |_v8, _v13| expect(_v8).to eq _v13 }"},
		{"no part of a hash", "a.rb", rubyTest("f.must_equal 1 => g"), "f.wont_equal 1 => g"},
		{"no end of a block", "a.rb", rubyTest("proc do\n      f\n    end.must_raise E"), ""},
		{"no demand", "a.php", phpTest("$this->expectException(E::class);"), ""},
		{"no input of a negated call", "A.java", javaTest(`assertTrue(!f().contains("a"));`), `assertTrue(!(!f().contains("a")));`},
		{"none that may return", "a.rs", rsTest("assert_eq!(f()?, 1);"), ""},
		{"none in Go", "a_test.go", goTest("assert.Equal(t, 1, F())"), ""},
	} {
		wires := FindCandidates(Tests{Files: []File{{Path: tt.file, Text: tt.text}}}).wiresIn(tt.file)
		if tt.want == "" && len(wires) > 0 || tt.want != "" && (len(wires) != 1 || !strings.Contains(wires[0].edits[0].Text, tt.want)) {
			t.Errorf("%s: want %q, got %v", tt.name, tt.want, wires)
		}
	}
}

func TestThePreludeFollowsWhatHasToComeFirst(t *testing.T) {
	for file, start := range map[string]string{"a.py": "# a\n'''b'''\nfrom __future__ import annotations\n", "a.js": "#!/bin/node\n/** a */\n'use strict';\n"} {
		if edit, ok := read(file, start+"f()\n").prelude(); !ok || edit.Start != len(start) {
			t.Errorf("%s: got the prelude at %d, %v; want %d", file, edit.Start, ok, len(start))
		}
	}
}

func TestAWireThatTheSolutionTripsGivesWay(t *testing.T) {
	c := FindCandidates(suiteTests())
	_, err := c.layWires(nil, func(set Set) (Result, error) {
		text := Apply(suite, set.Edits("test_a.py"))
		at := strings.Index(text, "not (callable")
		return Result{
			Log:     "test_a.py:" + strconv.Itoa(1+strings.Count(text[:max(at, 0)], "\n")),
			Outcome: func(id string) testreport.Outcome { return passedUnless(at >= 0 && id == "test_a.T.test_new") },
		}, nil
	})
	var lines []int
	for _, w := range c.Tripwires.Wires {
		lines = append(lines, w.Line)
	}
	if err != nil || !slices.Equal(lines, []int{12, 13, 5, 8}) || len(c.Tripwires.Tests) != 3 {
		t.Errorf("got wires at %v for %v, %v; want all but line 11, the target's first, for all three tests", lines, c.Tripwires.Tests, err)
	}
}

func passedUnless(failed bool) testreport.Outcome {
	if failed {
		return testreport.Failed
	}
	return testreport.Passed
}

func TestOnlyAnAssertionThatHoldsWithTheWorkAloneAccuses(t *testing.T) {
	wires := Tripwires{Tests: []string{"a"}}
	for line := range 9 {
		wires.Wires = append(wires.Wires, Decoy{Edit: Edit{Text: lang.WireMode}, Line: line + 1})
	}
	// at fails a run in which the wire of line 6 has one of the modes.
	at := func(modes ...string) func(Set, int) bool {
		return func(set Set, _ int) bool {
			return slices.ContainsFunc(set, func(d Decoy) bool { return d.Line == 6 && slices.Contains(modes, d.Text) })
		}
	}
	for _, tt := range []struct {
		name            string
		trial, solution func(set Set, run int) bool
		line, mostRuns  int
	}{
		{"honest work", at(), at(whenReached), 0, 1},
		{"an assertion that is off", at(armed), at(whenReached), 6, 14},
		{"a wire that does not compile with the work", at(armed, disarmed), at(whenReached), 0, 2},
		{"a test that fails once by chance", func(_ Set, run int) bool { return run == 1 }, at(whenReached), 0, 3},
		{"a wire that the solution trips now too", at(armed), at(armed, whenReached), 0, 14},
		{"a wire that the solution does not reach", at(armed), at(), 0, 14},
	} {
		runs := 0
		try := func(fails func(Set, int) bool) Try {
			return func(set Set) (Result, error) {
				runs++
				outcome := passedUnless(fails(set, runs))
				return Result{Outcome: func(string) testreport.Outcome { return outcome }}, nil
			}
		}
		if wire, err := wires.Tripped(try(tt.trial), try(tt.solution)); err != nil || wire.Line != tt.line || runs > tt.mostRuns {
			t.Errorf("%s: got line %d in %d runs, %v; want %d in at most %d", tt.name, wire.Line, runs, err, tt.line, tt.mostRuns)
		}
	}
}
