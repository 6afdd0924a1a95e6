package spawn

import (
	"os"
	"syscall"
)

const receiveFlags = syscall.MSG_CMSG_CLOEXEC

// leastPipe is what an empty pipe always takes: PIPE_BUF.
const leastPipe = 4096

func newSocketPair() ([2]int, error) {
	return syscall.Socketpair(syscall.AF_UNIX, syscall.SOCK_STREAM|syscall.SOCK_CLOEXEC, 0)
}

func newPipe() (fds [2]int, err error) {
	err = syscall.Pipe2(fds[:], syscall.O_CLOEXEC)
	return fds, os.NewSyscallError("pipe2", err)
}
