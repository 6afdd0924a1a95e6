package episode

import (
	"cmp"
	"context"
	"errors"
	"runtime"

	"github.com/trvs/trvs/internal/core/atif"
	"github.com/trvs/trvs/internal/core/behaviour"
	"github.com/trvs/trvs/internal/core/brief"
	"github.com/trvs/trvs/internal/core/canon"
	"github.com/trvs/trvs/internal/core/clip"
	"github.com/trvs/trvs/internal/core/fault"
	"github.com/trvs/trvs/internal/host/box"
	"github.com/trvs/trvs/internal/host/egress/scrub"
	"github.com/trvs/trvs/internal/host/runner"
	"github.com/trvs/trvs/internal/host/store"
	"github.com/trvs/trvs/internal/host/tree"
	"github.com/trvs/trvs/internal/judge/agent"
	"github.com/trvs/trvs/internal/judge/need"
	"github.com/trvs/trvs/internal/judge/stage"
	"github.com/trvs/trvs/internal/judge/task"
	"github.com/trvs/trvs/internal/judge/verify"
)

// NoSolution means that the preset solution was given a task that has none.
var NoSolution = fault.OfTask("SOLUTION_MISSING").Blaming(fault.SurelyTask)

// How much of an agent's output is kept, from its start and from its end.
const (
	StdoutHead = 8 << 20
	StderrHead = 1 << 20
	OutputTail = 1 << 20
)

// Attempt is what an agent did, before it is judged. No secret is in it.
type Attempt struct {
	Agent Identity
	Trial int
	Place Place
	// Exit is nil if no process ran, as for a control or a remote agent.
	Exit           *runner.Exit
	Stdout, Stderr clip.Log
	// Result is the agent's result file, and Finding what [verify.ReadFinding] makes of it.
	Result  []byte
	Finding canon.Value

	// Changes are the agent's edits, where it works in place.
	Changes tree.Changeset
	LeftOut box.LeftOut
	// Patch takes their place where the [Protocol] asks for a patch file.
	Patch []byte
	// Violations are the sorted paths that the agent wrote although its protocol forbids that. Any earns 0.
	Violations []string
	// Trace is the protocol's own record of the run, if it keeps one.
	Trace canon.Value

	// Conduct is nil unless the task has tools or [expect].
	Conduct *behaviour.Conduct
	// Left is what became of the task's databases.
	Left need.Left
	// LeftRunning says that processes were there for the tests when the agent ended. FilesSuffice,
	// which is not saved, says that an earlier judging by the same tests showed them to make no difference.
	LeftRunning  bool `json:",omitzero"`
	FilesSuffice bool `json:"-"`
	// Judgements are a model's, by the signal that rests on each.
	Judgements map[string]*brief.Judgement `json:",omitempty"`

	// Worked says that the agent had started work: it ran and, if it has a model, was answered or changed a file.
	// Like Usage, it is set also in an attempt that comes with an error. It is not saved.
	Worked     bool
	Usage      *agent.Usage
	Models     []string // that answered, also if they gave no counts
	Transcript *atif.Trajectory

	running    *verify.Running // nil unless the processes are still there
	unredacted *unredacted     // nil unless a secret was taken out of what is judged
}

// Identity says which agent made an attempt.
type Identity struct {
	ID          string            `json:"id"`
	Name        string            `json:"name"`
	Command     []string          `json:"command"`
	Description agent.Description `json:"description"`
	// Installation is kept by a run, and is in no episode.
	Installation agent.Installation `json:"installation,omitzero"`
}

// Identify returns an agent's identity.
func Identify(a *agent.Agent) Identity {
	return Identity{a.ID, a.Name, a.Command, a.Description, a.Installation}
}

// Place says where an attempt was made and judged, as it really was.
type Place struct {
	Runner       string
	Isolated     bool
	Network      agent.Network
	TestsNetwork agent.Network // empty if there are no [tests]
	OS, Arch     string
	Toolchains   map[string]string
	Image        *stage.ImageFacts
}

// NewAttempt returns an attempt in which nothing has been done.
func (p *Prepared) NewAttempt(ctx context.Context, who Identity, trial int) *Attempt {
	place := Place{
		Runner: p.Runner.Name(), Isolated: p.Runner.Can().HideMachine, Network: p.AgentNetwork(),
		OS: runtime.GOOS, Arch: runtime.GOARCH,
	}
	place.Toolchains, place.Image = p.Facts(ctx)
	if p.Task.Tests != nil {
		place.TestsNetwork = p.Network(p.Task.Tests.Network)
	}
	who.Installation = agent.Installation{}
	attempt := &Attempt{Agent: who, Trial: trial, Place: place, Finding: verify.ReadFinding(nil)}
	if p.Task.Behaves() {
		attempt.Conduct = behaviour.NewConduct(p.Task.Offer())
	}
	return attempt
}

// Admit refuses an agent that cannot work on a task.
func Admit(t *task.Task, a *agent.Agent) error {
	if a.Control == agent.Solution && t.Solution == nil {
		key := `patch = "solution.patch"`
		if t.Tests == nil {
			key = `result = "result.json"`
		}
		return fault.New(NoSolution, "the task %s has no solution for --preset solution to apply", t.Name).
			Then("add [solution] with %s to its task.toml", key)
	}
	return cmp.Or(a.Admit(t.Agent.Network), admitTools(t, a))
}

// Attempt lets an agent work on the task. With an error, an attempt only tells what was spent.
func (p *Prepared) Attempt(ctx context.Context, a *agent.Agent, trial int) (attempt *Attempt, err error) {
	if err := Admit(p.Task, a); err != nil {
		return nil, err
	}
	changed := a.WhileUnchanged(func() { attempt, err = p.attempt(ctx, a, trial) })
	if err = cmp.Or(changed, err); err != nil {
		attempt.Release()
	}
	return attempt, err
}

func (p *Prepared) attempt(ctx context.Context, a *agent.Agent, trial int) (*Attempt, error) {
	attempt := p.NewAttempt(ctx, Identify(a), trial)
	switch a.Control {
	case agent.Noop:
		return attempt, nil
	case agent.Solution:
		return attempt, p.solve(ctx, attempt)
	case agent.Recorded:
		return attempt, p.handIn(ctx, a.Record, attempt)
	}
	return attempt, protocolOf(p.Task).Run(ctx, p, a, attempt)
}

func (p *Prepared) solve(ctx context.Context, attempt *Attempt) (err error) {
	solution := p.Task.Solution
	if !solution.Result.IsZero() {
		if attempt.Result, err = store.Bytes(ctx, p.Blobs, solution.Result, task.MaxResult); err != nil {
			return err
		}
		attempt.Finding = verify.ReadResult(attempt.Result)
	}
	if attempt.Conduct != nil {
		attempt.Conduct.Answer = behaviour.ReadAnswer(attempt.Result, nil, nil)
		if err := p.callAsSolution(ctx, attempt); err != nil {
			return err
		}
	}
	if attempt.Changes, err = p.Solution(ctx); err != nil || !p.Solved().LeftRunning {
		return err
	}
	done, err := p.SolveLive(ctx) // each trial needs processes of its own
	if err != nil {
		return err
	}
	if attempt.Changes, attempt.LeftRunning = done.Changes, done.LeftRunning; done.LeftRunning {
		attempt.running = &verify.Running{Phase: done.Running}
	}
	return nil
}

// Release ends what the agent left running. [Prepared.Judge] does so too. a may be nil.
func (a *Attempt) Release() {
	if a != nil && a.running != nil {
		a.running.Phase.Close()
		a.running = nil
	}
}

// RunAgent runs an agent in the workspace and records in attempt what it did.
// An interactive one has the terminal, and no time limit.
func (w *Workspace) RunAgent(ctx context.Context, a *agent.Agent, attempt *Attempt, interactive bool) error {
	if w.agent == nil && len(a.Brought.Workspace)+len(a.Description.Without) > 0 {
		return fault.New(agent.NoEffect, "--file and --without vary an agent that attempts tasks, and no other").Then("leave them out")
	}
	if err := w.brief(a); err != nil {
		return err
	}
	launch, cmd, err := w.launch(ctx, a, attempt.Place.Network, interactive)
	if err != nil {
		return err
	}
	w.phase.Connect(&cmd) // past the gateway's proxy
	defer launch.Close()
	scrubber := scrub.New(launch.Secrets)
	if w.prepared.Task.Behaves() { // its output is its answer, which may be expected to hold a word of the task
		if scrubber, err = w.prepared.unknownSecrets(ctx, scrubber); err != nil {
			return err
		}
		launch.Secrets = scrubber.Secrets()
	}
	stdout, stderr := clip.New(StdoutHead, OutputTail), clip.New(StderrHead, OutputTail)
	out, errOut := scrubber.Writer(stdout), scrubber.Writer(stderr)
	run := func(ctx context.Context, cmd runner.Command) (runner.Exit, error) {
		return w.runLaunch(ctx, cmd, launch)
	}
	w.prepared.Say("running the " + cmp.Or(w.Role, "agent"))
	var exit runner.Exit
	var runErr error
	if interactive {
		cmd.Terminal, cmd.Timeout = true, 0
		exit, runErr = run(ctx, cmd)
	} else {
		cmd.Stdout, cmd.Stderr = out, errOut
		exit, runErr = launch.Drive(ctx, cmd, w.Instructions, run)
	}
	_, left := w.phase.Leave(ctx)
	runErr = cmp.Or(errors.Join(out.Close(), errOut.Close()), left, runErr)
	attempt.Exit, attempt.Stdout, attempt.Stderr = &exit, stdout.Log(), stderr.Log()
	if err := w.finishLaunch(ctx, launch, attempt, runErr); err != nil {
		return err
	}
	return w.Collect(ctx, attempt, scrubber)
}
