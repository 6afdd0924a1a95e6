package child

import (
	"syscall"
	"unsafe"
)

// hand gives trvs a descriptor that only a process inside the sandbox can open.
func hand(op Op, fd int, err error) error {
	if err != nil {
		return err
	}
	send(Report{Kind: Handed, Value: int(op)}, fd)
	return syscall.Close(fd)
}

func ioctl(fd int, request uintptr, arg unsafe.Pointer) error {
	_, _, errno := syscall.RawSyscall(syscall.SYS_IOCTL, uintptr(fd), request, uintptr(arg))
	return asError(errno)
}

func raiseLoopback() error {
	fd, err := syscall.Socket(syscall.AF_INET, syscall.SOCK_DGRAM|syscall.SOCK_CLOEXEC, 0)
	if err != nil {
		return err
	}
	request := struct {
		name  [syscall.IFNAMSIZ]byte
		flags uint16
		_     [22]byte
	}{name: [syscall.IFNAMSIZ]byte{'l', 'o'}, flags: syscall.IFF_UP}
	err = ioctl(fd, syscall.SIOCSIFFLAGS, unsafe.Pointer(&request))
	_ = syscall.Close(fd)
	return err
}

func listen(port int) error {
	fd, err := syscall.Socket(syscall.AF_INET, syscall.SOCK_STREAM|syscall.SOCK_CLOEXEC, 0)
	if err != nil {
		return err
	}
	// In a shared network, an earlier command's connections to the port may linger.
	if err := syscall.SetsockoptInt(fd, syscall.SOL_SOCKET, syscall.SO_REUSEADDR, 1); err != nil {
		return err
	}
	if err := syscall.Bind(fd, &syscall.SockaddrInet4{Port: port, Addr: [4]byte{127, 0, 0, 1}}); err != nil {
		return err
	}
	return hand(Listen, fd, syscall.Listen(fd, 1024))
}

func openTerminal(rows, columns uint16) error {
	const flags = syscall.O_RDWR | syscall.O_NOCTTY | syscall.O_CLOEXEC
	master, err := syscall.Open("/dev/ptmx", flags, 0)
	if err != nil {
		return err
	}
	var unlocked int32
	if err := ioctl(master, syscall.TIOCSPTLCK, unsafe.Pointer(&unlocked)); err != nil {
		return err
	}
	size := [4]uint16{rows, columns}
	if err := ioctl(master, syscall.TIOCSWINSZ, unsafe.Pointer(&size)); err != nil {
		return err
	}
	const openPeer = 0x5441 // TIOCGPTPEER
	peer, _, errno := syscall.RawSyscall(syscall.SYS_IOCTL, uintptr(master), openPeer, flags)
	if errno != 0 {
		return errno
	}
	slave := int(peer)
	for fd := stdinFD; fd <= stderrFD; fd++ {
		if err := syscall.Dup3(slave, fd, syscall.O_CLOEXEC); err != nil {
			return err
		}
	}
	return hand(Terminal, master, syscall.Close(slave))
}
