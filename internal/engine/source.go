package engine

import (
	"context"
	"maps"
	"slices"

	"github.com/trvs/trvs/internal/core/fault"
	"github.com/trvs/trvs/internal/host/cache"
	"github.com/trvs/trvs/internal/judge/agent"
	"github.com/trvs/trvs/internal/judge/episode"
	"github.com/trvs/trvs/internal/judge/evidence"
	"github.com/trvs/trvs/internal/judge/task"
	"github.com/trvs/trvs/internal/study/freeze"
	"github.com/trvs/trvs/internal/study/run"
	"github.com/trvs/trvs/internal/study/suite"
)

// Source is where tasks come from: a suite, a task, a bundle or a saved episode of ours, or a TRAAVIIS bundle or package.
//
// Each format embeds [native] and overrides what it can do, so that any other use gets the native refusal.
type Source interface {
	// eval admits the selected tasks and the entrants, has their trials run, and writes the result.
	eval(ctx context.Context, ev *evaluation) (*Result, error)
	// serve admits the selected tasks for remote agents.
	serve(ctx context.Context, req ServeRequest) (*Served, error)
	// job admits the one task of the source, and an agent for it.
	job(ctx context.Context, who agent.Options, output string) (job, error)
	// start admits the task in which a shell opens, and the attempt that it starts from, if any.
	start(ctx context.Context, output string) (*task.Task, *episode.Attempt, error)
}

// Labels are what TRAAVIIS receipts say of the machine. Native receipts record what was found.
type Labels struct {
	Platform string
	// Toolchain names a JSON file.
	Toolchain string
}

// Open returns the source at path, in the first format that recognises it. Its tasks are read when they are used.
func (e *Engine) Open(ctx context.Context, path string, labels Labels) Source {
	n := native{e, path, labels}
	for _, format := range []interface {
		Source
		recognised(context.Context) bool
	}{envPackage{n}, evalBundle{n}, savedEpisode{n}} {
		if format.recognised(ctx) {
			return format
		}
	}
	return n
}

// native is a suite, a task or a bundle of a suite, which [suite.Open] tells apart.
type native struct {
	*Engine
	path   string
	labels Labels
}

// open reads the source with [suite.Open] or [suite.Around].
func (n native) open(read func(string) (*suite.Suite, error)) (*suite.Suite, *cache.Cache, error) {
	if n.labels != (Labels{}) {
		return nil, nil, fault.New(Usage, "--platform and --toolchain are only for TRAAVIIS bundles and packages").Then("leave them out")
	}
	s, err := read(n.path)
	if err != nil {
		return nil, nil, err
	}
	s.Signals = slices.Sorted(maps.Keys(n.supplied))
	c, err := n.Cache()
	n.Status("sealing the subjects…")
	return s, c, err
}

// Admit admits the selected tasks of the native suite in dir. outputs are folders that will receive evidence.
func (e *Engine) Admit(ctx context.Context, dir string, sel run.Selection, outputs ...string) (*run.Admitted, error) {
	s, c, err := native{Engine: e, path: dir}.open(suite.Open)
	if err != nil {
		return nil, err
	}
	return sel.Admit(ctx, s, c, outputs...)
}

func (n native) admitOne(ctx context.Context, output string) (*suite.Suite, *task.Task, error) {
	s, c, err := n.open(suite.Around)
	if err != nil {
		return nil, nil, err
	}
	tasks, err := s.Admit(ctx, c, s.Names, output)
	if err != nil {
		return nil, nil, err
	}
	return s, tasks[0], nil
}

func (n native) job(ctx context.Context, who agent.Options, output string) (job, error) {
	s, t, err := n.admitOne(ctx, output)
	if err != nil {
		return job{}, err
	}
	standing, err := freeze.AdmitTask(n.opened, s.Dir, t)
	if err != nil {
		return job{}, err
	}
	resolved, err := n.Resolve(who, t)
	if err == nil {
		err = n.admitVariations(ctx, resolved, &run.Admitted{Tasks: []*task.Task{t}}, output, false)
	}
	return job{t, resolved, evidence.Native{}, standing}, err
}

func (n native) start(ctx context.Context, output string) (*task.Task, *episode.Attempt, error) {
	_, t, err := n.admitOne(ctx, output)
	return t, nil, err
}

// savedEpisode is a native episode, in whose tree a shell can open.
type savedEpisode struct{ native }

func (s savedEpisode) recognised(context.Context) bool { return evidence.IsNative(s.path) }

func (s savedEpisode) start(ctx context.Context, _ string) (*task.Task, *episode.Attempt, error) {
	saved, err := evidence.Open(ctx, s.path)
	if err != nil {
		return nil, nil, err
	}
	return saved.Task, saved.Attempt, nil
}
