package task

import (
	"maps"

	"github.com/trvs/trvs/internal/core/fault"
	"github.com/trvs/trvs/internal/core/text"
)

// SignalJudge is the signal of [judge]. In a task with no rubric, a calling program may supply a verifier of that name.
const SignalJudge = "judge"

const (
	rubricContract = "trvs.rubric.v1"
	// maxRubric limits the size of a rubric.
	maxRubric = 64 << 10
)

// Judge is what a model is to rule on.
type Judge struct {
	Rubric string `json:"rubric"`
}

// JudgeKeys is [judge] as it is written. An empty rubric turns that of the suite's defaults off.
type JudgeKeys struct {
	// Rubric is what a model must find true of the work. The agent never sees it. "" turns a suite's default off.
	Rubric *string `toml:"rubric"`
}

// JudgesAnswer reports whether what the agent says counts.
func (s Spec) JudgesAnswer() bool { return s.Expect != nil || s.Judge != nil }

// rubric adds [judge]. Without weights, it gets an equal share beside the tests and the expectations.
func (k Keys) rubric(s *Spec) {
	if text.Blank(value(k.Judge.Rubric)) {
		return
	}
	s.Judge = &Judge{*k.Judge.Rubric}
	if _, capped := k.Reward.Caps[SignalJudge]; capped && len(s.Reward.Weights) > 0 || len(k.Reward.Weights) > 0 {
		return
	}
	weights := map[string]float64{SignalJudge: 1}
	maps.Copy(weights, s.Reward.Weights)
	for signal := range weights {
		weights[signal] = 1 / float64(len(weights))
	}
	s.Reward.Weights = weights
}

func (s Spec) checkRubric() error {
	_, weighted := s.Reward.Weights[SignalJudge]
	_, capped := s.Reward.Caps[SignalJudge]
	switch {
	case s.Judge == nil:
	case !weighted && !capped:
		return fault.New(Invalid, "the task has [judge], but [reward] gives it no weight").Then("add judge to the weights or the caps")
	case len(s.Judge.Rubric) > maxRubric:
		return fault.New(Invalid, "judge.rubric has over %d KiB", maxRubric>>10).Then("shorten it")
	}
	return nil
}
