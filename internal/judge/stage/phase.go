package stage

import (
	"context"
	"errors"
	"path"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/trvs/trvs/internal/core/fault"
	"github.com/trvs/trvs/internal/host/box"
	"github.com/trvs/trvs/internal/host/runner"
	"github.com/trvs/trvs/internal/host/toolchain"
	"github.com/trvs/trvs/internal/judge/agent"
	"github.com/trvs/trvs/internal/judge/task"
)

// Phase is what runs beside the commands of one phase of a trial, such as the agent's or one run of the tests:
// the task's services, its image's entrypoint, and what the commands leave. For most tasks that is nothing.
type Phase struct {
	stage    *Stage
	box      *box.Box
	ownsBox  bool
	asked    agent.Network
	internet bool
	network  runner.Network // nil if nothing can run beside the commands
	services []*service
	holders  atomic.Int32
}

// Begin starts the services for the commands that are to run in b. The image's entrypoint starts with the first of those.
// The caller must Close the phase before it reads b's files.
func (s *Stage) Begin(ctx context.Context, b *box.Box, network agent.Network) (*Phase, error) {
	return s.begin(ctx, b, network, s.Task.Services(), false)
}

// BeginWork is [Stage.Begin] for an agent or a solution, whose processes the task may keep. The phase takes b over, even with an error.
// The caller must call [Phase.Leave] before it reads b's files.
func (s *Stage) BeginWork(ctx context.Context, b *box.Box, network agent.Network) (*Phase, error) {
	p, err := s.begin(ctx, b, network, s.Task.Services(), s.Task.Agent.KeepRunning)
	if err != nil {
		b.Close()
		return nil, err
	}
	p.ownsBox = true
	return p, nil
}

func (s *Stage) begin(ctx context.Context, b *box.Box, network agent.Network, services []string, keep bool) (_ *Phase, err error) {
	p := &Phase{stage: s, box: b, asked: network}
	if p.holders.Store(1); !keep && len(services) == 0 && !s.boots() {
		return p, nil
	}
	for _, name := range services { // first, since the network must know the users of their images
		if _, err := s.serviceStage(ctx, name); err != nil {
			return nil, err
		}
	}
	if p.network, err = s.Runner.(runner.Networker).OpenNetwork(ctx, s.hostNames()); err != nil {
		return nil, err
	}
	p.internet = s.Command(b, nil, network, 0).Internet
	err = p.network.Connect(ctx, p.internet)
	for i := 0; err == nil && i < len(services); i++ {
		err = p.startService(ctx, services[i])
	}
	if err != nil {
		p.Close()
		return nil, err
	}
	if resident := (box.Resident{Network: p.network, Boot: p.bootAsImageUser}); keep {
		resident.Reserved = reserved()
		b.Reside(resident)
	} else if s.boots() {
		b.Reside(resident)
	}
	return p, nil
}

// reserved returns the folders that the tests do not share with what was left running.
func reserved() []string { return []string{task.TestsDir, task.RewardDir} }

// planReserved puts those folders into a layer, so that they are not taken for the agent's work.
func (s *Stage) planReserved() {
	if !s.Task.Agent.KeepRunning {
		return
	}
	s.spec.Layers = append(slices.Clone(s.spec.Layers), &box.Layer{Kind: "folders for the tests", Over: s.spec, Make: func(_ context.Context, b *box.Box) error {
		for _, dir := range reserved() {
			if _, err := b.Files().Mkdirs(path.Join(runner.System, dir)); err != nil {
				return err
			}
		}
		return nil
	}})
}

// StartsProcesses reports whether each phase begins with something running.
func (s *Stage) StartsProcesses() bool { return len(s.Task.Services()) > 0 || len(s.entrypoint()) > 0 }

func (s *Stage) hostNames() (names []string) {
	for _, name := range s.Task.Services() {
		names = append(append(names, name), s.Task.Needs[name].Server.Aliases...)
	}
	return names
}

// Join puts a command on the phase's network, and gives it the services' variables.
func (p *Phase) Join(cmd *runner.Command) {
	for _, name := range p.stage.Task.Services() {
		cmd.Env = toolchain.Merge(cmd.Env, p.stage.Task.Needs[name].Server.Variables)
	}
	p.Connect(cmd)
}

// Connect puts a command on the phase's network, where it reaches the services past any proxy that its variables name.
func (p *Phase) Connect(cmd *runner.Command) {
	if p.network == nil {
		return
	}
	cmd.Network, cmd.Offline, cmd.Internet = p.network, true, p.internet
	cmd.Env = slices.Clone(cmd.Env)
	names := strings.Join(p.stage.hostNames(), ",")
	for i, entry := range cmd.Env {
		if name, _, _ := strings.Cut(entry, "="); names != "" && strings.EqualFold(name, "no_proxy") && !strings.HasSuffix(entry, names) {
			cmd.Env[i] += "," + names
		}
	}
}

// Leave says that the work is over, and makes the box's files safe to read. It reports whether anything
// goes on running for the tests, which then lasts until the phase is closed.
func (p *Phase) Leave(ctx context.Context) (running bool, err error) {
	session := p.box.Running()
	if session == nil || p.box.Copied() {
		return session != nil, nil
	}
	if !p.stage.Task.Agent.KeepRunning || ctx.Err() != nil || settle(ctx, session) == 0 && !p.stage.StartsProcesses() {
		p.box.Stop()
		return false, nil
	}
	err = p.box.Snapshot(ctx)
	return err == nil, err
}

// Visit runs a command of b's among what was left running. If that has ended, or has left no way in, the error is [runner.ErrEnded].
// But where the task itself starts processes, the command runs among what remains: fresh ones would undo what the work did to them.
func (p *Phase) Visit(ctx context.Context, b *box.Box, cmd runner.Command) (runner.Exit, error) {
	worked := p.box.Running() != nil
	exit, err := p.visitOrBlame(ctx, b, cmd)
	if errors.Is(err, runner.ErrEnded) && worked && p.stage.StartsProcesses() {
		p.box.Stop()
		return p.visitOrBlame(ctx, b, cmd)
	}
	return exit, err
}

func (p *Phase) visitOrBlame(ctx context.Context, b *box.Box, cmd runner.Command) (runner.Exit, error) {
	exit, err := p.visit(ctx, b, cmd)
	switch code := fault.CodeOf(err); {
	case err == nil, ctx.Err() != nil, errors.Is(err, runner.ErrEnded), code == runner.CannotStart, code == runner.Suspended, code == box.DiskFull:
		return exit, err
	}
	// The processes are to blame only if this machine can let a visitor in where there are none.
	empty, openErr := p.stage.Open(ctx)
	if openErr != nil {
		return exit, err
	}
	control, controlErr := p.stage.BeginWork(ctx, empty, p.asked)
	if controlErr != nil {
		return exit, err
	}
	defer control.Close()
	cmd.Argv, cmd.Stdout, cmd.Stderr = []string{"true"}, nil, nil
	if _, controlErr = control.visit(ctx, b, cmd); controlErr != nil && fault.CodeOf(controlErr) != runner.CannotStart {
		return exit, err
	}
	return exit, runner.ErrEnded
}

func (p *Phase) visit(ctx context.Context, b *box.Box, cmd runner.Command) (exit runner.Exit, err error) {
	session := p.box.Running()
	if session == nil {
		policy := p.stage.Command(p.box, nil, p.asked, 0)
		p.Connect(&policy)
		if session, err = p.box.Session(ctx, policy); err != nil {
			return exit, err
		}
	}
	p.internet = cmd.Internet
	if err := p.network.Connect(ctx, p.internet); err != nil {
		return exit, err
	}
	p.Join(&cmd)
	b.Visit(session)
	return b.Run(ctx, cmd)
}

// Hold makes the phase last until Close has been called once more.
func (p *Phase) Hold() { p.holders.Add(1) }

// Close ends all that runs.
func (p *Phase) Close() {
	if p.holders.Add(-1) != 0 {
		return
	}
	p.box.Stop()
	for _, s := range slices.Backward(p.services) {
		s.close()
	}
	if p.network != nil {
		p.network.Close()
	}
	if p.ownsBox {
		p.box.Close()
	}
}
