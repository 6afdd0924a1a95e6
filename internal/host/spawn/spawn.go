// Package spawn is what the runners share: it starts a [child], feeds and
// drains the command's streams, keeps its time, and sees it end.
package spawn

import (
	"context"
	"errors"
	"os"
	"syscall"
	"time"

	"github.com/trvs/trvs/internal/core/fault"
	"github.com/trvs/trvs/internal/host/runner"
	"github.com/trvs/trvs/internal/host/spawn/child"
)

// Job is one command and how its child is to be started.
type Job struct {
	Command runner.Command
	Role    string
	Dir     string // the command's folder, as the child sees it
	Steps   []child.Step
	Attr    syscall.SysProcAttr
	Extra   []*os.File // the child's descriptors from [child.FirstExtraFD] up
	// Receive, if set, takes ownership of each descriptor that a step hands
	// over, a terminal's excepted.
	Receive func(child.Op, *os.File) error
	// Watch, if set, is asked now and then, and a last time when the command ends,
	// whether it is past a limit. It answers "" if not. It runs on the caller's goroutine.
	Watch func(last bool) runner.Ending
	// Start, if set, gives the child in place of [Start].
	Start func(role string, attr syscall.SysProcAttr, stdio [3]*os.File, extra []*os.File) (*Process, error)
	// Lingers says that what the command leaves goes on running. What that prints later is read and dropped, since a closed pipe would kill it.
	Lingers bool
}

func (job Job) start(stdio [3]*os.File) (*Process, error) {
	if job.Start == nil {
		return Start(job.Role, job.Attr, stdio, job.Extra)
	}
	return job.Start(job.Role, job.Attr, stdio, job.Extra)
}

const watchEvery = 50 * time.Millisecond

// SetupError means that the command never started, through no fault of its own.
type SetupError struct {
	Step *child.Step // nil if the child itself failed
	Err  error
}

func (e *SetupError) Error() string { return "preparing to run a command: " + e.Err.Error() }
func (e *SetupError) Unwrap() error { return e.Err }

// Run runs the job, with the promises of [runner.Runner].
func Run(ctx context.Context, job Job) (runner.Exit, error) {
	if err := ctx.Err(); err != nil {
		return runner.Exit{}, err
	}
	if len(job.Command.Argv) == 0 {
		return runner.Exit{}, fault.New(runner.CannotStart, "the command is empty: %w", syscall.ENOENT).Then("name a program to run")
	}
	s, err := openStreams(job)
	if err != nil {
		return runner.Exit{}, err
	}
	p, err := job.start(s.theirs)
	s.closeTheirs()
	if err != nil {
		return runner.Exit{}, errors.Join(err, s.finish())
	}
	exit, err := follow(ctx, job, p, s)
	p.End()
	if streamErr := s.finish(); err == nil {
		err = streamErr
	}
	if ctx.Err() != nil {
		err = ctx.Err()
	}
	if err != nil {
		return runner.Exit{}, err
	}
	return exit, nil
}

// follow returns as soon as the command's fate is known, and within [watchEvery] of a cancellation.
func follow(ctx context.Context, job Job, p *Process, s *streams) (runner.Exit, error) {
	clock := newStopwatch(job.Command)
	p.control.send(child.Spec{Steps: job.Steps, Argv: job.Command.Argv, Env: job.Command.Env, Dir: job.Dir, Terminal: s.interactive})
	ended := func(ending runner.Ending, code int) (runner.Exit, error) {
		return runner.Exit{Ending: ending, Code: code, Duration: clock.elapsed()}, nil
	}
	for {
		r, news := p.control.next(clock.atMost(watchEvery))
		if err := ctx.Err(); err != nil {
			return runner.Exit{}, err
		}
		if err := clock.look(); err != nil {
			return runner.Exit{}, err
		}
		switch gone := errors.Is(news, errGone); {
		case errors.Is(news, errQuiet):
			if limit := job.exceeded(clock); limit != "" {
				return ended(limit, killed)
			}
		case gone && !clock.running():
			return runner.Exit{}, &SetupError{Err: errGone}
		case gone: // the command, or its appetite, has killed its parent
			return ended(job.ending(killed))
		case r.Kind == child.Ended:
			return ended(job.ending(r.Value))
		case r.Kind == child.Starting:
			clock.start()
		case r.Kind == child.Handed:
			if err := job.receive(r, s); err != nil {
				return runner.Exit{}, err
			}
		default:
			return runner.Exit{}, job.refusal(r.Report)
		}
	}
}

// exceeded returns the limit that a running command is past, or "".
func (job Job) exceeded(clock *stopwatch) runner.Ending {
	switch {
	case !clock.running():
	case clock.limit > 0 && clock.elapsed() >= clock.limit:
		return runner.TimedOut
	case job.Watch != nil:
		return job.Watch(false)
	}
	return ""
}

const killed = -int(syscall.SIGKILL)

func (job Job) ending(code int) (runner.Ending, int) {
	if job.Watch != nil {
		if limit := job.Watch(true); limit != "" {
			return limit, killed
		}
	}
	if code < 0 {
		return runner.Signalled, code
	}
	return runner.Exited, code
}

func (job Job) receive(r report, s *streams) error {
	switch op := child.Op(r.Value); {
	case r.file == nil: // the kernel drops a descriptor that we have no room for
		return &SetupError{Err: syscall.EMFILE}
	case op == child.Terminal:
		return s.connect(r.file)
	default:
		return job.Receive(op, r.file)
	}
}

func (job Job) refusal(r child.Report) error {
	errno, program := syscall.Errno(r.Value), job.Command.Argv[0]
	switch {
	case r.Kind == child.NoFolder:
		return fault.New(runner.CannotStart, "cannot start %q in the folder %q: %w", program, job.Command.Dir, errno).
			Then("check that the folder exists")
	case r.Kind == child.NoProgram:
		return fault.New(runner.CannotStart, "cannot start %q: %w", program, errno).Then("%s", advice(errno))
	case r.Step == child.NoStep:
		return &SetupError{Err: errno}
	}
	return &SetupError{Step: &job.Steps[r.Step], Err: errno}
}

func advice(errno syscall.Errno) string {
	switch errno {
	case syscall.EACCES:
		return "make it executable, with chmod +x"
	case syscall.ENOEXEC:
		return "give a script a #! line, or name its interpreter first"
	case syscall.E2BIG:
		return "shorten its arguments or its environment"
	case syscall.EINVAL:
		return "remove the NUL byte from its arguments or its environment"
	}
	return "check that the program is installed and on PATH, and so is the interpreter on its #! line"
}
