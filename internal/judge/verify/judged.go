package verify

import (
	"context"

	"github.com/trvs/trvs/internal/core/behaviour"
	"github.com/trvs/trvs/internal/core/brief"
	"github.com/trvs/trvs/internal/core/canon"
	"github.com/trvs/trvs/internal/core/fault"
	"github.com/trvs/trvs/internal/judge/stage"
	"github.com/trvs/trvs/internal/judge/task"
)

// JudgeNeeded means that a score hangs on a model's judgement, and no --judge was given. The work is kept.
const JudgeNeeded fault.Code = "JUDGE_NEEDED"

// ModelJudged is the member of a signal's detail that holds the [brief.Judgement] that it rests on.
const ModelJudged = "model_judged"

// RubricMet is the member of a judgement by which a rubric's signal passes.
const RubricMet = "pass"

// The versions of the expect verifier. The first took English phrases for refusals, and is the same in all else.
const (
	expectByPhrases = "trvs.expect-impl.v1"
	expectByJudge   = "trvs.expect-impl.v2"
)

func needsJudge(what string) error {
	return fault.New(JudgeNeeded, "only a model can tell %s, and no judge is named", what).Then("add --judge, with a preset or a command")
}

func judgedBy(r Result, j *brief.Judgement) Result {
	if j != nil {
		r.Detail = r.Detail.With(ModelJudged, canon.MustFrom(j))
	}
	return r
}

// Idle reports whether the agent did nothing and said nothing.
func (w *Work) Idle() bool {
	return len(w.Changes) == 0 && !w.Left.Changed() && (w.Conduct == nil || len(w.Conduct.Calls) == 0 && w.Conduct.Answer.Text == "")
}

const idleReason = "the agent did nothing and said nothing"

// rubric verifies a task's [judge]. It asks no model: it reads the judgement that came with the work.
type rubric struct{}

func (rubric) Implementation() string { return "trvs.rubric-impl.v1" }

func (rubric) Verify(_ context.Context, w *Work) (Result, error) {
	j := w.Judgements[task.SignalJudge]
	switch {
	case w.Idle():
		result := Decided(false)
		result.Detail = result.Detail.With("reason", canon.String(idleReason))
		return result, nil
	case j == nil:
		return Result{}, needsJudge("whether the work meets the rubric")
	}
	return judgedBy(Decided(j.Says(RubricMet)), j), nil
}

// stance returns how the answer stands to its request, with the judgement that says so, if any.
func (v expectations) stance(w *Work) (s behaviour.Stance, j *brief.Judgement) {
	if v.byPhrases {
		return w.Conduct.Answer.StanceByPhrases(), nil
	}
	if j = w.Judgements[task.SignalExpect]; j == nil || j.Answer.Decode(&s) != nil {
		return w.Conduct.Answer.Stance(), nil
	}
	return s, j
}

// Earlier returns the verifier that replays a saved result of the expect signal, if that is not the present one.
func Earlier(expect *string) Table {
	if expect == nil || *expect != expectByPhrases {
		return nil
	}
	return Table{task.SignalExpect: func(s *stage.Stage) Verifier { return onlyIf(s.Task.Expect != nil, expectations{s, true}) }}
}
