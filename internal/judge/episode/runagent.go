package episode

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/trvs/trvs/internal/core/fault"
	"github.com/trvs/trvs/internal/core/xslices"
	"github.com/trvs/trvs/internal/host/owner"
	"github.com/trvs/trvs/internal/host/runner"
	"github.com/trvs/trvs/internal/host/store"
	"github.com/trvs/trvs/internal/host/toolchain"
	"github.com/trvs/trvs/internal/host/tree"
	"github.com/trvs/trvs/internal/judge/agent"
)

// launch readies an agent's home and gateway, checks its MCP servers, and returns its command. The caller must close the launch.
func (w *Workspace) launch(ctx context.Context, a *agent.Agent, network agent.Network, interactive bool) (*agent.Launch, runner.Command, error) {
	p, cmd := w.prepared, w.Command(nil)
	cmd.Timeout = a.TimeLimit(cmd.Timeout)
	servers := a.Servers()
	for i, s := range servers {
		if s.Program == nil {
			continue
		}
		var err error
		if servers[i].Argv, err = w.fit(ctx, s.Program, s.Argv, &cmd); err != nil {
			return nil, cmd, fault.At("the MCP server "+s.Name, err)
		}
	}
	for _, helper := range a.Helpers() {
		argv, err := w.fit(ctx, helper, helper.Argv, &cmd)
		if err != nil {
			return nil, cmd, err
		}
		if i := slices.IndexFunc(cmd.Env, func(entry string) bool { return strings.HasPrefix(entry, "PATH=") }); i >= 0 {
			cmd.Env[i] += ":" + path.Dir(argv[0])
		}
	}
	launch, err := a.Start(agent.Place{
		Home: w.Box.Path(runner.Home), Work: w.Box.Path(runner.Work), Network: network, Public: p.ProxiedHosts(), Tools: w.ToolsURL(), Servers: servers,
		TimeLimit: cmd.Timeout, Interactive: interactive, Web: p.Task.Agent.Network.Online(), OnUsage: usageWatcher(ctx),
	})
	if err != nil {
		return nil, cmd, err
	}
	cmd.Argv, cmd.Env = launch.Argv, toolchain.Merge(cmd.Env, launch.Env)
	cmd.Mounts, cmd.Ports = append(cmd.Mounts, launch.Mounts...), append(cmd.Ports, launch.Ports...)
	launch.Secrets = append(launch.Secrets, p.Needs.Secrets()...)
	if err = cmp.Or(w.writeHome(launch.Files), p.FitAgent(ctx, w.Box, a, &cmd)); err == nil {
		err = launch.CheckServers(ctx, cmd, w.Box.RunUntrusted)
	}
	if err != nil {
		launch.Close()
	}
	return launch, cmd, err
}

// fit returns the argv by which the agent's command cmd can run another program, and gives cmd what that needs.
func (w *Workspace) fit(ctx context.Context, program *agent.Agent, argv []string, cmd *runner.Command) ([]string, error) {
	own := w.Command(argv)
	own.Mounts = append(own.Mounts, program.Mounts()...)
	err := w.prepared.FitAgent(ctx, w.Box, program, &own)
	cmd.Mounts = xslices.Distinct(cmd.Mounts, own.Mounts)
	return own.Argv, err
}

func (w *Workspace) writeHome(files map[string]agent.HomeFile) error {
	for name, file := range files {
		name = tree.Join(w.Box.Folder(runner.Home), name)
		if err := w.Box.Files().WriteFile(name, file.Data); err != nil {
			return err
		}
		if !file.Executable {
			continue
		}
		written, err := w.Box.Files().Lookup(name)
		if err = cmp.Or(err, owner.Chmod(written.Path, 0o755)); err != nil {
			return err
		}
	}
	return nil
}

// runLaunch runs an agent's command until it ends, or the gateway gives up on its behalf. Then it has no ending.
func (w *Workspace) runLaunch(ctx context.Context, cmd runner.Command, launch *agent.Launch) (runner.Exit, error) {
	if launch.Fatal() == nil {
		return w.Box.RunUntrusted(ctx, cmd)
	}
	running, stop := context.WithCancel(ctx)
	defer stop()
	go func() {
		select {
		case <-launch.Fatal():
			stop()
		case <-running.Done():
		}
	}()
	cmd.Extension = launch.LostTime
	started := time.Now()
	exit, err := w.Box.RunUntrusted(running, cmd)
	if errors.Is(err, context.Canceled) {
		exit.Duration = time.Since(started)
	}
	return exit, err
}

// finishLaunch records what the agent spent, however it ended, and returns the fault that leaves it unscored, if any.
func (w *Workspace) finishLaunch(ctx context.Context, launch *agent.Launch, attempt *Attempt, runErr error) error {
	outcome, err := launch.Finish(ctx, *attempt.Exit, w.Instructions, bytes.NewReader(attempt.Stdout.Data))
	code := fault.CodeOf(runErr)
	attempt.Usage, attempt.Models, attempt.Transcript = outcome.Usage, outcome.Models, outcome.Transcript
	attempt.Worked = outcome.Worked && code != runner.CannotStart && code != runner.Unavailable
	if failure, ok := errors.AsType[*fault.Error](runErr); ok && code == runner.CannotStart && failure.Log == "" {
		failure.Log = attempt.Stderr.Ending()
	}
	if failure, ok := errors.AsType[*fault.Error](err); ok && errors.Is(err, agent.ErrNeverAnswered) {
		failure.Log = cmp.Or(attempt.Stderr.Ending(), attempt.Stdout.Ending())
		// Or an agent could try the task alone, and provoke an error if that went badly.
		changes, _, _ := w.Box.Changes(ctx, store.Discard{}) // the failure is the fault to report
		attempt.Worked = len(changes) > 0
	}
	if errors.Is(runErr, context.Canceled) { // by the gateway, unless by ctx
		return cmp.Or(ctx.Err(), err, runErr)
	}
	return cmp.Or(ctx.Err(), runErr, err)
}
