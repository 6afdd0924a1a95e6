package owner

import (
	"errors"
	"io"
	"os"
	"sync"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/trvs/trvs/internal/host/spawn"
	"github.com/trvs/trvs/internal/host/spawn/child"
)

// fileServer is the process that makes calls as root of the range. It ends with trvs.
type fileServer struct {
	mu      sync.Mutex
	process *spawn.Process
	socket  int
}

var server fileServer

func (s *fileServer) start(m *Map) error {
	fds, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_SEQPACKET|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return err
	}
	theirs := os.NewFile(uintptr(fds[1]), "calls")
	defer theirs.Close()
	attr := syscall.SysProcAttr{Cloneflags: unix.CLONE_NEWUSER, AmbientCaps: []uintptr{unix.CAP_CHOWN, unix.CAP_DAC_OVERRIDE, unix.CAP_FOWNER, unix.CAP_FSETID}}
	m.Apply(&attr)
	if s.process, err = spawn.Start(child.Files, attr, [3]*os.File{}, []*os.File{theirs}); err != nil {
		_ = unix.Close(fds[0])
		if setup, ok := errors.AsType[*spawn.SetupError](err); ok {
			return setup.Err
		}
		return err
	}
	s.socket = fds[0]
	return nil
}

// ask has the server make a call, and returns its result and the file that it opened.
func ask(call child.FileCall) (int, *os.File, error) {
	s := &server
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.process == nil {
		if err := s.start(found.Load()); err != nil {
			return 0, nil, err
		}
	}
	r, file, err := s.exchange(call)
	switch {
	case err != nil: // it was killed, and the next call starts another
		_ = unix.Close(s.socket)
		s.process.End()
		s.process = nil
		return 0, nil, errors.New("the process that reaches other users' files has died")
	case r.Kind == child.Failed:
		return 0, nil, syscall.Errno(r.Value)
	case call.Op == child.OpenFile && file == nil: // the kernel drops a descriptor that we have no room for
		return 0, nil, syscall.EMFILE
	}
	return r.Value, file, nil
}

func (s *fileServer) exchange(call child.FileCall) (r child.Report, file *os.File, err error) {
	for err = unix.EINTR; errors.Is(err, unix.EINTR); {
		err = unix.Send(s.socket, call.Encode(), unix.MSG_NOSIGNAL)
	}
	if err != nil {
		return r, nil, err
	}
	var reply [child.ReportSize]byte
	var n, rightsSize int
	rights := make([]byte, unix.CmsgSpace(4))
	for err = unix.EINTR; errors.Is(err, unix.EINTR); {
		n, rightsSize, _, _, err = unix.Recvmsg(s.socket, reply[:], rights, unix.MSG_CMSG_CLOEXEC)
	}
	if err != nil || n != len(reply) {
		return r, nil, errors.Join(err, io.ErrUnexpectedEOF)
	}
	if messages, _ := unix.ParseSocketControlMessage(rights[:rightsSize]); len(messages) == 1 {
		if fds, _ := unix.ParseUnixRights(&messages[0]); len(fds) == 1 {
			file = os.NewFile(uintptr(fds[0]), call.Path)
		}
	}
	return child.DecodeReport(reply), file, nil
}

const pathOnly = unix.O_PATH | unix.O_NOFOLLOW

// readlink reads a link that was opened with [pathOnly].
func readlink(link *os.File) (string, error) {
	target := make([]byte, unix.PathMax)
	n, err := unix.Readlinkat(int(link.Fd()), "", target)
	return string(target[:max(n, 0)]), err
}
