package spawn

import (
	"errors"
	"os"
	"runtime"
	"sync"
	"syscall"
	"time"

	"github.com/trvs/trvs/internal/host/spawn/child"
)

// Process is a running child.
type Process struct {
	Pid      int
	role     string
	control  *control
	lifeline *os.File
	// stop, if set, ends a process that is not our own child, and waits for that.
	stop func()
}

// Start starts a child in a session of its own, out of reach of the user's
// Ctrl-C. It waits for a spec until [Process.End], or until trvs dies.
func Start(role string, attr syscall.SysProcAttr, stdio [3]*os.File, extra []*os.File) (*Process, error) {
	return start(role, attr, stdio, extra, func(p *Process, program string, argv []string, attr *syscall.ProcAttr) (err error) {
		p.Pid, err = forkExec(program, argv, attr)
		return err
	})
}

// forker makes the process for p.
type forker func(p *Process, program string, argv []string, attr *syscall.ProcAttr) error

func start(role string, attr syscall.SysProcAttr, stdio [3]*os.File, extra []*os.File, fork forker) (*Process, error) {
	program, err := self()
	if err != nil {
		return nil, err
	}
	control, theirControl, err := newControl()
	if err != nil {
		return nil, err
	}
	defer closeAll(theirControl)
	theirLifeline, lifeline, err := os.Pipe()
	if err != nil {
		control.close()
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
	p := &Process{role: role, control: control, lifeline: lifeline}
	err = fork(p, program, []string{"trvs-" + role}, &syscall.ProcAttr{Files: fds, Sys: &attr, Env: []string{
		child.RoleVariable + "=" + role, child.ProgramVariable + "=" + program,
		// Each of two goroutines blocks in a system call, and nothing is worth collecting.
		"GOMAXPROCS=2", "GOGC=off", "GODEBUG=containermaxprocs=0,updatemaxprocs=0",
	}})
	runtime.KeepAlive(extra)
	if err != nil {
		control.close()
		closeAll(lifeline)
		return nil, &SetupError{Err: err}
	}
	return p, nil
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
	switch {
	case p.stop != nil:
		p.stop()
	case p.role == child.Init:
		_ = syscall.Kill(p.Pid, syscall.SIGKILL)
		reap(p.Pid)
	default:
		_ = syscall.Kill(p.Pid, syscall.SIGCONT)
		reap(p.Pid)
	}
	// A supervisor that outlived its keeper closes the socket when it has ended the tree.
	for deadline := time.Now().Add(5 * time.Second); time.Now().Before(deadline); {
		r, err := p.control.next(time.Until(deadline))
		if errors.Is(err, errGone) {
			break
		}
		closeAll(r.file)
	}
	p.control.close()
}

func reap(pid int) {
	for {
		if _, err := syscall.Wait4(pid, nil, 0, nil); !errors.Is(err, syscall.EINTR) {
			return
		}
	}
}

func closeAll(files ...*os.File) {
	for _, f := range files {
		if f != nil {
			_ = f.Close()
		}
	}
}
