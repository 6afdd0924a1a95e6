package engine

import (
	"context"
	"os"

	"github.com/trvs/trvs/internal/core/fault"
	"github.com/trvs/trvs/internal/judge/agent"
	"github.com/trvs/trvs/internal/judge/episode"
	"github.com/trvs/trvs/internal/judge/evidence"
	"github.com/trvs/trvs/internal/judge/task"
	"github.com/trvs/trvs/internal/study/run"
)

// ShellRequest asks for a shell on this process's terminal, where the agent would work.
type ShellRequest struct {
	Source Source
	// Agent's command is a shell unless it names one.
	Agent  agent.Options
	Output string
	// Welcome is called just before the shell opens.
	Welcome func(Welcome)
}

// Welcome says where a shell is about to open.
type Welcome struct {
	Task         *task.Task
	Instructions string
	Place        episode.Place
	// Earlier is the attempt whose tree it starts from, or nil.
	Earlier *episode.Attempt
	// Fault, if set, is the task's own, for which nothing will be scored.
	Fault error
}

// Shell opens a shell, and then judges what was left as [Engine.Try] does. A task whose tests
// are at fault still opens, so that its author can find out why. The result is then empty.
func (e *Engine) Shell(ctx context.Context, req ShellRequest) (Tried, error) {
	t, earlier, err := req.Source.start(ctx, req.Output)
	if err != nil {
		return Tried{}, err
	}
	who, err := e.Resolve(e.interactive(req.Agent), t)
	if err == nil {
		err = e.admitVariations(ctx, who, &run.Admitted{Tasks: []*task.Task{t}}, req.Output, false)
	}
	if err != nil {
		return Tried{}, err
	}
	welcome, opened := Welcome{Task: t, Earlier: earlier}, false
	open := func(ctx context.Context, p *episode.Prepared, _ int) (*episode.Attempt, error) {
		opened = true
		return openShell(ctx, p, who, welcome, req.Welcome)
	}
	tried, err := e.try(ctx, job{task: t, agent: who, format: evidence.Native{}}, req.Output, open)
	if opened || !fault.CodeOf(err).Blames(fault.TaskTests) {
		return tried, err
	}
	welcome.Fault = err
	host, err := e.Host(t.Trusted, req.Output)
	if err != nil {
		return Tried{}, err
	}
	p, err := episode.Unchecked(ctx, host, t)
	if err == nil {
		_, err = open(ctx, p, 1)
	}
	return Tried{}, err
}

// interactive makes the agent a shell, unless a command was given, on the user's kind of terminal.
func (e *Engine) interactive(who agent.Options) agent.Options {
	var env []string
	for _, name := range []string{"TERM", "COLORTERM", "NO_COLOR"} {
		if os.Getenv(name) != "" {
			env = append(env, name)
		}
	}
	if _, hasBash := e.Machine().Find("bash"); len(who.Argv) == 0 && hasBash {
		who.Argv, env = []string{"bash", "--norc"}, append(env, `PS1=trvs:\W$ `)
	} else if len(who.Argv) == 0 {
		who.Argv, env = []string{"sh"}, append(env, "PS1=trvs$ ")
	}
	who.Env = append(env, who.Env...)
	return who
}

func openShell(ctx context.Context, p *episode.Prepared, who *agent.Agent, welcome Welcome, greet func(Welcome)) (*episode.Attempt, error) {
	w, err := p.WorkspaceFor(ctx, who, 1)
	if err != nil {
		return nil, err
	}
	defer w.Close()
	if welcome.Earlier != nil {
		if err := w.Restore(ctx, welcome.Earlier); err != nil {
			return nil, err
		}
	}
	attempt := p.NewAttempt(ctx, episode.Identify(who), 1)
	welcome.Instructions, welcome.Place = w.Instructions, attempt.Place
	greet(welcome)
	// No passing line may be drawn over the shell.
	notify := p.Notify
	p.Notify = nil
	defer func() { p.Notify = notify }()
	return attempt, w.RunAgent(ctx, who, attempt, true)
}
