package cli

import (
	"context"
	"fmt"
	"log/slog"
	"net"
	"os"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/trvs/trvs/internal/core/fault"
	"github.com/trvs/trvs/internal/core/table"
	"github.com/trvs/trvs/internal/engine"
	"github.com/trvs/trvs/internal/serve"
	"github.com/trvs/trvs/internal/serve/mcptools"
	"github.com/trvs/trvs/internal/serve/openreward"
	"github.com/trvs/trvs/internal/serve/orsv1"
	"github.com/trvs/trvs/internal/serve/web"
	"github.com/trvs/trvs/internal/study/report"
	"github.com/trvs/trvs/internal/study/run"
)

type serveFlags struct {
	runFlags
	access          web.Access
	labels          engine.Labels
	ors, mcp, stdio bool
	output, name    string
	maxOpen         int
	idle            time.Duration
}

// noServedRun means that trvs serve has no folder for its run. Give -o.
const noServedRun fault.Code = "ORS_OUTPUT_REQUIRED"

func serveCommand(a *app) *cobra.Command {
	f := serveFlags{maxOpen: 256}
	cmd := &cobra.Command{
		Use:   "serve SUITE -o RUN (--ors | --mcp)",
		Short: "Serve a suite's tasks to remote agents and training loops",
		Long: "Serve a suite or a TRAAVIIS package. An agent starts a task, works in a sandbox here, submits, and\n" +
			"gets its reward. Every trial that is begun goes into an ordinary run, and a restart goes on in it.\n\n" +
			"--mcp alone speaks on standard input and output; with --ors, --host or --port it is at /mcp.\n" +
			"If " + web.TokenVariable + " is set, requests must carry it as a bearer token.\n\n" +
			"Exits 0 when interrupted, and 2 when refused.",
		Example: "  trvs serve suite -o run --ors\n  trvs serve suite -o run --mcp -k 5 --name my-agent",
		Args:    operands("SUITE"), ValidArgsFunction: folders,
		RunE: func(cmd *cobra.Command, args []string) error {
			f.access.Token = os.Getenv(web.TokenVariable)
			f.stdio = !f.ors && !f.access.Remote && !cmd.Flags().Changed("host") && !cmd.Flags().Changed("port")
			return a.serve(cmd.Context(), args[0], f)
		},
	}
	flags := cmd.Flags()
	flags.BoolVar(&f.ors, "ors", false, "serve the Open Reward Standard, and /ors/v1")
	flags.BoolVar(&f.mcp, "mcp", false, "serve the Model Context Protocol")
	outputFlag(cmd, &f.output, "the `folder` of the run")
	flags.StringVar(&f.name, "name", "remote", "the `name` that the run gives its agent")
	flags.StringVar(&f.access.Host, "host", "127.0.0.1", "the `address` to listen on")
	flags.IntVar(&f.access.Port, "port", 8080, "the `port` to listen on; 0 picks a free one")
	flags.BoolVar(&f.access.Remote, "allow-remote", false, "let other machines connect; needs "+web.TokenVariable)
	flags.FuncP("trials", "k", "the highest `number` of trials for each task (default: no limit)", wholeNumber(&f.k, run.MaxTrials))
	flags.Func("max-open", "the highest `number` of episodes that are open at once (default 256)", wholeNumber(&f.maxOpen, 100_000))
	flags.DurationVar(&f.idle, "idle", 15*time.Minute, "score an episode as it stands after this `time` with no request")
	f.addSplit(cmd)
	jobsFlag(cmd, &f.jobs)
	labelFlags(cmd, &f.labels)
	a.judgeFlags(cmd)
	a.runnerFlag(cmd)
	return cmd
}

func (f serveFlags) check() error {
	switch {
	case !f.ors && !f.mcp:
		return fault.New(Usage, "no protocol is named").Then("add --ors, --mcp or both")
	case f.output == "":
		return fault.New(noServedRun, "a reward is sent only once its evidence is saved, and there is no folder for it").Then("add -o RUN")
	case f.idle <= 0:
		return fault.New(Usage, "--idle must be above zero").Then("give a time such as 90s or 15m")
	case strings.TrimSpace(f.name) == "":
		return fault.New(Usage, "--name is empty").Then("give a name, or leave the flag out")
	case f.stdio:
		return nil
	}
	return f.access.Admit()
}

func (a *app) serve(ctx context.Context, path string, f serveFlags) error {
	if err := f.check(); err != nil {
		return err
	}
	served, err := a.engine.Serve(ctx, engine.ServeRequest{Source: a.engine.Open(ctx, path, f.labels), Selection: f.Selection, Output: f.output, Remote: f.access.Remote})
	if err != nil {
		return err
	}
	served.Header.Agent, served.Header.K = serve.Agent(strings.ToValidUTF8(f.name, "\uFFFD")), f.k
	config := serve.Config{Served: served, MaxOpen: f.maxOpen, Jobs: engine.Jobs(f.jobs), Idle: f.idle, Log: a.logger()}
	var listener net.Listener
	if !f.stdio {
		if listener, err = listen(ctx, f.access); err != nil {
			return err
		}
		defer listener.Close()
	}
	a.err.Status("")
	e, err := serve.Run(a.engine.Grace, f.output, config, func(s *serve.Service) error { return a.answer(ctx, s, listener, f) })
	if err != nil {
		return err
	}
	if a.err.terminal {
		fmt.Fprint(a.err.File, report.Summary(e, f.output).Text(a.err.Palette))
	} else {
		config.Log.Info("stopped", "run", f.output, "scored", e.Trials, "passed", e.Passes, "unscored", e.Aggregation.Unscored, "complete", e.Complete)
	}
	return nil
}

// answer serves the protocols that the flags name, until ctx ends.
func (a *app) answer(ctx context.Context, service *serve.Service, listener net.Listener, f serveFlags) error {
	if !service.Host.Runner.Can().HideMachine {
		service.Log.Warn("there is no sandbox: what agents send runs with your rights, and can read the hidden tests", "next", "add --runner sandbox")
	}
	serving := "serving " + table.Count(len(service.Tasks()), "task")
	if f.stdio {
		service.Log.Info(serving, "mcp", "stdio", "run", f.output)
		return mcptools.Stdio(ctx, service, Version())
	}
	base := "http://" + listener.Addr().String()
	surfaces, facts := []web.Surface{}, []any{"run", f.output}
	if f.ors {
		surfaces = append(surfaces, orsv1.Surface(service), openreward.Surface(service))
		facts = append(facts, "ors", base, "environment", openreward.Name(service.Header.Suite))
	}
	if f.mcp {
		surfaces, facts = append(surfaces, mcptools.Surface(service, Version())), append(facts, "mcp", base+mcptools.Path)
	}
	service.Log.Info(serving, facts...)
	a.out.Line("listening %s", base)
	return f.access.Serve(ctx, listener, service, surfaces...)
}

// logger writes JSON lines, or on a terminal key=value. Both quote control characters.
func (a *app) logger() *slog.Logger {
	if a.err.terminal {
		return slog.New(slog.NewTextHandler(a.err.File, nil))
	}
	return slog.New(slog.NewJSONHandler(a.err.File, nil))
}
