package verify

import (
	"context"

	"github.com/trvs/trvs/internal/core/behaviour"
	"github.com/trvs/trvs/internal/core/brief"
	"github.com/trvs/trvs/internal/core/canon"
	"github.com/trvs/trvs/internal/core/reward"
	"github.com/trvs/trvs/internal/host/tree"
	"github.com/trvs/trvs/internal/judge/need"
)

// Work is what an agent handed in.
type Work struct {
	// Finding is the document that [NewFinding] makes, or null if there is none.
	Finding canon.Value
	// Changes turn the subject into the agent's tree. Their blobs are the stage's.
	Changes tree.Changeset
	// Patch is the agent's patch file, where the task asks for one; nil if it
	// gave none. Changes came of it, unless Refusal says why it did not apply.
	Patch   []byte
	Refusal string
	// Conduct is nil unless the task has tools or [expect].
	Conduct *behaviour.Conduct
	Left    need.Left
	// Judgements are a model's, by the signal that rests on each.
	Judgements map[string]*brief.Judgement
	// Earlier is what the tests showed of this work when it was saved. Only a replay has it.
	Earlier *Tally
	// AllowedHosts are those that the agent could reach besides its model.
	AllowedHosts []string

	// Running is what the agent left running, or nil. LostProcesses says that it left some which are gone, and which may have mattered.
	Running       *Running
	LostProcesses bool

	setUpAgain bool // the tests need setup to run on Changes first
	// performs says that this stands for a solution that must be run anew for its processes, and ofSolution that it is such a run.
	performs, ofSolution bool
}

// Verifier judges one signal of one task. It is safe for concurrent use.
type Verifier interface {
	// Implementation names this verifier's behaviour, in receipts.
	Implementation() string
	Verify(ctx context.Context, w *Work) (Result, error)
}

// Result is a verifier's judgement.
type Result struct {
	State  reward.State
	Detail canon.Value // an object
	// Value, if not nil, is the share of its weight that the signal earns, whatever its state.
	Value *float64
	// Tests is set by the tests verifier, for people. It is in no id.
	Tests *Outcome
	// Note explains the result to people. It is in no id.
	Note string
}

// Decided returns a result with no detail.
func Decided(pass bool) Result {
	if pass {
		return Result{State: reward.Pass, Detail: canon.Object()}
	}
	return Result{State: reward.Fail, Detail: canon.Object()}
}

// Because returns a result whose detail is a reason.
func Because(state reward.State, reason string) Result {
	return Result{State: state, Detail: canon.Object(canon.Member{Key: "reason", Value: canon.String(reason)})}
}
