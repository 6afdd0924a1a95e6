// Package reward turns the states of an episode's signals into its score.
//
// A verifier that broke gives no reward at all, never a zero. Weights are added
// in the sorted order of their signals, so one spec gives one sum to the last bit.
package reward

import (
	"maps"
	"math"
	"slices"

	"github.com/trvs/trvs/internal/core/fault"
)

// Unscorable means that the results of the signals do not fit the task's reward.
const Unscorable fault.Code = "REWARD_UNSCORABLE"

// State is what a verifier found.
type State string

// The states.
const (
	Pass          State = "pass"
	Fail          State = "fail"
	Errored       State = "error"
	NotApplicable State = "not_applicable"
)

// Known reports whether s is one of the four states.
func (s State) Known() bool { return s == Pass || s == Fail || s == Errored || s == NotApplicable }

// Status says whether an episode was scored, and if not, why.
type Status string

// The statuses.
const (
	StatusOK      Status = "ok"
	StatusInvalid Status = "invalid"
	StatusError   Status = "error"
)

// Validity says whether a reward speaks of the agent's work.
type Validity string

// The validities.
const (
	Valid   Validity = "valid"
	Invalid Validity = "invalid"
)

// Cap is the most that an episode earns when a signal has a state.
type Cap struct {
	Signal string
	State  State
	Max    float64
}

// Spec says what each signal is worth.
type Spec struct {
	Weights  map[string]float64
	Caps     []Cap
	Required []string // signals that must apply; one that fails only loses its weight
}

// Score is the verdict on an episode. Reward is nil if it could not be judged.
type Score struct {
	Reward   *float64 `json:"reward"`
	Status   Status   `json:"status"`
	Validity Validity `json:"validity"`
}

// Score judges an episode. Tampering earns 0; else any error, or a required
// signal that does not apply, leaves no reward; else the reward is the capped
// sum of the weights that passed, neither rounded nor clamped. A signal that has
// a value earns its weight times that value, whether it passed or not.
func (s Spec) Score(states map[string]State, values map[string]float64, tampered bool) (Score, error) {
	weighted := slices.Sorted(maps.Keys(s.Weights))
	if err := check(states, slices.Concat(weighted, s.Required)); err != nil {
		return Score{}, err
	}
	switch {
	case tampered:
		return Score{new(0.0), StatusInvalid, Invalid}, nil
	case slices.Contains(slices.Collect(maps.Values(states)), Errored):
		return Score{nil, StatusError, Invalid}, nil
	case slices.ContainsFunc(s.Required, func(signal string) bool { return states[signal] == NotApplicable }):
		return Score{nil, StatusInvalid, Invalid}, nil
	}
	sum := 0.0
	for _, signal := range weighted {
		if value, valued := values[signal]; valued {
			sum += float64(s.Weights[signal] * value) // the conversion forbids a fused multiply-add, which only some machines have
		} else if states[signal] == Pass {
			sum += s.Weights[signal]
		}
	}
	for _, c := range s.Caps {
		if state, ok := states[c.Signal]; ok && state == c.State && c.Max < sum {
			sum = c.Max
		}
	}
	if math.IsNaN(sum) || math.IsInf(sum, 0) {
		return Score{}, fault.New(Unscorable, "the weights and caps give a reward of %v", sum).
			Then("use finite numbers, such as weights that add up to 1")
	}
	return Score{&sum, StatusOK, Valid}, nil
}

func check(states map[string]State, needed []string) error {
	for _, signal := range slices.Sorted(maps.Keys(states)) {
		if !states[signal].Known() {
			return fault.New(Unscorable, "signal %.80q has the unknown state %.80q", signal, states[signal]).
				Then("use pass, fail, error or not_applicable")
		}
	}
	for _, signal := range needed {
		if _, ok := states[signal]; !ok {
			return fault.New(Unscorable, "signal %.80q is weighted or required, but has no state", signal).
				Then("remove it from the reward, or give the task a way to verify it")
		}
	}
	return nil
}

// Passes reports whether every signal with a weight above 0 passed.
func (s Spec) Passes(states map[string]State) bool {
	for signal, weight := range s.Weights {
		if weight > 0 && states[signal] != Pass {
			return false
		}
	}
	return true
}

// ValidSignal reports whether id matches [a-z][a-z0-9_]{0,63}.
func ValidSignal(id string) bool {
	for i, r := range id {
		letter, filler := 'a' <= r && r <= 'z', '0' <= r && r <= '9' || r == '_'
		if !letter && (i == 0 || !filler) {
			return false
		}
	}
	return id != "" && len(id) <= 64
}
