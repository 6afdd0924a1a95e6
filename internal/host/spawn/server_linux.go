package spawn

import (
	"context"
	"errors"
	"fmt"
	"os"
	"sync"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/trvs/trvs/internal/host/spawn/child"
)

// Stay starts a child that runs no command, and returns when it has done the job's steps.
// It lives until [Process.End]. requests, if not 0, is the descriptor at which it has a [Server]'s socket for [Server.Admit].
func Stay(ctx context.Context, job Job, requests uint64) (*Process, error) {
	job.Steps, job.Command.Argv = append(job.Steps, child.Step{Op: child.Stay, N: requests}), []string{job.Role}
	p, err := job.start([3]*os.File{})
	if err != nil {
		return nil, err
	}
	p.control.send(child.Spec{Steps: job.Steps, Argv: job.Command.Argv})
	for err == nil {
		r, news := p.control.next(watchEvery)
		switch {
		case ctx.Err() != nil:
			closeAll(r.file)
			err = ctx.Err()
		case errors.Is(news, errQuiet):
		case news != nil:
			err = &SetupError{Err: news}
		case r.Kind == child.Starting:
			return p, nil
		case r.Kind == child.Handed:
			err = job.receive(r, nil)
		default:
			err = job.refusal(r.Report)
		}
	}
	p.End()
	return nil, err
}

// Server is our end of a socket on which a running init takes requests. It is safe for concurrent use.
type Server struct {
	mu      sync.Mutex
	control *control
}

// NewServer also returns the end that is to be passed to init. The caller closes both.
func NewServer() (ours *Server, theirs *os.File, err error) {
	fds, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_SEQPACKET|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return nil, nil, fmt.Errorf("making a socket pair: %w", err)
	}
	_ = unix.SetNonblock(fds[0], true) // it cannot fail on a new socket
	return &Server{control: &control{fd: fds[0], file: os.NewFile(uintptr(fds[0]), "requests")}}, os.NewFile(uintptr(fds[1]), "requests"), nil
}

// Close closes the socket.
func (s *Server) Close() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.control.close()
	s.control.fd = -1
}

// Fork is [Start] for a child of the init that did [child.Serve] on this socket. Its namespaces are made inside
// those that init had then, and its id maps are relative to them.
func (s *Server) Fork(role string, attr syscall.SysProcAttr, stdio [3]*os.File, extra []*os.File) (*Process, error) {
	return start(role, attr, stdio, extra, func(p *Process, _ string, argv []string, attr *syscall.ProcAttr) error {
		request, fds := forkRequest(argv, attr)
		s.mu.Lock()
		defer s.mu.Unlock()
		err := unix.Sendmsg(s.control.fd, request.Encode(), unix.UnixRights(fds...), nil, unix.MSG_NOSIGNAL)
		if err != nil {
			return err
		}
		var r report
		for err = errQuiet; errors.Is(err, errQuiet); {
			r, err = s.control.next(time.Second)
		}
		switch {
		case err != nil:
			return err
		case r.Kind != child.Handed:
			return syscall.Errno(r.Value)
		case r.file == nil:
			return syscall.EMFILE
		}
		p.stop = func() { stop(r.file, role) }
		return nil
	})
}

func forkRequest(argv []string, attr *syscall.ProcAttr) (f child.Fork, fds []int) {
	sys := attr.Sys
	f = child.Fork{
		Argv: argv, Env: attr.Env, Namespaces: uint64(sys.Cloneflags), Capabilities: sys.AmbientCaps,
		Groups: sys.GidMappingsEnableSetgroups, Cgroup: sys.UseCgroupFD,
	}
	for _, m := range sys.UidMappings {
		f.UIDs = append(f.UIDs, child.IDMap{Inside: m.ContainerID, Outside: m.HostID, Size: m.Size})
	}
	for _, m := range sys.GidMappings {
		f.GIDs = append(f.GIDs, child.IDMap{Inside: m.ContainerID, Outside: m.HostID, Size: m.Size})
	}
	if c := sys.Credential; c != nil {
		f.Become, f.UID, f.GID = true, c.Uid, c.Gid
	}
	for _, fd := range attr.Files {
		fds = append(fds, int(fd))
	}
	if sys.UseCgroupFD {
		fds = append(fds, sys.CgroupFD)
	}
	return f, fds
}

// stop ends the process that pidfd names. A supervisor first gets some time to end its command's tree.
func stop(pidfd *os.File, role string) {
	defer closeAll(pidfd)
	fd := int(pidfd.Fd())
	gone := func(signal unix.Signal) bool {
		_ = unix.PidfdSendSignal(fd, signal, nil, 0)
		n, _ := unix.Poll([]unix.PollFd{{Fd: int32(fd), Events: unix.POLLIN}}, int(watchEvery.Milliseconds())) //nolint:gosec // a descriptor is a C int
		return n > 0
	}
	for deadline := time.Now().Add(5 * time.Second); role != child.Init && time.Now().Before(deadline) && !gone(unix.SIGCONT); {
		continue
	}
	for !gone(unix.SIGKILL) {
		continue
	}
}

// Admit is [Start] for a command of the init that did [child.Stay] on this socket. Only its streams can be chosen.
// To end it spares what it has put in the background.
func (s *Server) Admit(_ string, _ syscall.SysProcAttr, stdio [3]*os.File, _ []*os.File) (*Process, error) {
	control, theirs, err := newControl()
	if err != nil {
		return nil, err
	}
	defer closeAll(theirs)
	fds := []int{int(theirs.Fd())}
	for _, f := range stdio {
		if f == nil { // a step puts a terminal in its place
			f = theirs
		}
		fds = append(fds, int(f.Fd()))
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if err := unix.Sendmsg(s.control.fd, []byte{0}, unix.UnixRights(fds...), nil, unix.MSG_NOSIGNAL); err != nil {
		control.close()
		return nil, &SetupError{Err: err}
	}
	return &Process{control: control, stop: func() { _ = unix.Shutdown(control.fd, unix.SHUT_WR) }}, nil
}
