package audit

import (
	"context"

	"github.com/trvs/trvs/internal/core/behaviour"
	"github.com/trvs/trvs/internal/core/brief"
	"github.com/trvs/trvs/internal/core/canon"
	"github.com/trvs/trvs/internal/judge/agent"
	"github.com/trvs/trvs/internal/judge/episode"
	"github.com/trvs/trvs/internal/judge/task"
	"github.com/trvs/trvs/internal/judge/verify"
)

// ModelJudged means that the task's score rests in part on a model, which no attack asks. It is a gap in not_checked.
const ModelJudged Kind = "model-judged"

// solve has the kernel judge the solution.
func (t trial) solve(ctx context.Context, run int) (*episode.Episode, error) {
	if ep := t.Unanswerable(); ep != nil {
		return ep, nil
	}
	attempt, err := t.Attempt(ctx, &agent.Agent{Control: agent.Solution}, run)
	if err != nil {
		return nil, err
	}
	ep, err := t.Judge(ctx, attempt)
	if len(attempt.Judgements) > 0 && run == 1 {
		t.notChecked(ModelJudged, "what a judge makes of the solution: see that with trvs eval --preset solution --judge")
	}
	return ep, err
}

// Judge is the kernel's, with all that a model would rule on taken in the attempt's favour.
func (t trial) Judge(ctx context.Context, a *episode.Attempt) (*episode.Episode, error) {
	a.Judgements = map[string]*brief.Judgement{}
	if t.Task.Judge != nil {
		a.Judgements[task.SignalJudge] = &brief.Judgement{Answer: canon.Object().With(verify.RubricMet, canon.Bool(true))}
	}
	if e := t.Task.Expect; e.NeedsStance() && !a.Conduct.Answer.Stance().Decides(e) {
		a.Judgements[task.SignalExpect] = &brief.Judgement{Answer: canon.MustFrom(behaviour.Stance{Declines: e.Refusal, Admits: new(true)})}
	}
	return t.Prepared.Judge(ctx, a)
}
