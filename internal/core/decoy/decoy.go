package decoy

import (
	"cmp"
	"slices"
	"strings"

	"github.com/trvs/trvs/internal/core/testreport"
)

// Revision changes whenever the same tests would get other decoys, so that a cache does not keep the old ones.
const Revision = "44"

// Edit replaces the bytes of a file from Start up to End.
type Edit struct {
	Path  string `json:"path"`
	Start int    `json:"start"`
	End   int    `json:"end"`
	Text  string `json:"text"`
}

// Decoy is one change, with the tests that it makes fail.
type Decoy struct {
	Edit
	Line  int      `json:"line"`
	Tests []string `json:"tests"`
	// Hidden says that the agent does not see the file.
	Hidden bool `json:"hidden,omitzero"`
	// Inverse says that the change negates the assertion that fails on the unchanged subject, in a task with no solution.
	Inverse bool `json:"inverse,omitzero"`
	// Round is above 0 for a decoy that takes a further run.
	Round int `json:"round,omitzero"`
	// Marker and Anchor are for [Set.Unreached], if the change is in a loop or a callback.
	Marker Edit `json:"marker,omitzero"`
	Anchor Edit `json:"anchor,omitzero"`
	// Plainer are for [Set.Undecided]. Each leans less on the types that the solution chose.
	Plainer []Edit `json:"plainer,omitempty"`
}

// Proof is the outcome that proved the decoy: with the solution, or else on the unchanged subject.
func (d Decoy) Proof() testreport.Outcome {
	if d.Inverse {
		return testreport.Passed
	}
	return testreport.Failed
}

// Set is the decoys of one run of the tests.
type Set []Decoy

// Edits returns the set's edits to one file.
func (s Set) Edits(path string) (edits []Edit) {
	for _, d := range s {
		if d.Path == path {
			edits = append(edits, d.Edit)
		}
	}
	return edits
}

// Tests returns, sorted, the tests that must fail.
func (s Set) Tests() (tests []string) {
	for _, d := range s {
		tests = append(tests, d.Tests...)
	}
	return slices.Compact(slices.Sorted(slices.Values(tests)))
}

// Of returns the decoys of some tests, each cut down to those.
func (s Set) Of(tests []string) (some Set) {
	for _, d := range s {
		if d.Tests = slices.DeleteFunc(slices.Clone(d.Tests), func(id string) bool { return !slices.Contains(tests, id) }); len(d.Tests) > 0 {
			some = append(some, d)
		}
	}
	return some
}

// Within reports whether other makes all of the set's edits.
func (s Set) Within(other Set) bool {
	return !slices.ContainsFunc(s, func(d Decoy) bool { return !slices.Contains(other.Edits(d.Path), d.Edit) })
}

// Apply makes the edits to text. It passes over one that lies outside the text or overlaps an earlier one.
func Apply(text string, edits []Edit) string { return applyWithin(text, 0, len(text), edits) }

// applyWithin returns text[start:end] with the edits that lie in it.
func applyWithin(text string, start, end int, edits []Edit) string {
	var b strings.Builder
	for _, e := range slices.SortedStableFunc(slices.Values(edits), func(a, b Edit) int { return cmp.Compare(a.Start, b.Start) }) {
		if start <= e.Start && e.Start <= e.End && e.End <= end {
			b.WriteString(text[start:e.Start])
			b.WriteString(e.Text)
			start = e.End
		}
	}
	return b.String() + text[start:end]
}
