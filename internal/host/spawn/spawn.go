// Package spawn is what the runners share: it starts a [child], feeds and
// drains the command's streams, keeps its time, and sees it end.
package spawn

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"runtime"
	"sync"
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
	p, err := Start(job.Role, job.Attr, s.theirs, job.Extra)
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

// follow returns as soon as the command's fate is known.
func follow(ctx context.Context, job Job, p *Process, s *streams) (runner.Exit, error) {
	spec := child.Spec{Steps: job.Steps, Argv: job.Command.Argv, Env: job.Command.Env, Dir: job.Dir, Terminal: s.interactive}
	clock := newStopwatch(job.Command.Timeout)
	reports, tick := p.converse(spec), time.Tick(watchEvery)
	var timeout <-chan time.Time
	ended := func(ending runner.Ending, code int) (runner.Exit, error) {
		return runner.Exit{Ending: ending, Code: code, Duration: clock.elapsed()}, nil
	}
	for {
		var r report
		open, ticked := true, false
		select {
		case <-ctx.Done():
			return runner.Exit{}, ctx.Err()
		case <-tick:
			ticked = true
		case <-timeout:
			ticked = true
		case r, open = <-reports:
		}
		if err := clock.look(); err != nil {
			return runner.Exit{}, err
		}
		switch {
		case ticked:
			if limit := job.exceeded(clock); limit != "" {
				return ended(limit, killed)
			}
		case !open && !clock.running():
			return runner.Exit{}, &SetupError{Err: errors.New("the supervising process died")}
		case !open: // the command, or its appetite, has killed its parent
			return ended(job.ending(killed))
		case r.Kind == child.Ended:
			return ended(job.ending(r.Value))
		case r.Kind == child.Starting:
			timeout = clock.start()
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

// Process is a running child.
type Process struct {
	Pid      int
	role     string
	control  *os.File
	lifeline *os.File
	reports  chan report
}

// Start starts a child in a session of its own, out of reach of the user's
// Ctrl-C. It waits for a spec until [Process.End], or until trvs dies.
func Start(role string, attr syscall.SysProcAttr, stdio [3]*os.File, extra []*os.File) (*Process, error) {
	program, err := self()
	if err != nil {
		return nil, err
	}
	control, theirControl, err := socketPair()
	if err != nil {
		return nil, err
	}
	defer closeAll(theirControl)
	theirLifeline, lifeline, err := os.Pipe()
	if err != nil {
		closeAll(control)
		return nil, err
	}
	defer closeAll(theirLifeline)
	// The child's own streams are a pipe's reading end: what it writes goes nowhere.
	files := append([]*os.File{theirLifeline, theirLifeline, theirLifeline, theirControl, theirLifeline}, stdio[:]...)
	var fds []uintptr
	for _, f := range append(files, extra...) {
		if f == nil {
			f = theirLifeline
		}
		fds = append(fds, f.Fd())
	}
	attr.Setsid = true
	pid, err := forkExec(program, []string{"trvs-" + role}, &syscall.ProcAttr{Files: fds, Sys: &attr, Env: []string{
		child.RoleVariable + "=" + role, child.ProgramVariable + "=" + program,
		// Each of two goroutines blocks in a system call, and nothing is worth collecting.
		"GOMAXPROCS=2", "GOGC=off", "GODEBUG=containermaxprocs=0,updatemaxprocs=0",
	}})
	runtime.KeepAlive(extra)
	if err != nil {
		closeAll(control, lifeline)
		return nil, &SetupError{Err: err}
	}
	return &Process{Pid: pid, role: role, control: control, lifeline: lifeline}, nil
}

var self = sync.OnceValues(func() (string, error) {
	if runtime.GOOS == "linux" {
		return "/proc/self/exe", nil // it works even if the file is replaced while we run
	}
	return os.Executable()
})

// End ends the child and everything under it, and waits for that.
func (p *Process) End() {
	closeAll(p.lifeline)
	if p.role == child.Init {
		_ = syscall.Kill(p.Pid, syscall.SIGKILL)
	} else {
		_ = syscall.Kill(p.Pid, syscall.SIGCONT)
	}
	reap(p.Pid)
	if p.reports != nil {
		// A supervisor that outlived its keeper closes the socket when it has ended the tree.
		_ = p.control.SetDeadline(time.Now().Add(5 * time.Second))
		for r := range p.reports {
			closeAll(r.file)
		}
	}
	closeAll(p.control)
}

func reap(pid int) {
	for {
		if _, err := syscall.Wait4(pid, nil, 0, nil); !errors.Is(err, syscall.EINTR) {
			return
		}
	}
}

type report struct {
	child.Report
	file *os.File
}

// converse sends the spec, and delivers reports until the child is gone.
func (p *Process) converse(spec child.Spec) <-chan report {
	p.reports = make(chan report, 4)
	go func() {
		defer close(p.reports)
		_, _ = p.control.Write(spec.Encode()) // a child that did not take it has reported why, or died
		for {
			r, err := readReport(p.control)
			if err != nil {
				return
			}
			p.reports <- r
		}
	}()
	return p.reports
}

func readReport(control *os.File) (report, error) {
	raw, err := control.SyscallConn()
	if err != nil {
		return report{}, err
	}
	var r report
	var b [child.ReportSize]byte
	var n int
	if err := raw.Read(func(socket uintptr) bool {
		n, r.file, err = receive(int(socket), b[:])
		return !errors.Is(err, syscall.EAGAIN)
	}); err != nil {
		return report{}, err
	}
	if err != nil || n != len(b) {
		return report{}, io.ErrUnexpectedEOF
	}
	r.Report = child.DecodeReport(b)
	return r, nil
}

// receive reads a message and the descriptor that came with it, if any.
func receive(socket int, b []byte) (int, *os.File, error) {
	oob := make([]byte, syscall.CmsgSpace(4))
	n, oobn, _, _, err := syscall.Recvmsg(socket, b, oob, receiveFlags)
	if err != nil {
		return 0, nil, err
	}
	messages, _ := syscall.ParseSocketControlMessage(oob[:oobn])
	for _, m := range messages {
		if fds, _ := syscall.ParseUnixRights(&m); len(fds) == 1 {
			err := syscall.SetNonblock(fds[0], true)
			return n, os.NewFile(uintptr(fds[0]), "sandbox"), err
		}
	}
	return n, nil, nil
}

func socketPair() (ours, theirs *os.File, err error) {
	fds, err := newSocketPair()
	if err != nil {
		return nil, nil, fmt.Errorf("making a socket pair: %w", err)
	}
	_ = syscall.SetNonblock(fds[0], true) // it cannot fail on a new socket
	return os.NewFile(uintptr(fds[0]), "control"), os.NewFile(uintptr(fds[1]), "control"), nil
}

func closeAll(files ...*os.File) {
	for _, f := range files {
		if f != nil {
			_ = f.Close()
		}
	}
}
