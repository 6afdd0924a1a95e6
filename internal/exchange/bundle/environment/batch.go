package environment

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/trvs/trvs/internal/core/fault"
	"github.com/trvs/trvs/internal/core/reward"
	"github.com/trvs/trvs/internal/exchange/bundle"
	"github.com/trvs/trvs/internal/host/disk"
	"github.com/trvs/trvs/internal/judge/evidence"
	"github.com/trvs/trvs/internal/study/batch"
	"github.com/trvs/trvs/internal/study/run"
)

// Batch is the result of several candidates on one split.
type Batch struct {
	Version    string         `json:"batch_version"`
	Substrate  string         `json:"substrate_profile"`
	EnvID      string         `json:"env_id"`
	Split      string         `json:"split"`
	TaskIDs    []string       `json:"task_ids"`
	Order      []string       `json:"candidate_order"`
	Runtime    bundle.Runtime `json:"runtime_context"`
	Candidates []Standing     `json:"candidates"`
	Tasks      []BatchTask    `json:"tasks"`
	Totals     struct {
		Candidates  int `json:"candidate_count"`
		Tasks       int `json:"task_count"`
		Episodes    int `json:"episode_count"`
		Scored      int `json:"scored_count"`
		Unscored    int `json:"unscored_count"`
		Comparisons int `json:"comparison_count"`
		Refusals    int `json:"refusal_count"`
	} `json:"totals"`
}

// Standing is one candidate's part in a batch.
type Standing struct {
	Key        string    `json:"candidate_key"`
	Evaluation string    `json:"evaluation"`
	EpisodeIDs []*string `json:"episode_ids"`
	Totals     Totals    `json:"totals"`

	episodes []Episode
}

// BatchTask is one task's part in a batch.
type BatchTask struct {
	TaskID      string          `json:"task_id"`
	Episodes    map[string]cell `json:"episodes"`
	Comparisons []compared      `json:"comparisons"`
	Refusals    []Refusal       `json:"refusals"`
}

type cell struct {
	EpisodeID *string       `json:"episode_id"`
	Status    reward.Status `json:"status"`
	Reward    *float64      `json:"reward"`
}

type compared struct {
	Left     string          `json:"left_candidate"`
	Right    string          `json:"right_candidate"`
	Relation bundle.Relation `json:"relation"`
	Member   string          `json:"comparison_member"`
}

// Refusal says why two candidates were not compared on a task.
type Refusal struct {
	Left   string     `json:"left_candidate"`
	Right  string     `json:"right_candidate"`
	Code   fault.Code `json:"code"`
	Detail string     `json:"detail"`
}

// Mismatched reports whether some saved episode did not replay as it was scored.
func (b *Batch) Mismatched() bool {
	return slices.ContainsFunc(b.Tasks, func(t BatchTask) bool {
		return slices.ContainsFunc(t.Refusals, func(r Refusal) bool { return r.Code == evidence.Altered })
	})
}

// BatchDir returns the folder in which a batch grows until it is renamed to output, which must not exist.
func BatchDir(output string) (string, error) {
	if _, err := os.Lstat(output); err == nil {
		return "", fault.New(batch.OutputExists, "%s exists already", output).Then("name a folder that does not")
	}
	return disk.Real(output) + ".partial-" + strings.ToLower(rand.Text()[:6]), nil
}

// Batch runs the candidates, which are sorted by key, one after another in the folder that [BatchDir]
// gave, and compares each pair on each task. If it fails, episodes that were
// saved stay in that folder, and the error says so.
func (s *Split) Batch(ctx context.Context, candidates []batch.Entrant, dir, output string, schedule Scheduler, v evidence.Verifier) (*Batch, error) {
	b := &Batch{Version: "traaviis.serial-batch.v1", Substrate: s.Substrate, EnvID: s.EnvID, Split: s.Name, Runtime: bundle.RuntimeWith(s.Format.Engine)}
	err := b.fill(ctx, s, candidates, dir, schedule, v)
	if err == nil {
		err = evidence.CannotWrite(output, disk.Publish(dir, disk.Real(output)))
	}
	if err == nil {
		return b, nil
	}
	if !slices.ContainsFunc(b.Candidates, func(c Standing) bool { return c.Totals.Saved > 0 }) {
		_ = disk.RemoveAll(dir)
		return nil, err
	}
	return nil, fault.New(cmp.Or(fault.CodeOf(err), batchAborted), "the batch did not finish: %v", err).Then("the episodes so far are in %s", dir)
}

func (b *Batch) fill(ctx context.Context, s *Split, candidates []batch.Entrant, dir string, schedule Scheduler, v evidence.Verifier) error {
	for _, c := range candidates {
		if err := cmp.Or(b.evaluate(s, c, dir, schedule), ctx.Err()); err != nil {
			return err
		}
	}
	for i, t := range s.Tasks {
		if err := b.compare(ctx, i, t.ID, dir, v); err != nil {
			return err
		}
	}
	b.Totals.Candidates, b.Totals.Tasks, b.Totals.Episodes = len(candidates), len(s.Tasks), len(candidates)*len(s.Tasks)
	b.Totals.Unscored = b.Totals.Episodes - b.Totals.Scored
	return saveReport(filepath.Join(dir, "batch.json"), b)
}

func episodesDir(dir, key string) string { return filepath.Join(dir, "candidates", key, "episodes") }

func (b *Batch) evaluate(s *Split, c batch.Entrant, dir string, schedule Scheduler) error {
	e, err := s.Evaluate(c.Agent, episodesDir(dir, c.Key), func(side *run.Side) error {
		side.Name = c.Key
		return schedule(side)
	})
	if err != nil {
		return err
	}
	standing := Standing{Key: c.Key, Evaluation: path.Join("candidates", c.Key, EvaluationFile), Totals: e.Totals, episodes: e.Episodes}
	for _, ep := range e.Episodes {
		standing.EpisodeIDs = append(standing.EpisodeIDs, ep.EpisodeID)
		if p := ep.Persistence; p.Reason != nil && *p.Reason == writeFailed {
			err = fault.New(episodeNotPersisted, "an episode of %s could not be saved: %s", c.Key, *p.Error).Then("free some space, or choose another folder")
		}
	}
	b.Order, b.Candidates = append(b.Order, c.Key), append(b.Candidates, standing)
	b.Totals.Scored += e.Totals.Scored
	return cmp.Or(err, saveReport(filepath.Join(dir, standing.Evaluation), e))
}

// compare compares every pair on the i-th task, and replays each episode once for all of them.
func (b *Batch) compare(ctx context.Context, i int, taskID, dir string, v evidence.Verifier) error {
	t := BatchTask{TaskID: taskID, Episodes: map[string]cell{}}
	var receipts []func() (*evidence.Receipt, error)
	for _, c := range b.Candidates {
		ep := c.episodes[i]
		t.Episodes[c.Key] = cell{ep.EpisodeID, ep.Status, ep.Reward}
		receipts = append(receipts, sync.OnceValues(func() (*evidence.Receipt, error) {
			if ep.Bundle == nil {
				return nil, fault.New(evidence.NoEpisode, "%s saved no episode (%s)", c.Key, *ep.Persistence.Reason)
			}
			return bundle.Closed(ctx, v, filepath.Join(episodesDir(dir, c.Key), *ep.Bundle))
		}))
	}
	for l, leftKey := range b.Order {
		for r := l + 1; r < len(b.Order); r++ {
			left, noLeft := receipts[l]()
			right, noRight := receipts[r]()
			if err := cmp.Or(noLeft, noRight); ctx.Err() != nil {
				return ctx.Err()
			} else if err != nil {
				t.Refusals = append(t.Refusals, Refusal{leftKey, b.Order[r], fault.CodeOf(err), strings.ReplaceAll(err.Error(), dir+"/", "")})
				continue
			}
			member := fmt.Sprintf("comparisons/%s/%s--%s.json", taskID, leftKey, b.Order[r])
			c, err := bundle.Compare(left, right, b.Runtime)
			if err != nil {
				return err
			}
			if err := saveReport(filepath.Join(dir, member), c); err != nil {
				return err
			}
			t.Comparisons = append(t.Comparisons, compared{leftKey, b.Order[r], c.Relation, member})
		}
	}
	b.TaskIDs, b.Tasks = append(b.TaskIDs, taskID), append(b.Tasks, t)
	b.Totals.Comparisons, b.Totals.Refusals = b.Totals.Comparisons+len(t.Comparisons), b.Totals.Refusals+len(t.Refusals)
	return nil
}
