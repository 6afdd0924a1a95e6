package child

import (
	"syscall"
	"unsafe"
)

// adopts says that orphans become our children, so that none left means none alive.
const adopts = true

func adoptOrphans() {
	const setChildSubreaper = 36
	_ = prctl(setChildSubreaper, 1, 0)
}

// harden makes this process deaf to signals and closed to inspection.
func harden() {
	_ = prctl(syscall.PR_SET_DUMPABLE, 0, 0)
	const sysCloseRange, closeRangeCloexec = 436, 4
	if _, _, errno := syscall.RawSyscall(sysCloseRange, controlFD, 1<<31-1, closeRangeCloexec); errno != 0 {
		closeOnExec()
	}
	// After a fork, Go restores the default of each signal that it had a
	// handler for. So those can be ignored here and the command still gets
	// them. The rest get the default now, in case trvs runs under nohup.
	type action struct {
		handler uintptr
		_       [4]uint64
	}
	const ignore, maskSize = 1, 8
	const neverRestored = 33 // the runtime's signal for calls on every thread
	for signal := uintptr(1); signal <= 64; signal++ {
		var old, next action
		_, _, _ = syscall.RawSyscall6(syscall.SYS_RT_SIGACTION, signal, 0, uintptr(unsafe.Pointer(&old)), maskSize, 0, 0)
		if old.handler > ignore && syscall.Signal(signal) != syscall.SIGCHLD && signal != neverRestored {
			next.handler = ignore
		}
		_, _, _ = syscall.RawSyscall6(syscall.SYS_RT_SIGACTION, signal, uintptr(unsafe.Pointer(&next)), 0, maskSize, 0, 0)
	}
}

func prctl(option, a, b uintptr) error {
	_, _, errno := syscall.RawSyscall6(syscall.SYS_PRCTL, option, a, b, 0, 0, 0)
	return asError(errno)
}

func asError(errno syscall.Errno) error {
	if errno == 0 {
		return nil
	}
	return errno
}

func sleep(timeout *syscall.Timeval) { _, _ = syscall.Select(0, nil, nil, nil, timeout) }

func processes() []process {
	dir, err := syscall.Open("/proc", syscall.O_RDONLY|syscall.O_CLOEXEC, 0)
	if err != nil {
		return nil
	}
	defer func() { _ = syscall.Close(dir) }()
	var names []string
	buf := make([]byte, 16<<10)
	for {
		n, _ := syscall.ReadDirent(dir, buf)
		if n <= 0 {
			break
		}
		_, _, names = syscall.ParseDirent(buf[:n], -1, names)
	}
	var table []process
	for _, name := range names {
		if number(name) == 0 {
			continue
		}
		fd, err := syscall.Openat(dir, name+"/stat", syscall.O_RDONLY|syscall.O_CLOEXEC, 0)
		if err != nil {
			continue
		}
		n, _ := syscall.Read(fd, buf[:256])
		_ = syscall.Close(fd)
		// The line is "pid (name) state parent group session ...", and a name may hold anything.
		parts := split(string(buf[:max(n, 0)]), ')')
		if fields := split(parts[len(parts)-1], ' '); len(fields) > 4 {
			table = append(table, process{pid: number(name), parent: number(fields[2]), session: number(fields[4])})
		}
	}
	return table
}

// number returns the value of a decimal, or 0.
func number(s string) (n int) {
	for i := range len(s) {
		if s[i] < '0' || s[i] > '9' {
			return 0
		}
		n = n*10 + int(s[i]-'0')
	}
	return n
}
