package stage

import (
	"context"
	"slices"

	"github.com/trvs/trvs/internal/core/digest"
	"github.com/trvs/trvs/internal/host/box"
	"github.com/trvs/trvs/internal/host/runner"
	"github.com/trvs/trvs/internal/judge/agent"
)

// OpenForAgent makes a box for an agent to work in, with the files that it brings and less those
// that it goes without. They are a layer that no test has. A remote agent is nil.
func (s *Stage) OpenForAgent(ctx context.Context, a *agent.Agent) (*box.Box, error) {
	spec := s.agent.of(s.spec)
	if layer := s.system.agentLayer(); layer != nil {
		spec.Layers = append(spec.Layers, layer)
	}
	if a == nil || len(a.Brought.Workspace)+len(a.Description.Without) == 0 {
		return s.open(ctx, spec)
	}
	over, without, laid := spec, a.Description.Without, a.Brought.Workspace
	over.Copy = false
	spec.Layers = append(slices.Clone(spec.Layers), &box.Layer{
		Kind: "varied workspace", Over: over, Keep: []string{runner.Work, runner.Home, runner.Cache},
		Key: digest.OfParts(append([]string{string(laid.Encode())}, without...)...),
		Make: func(ctx context.Context, b *box.Box) error {
			s.Say("laying out the agent's files")
			return b.Vary(ctx, without, laid, a.Brought.Blobs)
		},
	})
	return s.open(ctx, spec)
}
