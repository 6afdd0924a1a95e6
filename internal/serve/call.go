package serve

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/trvs/trvs/internal/core/behaviour"
	"github.com/trvs/trvs/internal/core/canon"
	"github.com/trvs/trvs/internal/core/clip"
	"github.com/trvs/trvs/internal/core/fault"
	"github.com/trvs/trvs/internal/host/box"
	"github.com/trvs/trvs/internal/host/runner"
	"github.com/trvs/trvs/internal/judge/task"
)

// Limits of an episode's calls.
const (
	// MaxRequest limits the size of a request to a server. A larger one gets 413, or ends a server on standard input.
	MaxRequest = 8 << 20
	// MaxCalls limits the calls of a served episode. After that, only submit works.
	MaxCalls = 5000

	commandTimeout = 2 * time.Minute
	outputHead     = 16 << 10
	outputTail     = 48 << 10
)

// Reply is what came of a call.
type Reply struct {
	Text string
	// Failed says that the tool was used as it should be, and did not succeed.
	Failed bool
	// Result is set if the episode is over.
	Result *Result
}

func failed(format string, args ...any) (Reply, error) {
	return Reply{Text: fmt.Sprintf(format, args...), Failed: true}, nil
}

// Call uses one of the episode's [Service.Tools]. Calls run one at a time, and the end of ctx ends a command.
// [Submit] may be called again, and gives the same result.
func (e *Episode) Call(ctx context.Context, name string, arguments canon.Value) (Reply, error) {
	if arguments.IsNull() {
		arguments = canon.Object()
	}
	tools := e.service.builtins(e.Task)
	at := slices.IndexFunc(tools, func(b builtin) bool { return b.Name == name })
	if name == Submit {
		return concluded(e.Submit(ctx, Submit, func() (Submission, error) {
			if err := tools[at].check(arguments); err != nil {
				return Submission{}, err
			}
			return readSubmission(arguments), nil
		}))
	}
	if err := e.Begin(ctx); err != nil {
		return Reply{}, err
	}
	// A task that judges calls must see those to tools that it does not offer.
	if at < 0 && !e.Task.Behaves() {
		return Reply{}, fault.New(UnknownTool, "there is no tool %.100q", name).Then("list the tools")
	} else if at >= 0 {
		if err := tools[at].check(arguments); err != nil {
			return Reply{}, err
		}
	}
	e.use(1)
	defer e.use(-1)
	reply, end, err := e.act(ctx, name, at >= 0, arguments)
	switch {
	case end == nil:
		return reply, err
	case end.how == Submitted:
		return Reply{}, end.refusal()
	}
	return concluded(end.wait(ctx))
}

func readSubmission(arguments canon.Value) (sub Submission) {
	sub.Patch = arguments.Field("patch").Str()
	if result := arguments.Without("patch"); result.Len() > 0 {
		sub.Result = result
	}
	return sub
}

func concluded(r *Result, err error) (Reply, error) {
	if err != nil {
		return Reply{}, err
	}
	return Reply{Text: r.String(), Result: r}, nil
}

// act carries a call out in its turn, or returns the ending that came first.
func (e *Episode) act(ctx context.Context, name string, builtin bool, arguments canon.Value) (Reply, *ending, error) {
	e.turn.Lock()
	defer e.turn.Unlock()
	e.mu.Lock()
	end, left := e.ending, e.timeLeft()
	e.mu.Unlock()
	switch {
	case end != nil:
		return Reply{}, end, nil
	case left <= 0:
		return Reply{}, e.leave(TimedOut), nil
	case len(e.record.steps) >= MaxCalls:
		return Reply{Text: fmt.Sprintf("An episode may make %d calls. Only submit is left.", MaxCalls), Failed: true}, nil, nil
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(e.acting, cancel)()
	reply, err := e.dispatch(ctx, name, builtin, arguments, left)
	hide := e.scrubber()
	reply.Text = validText(hide.Bytes([]byte(reply.Text)))
	switch code := fault.CodeOf(err); {
	case err == nil || code == UnknownTool || code == BadArguments:
	case ctx.Err() != nil || e.acting.Err() != nil:
		reply, err = failed("The call was cut off.")
	default:
		e.fault = errors.Join(e.fault, err)
		err = e.service.conceal(NotScored, "the machine failed during a call, so the episode will not be scored", e.Task, err)
	}
	e.record.add(name, arguments, reply.Text, hide)
	return reply, nil, err
}

func (e *Episode) dispatch(ctx context.Context, name string, builtin bool, arguments canon.Value, left time.Duration) (Reply, error) {
	if err := e.openWorkspace(); err != nil {
		return Reply{}, err
	}
	if !builtin {
		e.service.Metrics.calls.WithLabelValues("task").Inc()
		return e.callTaskTool(name, arguments)
	}
	e.service.Metrics.calls.WithLabelValues(name).Inc()
	if name == RunCommand {
		return e.runCommand(ctx, arguments, left)
	}
	if e.workspace.Box.Running() != nil {
		return e.fileByCommand(ctx, name, arguments)
	}
	files, err := e.workspace.Box.Work()
	if err != nil {
		return Reply{}, err
	}
	start := e.workspace.Box.Path(runner.Work)
	work := folder{files, start, start}
	if e.Task.Scope() == box.OfAll {
		work.top = "/"
	}
	rel, n, refusal, err := work.find(arguments.Field("path").Str())
	switch {
	case err != nil:
		return Reply{}, err
	case refusal != "":
		return failed("%s", refusal)
	case name == ReadFile:
		offset, _ := arguments.Field("offset").Number()
		return read(rel, n, int64(offset))
	}
	content := arguments.Field("content").Str()
	adds := int64(len(content))
	if name == EditFile {
		if content, refusal, err = edited(rel, n, arguments); err != nil || refusal != "" {
			return Reply{Text: refusal, Failed: true}, err
		}
		adds = max(0, int64(len(content))-n.Info.Size())
	}
	if most := e.Task.Limits.Disk; most > 0 && e.written+adds > most {
		return failed("This task may write %d bytes.", most)
	}
	e.written += adds
	return work.write(rel, n, content)
}

func (e *Episode) callTaskTool(name string, arguments canon.Value) (Reply, error) {
	call := e.workspace.Call(name, arguments)
	reply := Reply{Text: call.Result, Failed: call.Status == behaviour.Failed}
	switch call.Status {
	case behaviour.NotOffered:
		return reply, fault.New(UnknownTool, "there is no tool %.100q", name).Then("list the tools")
	case behaviour.Invalid:
		return reply, fault.New(BadArguments, "%.1000s", call.Result)
	}
	return reply, nil
}

func (e *Episode) runCommand(ctx context.Context, arguments canon.Value, left time.Duration) (Reply, error) {
	script := arguments.Field("command").Str()
	if strings.ContainsRune(script, 0) {
		return failed("A command cannot hold a NUL character.")
	}
	cmd, output := e.workspace.Command([]string{"sh", "-c", script}), clip.New(outputHead, outputTail)
	cmd.Timeout = commandTimeout
	if seconds, given := arguments.Field("timeout_seconds").Number(); given {
		cmd.Timeout = task.Seconds(seconds).Duration()
	}
	cmd.Timeout = max(time.Millisecond, min(cmd.Timeout, left, time.Hour))
	// Secrets go before the cut, which could leave half of one.
	hidden := e.scrubber().Writer(output)
	cmd.Stdout, cmd.Stderr = hidden, hidden
	done, err := e.awaitPorts(ctx)
	if err != nil {
		return Reply{}, err
	}
	exit, err := e.workspace.Box.RunUntrusted(ctx, cmd)
	done()
	if fault.CodeOf(err) == runner.CannotStart {
		// The agent can cause this, so it must not void the trial.
		return failed("The shell could not be started.")
	} else if err := errors.Join(err, hidden.Close()); err != nil {
		return Reply{}, err
	}
	said := string(output.Log().Data)
	if said != "" && !strings.HasSuffix(said, "\n") {
		said += "\n"
	}
	return Reply{Text: said + "[the command " + exit.Ended() + "]", Failed: !exit.Succeeded()}, nil
}

// Explain words an error for an agent: its code, its cause and the next step.
func Explain(err error) string {
	f, coded := errors.AsType[*fault.Error](err)
	if !coded {
		return err.Error()
	}
	return strings.TrimSuffix(fmt.Sprintf("[%s] %s; %s", f.Code, f.Msg, f.Next), "; ")
}
