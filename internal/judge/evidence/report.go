package evidence

import (
	"context"

	"github.com/trvs/trvs/internal/core/canon"
	"github.com/trvs/trvs/internal/core/fault"
	"github.com/trvs/trvs/internal/judge/episode"
)

// Outcome is the verdict on saved evidence.
type Outcome string

// The outcomes. Closed shows that evidence is consistent, not who made it.
const (
	// Closed means that the evidence scores again as it says. The exit status is 0.
	Closed Outcome = "closed"
	// Mismatch means that a file was changed or is missing, or a required test has another outcome. The exit status is 1.
	Mismatch Outcome = "mismatch"
	// Unavailable means that this machine cannot tell: episode.json or objects/ is missing, setup or the solution fails, a toolchain is
	// absent, or a version is unknown. The exit status is 2.
	Unavailable Outcome = "unavailable"
)

// Verifier scores saved episodes again, with no agent.
type Verifier interface {
	// Verify returns an error only if ctx ends.
	Verify(ctx context.Context, dir string) (*Report, error)
}

// Report tells what verifying one episode found.
type Report struct {
	Outcome Outcome
	// Receipt is the saved one, or nil if that could not be read.
	Receipt *Receipt
	// Passed says that every weighted signal passed on replay.
	Passed bool
	// Cause and Failures are those of the replay of a native episode.
	Cause    episode.Cause
	Failures []episode.Failure
	// Checks are in the order in which they were made.
	Checks []Check
	Notes  []string
	// JSON, if not null, is the document of a format that has its own.
	JSON canon.Value
}

// Check is one thing that had to hold.
type Check struct {
	Name   string `json:"-"`
	OK     bool   `json:"ok"`
	Detail string `json:"detail"`
	Next   string `json:"next,omitzero"`
	Log    string `json:"-"`
}

// Hold records a check that held.
func (r *Report) Hold(name, detail string) {
	r.Checks = append(r.Checks, Check{Name: name, OK: true, Detail: detail})
}

// Fail records a check that did not hold, and sets the outcome.
func (r *Report) Fail(name string, outcome Outcome, cause error) {
	f := fault.Of(cause)
	r.Outcome, r.Checks = outcome, append(r.Checks, Check{Name: name, Detail: cause.Error(), Next: f.Next, Log: f.Log})
}

// Problem returns the first check that did not hold, or the zero Check.
func (r *Report) Problem() Check {
	for _, c := range r.Checks {
		if !c.OK {
			return c
		}
	}
	return Check{}
}

// Document returns the report as --json prints it.
func (r *Report) Document() canon.Value {
	if !r.JSON.IsNull() {
		return r.JSON
	}
	doc := struct {
		OK        bool        `json:"ok"`
		Outcome   Outcome     `json:"outcome"`
		EpisodeID *string     `json:"episode_id"`
		Checks    canon.Value `json:"checks"`
		Notes     []string    `json:"notes"`
	}{OK: r.Outcome == Closed, Outcome: r.Outcome, Checks: canon.Object(), Notes: r.Notes}
	if r.Receipt != nil {
		doc.EpisodeID = &r.Receipt.EpisodeID
	}
	for _, c := range r.Checks {
		doc.Checks = doc.Checks.With(c.Name, canon.MustFrom(c))
	}
	return canon.MustFrom(doc)
}
