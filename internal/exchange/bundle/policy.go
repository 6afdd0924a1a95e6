package bundle

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/trvs/trvs/internal/core/canon"
	"github.com/trvs/trvs/internal/core/fault"
	"github.com/trvs/trvs/internal/core/relpath"
	"github.com/trvs/trvs/internal/judge/agent"
	"github.com/trvs/trvs/internal/judge/task"
)

// The runners, as receipts name them.
const (
	trustedProfile    = "residency.trusted-local.v1"
	sandboxProfile    = "trvs.sandbox.v1"
	SubmissionProfile = "traaviis.ors-submission.v1"
)

// How much of each of an agent's streams is kept: if the task is silent, and at most.
const (
	defaultOutput = 4 << 20
	// MaxOutput limits the size of each of an agent's streams, whatever max_output_bytes says. A longer one is cut, and the episode is an
	// error.
	MaxOutput = 256 << 20
)

// runPolicy is what an agent's policy and a test plan's have in common.
type runPolicy struct {
	Network *string     `json:"network"`
	Runner  *string     `json:"runner_profile"`
	Env     canon.Value `json:"environment"`
}

// confinement returns the network to give, and names what the policy asks for
// beyond the trusted-local runner. known is false if no runner can give it.
func (p runPolicy) confinement() (network agent.Network, asks []string, known bool) {
	network, known = agent.Unrestricted, true
	if p.Network != nil && *p.Network != string(agent.Unrestricted) {
		network, asks = agent.Disabled, append(asks, fmt.Sprintf("network %.100q", *p.Network))
		known = slices.Contains([]string{"disabled", "none", "denied", "deny", "offline"}, *p.Network)
	}
	if p.Runner != nil && *p.Runner != trustedProfile {
		asks = append(asks, fmt.Sprintf("runner_profile %.100q", *p.Runner))
	}
	return network, asks, known
}

// environment returns the whole environment of a process, sorted by name.
func (p runPolicy) environment() ([]string, error) {
	if !p.Env.IsNull() && p.Env.Kind() != canon.KindObject {
		return nil, malformed("environment must be an object")
	}
	env := []string{}
	for name, v := range p.Env.Without("PATH").Members() {
		value, ok := v.Text()
		if !ok {
			value = cmp.Or(map[string]string{"true": "True", "false": "False", "null": "None"}[v.String()], v.String())
		}
		if name == "" || strings.ContainsAny(name, "=\x00") || strings.Contains(value, "\x00") || v.Kind() == canon.KindArray || v.Kind() == canon.KindObject {
			return nil, malformed("environment has %.100q, whose name or value a process cannot be given", name)
		}
		env = append(env, name+"="+value)
	}
	slices.SortFunc(env, func(a, b string) int { return strings.Compare(variable(a), variable(b)) })
	return env, nil
}

func variable(entry string) string {
	name, _, _ := strings.Cut(entry, "=")
	return name
}

func malformed(format string, args ...any) error {
	return fault.New(Malformed, format, args...).Then("correct that value")
}

// timeout tells no limit from one that has already passed.
func timeout(seconds *float64) task.Seconds {
	if seconds == nil {
		return 0
	}
	return task.Seconds(max(*seconds, 1e-6))
}

type agentPolicy struct {
	runPolicy
	Timeout   *float64  `json:"timeout_seconds"`
	MaxOutput *float64  `json:"max_output_bytes"`
	Writable  *[]string `json:"writable_paths"`
	Result    *string   `json:"result_path"`
	Patch     *string   `json:"patch_path"`
	Exits     *[]int    `json:"allowed_exit_codes"`
}

// apply sets how the task's agent runs, in t and in h.
func (p agentPolicy) apply(t *task.Task, h *handover) (err error) {
	output := *cmp.Or(p.MaxOutput, new(float64(defaultOutput)))
	if output < 0 || output != math.Trunc(output) {
		return malformed("max_output_bytes must be a whole number, and not negative")
	}
	writable := *cmp.Or(p.Writable, &[]string{"."})
	h.MaxOutput, h.AllowedExits, h.Timeout = int(min(output, MaxOutput)), *cmp.Or(p.Exits, &[]int{0}), timeout(p.Timeout)
	h.Writable = func(path string) bool {
		return slices.ContainsFunc(writable, func(entry string) bool {
			return entry == "." || entry == "./" || relpath.Match(entry, path) || strings.HasSuffix(entry, "/") && strings.HasPrefix(path, entry)
		})
	}
	if h.ResultPath, err = relpath.Safe(*cmp.Or(p.Result, new("result.json"))); err != nil {
		return err
	}
	if h.PatchPath, err = relpath.Safe(*cmp.Or(p.Patch, new("candidate.patch"))); err != nil {
		return err
	}
	if h.Env, err = p.environment(); err != nil {
		return err
	}
	var known bool
	if t.Agent.Network, t.Confined, known = p.confinement(); !known {
		h.Unenforceable = t.Confined[0]
	}
	return nil
}
