package review

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"sync"

	"golang.org/x/sync/errgroup"
	"golang.org/x/sync/singleflight"

	"github.com/trvs/trvs/internal/core/brief"
	"github.com/trvs/trvs/internal/core/digest"
	"github.com/trvs/trvs/internal/core/fault"
	"github.com/trvs/trvs/internal/judge/agent"
	"github.com/trvs/trvs/internal/judge/ask"
	"github.com/trvs/trvs/internal/judge/evidence"
	"github.com/trvs/trvs/internal/judge/stage"
	"github.com/trvs/trvs/internal/study/run"
)

// Reviewer reviews runs and tasks.
type Reviewer struct {
	Host  *stage.Host
	Judge *agent.Agent
	// Jobs is how many questions are open at once.
	Jobs int
	// OnDone, if set, is told when one more episode or task is done.
	OnDone func(done, total int)
}

// maxFailures is how many episodes in a row may come to no answer before the others are left.
const maxFailures = 3

// trials is the review of one run, under way.
type trials struct {
	Reviewer
	run *run.Run
	log *run.ReviewLog

	asking  singleflight.Group
	answers sync.Map // the digest of a brief → *brief.Judgement

	mu           sync.Mutex
	done, inARow int
	failure      error
}

// Run reviews each scored trial of r that this judge has not, and adds the answers to r. Trials with the same brief share one.
// The error is the first that left a trial unreviewed.
func (v Reviewer) Run(ctx context.Context, r *run.Run) error {
	log, err := r.OpenReviewLog()
	if err != nil {
		return err
	}
	defer log.Close()
	t := &trials{Reviewer: v, run: r, log: log}
	todo, err := t.lacking()
	if err != nil {
		return err
	}
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(max(1, v.Jobs))
	for _, e := range todo {
		group.Go(func() error {
			if ctx.Err() != nil {
				return ctx.Err()
			}
			return t.finish(e, t.review(ctx, e), len(todo))
		})
	}
	err = group.Wait()
	return cmp.Or(t.failure, err)
}

// lacking returns a trial of each episode on which the judge has no answer.
func (t *trials) lacking() (todo []*run.Entry, _ error) {
	seen := map[string]bool{}
	var own, last run.ReviewLine
	for _, line := range t.run.ReviewLines() {
		if j := line.Judgement; j != nil {
			if last = line; j.Judge.ID == t.Judge.ID {
				own, seen[line.EpisodeID] = line, true
				t.answers.Store(j.Brief, j)
			}
		}
	}
	for i := range t.run.Entries {
		if e := &t.run.Entries[i]; e.Scored() && !seen[e.EpisodeID] {
			seen[e.EpisodeID], todo = true, append(todo, e)
		}
	}
	if own.Judgement == nil || own.Key == last.Key {
		return todo, nil
	}
	// The judge of the last line is the one whose answers count.
	return todo, t.log.Add(run.ReviewLine{Key: rand.Text(), EpisodeID: own.EpisodeID, Judgement: own.Judgement})
}

func (t *trials) review(ctx context.Context, e *run.Entry) error {
	saved, err := evidence.Open(ctx, t.run.EpisodeDir(e))
	if err != nil {
		return err
	}
	b, err := trialBrief(ctx, saved, e)
	if err != nil {
		return err
	}
	session := ask.Session{Host: t.Host, Judge: t.Judge, Task: saved.Task}
	j, err := t.once(b.Digest(), func() (*brief.Judgement, error) { return session.Ask(ctx, b, nil) })
	if j == nil && session.Spent.Asked == 0 {
		return err
	}
	return cmp.Or(t.log.Add(run.ReviewLine{Key: rand.Text(), EpisodeID: e.EpisodeID, Judgement: j, Spent: session.Spent}), err)
}

func (t *trials) once(d digest.Digest, ask func() (*brief.Judgement, error)) (*brief.Judgement, error) {
	j, err, _ := t.asking.Do(d.String(), func() (any, error) {
		if j, known := t.answers.Load(d); known {
			return j, nil
		}
		j, err := ask()
		if err == nil {
			t.answers.Store(d, j)
		}
		return j, err
	})
	return j.(*brief.Judgement), err
}

// finish counts an episode, and returns an error if the others could do no better.
func (t *trials) finish(e *run.Entry, err error, total int) error {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.done++; t.OnDone != nil {
		t.OnDone(t.done, total)
	}
	switch {
	case err == nil:
		t.inARow = 0
		return nil
	case errors.Is(err, context.Canceled):
		return err
	case t.failure == nil:
		t.failure = fault.At(fmt.Sprintf("trial %d of %s", e.Trial, e.Task), err)
	}
	if fault.CodeOf(err) == ask.Failed {
		t.inARow++
	}
	if t.inARow >= max(maxFailures, t.Jobs) || fault.CodeOf(err) == evidence.Unwritable {
		return err
	}
	return nil
}
