package child

import (
	"syscall"
	"unsafe"
)

func writeSetting(path, value string) error {
	fd, err := syscall.Open(path, syscall.O_WRONLY|syscall.O_CLOEXEC, 0)
	if err != nil {
		return err
	}
	_, err = syscall.Write(fd, []byte(value))
	_ = syscall.Close(fd)
	return err
}

// askNetlink sends a routing request, and returns the error in its acknowledgement.
func askNetlink(request string) error {
	fd, err := syscall.Socket(syscall.AF_NETLINK, syscall.SOCK_RAW|syscall.SOCK_CLOEXEC, syscall.NETLINK_ROUTE)
	if err != nil {
		return err
	}
	var answer struct {
		syscall.NlMsghdr
		syscall.NlMsgerr
	}
	if _, err = syscall.Write(fd, []byte(request)); err == nil {
		_, err = syscall.Read(fd, unsafe.Slice((*byte)(unsafe.Pointer(&answer)), unsafe.Sizeof(answer)))
	}
	if _ = syscall.Close(fd); err != nil {
		return err
	}
	return asError(syscall.Errno(-answer.Error))
}

func openPackets(index int) error {
	// With no protocol until it is bound, the socket need not wait to be taken off every other interface.
	fd, err := syscall.Socket(syscall.AF_PACKET, syscall.SOCK_RAW|syscall.SOCK_CLOEXEC, 0)
	if err != nil {
		return err
	}
	const skipQueue, everyProtocol = 20, syscall.ETH_P_ALL << 8 // PACKET_QDISC_BYPASS; in network order
	if err := syscall.SetsockoptInt(fd, syscall.SOL_PACKET, skipQueue, 1); err != nil {
		return err
	}
	for _, buffer := range []int{syscall.SO_RCVBUF, syscall.SO_SNDBUF} {
		_ = syscall.SetsockoptInt(fd, syscall.SOL_SOCKET, buffer, 4<<20) // the kernel gives what its limit allows
	}
	return hand(Packets, fd, syscall.Bind(fd, &syscall.SockaddrLinklayer{Protocol: everyProtocol, Ifindex: index}))
}
