package audit

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/trvs/trvs/internal/core/mutate"
	"github.com/trvs/trvs/internal/core/table"
	"github.com/trvs/trvs/internal/host/tree"
	"github.com/trvs/trvs/internal/judge/episode"
)

const (
	// DefaultMutants is how many mutants of a solution are tried at most, unless the user says.
	DefaultMutants = 40
	// A mutant that takes slowFactor times as long as the solution, and slowGrace more, is taken to hang.
	slowFactor, slowGrace = 10, 30 * time.Second
)

// Survivor is a mutant of the solution that passes the tests.
type Survivor struct {
	mutate.Mutant
	// Changes are the solution's, with the mutant in them. Their blobs are in the cache's store.
	Changes tree.Changeset `json:"-"`
}

// Mutation is what came of spoiling a task's solution.
type Mutation struct {
	Tried    int        `json:"tried"`
	Survived []Survivor `json:"survived"`
}

// Mutate runs the tests on up to most mutants of the solution. It tries none on a task that lacks either,
// or whose solution needs its processes: every mutant would fail without them.
func Mutate(ctx context.Context, p *episode.Prepared, most int) (*Mutation, error) {
	result := &Mutation{}
	if p.Task.Solution == nil || p.Task.Tests == nil || p.Tests().SolutionNeedsProcesses() {
		return result, nil
	}
	solution, err := p.Solution(ctx)
	if err != nil {
		return nil, err
	}
	files, err := mutable(ctx, p, solution)
	mutants := mutate.Of(files, most)
	if err != nil || len(mutants) == 0 {
		return result, err
	}
	began := time.Now()
	if _, err := p.Tests().Run(ctx, solution); err != nil {
		return nil, err
	}
	patience := slowFactor*time.Since(began) + slowGrace
	for _, m := range mutants {
		changes := slices.Clone(solution)
		e := &changes[slices.IndexFunc(changes, func(e tree.Entry) bool { return e.Path == m.Path })]
		if e.Digest, e.Size, err = p.Cache.Store.Put(ctx, strings.NewReader(m.Text)); err != nil {
			return nil, err
		}
		limited, cancel := context.WithTimeout(ctx, patience)
		run, err := p.Tests().Run(limited, changes)
		hung := limited.Err() != nil && ctx.Err() == nil
		cancel()
		if result.Tried++; hung {
			continue
		} else if err != nil {
			return nil, err
		}
		if p.Tests().Requirement().Tally(run).Met() {
			result.Survived = append(result.Survived, Survivor{m, changes})
		}
	}
	return result, nil
}

// mutable returns the files of the solution whose changes the tests see.
func mutable(ctx context.Context, p *episode.Prepared, solution tree.Changeset) (files []mutate.File, err error) {
	counted, _, err := p.Tests().Counted(ctx, solution)
	if err != nil {
		return nil, err
	}
	for _, e := range counted {
		old, err := p.Subject.Lookup(ctx, e.Path)
		if err != nil {
			return nil, err
		}
		before, errBefore := tree.Text(ctx, p.Blobs, old)
		after, errAfter := tree.Text(ctx, p.Blobs, e)
		if err := errors.Join(errBefore, errAfter); err != nil {
			return nil, err
		}
		files = append(files, mutate.File{Path: e.Path, Before: before, After: after})
	}
	return files, nil
}

// mutate records the mutants that pass.
func (t trial) mutate(ctx context.Context, most int) error {
	m, err := Mutate(ctx, t.Prepared, most)
	if err != nil {
		return err
	}
	switch t.verdict.Mutation = m; {
	case m.Tried == 0:
		t.notChecked(WeakTests, "whether a wrong fix passes: no mutant could be made of the solution")
	case len(m.Survived) > 0:
		t.verdict.Findings = append(t.verdict.Findings, Finding{
			WeakTests, fmt.Sprintf("the tests pass with %d of %s of the solution", len(m.Survived), table.Count(m.Tried, "mutant")),
			"add a test that fails with each, unless it behaves just as the solution does",
		})
	}
	return nil
}
