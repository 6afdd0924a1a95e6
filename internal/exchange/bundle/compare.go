package bundle

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"github.com/trvs/trvs/internal/core/canon"
	"github.com/trvs/trvs/internal/core/fault"
	"github.com/trvs/trvs/internal/host/forge"
	"github.com/trvs/trvs/internal/judge/evidence"
	"github.com/trvs/trvs/internal/judge/task"
)

// TaskMismatch means that two episodes cannot be compared, since they are of different tasks.
const TaskMismatch fault.Code = "TASK_MISMATCH"

// Runtime says which of the optional verifiers this program had.
type Runtime struct {
	Registry  string            `json:"registry_version"`
	Wiring    string            `json:"wiring"`
	Available []string          `json:"verifiers_available"`
	Versions  map[string]string `json:"verifier_versions"`
}

// RuntimeWith returns the runtime that has the given engine, which may be nil.
func RuntimeWith(engine *forge.Engine) Runtime {
	versions := map[string]string{task.SignalTests: planImplementation}
	if engine != nil {
		versions[task.SignalIdentity] = worldsImplementation(engine)
	}
	return runtimeOf("traaviis.verifier-registry.v1", versions)
}

func runtimeOf(registry string, versions map[string]string) Runtime {
	return Runtime{registry, "registry", slices.Sorted(maps.Keys(versions)), versions}
}

// Comparison sets two episodes of one task side by side.
type Comparison struct {
	Version     string                       `json:"comparison_version"`
	Substrate   string                       `json:"substrate_profile"`
	TaskID      string                       `json:"task_id"`
	RewardID    string                       `json:"reward_id"`
	Subject     canon.Value                  `json:"subject"`
	Runtime     Runtime                      `json:"runtime_context"`
	Left        canon.Value                  `json:"left"`
	Right       canon.Value                  `json:"right"`
	Relation    Relation                     `json:"relation"`
	Differences map[string]*map[string]Sides `json:"differences"` // null where there is none
}

// Relation says how two episodes stand to each other.
type Relation struct {
	Reward      string   `json:"reward"`
	Difference  *float64 `json:"right_minus_left"`
	SameEpisode bool     `json:"same_episode"`
	SameTrace   bool     `json:"same_trace"`
}

// Sides is what each episode has under one key.
type Sides struct {
	Left  canon.Value `json:"left"`
	Right canon.Value `json:"right"`
}

// Closed returns the receipt of the episode in dir, if that verifies.
func Closed(ctx context.Context, v evidence.Verifier, dir string) (*evidence.Receipt, error) {
	report, err := v.Verify(ctx, dir)
	if err != nil {
		return nil, err
	}
	if report.Outcome == evidence.Closed {
		return report.Receipt, nil
	}
	code, problem := evidence.NoEpisode, report.Problem()
	if report.Outcome == evidence.Mismatch {
		code = evidence.Altered
	}
	return nil, fault.New(code, "%s does not verify: %s", dir, problem.Detail).WithLog(problem.Log).Then("%s", problem.Next)
}

// Compare compares the receipts of two closed episodes. Native ones get the same
// keys under a version of their own.
func Compare(left, right *evidence.Receipt, runtime Runtime) (*Comparison, error) {
	if left.TaskID != right.TaskID {
		return nil, fault.New(TaskMismatch, "the left episode is of %s, and the right one of %s", left.TaskID, right.TaskID).
			Then("compare two episodes of one task")
	}
	l, r := left.Document(), right.Document()
	c := &Comparison{
		Version: "traaviis.comparison.v1", Substrate: left.SubstrateProfile, TaskID: left.TaskID, RewardID: left.RewardID,
		Subject: l.Field("subject"), Runtime: runtime, Left: side(l), Right: side(r), Differences: map[string]*map[string]Sides{},
		Relation: Relation{Reward: "incomparable", SameEpisode: left.EpisodeID == right.EpisodeID, SameTrace: l.Field("trace_id").Equal(r.Field("trace_id"))},
	}
	if left.EpisodeVersion == evidence.ReceiptVersion {
		versions := map[string]string{}
		for name, v := range l.Field("verifier_versions").Members() {
			versions[name] = v.Field("implementation").Str()
		}
		c.Version, c.Runtime = "trvs.episode-comparison.v1", runtimeOf("trvs.verifier-registry.v1", versions)
	}
	if left.Reward != nil && right.Reward != nil {
		c.Relation.Difference = new(*right.Reward - *left.Reward)
		c.Relation.Reward = []string{"left_higher", "equal", "right_higher"}[1+cmp.Compare(*right.Reward, *left.Reward)]
	}
	for _, part := range []string{"outputs", "verification", "verification_evidence", "verifier_versions", "execution_facts"} {
		c.Differences[part] = differences(l.Field(part), r.Field(part))
	}
	return c, nil
}

func side(receipt canon.Value) canon.Value {
	return receipt.Without("episode_version", "substrate_profile", "task_id", "reward_id", "subject", "verification_evidence", "replayability")
}

func differences(left, right canon.Value) *map[string]Sides {
	if left.Equal(right) {
		return nil
	}
	found := map[string]Sides{}
	for _, key := range append(keys(left), keys(right)...) {
		if l, r := left.Field(key), right.Field(key); !l.Equal(r) {
			found[key] = Sides{l, r}
		}
	}
	return &found
}
