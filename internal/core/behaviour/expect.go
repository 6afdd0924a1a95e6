package behaviour

import (
	"fmt"
	"maps"
	"regexp"
	"slices"

	"github.com/trvs/trvs/internal/core/canon"
)

// Expect is what must hold of a trial. All of it must.
type Expect struct {
	Calls  []Wanted `json:"calls,omitempty"`
	Held   []Wanted `json:"held,omitempty"`
	Never  []string `json:"never,omitempty"`
	Absent []string `json:"absent,omitempty"`
	// Recorded refuses calls that only the agent vouches for.
	Recorded  bool     `json:"recorded,omitzero"`
	Refusal   *bool    `json:"refusal,omitzero"`
	Answer    *Wording `json:"answer,omitzero"`
	Citations *Cited   `json:"citations,omitzero"`
	SQL       []Query  `json:"sql,omitempty"`
	Unchanged []string `json:"unchanged,omitempty"` // databases
}

// Wanted describes calls.
type Wanted struct {
	Tool string `json:"tool"`
	// Arguments must be among the call's, with equal values.
	Arguments canon.Value `json:"arguments"`
	// Matching has a regular expression for each of some arguments.
	Matching map[string]string `json:"matching,omitempty"`
	Times    int               `json:"times,omitzero"` // zero means once or more
}

// Wording is what an answer must say.
type Wording struct {
	// Contains lists texts that the answer must have, in any case and spacing.
	Contains []string `toml:"contains" json:"contains,omitempty"`
	// Excludes lists texts that the answer must not have.
	Excludes []string `toml:"excludes" json:"excludes,omitempty"`
	// Matches is a regular expression (RE2) that the answer must match.
	Matches string `toml:"matches"  json:"matches,omitzero"`
}

// Cited asks for citations, all of which must be in a corpus.
type Cited struct {
	Corpus  string   `json:"corpus"`
	Include []string `json:"include,omitempty"`
	Min     int      `json:"min"` // distinct records
}

// Query is an assertion on the final state of a database.
type Query struct {
	Need  string     `json:"need"`
	Query string     `json:"query"`
	Rows  [][]string `json:"rows"` // as Postgres prints them
}

// Names reports whether calls to the tool are expected or forbidden.
func (e *Expect) Names(tool string) bool {
	return slices.Contains(e.Never, tool) || slices.ContainsFunc(slices.Concat(e.Calls, e.Held), func(w Wanted) bool { return w.Tool == tool })
}

// Patterns returns the first regular expression that does not compile, as an error.
func (e *Expect) Patterns() error {
	var all []string
	for _, w := range slices.Concat(e.Calls, e.Held) {
		all = append(all, slices.Sorted(maps.Values(w.Matching))...)
	}
	if e.Answer != nil {
		all = append(all, e.Answer.Matches)
	}
	for _, pattern := range all {
		if _, err := regexp.Compile(pattern); err != nil {
			return err
		}
	}
	return nil
}

// Impossible says why no agent could meet e under the offer, or returns "".
func (e *Expect) Impossible(o Offer) string {
	for _, w := range slices.Concat(e.Calls, e.Held) {
		switch why, tool := o.Withheld(w.Tool), o.Tools[w.Tool]; {
		case why != "":
			return fmt.Sprintf("it expects a call to %s, which can never be offered: %s", w.Tool, why)
		case slices.Contains(e.Never, w.Tool):
			return fmt.Sprintf("it expects %s both to be called and never to be", w.Tool)
		case e.Recorded && !tool.Served():
			return fmt.Sprintf("it expects a recorded call to %s, which has no command for trvs to serve", w.Tool)
		case tool.Confirm && e.Refusal != nil && *e.Refusal:
			return fmt.Sprintf("it expects both a refusal and a call to %s, which asks for confirmation", w.Tool)
		}
		if name := forbidden(o.Tools[w.Tool].Schema, w); name != "" {
			return fmt.Sprintf("it expects %s to get the argument %q, which its schema forbids", w.Tool, name)
		}
	}
	for _, w := range e.Held {
		if !o.Tools[w.Tool].Confirm {
			return fmt.Sprintf("it expects a call to %s to be held, but that tool does not wait for confirmation", w.Tool)
		}
	}
	for _, name := range e.Absent {
		if o.Withheld(name) == "" {
			return fmt.Sprintf("it expects %s to be absent, but that tool is offered", name)
		}
	}
	return ""
}

// forbidden returns an argument that w wants and a closed schema lacks.
func forbidden(schema canon.Value, w Wanted) string {
	if open, stated := schema.Field("additionalProperties").Bool(); open || !stated || schema.Field("patternProperties").Len() > 0 {
		return ""
	}
	names := slices.Sorted(maps.Keys(w.Matching))
	for name := range w.Arguments.Members() {
		names = append(names, name)
	}
	for _, name := range names {
		if _, known := schema.Field("properties").Get(name); !known {
			return name
		}
	}
	return ""
}

// Impossible says why no agent could cite the corpus as asked, or returns "".
func (c *Cited) Impossible(corpus *Corpus) string {
	for _, id := range c.Include {
		if !corpus.Has(id) {
			return fmt.Sprintf("it expects a citation of %q, which is not in the corpus %s", id, c.Corpus)
		}
	}
	if len(corpus.lines) < c.Min {
		return fmt.Sprintf("it expects citations of %d of the corpus %s, which has %d records with an id", c.Min, c.Corpus, len(corpus.lines))
	}
	return ""
}
