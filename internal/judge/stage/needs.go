package stage

import (
	"context"
	"io"

	"github.com/trvs/trvs/internal/core/digest"
	"github.com/trvs/trvs/internal/host/box"
	"github.com/trvs/trvs/internal/host/runner"
	"github.com/trvs/trvs/internal/host/toolchain"
	"github.com/trvs/trvs/internal/host/tree"
	"github.com/trvs/trvs/internal/judge/need"
	"github.com/trvs/trvs/internal/judge/task"
)

const buildTimeout task.Seconds = 30 * 60

func (s *Stage) newNeeds() *need.Set {
	t := s.Task
	return &need.Set{
		Needs: t.Needs, Unmet: t.Unmet, Shared: s.Shared, Machine: s.Machine, Cache: s.Cache, Blobs: s.Blobs, Say: s.Say,
		CanMount: s.Runner.Can().HideMachine, Trusted: s.Trusted(), TestsOnline: s.testsOnline(),
		TryService: s.tryService,
		Build: func(ctx context.Context, n need.Need, env []string, stdout, stderr io.Writer) (runner.Exit, error) {
			b, err := s.OpenWith(ctx, n.Files)
			if err != nil {
				return runner.Exit{}, err
			}
			defer b.Close()
			cmd := s.Command(b, n.Build, OwnNetwork(n.Online, n.Internet), buildTimeout)
			cmd.Env, cmd.Stdout, cmd.Stderr = toolchain.Merge(cmd.Env, env), stdout, stderr
			return b.Run(ctx, cmd)
		},
	}
}

// OpenWith makes a box for one of the task's own commands, with a changeset laid over its workspace.
func (s *Stage) OpenWith(ctx context.Context, overlay digest.Digest) (*box.Box, error) {
	files, err := tree.ReadChangeset(ctx, s.Blobs, overlay)
	if err != nil {
		return nil, err
	}
	b, err := s.Open(ctx, nil)
	if err != nil {
		return nil, err
	}
	work, err := b.Work()
	if err == nil {
		err = work.Apply(ctx, s.Blobs, files)
	}
	if err != nil {
		b.Close()
		return nil, err
	}
	return b, nil
}
