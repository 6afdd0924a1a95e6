package run

import (
	"cmp"
	"context"
	"path/filepath"
	"slices"
	"time"

	"github.com/trvs/trvs/internal/core/fault"
	"github.com/trvs/trvs/internal/host/cache"
	"github.com/trvs/trvs/internal/host/disk"
	"github.com/trvs/trvs/internal/judge/task"
	"github.com/trvs/trvs/internal/study/freeze"
	"github.com/trvs/trvs/internal/study/suite"
)

// Selection says which tasks of a suite a run is about, and which of those to run now.
type Selection struct {
	// Split and Since define the run.
	Split string
	Since time.Time
	// Only and Shard choose a part of it, and so leave it partial.
	Only  []string
	Shard Shard
}

// Shard is part Index, from 1, of Of. Tasks are dealt out in the order of their
// names, so that each is set up on one machine. The zero Shard is the whole.
type Shard struct{ Index, Of int }

// Admitted is a selection whose tasks have been admitted.
type Admitted struct {
	// Header lacks only the agent, the runner and K.
	Header Header
	// Tasks are those to run now, sorted by name.
	Tasks []*task.Task
	// OtherShards are those that the same command would run as another shard.
	OtherShards []*task.Task
}

// Admit admits the selected tasks. outputs are folders that will receive evidence.
func (sel Selection) Admit(ctx context.Context, s *suite.Suite, c *cache.Cache, outputs ...string) (*Admitted, error) {
	names, err := s.Split(sel.Split)
	if err != nil {
		return nil, err
	}
	standing, names, err := freeze.Admit(ctx, c, s, sel.Split, names, outputs...)
	if err != nil {
		return nil, err
	}
	for _, name := range sel.Only {
		if standing != nil && standing.HeldOut && slices.Contains(standing.Burned, name) {
			return nil, fault.New(freeze.BurnedTask, "%s is burned, and so no part of the held-out split %s", name, sel.Split).Then("leave --split out for a diagnostic run")
		}
	}
	if err := suite.Known(sel.Only, names, "--only"); err != nil {
		if all, _ := s.Split(""); sel.Split != "" && suite.Known(sel.Only, all, "--only") == nil {
			return nil, fault.New(fault.CodeOf(err), "--only names a task that is not in the split %s", sel.Split).Then("leave that task out, or --split")
		}
		return nil, err
	}
	// Shards admit the whole split, so that merging can tell that they had the same suite.
	needed := names
	if len(sel.Only) > 0 && sel.Since.IsZero() {
		needed = slices.Compact(slices.Sorted(slices.Values(sel.Only)))
	}
	tasks, err := s.Admit(ctx, c, needed, outputs...)
	if err != nil {
		return nil, err
	}
	admitted := map[string]*task.Task{}
	for _, t := range tasks {
		admitted[t.Name] = t
	}
	p := &Admitted{Header: Header{Suite: filepath.Base(disk.Real(s.Dir)), Split: cmp.Or(sel.Split, "all"), Since: sel.Since, Gate: s.Gate, Cohort: standing}}
	for _, name := range names {
		switch t := admitted[name]; {
		case t == nil:
			p.Header.Tasks = append(p.Header.Tasks, Task{Name: name})
		case !sel.Since.IsZero() && t.Origin.Date.IsZero():
			return nil, fault.New(Invalid, "--since needs every task's date, and %s has none", name).Then("add date under [origin] in its %s", task.FileName)
		case !t.Origin.Date.Before(sel.Since):
			switch {
			case len(sel.Only) > 0 && !slices.Contains(sel.Only, name):
			case sel.Shard.has(len(p.Header.Tasks)):
				p.Tasks = append(p.Tasks, t)
			default:
				p.OtherShards = append(p.OtherShards, t)
			}
			p.Header.Tasks = append(p.Header.Tasks, TaskOf(t))
		}
	}
	if len(p.Header.Tasks) == 0 {
		return nil, fault.New(suite.EmptySplit, "no task is from %s or later", sel.Since.Format(time.DateOnly)).Then("give an earlier --since")
	}
	standing.Attempts(p.Tasks)
	return p, nil
}

func (s Shard) has(place int) bool { return s.Of == 0 || place%s.Of == s.Index-1 }
