package stage

import (
	"bytes"
	"context"
	"slices"
	"sync"

	"github.com/trvs/trvs/internal/core/clip"
	"github.com/trvs/trvs/internal/core/digest"
	"github.com/trvs/trvs/internal/core/fault"
	"github.com/trvs/trvs/internal/core/patch"
	"github.com/trvs/trvs/internal/host/box"
	"github.com/trvs/trvs/internal/host/runner"
	"github.com/trvs/trvs/internal/host/store"
	"github.com/trvs/trvs/internal/host/tree"
	"github.com/trvs/trvs/internal/judge/task"
)

// Performed is the work of a fixed script or patch.
type Performed struct {
	Exit    runner.Exit
	Log     clip.Log
	Changes tree.Changeset
	LeftOut box.LeftOut
	// LeftRunning says that processes were there for the tests when it ended. Running has them, if they were asked for; the caller must Close it.
	LeftRunning bool
	Running     *Phase
}

// Perform runs a fixed command in an agent's place, under the agent's policy.
// It cannot cheat, so it sees the subject's history. files, if not zero, are laid in [task.SolutionDir].
// The tracked paths count whatever ignores them.
func (s *Stage) Perform(ctx context.Context, argv []string, stdin []byte, files digest.Digest, tracked ...string) (*Performed, error) {
	done, err := s.perform(ctx, argv, stdin, files, tracked...)
	if err == nil && done.Running != nil {
		done.Running.Close()
		done.Running = nil
	}
	return done, err
}

// SolveLive runs the solution's command anew, and keeps what it leaves running.
func (s *Stage) SolveLive(ctx context.Context) (*Performed, error) {
	s.Say("running the solution")
	return s.perform(ctx, s.Task.Solution.Run, nil, s.Task.Solution.Files)
}

func (s *Stage) perform(ctx context.Context, argv []string, stdin []byte, files digest.Digest, tracked ...string) (*Performed, error) {
	spec := s.agent.of(s.spec)
	if s.Task.Scope() == box.OfFolder {
		spec.Subject = nil // and so no ignore rule keeps out a file that a patch adds
	}
	b, err := s.open(ctx, spec)
	if err != nil {
		return nil, err
	}
	phase, err := s.BeginWork(ctx, b, s.Task.Agent.Network)
	if err != nil {
		return nil, err
	}
	defer phase.Close()
	if err := s.Lay(ctx, b, task.SolutionDir, files); err != nil {
		return nil, err
	}
	b.Track(tracked...)
	b.Disregard(task.SolutionDir + "/")
	log, done := clip.New(1<<20, 1<<20), new(Performed)
	cmd := s.Command(b, argv, s.Task.Agent.Network, s.Task.Agent.Timeout)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = bytes.NewReader(stdin), log, log
	phase.Join(&cmd)
	if done.Exit, err = b.Run(ctx, cmd); err != nil {
		return nil, err
	}
	if done.LeftRunning, err = phase.Leave(ctx); err != nil {
		return nil, err
	}
	done.Log = log.Log()
	if done.Changes, done.LeftOut, err = b.Changes(ctx, s.Cache.Store); err == nil && done.LeftRunning {
		phase.Hold()
		done.Running = phase
	}
	return done, err
}

// solved keeps the solution's work, since a script may take long.
type solved struct {
	mu   sync.Mutex
	done *Performed
}

// Solve returns what the task's solution does. Exit is zero unless a command ran.
func (s *Stage) Solve(ctx context.Context) (done *Performed, err error) {
	s.solved.mu.Lock()
	defer s.solved.mu.Unlock()
	switch solution := s.Task.Solution; {
	case s.solved.done != nil:
		return s.solved.done, nil
	case len(solution.Run) > 0:
		s.Say("running the solution")
		done, err = s.Perform(ctx, solution.Run, nil, solution.Files)
		if fault.CodeOf(err) == runner.CannotStart {
			err = fault.New(task.Invalid, "the solution could not start: %s", err.Error()).Then("correct [solution] run")
		}
	case !solution.Patch.IsZero():
		done = new(Performed)
		done.Changes, err = s.patched(ctx, solution.Patch)
	default:
		done = new(Performed)
		done.Changes, err = tree.ReadChangeset(ctx, s.Blobs, solution.Changes)
	}
	if err != nil {
		return nil, err
	}
	s.solved.done = done
	return done, nil
}

// Solution returns the changes that the task's solution makes.
func (s *Stage) Solution(ctx context.Context) (tree.Changeset, error) {
	done, err := s.Solve(ctx)
	if err != nil {
		return nil, err
	}
	return slices.Clone(done.Changes), nil
}

func (s *Stage) patched(ctx context.Context, d digest.Digest) (tree.Changeset, error) {
	diff, err := store.Bytes(ctx, s.Blobs, d, task.MaxPatch)
	if err != nil {
		return nil, err
	}
	edits, err := patch.Apply(s.Subject.Source(ctx), diff)
	if patch.Refused(err) {
		return nil, fault.New(task.Invalid, "the solution does not apply to %s of the image: %s", s.Task.Subject.Folder, err.Error()).
			Then("write it again with git diff --binary in that folder, or give [solution] run")
	} else if err != nil {
		return nil, err
	}
	return tree.FromEdits(ctx, s.Cache.Store, edits)
}

// Solved returns what [Stage.Solve] gave, or nil if it has not.
func (s *Stage) Solved() *Performed {
	s.solved.mu.Lock()
	defer s.solved.mu.Unlock()
	return s.solved.done
}
