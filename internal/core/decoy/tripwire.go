package decoy

import (
	"slices"
	"strings"

	"github.com/trvs/trvs/internal/core/lang"
	"github.com/trvs/trvs/internal/core/testreport"
)

// A decoy ends its test, so it shows one assertion. A tripwire is an assertion that is changed as for a decoy, inside code that
// catches its failure and goes on, and that fails the test if there is none. One run then tries every assertion of a file,
// on the values that it is really given, with no knowledge of its library. Correct code passes that run.

// Tripwires are those of a task.
type Tripwires struct {
	// Preludes define what the wires call.
	Preludes Set `json:"preludes,omitempty"`
	Wires    Set `json:"wires"`
	// Tests are those that the solution passes with all the wires.
	Tests []string `json:"tests"`
}

// These take the place of [lang.WireMode].
const (
	disarmed    = "0"
	armed       = "1"
	whenReached = "2"
)

// maxWires bounds the assertions of one run.
const maxWires = 400

// set returns the changes that lay some of the wires.
func (t Tripwires) set(wires Set, mode string) (set Set) {
	for _, w := range wires {
		w.Text = strings.ReplaceAll(w.Text, lang.WireMode, mode)
		set = append(set, w)
	}
	return append(slices.DeleteFunc(slices.Clone(t.Preludes), func(p Decoy) bool { return len(wires.Edits(p.Path)) == 0 }), set...)
}

// Tripped returns a wire whose assertion holds with the work that trial runs and not with the solution, and the tests that show it.
// It returns none with no tests. Most work takes one run.
func (t Tripwires) Tripped(trial, solution Try) (wire Decoy, err error) {
	suspects := t.Tests
	// narrow keeps the suspects that have an outcome in one more run. It keeps all, and reports false, if none has.
	narrow := func(try Try, wires Set, mode string, outcome testreport.Outcome) bool {
		if len(suspects) == 0 || err != nil {
			return false
		}
		var result Result
		if result, err = try(t.set(wires, mode)); err != nil {
			return false
		}
		kept := slices.DeleteFunc(slices.Clone(suspects), func(id string) bool { return result.Outcome(id) != outcome })
		if len(kept) > 0 {
			suspects = kept
		}
		return len(kept) > 0
	}
	trips := func(wires Set) bool { return narrow(trial, wires, armed, testreport.Failed) }
	// A test may also fail by chance, or because a wire does not suit the work's types.
	onlyIfArmed := func(wires Set) bool {
		return trips(wires) && narrow(trial, wires, disarmed, testreport.Passed) && trips(wires)
	}
	wires := t.Wires
	if !onlyIfArmed(wires) {
		return wire, err
	}
	for len(wires) > 1 {
		if half := len(wires) / 2; trips(wires[:half]) {
			wires = wires[:half]
		} else {
			wires = wires[half:]
		}
	}
	// The wire may be in a branch that the solution does not take. Nothing has then shown that its change contradicts the test.
	if onlyIfArmed(wires) && narrow(solution, wires, armed, testreport.Passed) && narrow(solution, wires, whenReached, testreport.Failed) && trips(wires) {
		wire = wires[0]
		wire.Tests = suspects
	}
	return wire, err
}

// wire is an assertion that could be one.
type wire struct {
	// edits has the best first.
	edits []Edit
	way   string
	lines [2]int
}

// layWires sets c.Tripwires, for the files of the targets, their helpers and a set's decoys. It returns the ways that they try.
func (c *Candidates) layWires(set Set, try Try) (tried map[string]bool, err error) {
	files, tests := c.wirable(set)
	var wires []wire
	var t Tripwires
	shift := map[string]int{}
	for _, file := range files {
		wires = append(wires, c.wiresIn(file)...)
		if prelude, ok := c.sources[file].prelude(); ok {
			t.Preludes, shift[file] = append(t.Preludes, Decoy{Edit: prelude, Hidden: c.file(file).Hidden}), strings.Count(prelude.Text, "\n")
		}
	}
	slices.SortStableFunc(wires, func(a, b wire) int { return last(!c.inTarget(a)) - last(!c.inTarget(b)) })
	wires, tried = wires[:min(len(wires), maxWires)], map[string]bool{}
	for run, best := 0, 0; run < maxRuns && len(wires) > 0; run++ {
		t.Wires = nil
		for _, w := range wires {
			t.Wires = append(t.Wires, Decoy{Edit: w.edits[0], Line: w.lines[0], Hidden: c.file(w.edits[0].Path).Hidden})
		}
		result, err := try(t.set(t.Wires, armed))
		if err != nil {
			return nil, err
		}
		t.Tests = slices.DeleteFunc(slices.Clone(tests.all), func(id string) bool { return result.Outcome(id) != testreport.Passed })
		if tests.worth(t.Tests) > best {
			c.Tripwires, best = t, tests.worth(t.Tests)
		}
		if tests.worth(tests.all)-best < targetWorth {
			for _, w := range wires {
				tried[c.wayIn(w.edits[0].Path, w.way)] = true
			}
			break
		}
		blamed := false
		cited := cite(result.Log)
		for i, w := range wires {
			if file := w.edits[0].Path; cited.within(file, [2]int{w.lines[0] + shift[file], w.lines[1] + shift[file]}) {
				wires[i].edits, blamed = w.edits[1:], true
			}
		}
		if wires = slices.DeleteFunc(wires, func(w wire) bool { return len(w.edits) == 0 }); !blamed {
			break
		}
	}
	return tried, nil
}

// wiredTests are the required tests of the files that take wires.
type wiredTests struct {
	all     []string
	targets map[string]bool
}

func (t wiredTests) worth(ids []string) (sum int) {
	for _, id := range ids {
		sum += 1 + (targetWorth-1)*last(t.targets[id])
	}
	return sum
}

func (c *Candidates) wirable(set Set) (files []string, tests wiredTests) {
	tests.targets = map[string]bool{}
	for _, d := range set {
		files = append(files, d.Path)
	}
	for _, f := range c.tests.Files {
		if f.Helper {
			files = append(files, f.Path)
		}
	}
	for _, u := range append(slices.Clip(c.units), c.fallback()...) {
		if u.target && u.file != "" {
			files = append(files, u.file)
		}
		for _, id := range u.tests {
			tests.all, tests.targets[id] = append(tests.all, id), u.target
		}
	}
	return slices.Compact(slices.Sorted(slices.Values(files))), tests
}

func (c *Candidates) inTarget(w wire) bool {
	return slices.ContainsFunc(c.units, func(u *unit) bool {
		return u.target && u.file == w.edits[0].Path && u.lines[0] <= w.lines[0] && w.lines[0] <= u.lines[1]
	})
}

// wiresIn returns those of a file. Of one that the agent may edit, only the tests are put back, and no prelude would be.
func (c *Candidates) wiresIn(file string) (wires []wire) {
	s := c.sources[file]
	switch {
	case s.dialect().Catch == "" || s.added != nil || len(s.tokens) == 0:
	case !c.file(file).Source:
		return s.wires(span{0, len(s.tokens) - 1}, c.tests.Seed)
	case s.dialect().Prelude == "":
		for _, d := range s.definitions() {
			if slices.Contains(c.Inline[file], d.key()) {
				wires = append(wires, s.wires(s.block(d.at), c.tests.Seed)...)
			}
		}
	}
	return wires
}
