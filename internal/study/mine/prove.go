package mine

import (
	"context"
	"errors"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/trvs/trvs/internal/core/fault"
	"github.com/trvs/trvs/internal/core/table"
	"github.com/trvs/trvs/internal/core/testreport"
	"github.com/trvs/trvs/internal/host/runner"
	"github.com/trvs/trvs/internal/host/tree"
	"github.com/trvs/trvs/internal/judge/episode"
	"github.com/trvs/trvs/internal/judge/stage"
	"github.com/trvs/trvs/internal/judge/task"
	"github.com/trvs/trvs/internal/judge/verify"
	"github.com/trvs/trvs/internal/study/suite"
)

const (
	// Tests get up to quickRounds runs on each side while all runs together take under quickBudget.
	quickRounds = 10
	quickBudget = 2 * time.Second
	// flakyRounds are added when any test is seen to be flaky, since it is seldom the only one.
	flakyRounds = 4
)

// proof is what running a draft's tests showed.
type proof struct {
	failToPass, passToPass []string
	// flaky tests disagree with themselves, and failing ones fail with the fix every time.
	flaky, failing []string
	// generated are the ids that come of the solution itself, which another right fix would not have.
	generated []string
}

// prove runs a draft's tests, and leaves in dir a task that the kernel found sound.
// It grades on fewer tests only if the whole of them is too slow.
func (m *miner) prove(ctx context.Context, d *draft, dir string) error {
	whole := d.plan.Run
	if why, known := m.tooSlow.Load(whole); known {
		if _, err := m.narrow(ctx, d, why.(string)); err != nil {
			return err
		}
	}
	err := m.provePlan(ctx, d, dir)
	if errors.Is(err, errNarrowed) {
		if err = m.provePlan(ctx, d, dir); err == nil {
			m.tooSlow.Store(whole, d.narrowed)
		}
	}
	return err
}

var errNarrowed = errors.New("the plan was narrowed")

// narrowIfSlow returns errNarrowed if a run left so little time to spare that load could fail a right answer, and fewer tests will do.
func (m *miner) narrowIfSlow(ctx context.Context, d *draft, run *verify.Run) error {
	if run.Exit.Ending != runner.TimedOut && run.Exit.Duration <= m.Timeout/2 {
		return nil
	}
	narrowed, err := m.narrow(ctx, d, "the whole tests take more than half of the timeout, "+table.Brief(m.Timeout).String())
	if narrowed {
		return errNarrowed
	}
	return err
}

func (m *miner) provePlan(ctx context.Context, d *draft, dir string) error {
	if err := m.writeFiles(ctx, d, dir); err != nil {
		return err
	}
	return explain(m.measure(ctx, d, dir))
}

// admit writes the draft's task.toml as it stands, and admits it as a run of its suite would.
func (m *miner) admit(ctx context.Context, d *draft, dir string) (*task.Task, error) {
	if err := os.WriteFile(filepath.Join(dir, task.FileName), m.render(d, dir), 0o644); err != nil {
		return nil, err
	}
	return m.load(ctx, dir, d.name)
}

func (m *miner) load(ctx context.Context, dir, name string) (*task.Task, error) {
	s, err := suite.Around(dir)
	if err != nil {
		return nil, err
	}
	tasks, err := s.Admit(ctx, m.Host.Cache, s.Names)
	if err != nil {
		return nil, err
	}
	tasks[0].Name = name
	return tasks[0], nil
}

func (m *miner) tests(ctx context.Context, d *draft, dir string) (*verify.Tests, error) {
	t, err := m.admit(ctx, d, dir)
	if err != nil {
		return nil, err
	}
	s, err := m.Host.Stage(ctx, t)
	if err != nil {
		return nil, err
	}
	return verify.NewTests(s), nil
}

// trial holds the runs of a draft's tests so far.
type trial struct {
	tests         *verify.Tests
	solution      tree.Changeset
	before, after []*verify.Run
	spent         time.Duration
}

func (t *trial) runAfter(ctx context.Context) error {
	run, err := t.tests.Run(ctx, t.solution)
	if err == nil {
		run.Report = verify.WithoutWorkspace(run.Report)
		t.after, t.spent = append(t.after, run), t.spent+run.Exit.Duration
	}
	return err
}

func (t *trial) runBefore(ctx context.Context) error {
	if len(t.before) > 0 && t.before[0].Exit.Stopped() {
		return nil // waiting for the same hang again would show little
	}
	run, err := t.tests.Baseline(ctx)
	if err == nil {
		run.Report = verify.WithoutWorkspace(run.Report)
		t.before, t.spent = append(t.before, run), t.spent+run.Exit.Duration
	}
	return err
}

// measure finds the tests that the fix makes pass, and those that pass either way.
func (m *miner) measure(ctx context.Context, d *draft, dir string) (err error) {
	d.proof = proof{}
	t := &trial{solution: d.solution}
	if t.tests, err = m.tests(ctx, d, dir); err != nil {
		return err
	}
	if err := m.setUp(d, func() error { return t.runAfter(ctx) }); err != nil {
		return err
	}
	if err := m.narrowIfSlow(ctx, d, t.after[0]); err != nil {
		return err
	}
	if s := unrunnable(d, t.after[0]); s != nil {
		return m.orNetwork(ctx, d, dir, t, s)
	}
	if len(d.others) > 0 && !t.after[0].Exit.Succeeded() {
		what := "it also changes " + strings.Join(d.others, " and ") + " code, so every test must pass, and one fails even with the fix"
		return m.orNetwork(ctx, d, dir, t, failsAfter(d, printed(d, t.after[0]), what))
	}
	if err := t.runBefore(ctx); err != nil {
		return err
	}
	// The kernel's own check of the finished task is the last round.
	rounds, doubted := m.Repeat-1, false
	for {
		d.weigh(t)
		if len(d.flaky) > 0 && !doubted {
			rounds, doubted = rounds+flakyRounds, true
		}
		// More runs can only tell why there is no task, so a third of them will do.
		hopeless := len(d.failToPass) == 0 && len(t.after) >= max(m.Repeat/3, min(len(d.failing), 1)+1)
		quick := len(t.after) < quickRounds && t.spent < quickBudget
		if hopeless {
			return m.unproven(ctx, d, dir, t)
		}
		if len(t.after) >= rounds && !quick && len(d.failToPass) > 0 {
			if err := m.makeFair(ctx, d, t.before[0]); err != nil {
				return err
			}
			err := m.confirm(ctx, d, dir, len(t.after)+1)
			if code := fault.CodeOf(err); doubted || code != verify.SolutionFails && code != verify.AlreadyPasses {
				return err
			}
			rounds, doubted = len(t.after)+flakyRounds, true
		}
		if err := errors.Join(t.runAfter(ctx), t.runBefore(ctx)); err != nil {
			return err
		}
	}
}

// confirm has the kernel validate the finished task, which spares evaluations that work, and audits that many runs of the solution.
func (m *miner) confirm(ctx context.Context, d *draft, dir string, runs int) error {
	t, err := m.admit(ctx, d, dir)
	if err != nil {
		return err
	}
	p, err := episode.Prepare(ctx, m.Host, t)
	if err == nil && len(p.Tests().Unsteady()) > 0 {
		// The kernel would bear with such a test, but a mined task need not have it.
		return fault.New(verify.SolutionFails, "the solution does not always pass %s", p.Tests().Unsteady()[0])
	} else if err == nil {
		p.Tests().Proved(runs)
	}
	return err
}

// setUp calls run, which makes the draft's setup layer, unless that very setup has failed already.
func (m *miner) setUp(d *draft, run func() error) error {
	key := []string{d.setup.Run, d.setup.Then}
	for _, file := range d.before.Paths() {
		if len(d.setup.Inputs) == 0 || d.setup.Then != "" || task.Matches(d.setup.Inputs, file) {
			key = append(key, file, d.before.Entry(file).Digest.String())
		}
	}
	id := strings.Join(key, "\x00")
	if err, failed := m.failedSetups.Load(id); failed {
		return err.(error)
	}
	err := run()
	if fault.CodeOf(err) == stage.SetupFailed {
		m.failedSetups.Store(id, err)
	}
	return err
}

// weigh sorts the tests by what all runs so far showed of them.
func (p *proof) weigh(t *trial) {
	count := func(runs []*verify.Run, name string, outcome testreport.Outcome) (n int) {
		for _, run := range runs {
			if run.Report.Tests[name] == outcome {
				n++
			}
		}
		return n
	}
	names := map[string]testreport.Outcome{}
	for _, run := range t.after {
		maps.Copy(names, run.Report.Tests)
	}
	*p = proof{}
	for _, name := range slices.Sorted(maps.Keys(names)) {
		before, after := count(t.before, name, testreport.Passed), count(t.after, name, testreport.Passed)
		// A bug that ends the run at some point or other keeps sound tests from giving a result.
		reached := len(t.before) - count(t.before, name, "")
		switch {
		case after == 0 && names[name] == testreport.Failed:
			p.failing = append(p.failing, name)
		case after == 0:
		case after < len(t.after) || before > 0 && before < reached:
			p.flaky = append(p.flaky, name)
		case before == 0:
			p.failToPass = append(p.failToPass, name)
		default:
			p.passToPass = append(p.passToPass, name)
		}
	}
}
