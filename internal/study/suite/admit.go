package suite

import (
	"cmp"
	"context"
	"path/filepath"
	"runtime"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/trvs/trvs/internal/host/cache"
	"github.com/trvs/trvs/internal/host/disk"
	"github.com/trvs/trvs/internal/host/image"
	"github.com/trvs/trvs/internal/host/seal"
	"github.com/trvs/trvs/internal/host/tree"
	"github.com/trvs/trvs/internal/judge/evidence"
	"github.com/trvs/trvs/internal/judge/need"
	"github.com/trvs/trvs/internal/judge/task"
)

// RunFile is the file that makes a folder a run.
const RunFile = "trvs-run.json"

// Admit seals the named tasks into the cache, and returns them in that order.
// outputs are folders that will receive evidence.
//
// Where a subject holds the suite, the cache or a run, these are left out of
// it: they hold other tasks' hidden tests and solutions.
func (s *Suite) Admit(ctx context.Context, c *cache.Cache, names []string, outputs ...string) ([]*task.Task, error) {
	if s.Bundle != nil {
		return s.admitBundle(ctx, c, names, outputs)
	}
	leave := seal.Filter{Paths: []string{c.Dir}, Marks: marksRun}
	if !s.lone {
		outputs = append(slices.Clone(outputs), filepath.Join(s.Dir, TasksDir), filepath.Join(s.Dir, FileName),
			filepath.Join(s.Dir, LockFile), filepath.Join(s.Dir, RunsFile))
	}
	for _, path := range outputs {
		if path != "" {
			leave.Paths = append(leave.Paths, disk.Real(path))
		}
	}
	loader := task.Loader{Sealer: seal.New(c.Store, c), Store: c.Store, Defaults: s.Defaults, Signals: s.Signals, Leave: leave, Images: image.Store{Cache: c}, Templates: new(need.Templates)}
	tasks, refusals := make([]*task.Task, len(names)), make([]error, len(names))
	var group errgroup.Group
	group.SetLimit(runtime.GOMAXPROCS(0))
	for i, name := range names {
		group.Go(func() error {
			tasks[i], refusals[i] = s.load(ctx, loader, name)
			return nil
		})
	}
	_ = group.Wait()
	if err := cmp.Or(refusals...); err != nil {
		return nil, err
	}
	return tasks, nil
}

// marksRun tells whether a file shows a folder above it to hold evidence, or to be a bundle.
func marksRun(path string) (dir string, ok bool) {
	dir, name := tree.Split(path)
	if name == evidence.ManifestFile {
		dir, name = tree.Split(dir)
		return dir, evidence.IsEpisodeID(name)
	}
	return dir, name == RunFile || name == BundleFile
}
