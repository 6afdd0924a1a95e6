package spawn

import (
	"os"
	"syscall"
)

const receiveFlags = 0

// leastPipe is what an empty pipe always takes: PIPE_BUF.
const leastPipe = 512

func newSocketPair() ([2]int, error) {
	return uninherited(func() ([2]int, error) { return syscall.Socketpair(syscall.AF_UNIX, syscall.SOCK_STREAM, 0) })
}

func newPipe() ([2]int, error) {
	return uninherited(func() (fds [2]int, err error) {
		err = syscall.Pipe(fds[:])
		return fds, os.NewSyscallError("pipe", err)
	})
}

func uninherited(open func() ([2]int, error)) ([2]int, error) {
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	fds, err := open()
	if err == nil {
		syscall.CloseOnExec(fds[0])
		syscall.CloseOnExec(fds[1])
	}
	return fds, err
}
