package episode

import (
	"context"
	"errors"
	"io/fs"
	"strconv"
	"strings"

	"github.com/trvs/trvs/internal/core/lang"
	"github.com/trvs/trvs/internal/host/box"
	"github.com/trvs/trvs/internal/host/disk"
	"github.com/trvs/trvs/internal/host/runner"
	"github.com/trvs/trvs/internal/host/stack"
	"github.com/trvs/trvs/internal/host/toolchain"
	"github.com/trvs/trvs/internal/judge/agent"
	"github.com/trvs/trvs/internal/judge/need"
	"github.com/trvs/trvs/internal/judge/stage"
	"github.com/trvs/trvs/internal/judge/task"
)

const (
	instructionsFile = runner.IO + "/instructions.md"
	resultFile       = runner.IO + "/result.json"
)

// Workspace is where one agent works in place. Any number of commands may run
// in it, one at a time, before its changes are collected.
type Workspace struct {
	Box          *box.Box
	Instructions string
	// Role, if set, is what people are told that the agent is, and Env has more variables for it.
	Role string
	Env  []string

	prepared *Prepared
	agent    *agent.Agent // nil if it is not known when the workspace opens
	trial    int
	phase    *stage.Phase
	surroundings
}

// Workspace opens a fresh workspace. The prompt, if any, goes before the instructions.
func (p *Prepared) Workspace(ctx context.Context, prompt string, trial int) (*Workspace, error) {
	return p.workspace(ctx, nil, prompt, trial)
}

// WorkspaceFor opens a fresh workspace as an agent's prompt and variations have it.
func (p *Prepared) WorkspaceFor(ctx context.Context, a *agent.Agent, trial int) (*Workspace, error) {
	w, err := p.workspace(ctx, a, a.Prompt, trial)
	if err != nil {
		return nil, err
	}
	if err := w.admitStaged(ctx); err != nil {
		w.Close()
		return nil, err
	}
	return w, nil
}

func (p *Prepared) workspace(ctx context.Context, a *agent.Agent, prompt string, trial int) (*Workspace, error) {
	b, err := p.OpenForAgent(ctx, a)
	if err != nil {
		return nil, err
	}
	w := &Workspace{Box: b, Instructions: p.Task.Instructions, prepared: p, agent: a, trial: trial}
	if prompt != "" {
		w.Instructions = strings.TrimRight(prompt, "\n") + "\n\n" + w.Instructions
	}
	if err := b.Files().WriteFile(instructionsFile, []byte(w.Instructions)); err != nil {
		b.Close()
		return nil, err
	}
	if w.phase, err = p.BeginWork(ctx, b, p.Task.Agent.Network); err != nil {
		return nil, err
	}
	if err := w.surround(ctx, need.Left{}); err != nil {
		w.Close()
		return nil, err
	}
	return w, nil
}

// Close removes the workspace, with its databases, tools and services. What an attempt holds lasts until [Attempt.Release].
func (w *Workspace) Close() {
	w.release()
	w.phase.Close()
}

// Command returns argv as a command under the agent's policy, for [box.Box.Run].
func (w *Workspace) Command(argv []string) runner.Command {
	policy := w.prepared.Task.Agent
	cmd := w.prepared.Command(w.Box, argv, policy.Network, policy.Timeout)
	if !w.prepared.Network(policy.Network).Online() {
		// npm would wait a minute for each package. They are not told to stay offline, since a registry may be on the loopback or allowed.
		cmd.Env = toolchain.Merge(lang.Each(func(l *lang.Language) []string { return l.NoRetryEnv }), cmd.Env)
	}
	cmd.Env = toolchain.Merge(cmd.Env, w.Env, []string{
		"TRVS_INSTRUCTIONS=" + w.Box.Path(instructionsFile),
		"TRVS_RESULT=" + w.Box.Path(resultFile),
		"TRVS_TRIAL=" + strconv.Itoa(w.trial),
	})
	w.connect(&cmd)
	return cmd
}

// ReadOutput reads a file that an agent may have written. One that is missing,
// too large or no regular file counts as not written.
func ReadOutput(files stack.Stack, path string, limit int64) ([]byte, error) {
	data, err := files.ReadFile(path, limit)
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, disk.ErrTooLarge) {
		return nil, nil
	}
	return data, err
}

// Restore makes a fresh workspace as an earlier attempt at the task left it.
func (w *Workspace) Restore(ctx context.Context, earlier *Attempt) error {
	if earlier.Left.Changed() {
		w.release()
		if err := w.surround(ctx, earlier.Left); err != nil {
			return err
		}
	}
	w.Box.Track(earlier.Changes.Paths()...)
	if err := w.Box.Apply(ctx, w.prepared.Blobs, earlier.Changes, func(string) bool { return false }); err != nil || len(earlier.Result) == 0 {
		return err
	}
	return w.Box.Files().WriteFile(resultFile, earlier.Result)
}

// Unchecked stages a task without checking that it is sound, so that a person
// can look into one that [Prepare] refuses. It has no verifier and cannot judge.
func Unchecked(ctx context.Context, h *stage.Host, t *task.Task) (*Prepared, error) {
	s, err := h.Stage(ctx, t)
	if err != nil {
		return nil, err
	}
	return &Prepared{Stage: s}, nil
}
