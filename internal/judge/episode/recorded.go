package episode

import (
	"context"

	"github.com/trvs/trvs/internal/core/digest"
	"github.com/trvs/trvs/internal/core/fault"
	"github.com/trvs/trvs/internal/core/patch"
	"github.com/trvs/trvs/internal/host/runner"
	"github.com/trvs/trvs/internal/judge/agent"
)

// NoRecord means that the predictions or the saved run hold nothing for a task.
const NoRecord fault.Code = "PREDICTION_MISSING"

// handIn makes an attempt of recorded work. Work that cannot be put in place changes nothing.
func (p *Prepared) handIn(ctx context.Context, record *agent.Record, attempt *Attempt) error {
	input, ok := record.Inputs[p.Task.Name]
	if !ok {
		return fault.New(NoRecord, "there is no prediction for %s", p.Task.Name).Then("add one, or leave the task out with --only")
	} else if len(input) == 0 {
		return nil
	}
	p.Say("applying the prediction")
	input, paths, err := patch.Standard(p.Subject.Source(ctx), input)
	if err != nil {
		return err
	}
	done, err := p.Perform(ctx, record.Argv, input, digest.Digest{}, paths...)
	if err != nil {
		return err
	}
	const noProgram = 127
	if done.Exit.Code == noProgram {
		return fault.New(runner.CannotStart, "a program that applies predictions is missing").WithLog(done.Log.Ending()).Then("install it in the task's image")
	}
	if attempt.Exit, attempt.Stderr = &done.Exit, done.Log; done.Exit.Succeeded() {
		attempt.Changes, attempt.LeftOut = done.Changes, done.LeftOut
	}
	return nil
}
