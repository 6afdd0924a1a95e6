package child

import (
	"syscall"
	"unsafe"
)

// An overlay gives EXDEV for the rename of a folder that a lower layer has, and
// the kernel refuses its remedy, redirect_dir, to a mount without privilege. So
// a seccomp filter holds each rename until init has looked at it. Init copies
// such a folder up, and then lets the call go on.
//
// Init does this on its main thread, which has the command's own mounts and filters, and tries
// the rename with the caller's rights. So a command gains nothing by changing a path that init has read.
// Init collects no garbage, so nothing here allocates.

// OwnRename, as the sixth argument of renameat2, must make the filter of [Renames] let the call pass.
const OwnRename = 0x73767274

const (
	sysPidfdOpen = 434
	sysOpenat2   = 437

	notifyReceive  = 0xc0502100
	notifySend     = 0xc0182101
	notifySetFlags = 0x40082104

	renameNoReplace = 1
	renameExchange  = 2
	pathMax         = 4096
)

// listener brings the renames that the filter holds, or is negative. procFolder is the sandbox's /proc.
var listener, procFolder = -1, -1

func holdRenames(program []byte) (err error) {
	const setFilter, newListener, waitKillable, wakeOnSameCore = 1, 0x8, 0x20, 1
	if procFolder, err = syscall.Open("/proc", oPath|syscall.O_CLOEXEC, 0); err != nil {
		return err
	}
	prog := filterOf(program)
	fd, _, errno := syscall.RawSyscall(sysSeccomp, setFilter, newListener|waitKillable, uintptr(unsafe.Pointer(&prog)))
	if errno == syscall.EINVAL { // before Linux 5.19
		fd, _, errno = syscall.RawSyscall(sysSeccomp, setFilter, newListener, uintptr(unsafe.Pointer(&prog)))
	}
	// A process can have only one listener, and a container around trvs may have taken it.
	if errno == 0 {
		listener = int(fd)
		_, _, _ = syscall.RawSyscall(syscall.SYS_IOCTL, fd, notifySetFlags, wakeOnSameCore)
	}
	return nil
}

// awaitCommand is [await] that serves renames meanwhile.
func awaitCommand(pid int) syscall.WaitStatus {
	if listener < 0 {
		return await(pid, 0)
	}
	const readable = 1
	ended, _, _ := syscall.RawSyscall(sysPidfdOpen, uintptr(pid), 0, 0)
	for {
		var status syscall.WaitStatus
		if got, _ := syscall.Wait4(-1, &status, syscall.WNOHANG, nil); got == pid {
			return status
		} else if got > 0 {
			continue
		}
		// An orphan's end interrupts the wait. The timeout is for one that ends just before it.
		timeout := syscall.Timespec{Nsec: 200e6}
		fds := [2]struct {
			fd           int32
			events, seen int16
		}{{fd: int32(listener), events: readable}, {fd: int32(ended), events: readable}}
		_, _, _ = syscall.Syscall6(syscall.SYS_PPOLL, uintptr(unsafe.Pointer(&fds)), uintptr(len(fds)), uintptr(unsafe.Pointer(&timeout)), 0, 0, 0)
		if fds[0].seen&readable != 0 {
			serveRename()
		}
	}
}

// notification is struct seccomp_notif.
type notification struct {
	id         uint64
	pid, flags uint32
	call       int32
	_          uint32
	_          uint64
	args       [6]uint64
}

func serveRename() {
	var n notification
	if ioctl(listener, notifyReceive, unsafe.Pointer(&n)) != nil {
		return // a signal has withdrawn it
	}
	const goOn = 1
	reply := struct {
		id    uint64
		_     int64
		_     int32
		flags uint32
	}{id: n.id, flags: goOn}
	args := n.args // as renameat2 has them
	switch n.call {
	case sysRenameat2:
	case syscall.SYS_RENAMEAT:
		args[4] = 0
	case syscall.SYS_SETUID, syscall.SYS_SETFSUID, syscall.SYS_SETREUID, syscall.SYS_SETRESUID, syscall.SYS_CHROOT:
		_, _ = syscall.Write(alarm, alarmByte[:])
		return // the caller waits for trvs to end it
	default:
		args = [6]uint64{uint64(atCWD), args[0], uint64(atCWD), args[1]}
	}
	flags := uintptr(uint32(args[4]))
	from, to := locate(n.pid, int32(args[0]), args[1], &paths[0]), entry{parent: -1}
	if from.isFolder() || flags&renameExchange != 0 {
		if user != nil { // the way to it may be closed to the caller
			_ = syscall.Close(from.parent)
			if from.parent = -1; actAs(n.pid) {
				from = locate(n.pid, int32(args[0]), args[1], &paths[0])
			}
			defer actAsRoot()
		}
		to = locate(n.pid, int32(args[2]), args[3], &paths[1])
	}
	// Only trying it tells whether the overlay can move a folder. Any failure is left for the call itself to meet.
	if from.parent >= 0 && to.parent >= 0 {
		switch errno := rename(from, to, flags); {
		case errno == 0:
			reply.flags = 0
		case errno == syscall.EXDEV && sameMount(from, to):
			if user != nil { // what the folder holds may be anyone's, and it all stays as it is
				actAsRoot()
			}
			if copyUp(from, 0); flags&renameExchange != 0 {
				copyUp(to, 0)
			}
		}
	}
	if ioctl(listener, notifySend, unsafe.Pointer(&reply)) != nil && reply.flags == 0 {
		_ = rename(to, from, flags) // a signal came, so the call has failed or is to start again
	}
	_, _ = syscall.Close(from.parent), syscall.Close(to.parent)
}

// paths hold those of the rename that is being served.
var paths [2][pathMax + 1]byte

// locate finds what a process means by a folder's descriptor and the path at an address. On failure, parent is negative.
func locate(pid uint32, base int32, address uint64, path *[pathMax + 1]byte) entry {
	const page = 4096
	first := page - address%page // the next page may not be mapped
	local, remote := syscall.Iovec{Base: &path[0], Len: pathMax}, [4]uint64{address, first, address + first, pathMax - first}
	n, _, errno := syscall.Syscall6(sysProcessVMReadv, uintptr(pid), uintptr(unsafe.Pointer(&local)), 1, uintptr(unsafe.Pointer(&remote)), 2, 0)
	end := 0
	for errno == 0 && end < int(n) && path[end] != 0 {
		end++
	}
	for end > 0 && path[end-1] == '/' {
		end--
	}
	if end == 0 {
		return entry{parent: -1}
	}
	start := end
	for start > 0 && path[start-1] != '/' {
		start--
	}
	// "a/b/" becomes "a/.", in place once the name is out of it.
	var name [256]byte
	if copy(name[:], path[start:end]) == len(name) {
		return entry{parent: -1}
	}
	path[start], path[start+1] = '.', 0
	from := procFolder // an absolute path ignores it
	if path[0] != '/' {
		var buf [32]byte
		link := appendNumber(buf[:0], pid)
		if base < 0 {
			link = append(link, "/cwd"...)
		} else {
			link = appendNumber(append(link, "/fd/"...), uint32(base))
		}
		if from = openAt(procFolder, &append(link, 0)[0], oPath, 0); from < 0 {
			return entry{parent: -1}
		}
		defer func() { _ = syscall.Close(from) }()
	}
	const noMagicLinks = 0x2 // through /proc/self they would lead to what init holds
	return entry{openAt(from, &path[0], oPath, noMagicLinks), name}
}

func appendNumber(b []byte, n uint32) []byte {
	unit := uint32(1)
	for n/unit >= 10 {
		unit *= 10
	}
	for ; unit > 0; unit /= 10 {
		b = append(b, byte('0'+n/unit%10))
	}
	return b
}
